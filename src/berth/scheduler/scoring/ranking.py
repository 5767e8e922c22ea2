"""The order of the hosts that passed.

Hosts that Berth could check come first. Then soft rules decide, then what the request prefers,
then the strategy, and last the hosts' age.
"""

import sys
from collections.abc import Iterator

import numpy as np

from berth.fleet.fleet import Fleet
from berth.fleet.index.arrays import Floats, Ints, Rows
from berth.fleet.index.occupancy import dense
from berth.model.demand import Preference, TraitFilter
from berth.scheduler.filters.funnel import Funnel
from berth.scheduler.request import Evaluation, GroupRule
from berth.scheduler.scoring import Strategy

# Most decisions look at a few hosts, for which repeated argmin beats a sort.
_FEW = 4


def ranked(
    evaluation: Evaluation, funnel: Funnel, strategy: Strategy
) -> Iterator[tuple[int, float]]:
    """Yield each host's row and cost, best first. Use it up before the fleet changes."""
    demerits = [step.doubt.hosts.astype(np.int64) for step in funnel.restrictions if step.doubt]
    if soft := evaluation.request.rules(hard=False):
        demerits += _soft_demerits(evaluation, soft)
    if preference := evaluation.request.demand.prefer:
        demerits.append(_unmet(evaluation.fleet, preference))
    for hosts in _tiers(funnel.passed.nonzero()[0], demerits):
        costs = strategy.host_costs(evaluation, hosts)
        for index in _ascending(costs):
            yield hosts.item(index), costs.item(index)


def soft_tiers(evaluation: Evaluation, hosts: Rows, rules: list[GroupRule]) -> Iterator[Rows]:
    """Split hosts into runs that the soft rules like equally, best run first."""
    return _tiers(hosts, _soft_demerits(evaluation, rules))


def _soft_demerits(evaluation: Evaluation, rules: list[GroupRule]) -> list[Ints]:
    domains = evaluation.fleet.labels.domains
    return [dislike(evaluation, soft).take(domains(soft.rule.scope)) for soft in rules]


def _unmet(fleet: Fleet, preference: Preference) -> Ints:
    """By host, how many of the preferred conditions it fails."""
    unmet = np.zeros(len(fleet.columns), np.int64)
    for condition in preference.traits.conditions():
        unmet += ~fleet.columns.trees_matching(TraitFilter.parse([condition]))
    for label in preference.labels:
        unmet += ~fleet.labels.matches(label)
    return unmet


def _tiers(hosts: Rows, demerits: list[Ints]) -> Iterator[Rows]:
    """Runs of hosts with equal demerits, the fewest first. An earlier array outranks a later."""
    if not demerits:
        yield from [hosts] * bool(len(hosts))
        return
    first = demerits[0].take(hosts)
    while len(hosts):
        best = first == first.min()
        yield from _tiers(hosts.compress(best), demerits[1:])
        hosts, first = hosts.compress(~best), first.compress(~best)


def dislike(evaluation: Evaluation, soft: GroupRule) -> Ints:
    """By domain: how many members it has, or under affinity how few."""
    fleet, request = evaluation.fleet, evaluation.request
    group, rule = soft
    occupancy = fleet.occupancy(group.id, rule)
    with occupancy.without(request.member):
        members = dense(occupancy.members, fleet.labels.domain_count(rule.scope))
        if not rule.apart:
            return -members
        # Members of the server's own partition are no reason to stay away.
        return members - dense(occupancy.domains_of(request.partition), len(members))


def _ascending(costs: Floats) -> Iterator[int]:
    yield (best := int(costs.argmin()))
    left = np.minimum(costs, sys.float_info.max)
    left[best] = np.inf
    for _ in range(min(_FEW, len(left)) - 1):
        yield (best := int(left.argmin()))
        left[best] = np.inf
    yield from np.argsort(left, kind="stable")[: max(len(left) - _FEW, 0)].tolist()
