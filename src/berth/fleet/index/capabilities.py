"""Conditions on what agents report of their hosts, such as `cpu_info:features`."""

from functools import lru_cache
from typing import Any

import msgspec
import numpy as np

from berth.fleet.fleet import Fleet
from berth.fleet.index.arrays import Mask, Rows, widened
from berth.model import operators
from berth.model.budget import checkpoint
from berth.model.errors import Invalid, did_you_mean, quoted
from berth.model.records import HostFacts, Record

PATHS = (
    *(f"cpu_info:{name}" for name in ("arch", "model", "vendor", "features")),
    *(f"cpu_info:topology:{name}" for name in ("cells", "sockets", "cores", "threads")),
    "hypervisor_type",
    "hypervisor_version",
)

_passes = lru_cache(maxsize=4096)(operators.passes)


def check_capability(path: str, test: str) -> None:
    if path not in PATHS:
        advice = did_you_mean(path, PATHS) or f" They report {', '.join(PATHS)}."
        raise Invalid(f"Hosts do not report {quoted(path)}.{advice}")
    operators.check_test(test)


class Capabilities:
    """Hosts are grouped by their value for a path, so a test runs once for each kind of host."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._kinds: dict[str, tuple[Rows, dict[str | None, int]]] = {}
        fleet.watch(self._changed, HostFacts)

    def matches(self, path: str, test: str) -> Mask:
        """A host that does not report the value fails, as in Nova."""
        if path not in self._kinds:
            self._kinds[path] = np.zeros(0, np.intp), {None: 0}
            for facts in self._fleet.all(HostFacts).values():
                self._note(path, facts.id, facts)
        checkpoint()
        column, values = self._wide_enough(path)
        verdicts = np.array([value is not None and _passes(test, value) for value in values])
        passing: Mask = verdicts.take(column[: len(self._fleet.columns)])
        return passing

    def _changed(self, old: Record | None, new: Record | None) -> None:
        if isinstance(new, HostFacts):
            for path in self._kinds:
                self._note(path, new.id, new)
        elif isinstance(old, HostFacts):
            self._kinds.clear()  # Its host may be gone, and the row given to another.

    def _note(self, path: str, host_id: str, facts: HostFacts) -> None:
        column, values = self._wide_enough(path)
        if (row := self._fleet.columns.rows.get(host_id)) is not None:
            column[row] = values.setdefault(_value(facts, path), len(values))

    def _wide_enough(self, path: str) -> tuple[Rows, dict[str | None, int]]:
        column, values = self._kinds[path]
        if len(column) < len(self._fleet.columns):
            self._kinds[path] = widened(column, len(self._fleet.columns) * 3 // 2), values
        return self._kinds[path]


def _value(facts: HostFacts, path: str) -> str | None:
    value: Any = msgspec.structs.asdict(facts)
    for step in path.split(":"):
        value = value.get(step) if isinstance(value, dict) else None
    return None if value is None else str(value)
