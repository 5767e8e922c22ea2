"""The search for the domain of an affinity group: where is there room for all its members?

Bookings, batches, plans and the OpenNebula driver all take their candidates from here.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from berth.fleet.fleet import Fleet
from berth.fleet.index.arrays import Floats, Mask, Rows
from berth.model.records import Rule
from berth.scheduler.filters.funnel import funnel_for
from berth.scheduler.fit.bounds import cells, pairs, seats, slots
from berth.scheduler.request import Evaluation, ResolvedRequest


def domain_room(fleet: Fleet, members: Sequence[ResolvedRequest], rules: list[Rule]) -> Floats:
    """For each host, at most how many times its domain under `rules` could hold all the members.

    Each request counts `count` times. Below 1 they cannot all fit. It is -1 for a host that can
    take none of them. A group that is to change domain must come without its affinity rules.
    """
    cell, usable = cells(fleet, rules), fleet.columns.nothing()
    times, totals = np.full(cell.max(initial=0) + 1, np.inf), Counter[str]()
    for member in members:
        evaluation = Evaluation.of(fleet, member)
        passed = funnel_for(evaluation).passed
        usable |= passed
        alike = sum(other.count for other in members if _alike(member, other))
        np.minimum(times, _room(evaluation, passed, cell, len(times)) / alike, out=times)
        totals.update({name: n * member.count for name, n in evaluation.totals.items()})
    for name, total in totals.items():
        free = np.maximum(fleet.columns.stock(name).free[: len(cell)], 0)
        in_cell = np.bincount(
            cell[fleet.columns.root], free * usable[fleet.columns.root], len(times)
        )
        if not free[list(fleet.columns.pools)].any():
            np.minimum(times, in_cell / total, out=times)
    return np.where(usable, times.take(cell), -1)


def roomiest_domains(
    fleet: Fleet, members: Sequence[ResolvedRequest], rules: list[Rule]
) -> Iterator[Mask]:
    """The hosts of each domain that could take some member, the roomiest domain first."""
    room, cell = domain_room(fleet, members, rules), cells(fleet, rules)
    rows = np.argsort(-room, kind="stable")[: np.count_nonzero(room >= 0)]
    return ((cell == id_) & fleet.columns.is_host for id_ in dict.fromkeys(cell[rows].tolist()))


def _alike(member: ResolvedRequest, other: ResolvedRequest) -> bool:
    """Whether two members compete for the same hosts and the same seats."""
    return member is other or (
        not (member.restrictions or other.restrictions or member.member or other.member)
        and (member.demand, member.groups) == (other.demand, other.groups)
        and member.partition == other.partition
    )


def _room(evaluation: Evaluation, passed: Mask, cell: Rows, count: int) -> Floats:
    """By cell, at most how many servers of one request fit."""
    per_host = slots(evaluation, passed)
    bound: Floats = np.bincount(cell, per_host, count).astype(np.float64)
    for group, rule in evaluation.request.rules(hard=True):
        if rule.apart:
            domains = evaluation.fleet.labels.domains(rule.scope)
            _, firsts, pair = np.unique(pairs(cell, domains), True, True)
            fit = np.minimum(
                np.bincount(pair, per_host), seats(evaluation, group, rule)[domains[firsts]]
            )
            np.minimum(bound, np.bincount(cell[firsts], fit, count), out=bound)
    return bound
