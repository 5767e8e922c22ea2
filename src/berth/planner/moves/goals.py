"""The way in for drains, rebalances and repairs."""

from collections.abc import Collection, Mapping

from berth.fleet.fleet import Fleet
from berth.fleet.index.arrays import Mask
from berth.fleet.lookup import find, find_host
from berth.model.errors import Invalid, NotFound, at, did_you_mean, quoted
from berth.model.records import HOST_SCOPE, Group, Server
from berth.model.schema.plans import Drain, Plan, Rebalance, Repair
from berth.planner.deadline import Deadline
from berth.planner.moves.balance import BalanceLoad
from berth.planner.moves.builder import PlanBuilder
from berth.planner.moves.consolidation import FreeHosts
from berth.planner.moves.drain import EmptyHosts
from berth.planner.moves.mobility import Mobility, MoveRules
from berth.planner.moves.repair import RestoreRules
from berth.planner.moves.search import search
from berth.planner.usage import capacity_of, check_scope
from berth.scheduler.scoring import Strategy, strategy_named

_LOAD_CLASSES = ("VCPU", "PCPU", "MEMORY_MB")


def plan_moves(
    fleet: Fleet,
    goal: Drain | Rebalance | Repair,
    *,
    allowed: Mapping[str, Collection[str]] | None = None,
    strategy: Strategy | None = None,
    deadline: Deadline | None = None,
) -> Plan:
    """Plan on a fleet that nothing else is using. It is left as it was found.

    `allowed` gives, by server id, the ids of the only hosts that a server may go to. `strategy`
    picks among equally useful hosts. An `effort` replaces the goal's time limit.
    """
    deadline = deadline or Deadline(goal.time_limit)
    mobility = Mobility(fleet, MoveRules(pinned_servers(fleet, goal), allowed or {}))
    packing = isinstance(goal, Rebalance)
    strategy = strategy_named("pack") if packing or strategy is None else strategy
    builder = PlanBuilder(fleet, mobility, goal.max_moves, strategy, deadline)
    if isinstance(goal, Drain):
        return search(EmptyHosts(builder, drained_hosts(fleet, goal)))
    if isinstance(goal, Repair):
        return search(RestoreRules(builder, repaired_groups(fleet, goal)))
    classes = load_classes(fleet, goal)
    return search(FreeHosts(builder) if goal.aim == "pack" else BalanceLoad(builder, classes))


def check_goal(fleet: Fleet, goal: Drain | Rebalance | Repair) -> None:
    """Raise what `plan_moves` would for a name that is wrong."""
    pinned_servers(fleet, goal)
    if isinstance(goal, Drain):
        drained_hosts(fleet, goal)
    elif isinstance(goal, Repair):
        repaired_groups(fleet, goal)
    else:
        load_classes(fleet, goal)


def pinned_servers(fleet: Fleet, goal: Drain | Rebalance | Repair) -> set[str]:
    with at("pinned"):
        return {find(fleet, Server, name).id for name in goal.pinned}


def drained_hosts(fleet: Fleet, goal: Drain) -> Mask:
    columns, hosts = fleet.columns, fleet.columns.nothing()
    with at("scope"):
        check_scope(fleet, goal.scope)
    for name in goal.names:
        if goal.scope == HOST_SCOPE:
            rows = [_host_row(fleet, name)]
        else:
            aggregates = fleet.labels.aggregates_with(goal.scope, name)
            rows = [row for id_ in aggregates for row in columns.members(id_).tolist()]
        if not columns.is_host[rows].any():
            advice = did_you_mean(name, set(fleet.labels.values(goal.scope)) - {name})
            raise NotFound(f"No host is in the {goal.scope} {quoted(name)}.{advice}")
        hosts[rows] = True
    return hosts & columns.is_host


def _host_row(fleet: Fleet, name: str) -> int:
    try:
        return fleet.columns.rows[find_host(fleet, name).id]
    except NotFound:
        keys = fleet.labels.keys()
        if scope := next((key for key in keys if fleet.labels.aggregates_with(key, name)), None):
            raise NotFound(
                f"{quoted(name)} is a domain, not a host. Give the scope {scope}."
            ) from None
        raise


def repaired_groups(fleet: Fleet, goal: Repair) -> list[Group]:
    with at("groups"):
        named = {group.id: group for group in (find(fleet, Group, name) for name in goal.groups)}
    return sorted((named or fleet.all(Group)).values(), key=lambda group: group.number)


def load_classes(fleet: Fleet, goal: Rebalance) -> list[str]:
    """Those asked for; else CPU and memory; else, in a fleet with neither, whatever it has."""
    offered = sorted(name for name in fleet.columns.stocks if capacity_of(fleet, name).any())
    for name in goal.resources:
        if name not in offered:
            message = f"No host has {quoted(name)}.{did_you_mean(name, offered)}"
            raise Invalid(message, field=("resources",))
    usual = [name for name in offered if name in _LOAD_CLASSES]
    return sorted(set(goal.resources)) or usual or offered or ["VCPU"]
