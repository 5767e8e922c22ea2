"""Placing requests that are all known in advance: as many as possible, on the fewest hosts."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from berth.fleet.fleet import Fleet
from berth.fleet.transaction import Transaction
from berth.fleet.views import by_provider_name
from berth.model.errors import TooLarge, at
from berth.model.records import Allocations, Server
from berth.model.schema.decisions import Choice, Refusal
from berth.model.schema.plans import MAX_BATCH, Batch, Ending, Figure, Leftover, Move, Plan, Step
from berth.planner.batch.ejection import Ejection
from berth.planner.batch.greedy import construct, fit_request, place_request, rebuild
from berth.planner.batch.packing import Packing, kind_of, row_of
from berth.planner.batch.repacking import repack
from berth.planner.deadline import Deadline
from berth.planner.usage import enabled, fewest_hosts, used_of
from berth.scheduler.book import book, read_request
from berth.scheduler.filters.funnel import Funnel, funnel_for, unverified
from berth.scheduler.fit.verify import objection
from berth.scheduler.request import Evaluation, ResolvedRequest
from berth.scheduler.schedule import Pick

_PATIENCE = 12  # Rounds in a row that may bring nothing.
_REBUILDS = 25
_SEARCHED_HOSTS = 120
_ROUNDS_PER_SERVER = 20
_MOST_ROUNDS = 2_500


@dataclass(frozen=True)
class Packed:
    """For each request, its servers' allocations or why it has none. `hosts` are those in use."""

    outcomes: list[list[Allocations] | Refusal]
    hosts: Figure
    ended: Ending


def pack(
    fleet: Fleet,
    requests: Sequence[ResolvedRequest],
    deadline: Deadline,
    *,
    any_hosts: bool = False,
) -> Packed:
    """Find hosts for a batch, which is then to be booked in `booking_order`.

    The fleet is left as found. The first, greedy pass always finishes, whatever the deadline.
    With `any_hosts` the search ends as soon as everything is placed.
    """
    packing = Packing(fleet, requests)
    before = int(packing.busy_before.sum())
    try:
        started = deadline.spent
        construct(packing)
        deadline.set_aside((deadline.spent - started) / 2)
        ended = _improve(packing, deadline, any_hosts)
        outcomes = [_outcome(packing, index) for index in range(len(requests))]
        if _pin_in_order(packing, outcomes) and ended == "optimal":
            ended = "settled"
        hosts = Figure("hosts in use", before, before + len(packing.opened()), _bound(packing))
        return Packed(outcomes, hosts, ended)
    finally:
        for item in list(packing.allocations):
            packing.lift(item)


def booking_order(requests: Sequence[ResolvedRequest]) -> list[int]:
    """The indexes of a batch's requests: those with a NUMA topology first, the widest first.

    A guest gets its nodes as it is booked, so guests that fit in one order may not in another.
    """

    def width(index: int) -> tuple[int, int]:
        topology = requests[index].demand.numa
        cells = topology.cells if topology else ()
        return max(((len(c.dedicated), c.memory_mb) for c in cells), default=(-1, 0))

    return sorted(range(len(requests)), key=width, reverse=True)


def read_batch(fleet: Fleet, goal: Batch, project: str, user: str = "") -> list[ResolvedRequest]:
    if sum(request.count for request in goal.requests) > MAX_BATCH:
        raise TooLarge(f"A batch may have {MAX_BATCH:,} servers at most. Split it.")
    requests = []
    for index, request in enumerate(goal.requests):
        with at("requests", index):
            requests.append(read_request(fleet, request, project, user))
    return requests


def plan_batch(fleet: Fleet, requests: Sequence[ResolvedRequest], deadline: Deadline) -> Plan:
    """One step that books every server, in the order asked, or else no step."""
    packed, moves, left = pack(fleet, requests, deadline), [], []
    for request, outcome in zip(requests, packed.outcomes, strict=True):
        if isinstance(outcome, Refusal):
            left.append(Leftover(request.name, outcome.message))
            continue
        for index, allocations in enumerate(outcome):
            row = row_of(fleet, allocations)
            host, named = fleet.columns.provider(row).name, by_provider_name(fleet, allocations)
            moves.append(Move("", request.name_of(index), "berth", None, host, named))
    steps, figures = ((), ()) if left else ((Step(tuple(moves)),), (packed.hosts,))
    doubts = () if left else tuple(unverified_in(fleet, requests, packed))
    ended = "settled" if doubts and packed.ended == "optimal" else packed.ended
    return Plan(steps, figures, tuple(left), ended, round(deadline.spent, 2), doubts)


def unverified_in(
    fleet: Fleet, requests: Sequence[ResolvedRequest], packed: Packed
) -> list[Leftover]:
    """What the scheduler could not check about the servers of a packing, on their hosts."""
    doubts: list[Leftover] = []
    judged: dict[object, tuple[Evaluation, Funnel]] = {}
    for request, outcome in zip(requests, packed.outcomes, strict=True):
        if not isinstance(outcome, Refusal):
            if (kind := kind_of(request)) not in judged:
                evaluation = Evaluation.of(fleet, request)
                judged[kind] = evaluation, funnel_for(evaluation)
            rows = {row_of(fleet, allocations) for allocations in outcome}
            reasons = {why for row in rows for why in unverified(*judged[kind], row)}
            doubts += [Leftover(request.name, reason) for reason in sorted(reasons)]
    return doubts


