"""Upper bounds on how many more like servers fit, for looking ahead."""

import numpy as np

from berth.fleet.fleet import Fleet
from berth.fleet.index.arrays import Floats, Mask, Rows
from berth.fleet.index.occupancy import dense
from berth.model.records import Group, Rule
from berth.scheduler.request import Evaluation


def slots(evaluation: Evaluation, passed: Mask) -> Floats:
    """For each host that passed, at most how many fit, groups aside. Exact in a plain case."""
    columns = evaluation.fleet.columns
    size = len(columns)
    bound = np.where(passed, np.inf, 0)
    for need in {id(need): need for need in evaluation.needs}.values():
        each = np.where(need.fits, np.inf, 0)
        for name, amount in need.resources.items():
            each = np.minimum(each, np.maximum(columns.stock(name).free[:size], 0) // amount)
        in_tree = np.bincount(columns.root, each, size) if columns.children else each
        shared = 0 if need.is_part else each[list(columns.pools)].sum()
        bound = np.minimum(bound, (in_tree + shared) // sum(n is need for n in evaluation.needs))
    return bound


def cells(fleet: Fleet, rules: list[Rule]) -> Rows:
    """An id for each row, equal where hosts share a domain under all of these rules."""
    ids = np.zeros(len(fleet.columns), np.intp)
    for index, rule in enumerate(rules):
        ids = ids * fleet.labels.domain_count(rule.scope) + fleet.labels.domains(rule.scope)
        if index:
            ids = np.unique(ids, return_inverse=True)[1]
    return ids


def room(evaluation: Evaluation, passed: Mask) -> Floats:
    """For each host that passed, at most how many fit in all if the first of them goes there."""
    fleet, rules = evaluation.fleet, evaluation.request.rules(hard=True)
    per_host = slots(evaluation, passed)
    together = cells(fleet, undecided(evaluation))
    bound: Floats = np.bincount(together, per_host).astype(np.float64)
    for group, rule in rules:
        if rule.apart:
            count = fleet.labels.domain_count(rule.scope)
            pairs, pair_of = np.unique(
                together * count + fleet.labels.domains(rule.scope), return_inverse=True
            )
            fit = np.minimum(
                np.bincount(pair_of, per_host), seats(evaluation, group, rule)[pairs % count]
            )
            bound = np.minimum(bound, np.bincount(pairs // count, fit, len(bound)))
    return np.where(passed, bound.take(together), 0)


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
    load = dense(occupancy.load, evaluation.fleet.labels.domain_count(rule.scope))
    if occupancy.pools(evaluation.request.partition):
        return np.full(len(load), np.inf)  # Closed domains were filtered out already.
    return np.maximum(rule.max - load, 0).astype(np.float64)
