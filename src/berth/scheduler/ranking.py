"""The order of the hosts that passed: soft rules first, then the strategy, then age."""

from collections.abc import Iterator

import numpy as np

from berth.fleet.arrays import Floats, Ints, Mask, Rows
from berth.fleet.occupancy import dense
from berth.model.records import Rule
from berth.scheduler.ask import Case
from berth.scheduler.strategies import Strategy

# Most decisions look at a few hosts, for which repeated argmin beats a sort.
_FEW = 4


def ranked(case: Case, passed: Mask, strategy: Strategy) -> Iterator[tuple[int, float]]:
    """Yield each host's row and cost, best first. Use it up before the fleet changes."""
    for hosts in soft_tiers(case, np.flatnonzero(passed), case.ask.rules(hard=False)):
        costs = strategy.host_costs(case, hosts)
        for index in _ascending(costs):
            yield int(hosts[index]), float(costs[index])


def soft_tiers(case: Case, hosts: Rows, rules: list[Rule]) -> Iterator[Rows]:
    """Split hosts into runs that the soft rules like equally, best run first."""
    if not rules:
        yield from [hosts] * bool(len(hosts))
        return
    disliked = dislike(case, rules[0]).take(case.fleet.labels.domains(rules[0].scope).take(hosts))
    while len(hosts):
        best = disliked == disliked.min()
        yield from soft_tiers(case, hosts.compress(best), rules[1:])
        hosts, disliked = hosts.compress(~best), disliked.compress(~best)


def dislike(case: Case, rule: Rule) -> Ints:
    """By domain: how many members it has, or under affinity how few."""
    fleet, ask = case.fleet, case.ask
    assert ask.group is not None
    occupancy = fleet.occupancy(ask.group.id, rule)
    with occupancy.without(ask.member):
        members = dense(occupancy.members, fleet.labels.domain_count(rule.scope))
        if not rule.apart:
            return -members
        # Members of the server's own partition are no reason to stay away.
        return members - dense(occupancy.domains_of(ask.partition), len(members))


def _ascending(costs: Floats) -> Iterator[int]:
    left = np.minimum(costs, np.finfo(np.float64).max)
    for _ in range(min(_FEW, len(left))):
        best = int(left.argmin())
        yield best
        left[best] = np.inf
    yield from np.argsort(left, kind="stable")[: max(len(left) - _FEW, 0)].tolist()
