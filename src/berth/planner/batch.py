"""Placing requests that are all known in advance: as many as possible, on the fewest hosts."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from berth.fleet.arrays import Mask
from berth.fleet.fleet import Fleet
from berth.fleet.transaction import Transaction
from berth.fleet.views import by_provider_name
from berth.model.decisions import Choice, Refusal
from berth.model.errors import TooLarge, at
from berth.model.plans import MAX_BATCH, Batch, Ending, Figure, Leftover, Move, Plan, Step
from berth.model.records import Allocations, Server
from berth.planner.effort import Effort
from berth.planner.ejection import Ejection
from berth.planner.packing import FewestHosts, Packing, row_of
from berth.planner.repacking import repack
from berth.planner.usage import enabled, fewest_hosts, free_of, used_of
from berth.scheduler import wording
from berth.scheduler.ask import Restriction
from berth.scheduler.choose import Pick
from berth.scheduler.fill import fill
from berth.scheduler.place import Order, book, read_request
from berth.scheduler.room import cells

_PATIENCE = 16  # Rounds in a row that may bring nothing.
_DOMAINS_TRIED = 4
_SEARCHED_HOSTS = 120
_ROUNDS_PER_SERVER = 20
_MOST_ROUNDS = 2_500


@dataclass(frozen=True)
class Packed:
    """For each order, the allocations of its servers or why it has none. `hosts` counts in use."""

    outcomes: list[list[Allocations] | Refusal]
    hosts: Figure
    ended: Ending


def pack(
    fleet: Fleet, orders: Sequence[Order], effort: Effort, *, any_hosts: bool = False
) -> Packed:
    """The fleet is left as found. The first, greedy pass always finishes, whatever the effort.

    With `any_hosts` the search ends as soon as everything is placed.
    """
    packing = Packing(fleet, orders)
    before = int(packing.busy_before.sum())
    try:
        _construct(packing)
        ended = _improve(packing, effort, any_hosts)
        outcomes = [_outcome(packing, index) for index in range(len(orders))]
        hosts = Figure("hosts in use", before, before + len(packing.opened()), _bound(packing))
        return Packed(outcomes, hosts, ended)
    finally:
        for item in list(packing.allocations):
            packing.lift(item)


def read_batch(fleet: Fleet, goal: Batch, project: str, user: str = "") -> list[Order]:
    if sum(request.count for request in goal.requests) > MAX_BATCH:
        raise TooLarge(f"A batch may have {MAX_BATCH:,} servers at most. Split it.")
    orders = []
    for index, request in enumerate(goal.requests):
        with at("requests", index):
            orders.append(read_request(fleet, request, project, user))
    return orders


def plan_batch(fleet: Fleet, orders: Sequence[Order], effort: Effort) -> Plan:
    """One step that books every server, in the order asked, or else no step."""
    packed, moves, left = pack(fleet, orders, effort), [], []
    for order, outcome in zip(orders, packed.outcomes, strict=True):
        if isinstance(outcome, Refusal):
            left.append(Leftover(order.name, outcome.message))
            continue
        for index, allocations in enumerate(outcome):
            row = row_of(fleet, allocations)
            host, named = fleet.columns.provider(row).name, by_provider_name(fleet, allocations)
            moves.append(Move("", order.name_of(index), "berth", None, host, named))
    steps, figures = ((), ()) if left else ((Step(tuple(moves)),), (packed.hosts,))
    return Plan(steps, figures, tuple(left), packed.ended, round(effort.spent, 2))


def book_packed(tx: Transaction, order: Order, index: int, allocations: Allocations) -> Server:
    """Create one server of an order where a batch put it."""
    row, named = row_of(tx.fleet, allocations), by_provider_name(tx.fleet, allocations)
    choice = Choice(tx.fleet.columns.provider(row).name, named, 0, (), ())
    return book(tx, order, index, Pick(row, allocations, choice))


def _construct(packing: Packing) -> None:
    """Affinity groups first, while whole domains are free; then the choosiest and the largest."""
    choices = [int(mask.sum()).bit_length() for mask in packing.eligible]

    def hardest_first(order: int) -> tuple[int, float]:
        kind = packing.kind[packing.first[order]]
        return choices[kind], -packing.size[kind]

    together: dict[str, list[int]] = defaultdict(list)
    alone = []
    for index in sorted(range(len(packing.orders)), key=hardest_first):
        group = packing.orders[index].group
        if group and any(rule.policy == "affinity" for rule in group.rules):
            together[group.id].append(index)
        else:
            alone.append(index)
    for orders in sorted(together.values(), key=len, reverse=True):
        _place_group(packing, orders)
    for index in alone:
        _place(packing, index)
    packing.keep()


def _fill(packing: Packing, index: int, among: Mask | None = None) -> list[Allocations] | Refusal:
    order, tx = packing.orders[index], Transaction(packing.fleet)
    ask, first = order.ask(), packing.first[index]
    if among is not None:
        there = Restriction("group", among, wording.being("elsewhere"))
        ask = replace(ask, restrictions=(*ask.restrictions, there))
    picks = fill(
        tx,
        ask,
        order.count,
        FewestHosts(),
        lambda n, pick: packing.write(tx, first + n, pick.allocations),
    )
    tx.rollback()
    return picks if isinstance(picks, Refusal) else [pick.allocations for pick in picks]


def _place(packing: Packing, index: int, among: Mask | None = None) -> bool:
    if packing.orders[index].count == 1 and among is None:
        packing.put_anywhere(packing.items_of(index))
        return packing.first[index] in packing.allocations
    outcome = _fill(packing, index, among)
    if isinstance(outcome, Refusal):
        return False
    for item, allocations in zip(packing.items_of(index), outcome, strict=True):
        packing.book(item, allocations)
    return True


def _place_group(packing: Packing, orders: list[int]) -> None:
    """If the domain that its first member picks proves too small, try the roomiest few."""
    group, fleet = packing.orders[orders[0]].group, packing.fleet
    assert group is not None
    packing.keep()
    if all(_place(packing, index) for index in orders):
        return
    packing.revert()
    cell = cells(fleet, [rule for rule in group.rules if rule.policy == "affinity"])
    kinds = [packing.kind[item] for index in orders for item in packing.items_of(index)]
    usable = packing.admitting(packing.first[orders[0]])
    times = np.where(np.bincount(cell, usable), np.inf, 0)
    for name, total in zip(packing.classes, packing.need[kinds].sum(axis=0), strict=True):
        if total:
            times = np.minimum(times, np.bincount(cell, free_of(fleet, name) * usable) / total)
    placed: dict[int, int] = {}
    for index in np.argsort(-times, kind="stable")[:_DOMAINS_TRIED].tolist():
        fitted = [order for order in orders if _place(packing, order, cell == index)]
        if len(fitted) == len(orders):
            return
        placed[index] = sum(packing.orders[order].count for order in fitted)
        packing.revert()
    for order in orders if placed else ():
        _place(packing, order, cell == max(placed, key=placed.__getitem__))


def _bound(packing: Packing) -> int:
    """The fewest hosts that could hold what is booked now."""
    fleet = packing.fleet
    totals = {name: int(used_of(fleet, name).sum()) for name in packing.classes}
    return fewest_hosts(fleet, totals, packing.busy_before, enabled(fleet))


def _improve(packing: Packing, effort: Effort, any_hosts: bool) -> Ending:
    rng, before, idle = np.random.default_rng(0), int(packing.busy_before.sum()), 0
    for round_ in count():
        best = refused, opened = packing.score()
        effort.report(f"{len(packing.host) - refused:,} placed, on {before + opened:,} hosts")
        if not packing.waiting() and (any_hosts or before + opened <= _bound(packing)):
            return "optimal"
        if not effort.left:
            return "interrupted" if effort.stopped else "time_limit"
        if idle == _PATIENCE:
            break
        if round_ % 2:
            _eject(packing, effort, rng)
        else:
            repack(packing, effort, rng)
        _settle(packing, effort)
        idle = 0 if packing.score() < best else idle + 1
        # An equal result is kept too: it gives the next round a new start.
        packing.keep() if packing.score() <= best else packing.revert()
    return "settled"


def _eject(packing: Packing, effort: Effort, rng: np.random.Generator) -> None:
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
        Ejection(packing, hosts, rng).run(waiting, enough, rounds, effort)


def _settle(packing: Packing, effort: Effort) -> None:
    """Place what still fits, and take back the requests that do not fit whole."""
    if effort.left:
        packing.put_anywhere(packing.waiting())
    packing.lift_partial()
    for index in np.unique(packing.order_of[packing.waiting()]).tolist():
        if effort.left:
            _place(packing, index)


def _outcome(packing: Packing, index: int) -> list[Allocations] | Refusal:
    if packing.first[index] not in packing.allocations:
        outcome = _fill(packing, index)
        if isinstance(outcome, Refusal):
            return outcome
        for item, allocations in zip(packing.items_of(index), outcome, strict=True):
            packing.book(item, allocations)
    return [packing.allocations[item] for item in packing.items_of(index)]
