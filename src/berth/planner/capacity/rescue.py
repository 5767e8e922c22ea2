"""A quick, greedy way to find room for unlike servers. When it fails, they may still fit."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace

import numpy as np

from berth.fleet.fleet import Fleet
from berth.fleet.index.arrays import Ints
from berth.fleet.transaction import Transaction
from berth.model.schema.plans import Leftover
from berth.planner.batch.packing import kind_of
from berth.planner.usage import free_of
from berth.scheduler.book import book
from berth.scheduler.filters.funnel import funnel_for, unverified
from berth.scheduler.request import Evaluation, ResolvedRequest
from berth.scheduler.schedule import Pick
from berth.scheduler.scoring import strategy_named
from berth.scheduler.several import fill


@dataclass
class Rescue:
    """The room that was found, by provider's row and class, and what could not be checked."""

    taken: Counter[tuple[int, str]] = field(default_factory=Counter)
    unverified: list[Leftover] = field(default_factory=list)


def by_kind(requests: list[ResolvedRequest]) -> list[ResolvedRequest]:
    """One request for each set of like ones, with their number as its count; the largest first."""
    alike: dict[object, list[ResolvedRequest]] = defaultdict(list)
    for request in requests:
        alike[kind_of(request), request.groups, request.partition, request.member].append(request)
    kinds = [replace(each[0], count=len(each)) for each in alike.values()]
    return sorted(kinds, key=lambda kind: -sum(kind.demand.totals().values()))


def quick_rescue(fleet: Fleet, kinds: list[ResolvedRequest]) -> Rescue | None:
    """Members of groups and servers in trees are booked on trial; the rest are only counted off."""
    rescue, tx = Rescue(), Transaction(fleet)
    simple = [not kind.groups and Evaluation(fleet, kind, ()).plain for kind in kinds]
    try:
        for kind, is_simple in zip(kinds, simple, strict=True):
            if not (is_simple or _book(tx, kind, rescue)):
                return None
        classes = {name for kind in kinds for name in kind.demand.resources}
        free = {name: free_of(fleet, name) for name in classes}
        for kind, is_simple in zip(kinds, simple, strict=True):
            if is_simple and not _count_off(fleet, kind, free, rescue):
                return None
        return rescue
    finally:
        tx.rollback()


def _book(tx: Transaction, kind: ResolvedRequest, rescue: Rescue) -> bool:
    def book_one(index: int, pick: Pick) -> None:
        book(tx, kind, index, pick)

    picks = fill(tx, kind, kind.count, strategy_named("spread"), book_one)
    for pick in picks if isinstance(picks, list) else ():
        rescue.unverified += [Leftover(kind.name, reason) for reason in pick.choice.unverified]
        for id_, amounts in pick.allocations.items():
            rescue.taken.update({(tx.fleet.columns.rows[id_], c): n for c, n in amounts.items()})
    return isinstance(picks, list)


def _count_off(fleet: Fleet, kind: ResolvedRequest, free: dict[str, Ints], rescue: Rescue) -> bool:
    """The newest hosts first: ties go to the oldest, so bookings reach this room last."""
    evaluation, need = Evaluation.of(fleet, kind), kind.demand.resources
    funnel = funnel_for(evaluation)
    rows = np.flatnonzero(funnel.passed)[::-1]
    room = np.min([free[name][rows] // amount for name, amount in need.items()], axis=0)
    if room.sum() < kind.count:
        return False
    times = np.clip(kind.count - (np.cumsum(room) - room), 0, room)
    rows, times, used = rows[times > 0], times[times > 0], fleet.columns.nothing()
    for name, amount in need.items():
        free[name][rows] -= times * amount
        for row, count in zip(rows.tolist(), times.tolist(), strict=True):
            rescue.taken[row, name] += count * amount
    used[rows] = True
    rescue.unverified += [Leftover(kind.name, why) for why in unverified(evaluation, funnel, used)]
    return True
