"""How many like servers each host can take, groups aside and with no end to shared pools."""

from collections import defaultdict

import numpy as np

from berth.fleet.arrays import Ints, Mask
from berth.fleet.transaction import Transaction
from berth.model.records import Server
from berth.scheduler.ask import Case, Need
from berth.scheduler.assign import assign
from berth.scheduler.room import slots
from berth.scheduler.strategies import strategy_named

_MOST_TRIALS = 2_000


def need_room(case: Case, need: Need) -> Ints:
    """For each provider, how many times it could serve a need."""
    columns = case.fleet.columns
    times = [columns.stock(name).free[: len(columns)] // n for name, n in need.resources.items()]
    return np.where(need.fits, np.min(times, axis=0), 0)


def host_room(case: Case, passed: Mask) -> tuple[Ints, bool]:
    """By row, and whether no more can fit. Arithmetic where that is exact; elsewhere, trials."""
    bound = slots(case, passed).astype(np.int64)
    if case.plain:
        return bound, True
    columns, demand, parts = case.fleet.columns, case.ask.demand, case.distinct_parts()
    independent = not parts or (
        len(parts) == 1 and demand.resources.keys().isdisjoint(parts[0].resources)
    )
    if independent and len(demand.parts) > 1 and demand.isolate:
        bound = _isolated(case, parts[0], len(demand.parts), bound)
    # Where a trait must come from a child or a pool, the choice of provider matters.
    doubtful = passed & ~(columns.matches(demand.traits) & independent)
    return _by_trial(case, np.flatnonzero(doubtful).tolist(), bound)


def _isolated(case: Case, part: Need, times: int, bound: Ints) -> Ints:
    """n servers fit if there is room for all their parts with at most n on any one provider."""
    root, room, low, high = case.fleet.columns.root, need_room(case, part), 0 * bound, bound
    while (low < high).any():
        middle = (low + high + 1) // 2
        fits = np.bincount(root, np.minimum(room, middle[root]), len(root)) >= times * middle
        low, high = np.where(fits, middle, low), np.where(fits, high, middle - 1)
    return low


def _by_trial(case: Case, rows: list[int], bound: Ints) -> tuple[Ints, bool]:
    """Fill one host of each sort for real, then take it all back."""
    alike: dict[object, list[int]] = defaultdict(list)
    for row in rows:
        alike[_state(case, row)].append(row)
    counts, trials = bound.copy(), _MOST_TRIALS
    for hosts in sorted(alike.values(), key=len, reverse=True):
        counts[hosts] = fitted = _fill(case, hosts[0], min(int(bound[hosts[0]]), trials))
        trials = max(trials - fitted - 1, 0)
    return counts, bool((counts == bound).all())


def _state(case: Case, row: int) -> object:
    columns = case.fleet.columns
    tree = columns.subtree(row)
    return *columns.pools_of(tree), *(
        (
            provider.traits,
            *((name, i, columns.used(below, name)) for name, i in provider.inventories.items()),
        )
        for below, provider in zip(tree, map(columns.provider, tree), strict=True)
    )


def _fill(case: Case, row: int, at_most: int) -> int:
    tx, costs = Transaction(case.fleet), strategy_named("spread").provider_costs
    try:
        for count in range(at_most):
            allocations = assign(Case.of(case.fleet, case.ask), row, costs)
            if allocations is None:
                return count
            tx.put(Server(f"trial-{count}", count, "", "", allocations, demand=case.ask.demand))
        return at_most
    finally:
        tx.rollback()
