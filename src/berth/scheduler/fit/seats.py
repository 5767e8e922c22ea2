"""The most servers that hosts can take between them, when each domain has so many seats left."""

from typing import NamedTuple

import numpy as np

from berth.fleet.index.arrays import Ints, Rows
from berth.model.budget import checkpoint, seconds_left
from berth.scheduler.fit.bounds import pairs

_MOST_VARIABLES = 5_000
_SOLVER_WORK = 1.0  # In CP-SAT's own units, which unlike seconds are the same on every replica.


class SeatsLeft(NamedTuple):
    """One anti-affinity rule: each host's domain, and how many more each domain may take."""

    domain: Rows
    seats: Ints


def within(counts: Ints, limits: list[SeatsLeft]) -> tuple[Ints, Ints]:
    """Cut the hosts' counts down to what all limits allow, keeping as many as can be.

    Also returns counts whose sum no choice can beat. They are the same unless the search gave up.
    """
    limits = sorted(limits, key=lambda limit: -limit.domain.max(initial=0))
    # A scope that nests in all the others, such as the host, loses nothing by going first.
    while limits and all(_nests(limits[0].domain, wider.domain) for wider in limits[1:]):
        counts = _clipped(counts, *limits.pop(0))
    if len(limits) == 2:
        counts = _by_flow(counts, *limits)
    if len(limits) <= 2:
        return counts, counts
    bound = min((_clipped(counts, *limit) for limit in limits), key=np.sum)
    taken = _greedily(counts, limits)
    if taken.sum() < bound.sum() and len(counts) <= _MOST_VARIABLES:
        solved, proven = _by_solver(counts, limits)
        if proven:
            return solved, solved
        taken = max(taken, solved, key=np.sum)
    return taken, bound


def _clipped(counts: Ints, key: Rows, allowance: Ints) -> Ints:
    """Cut counts down, the last first, until those with each key add up to its allowance."""
    order = np.argsort(key, kind="stable")
    counts, key = counts[order], key[order]
    before = np.cumsum(counts) - counts
    before -= before[np.searchsorted(key, key)]
    clipped = np.empty_like(counts)
    clipped[order] = np.clip(allowance[key] - before, 0, counts)
    return clipped


def _nests(narrow: Rows, wide: Rows) -> bool:
    return bool(pairs(narrow, wide).max(initial=0) == narrow.max(initial=0))


def _by_flow(counts: Ints, first: SeatsLeft, second: SeatsLeft) -> Ints:
    """Two scopes that cross, such as rack and power feed: each host joins a domain of each."""
    from ortools.graph.python import max_flow  # type: ignore[import-untyped]

    flow, size = max_flow.SimpleMaxFlow(), len(counts)
    source, sink, domains = 2 * size, 2 * size + 1, np.arange(size)
    hosts = flow.add_arcs_with_capacity(first.domain, size + second.domain, counts)
    flow.add_arcs_with_capacity(np.full(size, source), domains, first.seats)
    flow.add_arcs_with_capacity(size + domains, np.full(size, sink), second.seats)
    flow.solve(source, sink)
    return np.array(flow.flows(hosts), np.int64)


def _greedily(counts: Ints, limits: list[SeatsLeft]) -> Ints:
    limits, taken = [SeatsLeft(domain, seats.copy()) for domain, seats in limits], 0 * counts
    while True:
        checkpoint()
        step = (counts - taken) * np.all([seats[domain] > 0 for domain, seats in limits], axis=0)
        for limit in limits:
            step = _clipped(step, *limit)
        if not step.any():
            return taken
        taken += step
        for domain, seats in limits:
            np.subtract.at(seats, domain, step)


def _by_solver(counts: Ints, limits: list[SeatsLeft]) -> tuple[Ints, bool]:
    """Three or more scopes that cross. Also returns whether the result is known to be the best."""
    from ortools.sat.python import cp_model

    model, solver = cp_model.CpModel(), cp_model.CpSolver()
    taken = [model.new_int_var(0, count, "") for count in counts.tolist()]
    for domain, seats in limits:
        checkpoint()
        for id_ in np.unique(domain).tolist():
            model.add(sum(taken[i] for i in np.flatnonzero(domain == id_)) <= int(seats[id_]))
    model.maximize(sum(taken))
    solver.parameters.num_workers = 1
    solver.parameters.max_deterministic_time = _SOLVER_WORK
    solver.parameters.max_time_in_seconds = seconds_left()
    status = solver.solve(model)
    checkpoint()
    if status not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
        return 0 * counts, False
    return np.array(list(map(solver.value, taken)), np.int64), status == cp_model.OPTIMAL
