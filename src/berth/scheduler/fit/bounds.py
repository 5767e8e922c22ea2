"""Upper bounds on how many more like servers fit, by arithmetic over the whole fleet."""

import numpy as np

from berth.fleet.fleet import Fleet
from berth.fleet.index.arrays import Floats, Ints, Mask, Rows
from berth.fleet.index.occupancy import dense
from berth.model.records import Group, Rule
from berth.scheduler.fit.numa import at_most_on_nodes
from berth.scheduler.request import Evaluation, ProviderNeed


def need_room(evaluation: Evaluation, need: ProviderNeed) -> Ints:
    """For each provider, how many times it could serve a need."""
    columns = evaluation.fleet.columns
    first, *others = (columns.stock(c).free[: len(columns)] // n for c, n in need.resources.items())
    for times in others:
        np.minimum(first, times, out=first)
    room: Ints = first * need.fits
    return room


def slots(evaluation: Evaluation, passed: Mask) -> Floats:
    """For each host that passed, at most how many fit, groups aside. Exact if it is plain."""
    columns = evaluation.fleet.columns
    bound = np.where(passed, np.inf, 0)
    for need in evaluation.distinct_needs():
        each = need_room(evaluation, need)
        room = np.bincount(columns.root, each, len(columns)) if columns.children else each * 1.0
        if columns.pools and not need.is_part:
            room = room + columns.pooled(each)
        np.minimum(bound, room // sum(other is need for other in evaluation.needs), out=bound)
    if evaluation.request.demand.numa:
        return at_most_on_nodes(evaluation, bound.astype(np.int64)).astype(np.float64)
    return bound


def cells(fleet: Fleet, rules: list[Rule]) -> Rows:
    """An id for each row, equal where hosts share a domain under all of these rules."""
    ids = np.zeros(len(fleet.columns), np.intp)
    for index, rule in enumerate(rules):
        domains = fleet.labels.domains(rule.scope)
        ids = pairs(ids, domains) if index else domains.copy()
    return ids


def pairs(first: Rows, second: Rows) -> Rows:
    """A small id for each distinct pair."""
    return np.unique(first * (second.max(initial=0) + 1) + second, return_inverse=True)[1]


def undecided(evaluation: Evaluation) -> list[Rule]:
    """The hard affinity rules whose domain the next member decides."""
    return [
        rule
        for group, rule in evaluation.request.rules(hard=True)
        if not rule.apart and not evaluation.fleet.occupancy(group.id, rule).seats
    ]


def seats(evaluation: Evaluation, group: Group, rule: Rule) -> Floats:
    """By domain, how many more members an anti-affinity rule lets in."""
    occupancy = evaluation.fleet.occupancy(group.id, rule)
    with occupancy.without(evaluation.request.member):
        load = dense(occupancy.load, evaluation.fleet.labels.domain_count(rule.scope))
    if occupancy.pools(evaluation.request.partition):
        return np.full(len(load), np.inf)  # Closed domains were filtered out already.
    return np.maximum(rule.max - load, 0).astype(np.float64)
