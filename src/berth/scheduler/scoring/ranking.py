"""The order of the hosts that passed: soft rules first, then the strategy, then age."""

from collections.abc import Iterator

import numpy as np

from berth.fleet.index.arrays import Floats, Ints, Mask, Rows
from berth.fleet.index.occupancy import dense
from berth.scheduler.request import Evaluation, GroupRule
from berth.scheduler.scoring import Strategy

# Most decisions look at a few hosts, for which repeated argmin beats a sort.
_FEW = 4


def ranked(evaluation: Evaluation, passed: Mask, strategy: Strategy) -> Iterator[tuple[int, float]]:
    """Yield each host's row and cost, best first. Use it up before the fleet changes."""
    for hosts in soft_tiers(
        evaluation, np.flatnonzero(passed), evaluation.request.rules(hard=False)
    ):
        costs = strategy.host_costs(evaluation, hosts)
        for index in _ascending(costs):
            yield int(hosts[index]), float(costs[index])


def soft_tiers(evaluation: Evaluation, hosts: Rows, rules: list[GroupRule]) -> Iterator[Rows]:
    """Split hosts into runs that the soft rules like equally, best run first."""
    if not rules:
        yield from [hosts] * bool(len(hosts))
        return
    disliked = dislike(evaluation, rules[0]).take(
        evaluation.fleet.labels.domains(rules[0].rule.scope).take(hosts)
    )
    while len(hosts):
        best = disliked == disliked.min()
        yield from soft_tiers(evaluation, hosts.compress(best), rules[1:])
        hosts, disliked = hosts.compress(~best), disliked.compress(~best)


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
    left = np.minimum(costs, np.finfo(np.float64).max)
    for _ in range(min(_FEW, len(left))):
        best = int(left.argmin())
        yield best
        left[best] = np.inf
    yield from np.argsort(left, kind="stable")[: max(len(left) - _FEW, 0)].tolist()