def book_packed(
    tx: Transaction, request: ResolvedRequest, index: int, allocations: Allocations
) -> Server:
    """Create one server of a request where a batch put it."""
    row, named = row_of(tx.fleet, allocations), by_provider_name(tx.fleet, allocations)
    choice = Choice(tx.fleet.columns.provider(row).name, named, 0, (), ())
    return book(tx, request, index, Pick(row, allocations, choice))


def _bound(packing: Packing) -> int:
    """The fewest hosts that could hold what is booked now."""
    fleet = packing.fleet
    totals = {name: int(used_of(fleet, name).sum()) for name in packing.classes}
    return fewest_hosts(fleet, totals, packing.busy_before, enabled(fleet))


def _improve(packing: Packing, deadline: Deadline, any_hosts: bool) -> Ending:
    """Take three searches in turn: repacking by patterns, ejection, and rebuilding a few hosts."""
    rng, before, idle = np.random.default_rng(0), int(packing.busy_before.sum()), 0
    for round_ in count():
        best = refused, opened = packing.score()
        deadline.report(f"{len(packing.host) - refused:,} placed, on {before + opened:,} hosts")
        if not packing.waiting() and (any_hosts or before + opened <= _bound(packing)):
            return "optimal"
        if not deadline.left:
            return "interrupted" if deadline.stopped else "time_limit"
        if idle == _PATIENCE:
            break
        if round_ % 3 < 2:
            (_eject if round_ % 3 else repack)(packing, deadline, rng)
            _settle(packing, deadline)
            _keep_unless_worse(packing, best)
        else:
            for _ in range(_REBUILDS):
                if deadline.left:
                    former = packing.score()
                    rebuild(packing, rng)
                    _keep_unless_worse(packing, former)
        idle = 0 if packing.score() < best else idle + 1
    return "settled"


def _keep_unless_worse(packing: Packing, former: tuple[int, int]) -> None:
    """An equal result is kept too: it gives the next round a new start."""
    if packing.score() <= former:
        packing.keep()
    else:
        packing.revert()


def _eject(packing: Packing, deadline: Deadline, rng: np.random.Generator) -> None:
    """Find room for one more server or, if nobody waits, do without a lightly used host."""
    waiting, hosts = packing.waiting(), packing.used_hosts()
    enough = max(len(waiting) - 1, 0)
    if waiting:
        spare = np.flatnonzero(packing.admitting(int(rng.choice(waiting))))
        hosts = sorted({*hosts, *rng.permutation(spare)[:20].tolist()})
    else:
        loads = {
            row: packing.size[packing.kind[list(packing.on[row])]].sum() for row in packing.opened()
        }
        lightest = sorted(loads, key=loads.__getitem__)
        closed = lightest[min(rng.geometric(0.5), len(lightest)) - 1]
        waiting = sorted(packing.on[closed])
        for item in waiting:
            packing.lift(item)
        hosts = sorted({*hosts, *np.flatnonzero(packing.busy_before).tolist()} - {closed})
    if hosts:
        room = (packing.room(hosts) / np.maximum(packing.need.max(axis=0), 1)).sum(axis=1)
        luck = rng.exponential(size=len(hosts)) / (room + 0.01)
        hosts = [hosts[index] for index in np.argsort(luck)[:_SEARCHED_HOSTS]]
        rounds = min(_ROUNDS_PER_SERVER * len(packing.host), _MOST_ROUNDS)
        Ejection(packing, hosts, rng).run(waiting, enough, rounds, deadline)


def _settle(packing: Packing, deadline: Deadline) -> None:
    """Place what still fits, and take back the requests that do not fit whole."""
    # Even with no time left: without its last few servers, a whole round's work would be lost.
    packing.put_anywhere(packing.waiting())
    packing.lift_partial()
    for index in np.unique(packing.request_of[packing.waiting()]).tolist():
        if deadline.left:
            place_request(packing, index)


def _outcome(packing: Packing, index: int) -> list[Allocations] | Refusal:
    """A request's allocations. One that is still waiting gets a last try, which says why not."""
    if packing.first[index] not in packing.allocations:
        outcome = fit_request(packing, index)
        if isinstance(outcome, Refusal):
            return outcome
        for item, allocations in zip(packing.items_of(index), outcome, strict=True):
            packing.book(item, allocations)
    return [packing.allocations[item] for item in packing.items_of(index)]


def _pin_in_order(packing: Packing, outcomes: list[list[Allocations] | Refusal]) -> bool:
    """Book the guests with a topology again in `booking_order`, and mend their `outcomes`.

    Return whether any request had to give up the hosts that the search had found for it.
    """
    pinned = {
        index: outcome
        for index in booking_order(packing.requests)
        if packing.requests[index].demand.numa and isinstance(outcome := outcomes[index], list)
    }
    for index in pinned:
        packing.lift_request(index)
    changed = False
    for index, found in pinned.items():
        for item, allocations in zip(packing.items_of(index), found, strict=True):
            if objection(packing.fleet, packing.requests[index], allocations):
                packing.lift_request(index)
                outcomes[index], changed = _outcome(packing, index), True
                break
            packing.book(item, allocations)
    return changed
