"""Packing a batch, or a part of a large one, afresh from the patterns of a linear program."""

from collections import defaultdict

import numpy as np

from berth.planner.batch.packing import Packing
from berth.planner.batch.patterns import PackingProblem, choose_patterns
from berth.planner.deadline import Deadline
from berth.planner.usage import enabled

_KINDS_A_SECOND = 60  # About how many kinds the program solves for in each second.
_MOST_KINDS = 1_000
_KINDS_IN_A_PART = 150
_MOST_SORTS = 400


def repack(packing: Packing, deadline: Deadline, rng: np.random.Generator) -> None:
    """Lift the servers of some hosts, and book them again in the patterns that the program finds.

    It sees only hosts' totals, so a server that the scheduler then refuses is left waiting.
    """
    hosts, items = _part(packing, deadline.left, rng)
    if not items or not packing.classes:
        return
    for item in items:
        packing.lift(item)
    by_kind: dict[int, list[int]] = defaultdict(list)
    # Those in groups are the likeliest to be turned down, so they get the first chances.
    for item in sorted(items, key=lambda item: not packing.request(item).groups):
        by_kind[int(packing.kind[item])].append(item)
    kinds = list(by_kind)
    sorts = _sorts(packing, hosts, kinds, rng)
    if not sorts:
        return
    examples = [rows[0] for rows in sorts]
    problem = PackingProblem(
        need=packing.need[kinds],
        wanted=np.array([len(by_kind[kind]) for kind in kinds]),
        room=packing.room(examples),
        hosts=np.array([len(rows) for rows in sorts]),
        cost=np.array([float(not _busy(packing, row)) for row in examples]),
        allowed=np.array([packing.eligible[kind][examples] for kind in kinds]).T,
    )
    for sort, members in choose_patterns(problem, deadline, rng):
        row = sorts[sort].pop(0)
        for member in members:
            _put_one(packing, by_kind[kinds[member]], row)


def _busy(packing: Packing, row: int) -> bool:
    return bool(packing.busy_before[row] or packing.on.get(row))


def _part(
    packing: Packing, seconds: float, rng: np.random.Generator
) -> tuple[list[int], list[int]]:
    """Hosts and the items to lift from them, the lightly used most likely. Affinity groups stay."""
    whole = len(packing.need) <= min(max(seconds * _KINDS_A_SECOND, _KINDS_IN_A_PART), _MOST_KINDS)
    most = len(packing.need) if whole else _KINDS_IN_A_PART
    waiting = [
        item for item in rng.permutation(packing.waiting()).tolist() if packing.moves_alone(item)
    ]
    items = waiting if whole else waiting[: most // 3]
    kinds, used = set(packing.kind[items].tolist()), packing.used_hosts()
    hosts: list[int] = []
    room = (packing.room(used) / np.maximum(packing.need.max(axis=0), 1)).sum(axis=1)
    for index in np.argsort(rng.exponential(size=len(used)) / (room + 0.01) ** 2):
        found = sorted(filter(packing.moves_alone, packing.on[used[index]]))
        kinds.update(packing.kind[found].tolist())
        if len(kinds) > most and hosts:
            break
        hosts.append(used[index])
        items += found
    return hosts, items


def _sorts(
    packing: Packing, freed: list[int], kinds: list[int], rng: np.random.Generator
) -> list[list[int]]:
    """The hosts to choose from, in lists of those that the program cannot tell apart."""
    masks = {id(packing.eligible[kind]): packing.eligible[kind] for kind in kinds}.values()
    usable = enabled(packing.fleet) & np.logical_or.reduce(list(masks))
    usable[packing.used_hosts()] = False
    usable[freed] = True
    rows = np.flatnonzero(usable)
    room = packing.room(rows)
    busy = [_busy(packing, row) for row in rows.tolist()]
    marks = np.column_stack([room, busy, np.packbits([mask[rows] for mask in masks], axis=0).T])
    sorts: dict[bytes, list[int]] = defaultdict(list)
    roomy = (room >= packing.need[kinds].min(axis=0)).all(axis=1)
    for row, mark in zip(rows[roomy].tolist(), marks[roomy], strict=True):
        sorts[mark.tobytes()].append(row)
    found, were_used = list(sorts.values()), set(freed)
    rng.shuffle(found)
    found.sort(key=were_used.isdisjoint)
    return found[: max(_MOST_SORTS, sum(not were_used.isdisjoint(rows) for rows in found))]


def _put_one(packing: Packing, items: list[int], row: int) -> None:
    """Book one of these like items, trying each group and partition once."""
    tried = set()
    for index, item in enumerate(items):
        request = packing.request(item)
        seat = (
            (*(group.id for group in request.groups), request.partition) if request.groups else None
        )
        if seat not in tried:
            if packing.put(item, row):
                del items[index]
                return
            tried.add(seat)
        if seat is None:
            return
