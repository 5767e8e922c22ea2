"""How many like servers each host can take, groups aside and with no end to shared pools."""

from collections import defaultdict

import numpy as np

from berth.fleet.index.arrays import Ints, Mask
from berth.fleet.transaction import Transaction
from berth.model.records import Server
from berth.scheduler.fit.bounds import slots
from berth.scheduler.fit.tree import assign
from berth.scheduler.request import Evaluation, ProviderNeed
from berth.scheduler.scoring import strategy_named

_MOST_TRIALS = 2_000


def need_room(evaluation: Evaluation, need: ProviderNeed) -> Ints:
    """For each provider, how many times it could serve a need."""
    columns = evaluation.fleet.columns
    times = [columns.stock(name).free[: len(columns)] // n for name, n in need.resources.items()]
    return np.where(need.fits, np.min(times, axis=0), 0)


def host_room(evaluation: Evaluation, passed: Mask) -> tuple[Ints, bool]:
    """By row, and whether no more can fit. Arithmetic where that is exact; elsewhere, trials."""
    bound = slots(evaluation, passed).astype(np.int64)
    if evaluation.plain:
        return bound, True
    columns, demand, parts = (
        evaluation.fleet.columns,
        evaluation.request.demand,
        evaluation.distinct_parts(),
    )
    independent = not parts or (
        len(parts) == 1 and demand.resources.keys().isdisjoint(parts[0].resources)
    )
    if independent and len(demand.parts) > 1 and demand.isolate:
        bound = _isolated(evaluation, parts[0], len(demand.parts), bound)
    # Where a trait must come from a child or a pool, the choice of provider matters.
    doubtful = passed & ~(columns.matches(demand.traits) & independent)
    return _by_trial(evaluation, np.flatnonzero(doubtful).tolist(), bound)


def _isolated(evaluation: Evaluation, part: ProviderNeed, times: int, bound: Ints) -> Ints:
    """n servers fit if there is room for all their parts with at most n on any one provider."""
    root, room, low, high = (
        evaluation.fleet.columns.root,
        need_room(evaluation, part),
        0 * bound,
        bound,
    )
    while (low < high).any():
        middle = (low + high + 1) // 2
        fits = np.bincount(root, np.minimum(room, middle[root]), len(root)) >= times * middle
        low, high = np.where(fits, middle, low), np.where(fits, high, middle - 1)
    return low


def _by_trial(evaluation: Evaluation, rows: list[int], bound: Ints) -> tuple[Ints, bool]:
    """Fill one host of each sort for real, then take it all back."""
    alike: dict[object, list[int]] = defaultdict(list)
    for row in rows:
        alike[_state(evaluation, row)].append(row)
    counts, trials = bound.copy(), _MOST_TRIALS
    for hosts in sorted(alike.values(), key=len, reverse=True):
        counts[hosts] = fitted = _fill(evaluation, hosts[0], min(int(bound[hosts[0]]), trials))
        trials = max(trials - fitted - 1, 0)
    return counts, bool((counts == bound).all())


def _state(evaluation: Evaluation, row: int) -> object:
    columns = evaluation.fleet.columns
    tree = columns.subtree(row)
    return *columns.pools_of(tree), *(
        (
            provider.traits,
            *((name, i, columns.used(below, name)) for name, i in provider.inventories.items()),
        )
        for below, provider in zip(tree, map(columns.provider, tree), strict=True)
    )


def _fill(evaluation: Evaluation, row: int, at_most: int) -> int:
    tx, costs = Transaction(evaluation.fleet), strategy_named("spread").provider_costs
    try:
        for count in range(at_most):
            allocations = assign(Evaluation.of(evaluation.fleet, evaluation.request), row, costs)
            if allocations is None:
                return count
            tx.put(
                Server(
                    f"trial-{count}", count, "", "", allocations, demand=evaluation.request.demand
                )
            )
        return at_most
    finally:
        tx.rollback()
