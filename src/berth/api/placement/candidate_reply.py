"""Encode allocation candidates without touching them one by one.

A provider's summary is encoded when the provider changes. A candidate is a template with
provider ids in its gaps, and candidates whose slots share providers alike have one template.
"""

import re
from collections.abc import Collection, Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from berth.api.placement import versions as v
from berth.fleet.fleet import Fleet
from berth.fleet.index.arrays import Rows, widened
from berth.fleet.index.columns import Columns
from berth.model.demand import Resources
from berth.scheduler.candidates.search import Candidates
from berth.scheduler.candidates.slots import Slot
from berth.service.placement.vocabulary import in_trait_order

_Text = NDArray[np.uint8]  # Lines of JSON, padded with NUL.
_encode = msgspec.json.Encoder().encode
_GAP = "@"  # No class name, suffix or JSON punctuation holds it.
_GAPS = re.compile(rf'"{_GAP}(\d+){_GAP}"'.encode())


def encode_candidates(fleet: Fleet, found: Candidates, version: int) -> bytes:
    if not len(found.rows):
        return b'{"allocation_requests":[],"provider_summaries":{}}'
    columns = fleet.columns
    fragments = fleet.derived(_Fragments)
    fragments.refresh()
    requests = _requests(found, fragments.ids, version)

    shown = columns.nothing()
    consuming = [index for index, slot in enumerate(found.slots) if slot.resources]
    if version >= v.NESTED_CANDIDATES:
        shown[columns.root[found.rows[:, consuming]]] = True
        whole_trees = shown.take(columns.root) if columns.children else shown
        summaries = fragments.summaries[whole_trees.nonzero()[0]].tolist()
    else:
        shown[found.rows[:, consuming]] = True
        asked = {name for slot in found.slots for name in slot.resources}
        classes = None if version >= v.ALL_CLASSES_IN_SUMMARIES else asked
        summaries = [
            _summary(columns, row, version, classes) for row in shown.nonzero()[0].tolist()
        ]

    # Every entry starts with a comma, which the first of each list must lose.
    summaries[0] = b'],"provider_summaries":{' + summaries[0][1:]
    return b"".join([b'{"allocation_requests":[', memoryview(requests)[1:], *summaries, b"}}"])


class _Fragments:
    """Each provider's id, and its summary as the newest microversions show it."""

    def __init__(self, fleet: Fleet) -> None:
        self._columns = fleet.columns
        self._clock = -1
        self._ids: NDArray[np.bytes_] = np.zeros(0, "S1")
        self.summaries: NDArray[np.object_] = np.zeros(0, object)

    @property
    def ids(self) -> _Text:
        return self._ids.view(np.uint8).reshape(len(self._ids), -1)

    def refresh(self) -> None:
        columns = self._columns
        if self._clock == columns.clock:
            return
        if len(self._ids) < len(columns):
            length = len(columns) * 5 // 4
            self._ids, self.summaries = widened(self._ids, length), widened(self.summaries, length)
        for row in columns.changed_since(self._clock):
            if provider := columns.providers[row]:
                if len(id_ := _encode(provider.id)) > self._ids.itemsize:
                    self._ids = self._ids.astype(f"S{len(id_)}")
                self._ids[row] = id_
                self.summaries[row] = _summary(columns, row, v.LATEST)
        self._clock = columns.clock


def _summary(
    columns: Columns, row: int, version: int, classes: Collection[str] | None = None
) -> bytes:
    provider = columns.provider(row)
    summary: dict[str, Any] = {
        "resources": {
            name: {"capacity": inventory.capacity, "used": columns.used(row, name)}
            for name, inventory in provider.inventories.items()
            if classes is None or name in classes
        }
    }
    if version >= v.CANDIDATE_TRAITS:
        summary["traits"] = in_trait_order(provider.traits)
    if version >= v.NESTED_CANDIDATES:
        summary["parent_provider_uuid"] = provider.parent
        summary["root_provider_uuid"] = columns.provider(columns.root_of(provider.id)).id
    return b",%b:%b" % (_encode(provider.id), _encode(summary))


def _requests(found: Candidates, ids: _Text, version: int) -> bytes:
    rows = found.rows
    # For each slot, the first slot with the same provider.
    sharing = np.zeros(rows.shape, np.uint8)
    if (rows != rows[:, :1]).any():
        for slot in range(1, rows.shape[1]):
            sharing[:, slot] = (rows[:, : slot + 1] == rows[:, slot, None]).argmax(axis=1)
    if (sharing == sharing[0]).all():
        return _unpadded(_filled(found.slots, sharing[0].tolist(), rows, ids, version))

    keys = sharing.view(f"V{rows.shape[1]}").ravel()
    order = keys.argsort(kind="stable")
    starts = np.unique(keys[order], return_index=True)[1]
    batches = [
        (places, _filled(found.slots, sharing[places[0]].tolist(), rows[places], ids, version))
        for places in np.split(order, starts[1:])
    ]
    text = np.zeros((len(rows), max(batch.shape[1] for _, batch in batches)), np.uint8)
    for places, batch in batches:
        text[places, : batch.shape[1]] = batch
    return _unpadded(text)


def _unpadded(text: _Text) -> bytes:
    return text.tobytes().replace(b"\0", b"")


def _filled(
    slots: Sequence[Slot], sharing: list[int], rows: Rows, ids: _Text, version: int
) -> _Text:
    """A line for each candidate: the template, with ids in its gaps."""
    first, *gaps_and_texts = _GAPS.split(b"," + _encode(_request(slots, sharing, version)))
    width, texts = ids.shape[1], gaps_and_texts[1::2]
    template = bytes(width).join([first, *texts])
    lines = np.empty((len(rows), len(template)), np.uint8)
    lines[:] = np.frombuffer(template, np.uint8)
    start = len(first)
    for gap, text in zip(gaps_and_texts[::2], texts, strict=True):
        lines[:, start : start + width] = ids.take(rows[:, int(gap)], axis=0)
        start += width + len(text)
    return lines


def _request(slots: Sequence[Slot], sharing: list[int], version: int) -> dict[str, Any]:
    """One candidate, with a marked slot number in the place of each provider's id."""
    amounts: dict[str, Resources] = {}
    mappings: dict[str, list[str]] = {}
    for slot, first in zip(slots, sharing, strict=True):
        gap = f"{_GAP}{first}{_GAP}"
        for name, amount in slot.resources.items():
            held = amounts.setdefault(gap, {})
            held[name] = held.get(name, 0) + amount
        if gap not in mappings.setdefault(slot.group.suffix, []):
            mappings[slot.group.suffix].append(gap)
    if version < v.ALLOCATIONS_AS_MAP:
        entries = amounts.items()
        listed = [{"resource_provider": {"uuid": gap}, "resources": held} for gap, held in entries]
        return {"allocations": listed}
    request = {"allocations": {gap: {"resources": held} for gap, held in amounts.items()}}
    return {**request, "mappings": mappings} if version >= v.MAPPINGS else request
