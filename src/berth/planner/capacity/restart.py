"""Whether some unlike servers all fit: yes, with a placement; no, with a proof; or not known."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from berth.fleet.fleet import Fleet
from berth.fleet.transaction import Transaction
from berth.model.schema.capacity import Verdict
from berth.model.schema.decisions import Refusal
from berth.model.schema.plans import Leftover
from berth.planner.batch.pack import pack, unverified_in
from berth.planner.batch.packing import kind_of
from berth.planner.capacity.relaxation import Relaxation
from berth.planner.deadline import Deadline
from berth.planner.usage import free_of
from berth.scheduler.book import book
from berth.scheduler.filters.funnel import funnel_for, named_host, unverified
from berth.scheduler.request import Evaluation, ResolvedRequest
from berth.scheduler.schedule import Pick, choose
from berth.scheduler.scoring import strategy_named

_GAVE_UP = "The search found no host for it, but gave up before it could show that there is none."
_LEAST_SECONDS_TO_PROVE = 1.0


class Restart(NamedTuple):
    """`left` are the servers that found no host. `unverified` is why a verdict is `unchecked`."""

    verdict: Verdict
    left: Sequence[Leftover] = ()
    unverified: Sequence[Leftover] = ()


def restart(fleet: Fleet, requests: list[ResolvedRequest], seconds: float) -> Restart:
    """Try the cheapest test first. The fleet is left as it was found."""
    kinds = _by_kind(requests)
    if (doubts := _fit_easily(fleet, kinds)) is not None:
        return _placed(doubts)
    relaxation = Relaxation(fleet, kinds)
    hopeless = relaxation.plainly_short()
    packed = pack(fleet, requests, Deadline(0 if hopeless else seconds), any_hosts=True)
    left = [
        Leftover(request.name, outcome.message)
        for request, outcome in zip(requests, packed.outcomes, strict=True)
        if isinstance(outcome, Refusal)
    ]
    if not left:
        return _placed(unverified_in(fleet, requests, packed))
    if not hopeless:
        hopeless, proposal = relaxation.solve(max(seconds, _LEAST_SECONDS_TO_PROVE))
        if proposal and (doubts := _book_each(fleet, proposal)) is not None:
            return _placed(doubts)
    if hopeless:
        return Restart("short", left)
    return Restart("unchecked", left, [Leftover(each.name, _GAVE_UP) for each in left])


def _placed(doubts: Sequence[Leftover]) -> Restart:
    return Restart("unchecked", unverified=doubts) if doubts else Restart("fits")


def _by_kind(requests: list[ResolvedRequest]) -> list[ResolvedRequest]:
    """One request for each set of like ones, with their number as its count."""
    alike: dict[object, list[ResolvedRequest]] = defaultdict(list)
    for request in requests:
        alike[kind_of(request), request.groups, request.partition].append(request)
    return [replace(each[0], count=len(each)) for each in alike.values()]


def _book_each(
    fleet: Fleet, proposal: Sequence[tuple[ResolvedRequest, int]]
) -> list[Leftover] | None:
    """Whether the scheduler takes each server on its host: if so, what it could not check."""
    tx, doubts = Transaction(fleet), []
    try:
        for request, row in proposal:
            there = request.restricted(named_host(fleet.columns, row))
            if not isinstance(pick := choose(fleet, there, strategy_named("spread")), Pick):
                return None
            book(tx, request, 0, pick)
            doubts += [Leftover(request.name, reason) for reason in pick.choice.unverified]
        return doubts
    finally:
        tx.rollback()


def _fit_easily(fleet: Fleet, kinds: list[ResolvedRequest]) -> list[Leftover] | None:
    """A greedy try that books only members of groups: the rest are counted off by kind.

    Returns what could not be checked, or None if it did not succeed.
    """
    if not all(Evaluation(fleet, kind, ()).plain for kind in kinds):
        return None
    tx, doubts = Transaction(fleet), []
    try:
        for kind in [each for each in kinds if each.groups for _ in range(each.count)]:
            if not isinstance(pick := choose(fleet, kind, strategy_named("spread")), Pick):
                return None
            book(tx, kind, 0, pick)
            doubts += [Leftover(kind.name, reason) for reason in pick.choice.unverified]
        free = {name: free_of(fleet, name) for name in fleet.columns.stocks}
        for kind in sorted(
            (kind for kind in kinds if not kind.groups), key=lambda kind: kind.count
        ):
            evaluation, need = Evaluation.of(fleet, kind), kind.demand.resources
            funnel = funnel_for(evaluation)
            rows = np.flatnonzero(funnel.passed)
            if not len(rows):
                return None
            room = np.min([free[name][rows] // n for name, n in need.items()], axis=0)
            if room.sum() < kind.count:
                return None
            taken = np.clip(kind.count - (np.cumsum(room) - room), 0, room)
            for name, amount in need.items():
                free[name][rows] -= taken * amount
            used = fleet.columns.nothing()
            used[rows] = taken > 0
            doubts += [Leftover(kind.name, why) for why in unverified(evaluation, funnel, used)]
        return doubts
    finally:
        tx.rollback()
