"""Looking up what a goal names: its hosts, groups, classes and rules."""

import numpy as np

from berth.fleet.fleet import Fleet
from berth.fleet.index.arrays import Mask
from berth.fleet.lookup import find, find_host
from berth.model.errors import Invalid, NotFound, at, did_you_mean, quoted
from berth.model.records import BUILT_IN_SCOPES, HOST_SCOPE, ZONE, Flavor, Group, Server
from berth.model.schema.plans import Drain, Evacuate, MovingGoal, Rebalance, Repair, Rolling
from berth.planner.moves.mobility import MoveRules
from berth.planner.usage import capacity_of

_LOAD_CLASSES = ("VCPU", "PCPU", "MEMORY_MB")


def check_goal(fleet: Fleet, goal: MovingGoal) -> None:
    """Raise what `plan_moves` would for a name that is wrong."""
    pinned_servers(fleet, goal)
    move_rules(fleet, goal)
    if isinstance(goal, Repair):
        repaired_groups(fleet, goal)
    elif isinstance(goal, Rebalance):
        load_classes(fleet, goal.resources)
        _check_aim(goal)
        if goal.aim == "room":
            wanted_flavor(fleet, goal)
    else:
        named_hosts(fleet, goal)


def _check_aim(goal: Rebalance) -> None:
    given = {
        "flavor": (goal.flavor is not None, "room"),
        "tolerance": (goal.tolerance > 0, "even"),
        "allow_overcommit": (goal.allow_overcommit, "even"),
        "by": (goal.by != "booked", "even"),
    }
    if goal.above and goal.by != "measured":
        raise Invalid("This goes only with a rebalance by measured load.", field=("above",))
    for name, (is_given, aim) in given.items():
        if is_given and goal.aim != aim:
            raise Invalid(f"This goes only with the aim {aim}.", field=(name,))


def move_rules(fleet: Fleet, goal: MovingGoal) -> MoveRules:
    """The rules that a goal sets for each of its moves. Its pins are not among them."""
    with at("within"):
        for key in goal.within or ():
            if key not in BUILT_IN_SCOPES:
                fleet.labels.check_in_use(key)
    with at("avoid"):
        avoided = {find_host(fleet, name).id for name in goal.avoid}
    with at("allow_breach"):
        names = goal.allow_breach if isinstance(goal, Drain) else ()
        waived = {find(fleet, Group, name).id for name in names}
    lost = np.flatnonzero(named_hosts(fleet, goal)).tolist() if isinstance(goal, Evacuate) else ()
    return MoveRules(
        within=(ZONE,) if goal.within is None else tuple(goal.within),
        may_change_zone=_sent_out_of_zone(fleet, goal) if goal.within is None else (),
        avoided=avoided,
        waived=waived,
        lost={fleet.columns.provider(row).id for row in lost},
        spare_down_hosts=not isinstance(goal, Drain),
        overcommit=isinstance(goal, Rebalance) and goal.allow_overcommit,
    )


def _sent_out_of_zone(fleet: Fleet, goal: MovingGoal) -> set[str]:
    """Berth's own servers for which the goal makes no sense unless they may change zone."""
    ids: set[str] = set()
    if isinstance(goal, Repair):
        for group in repaired_groups(fleet, goal):
            rules = (r for r in group.rules if r.scope == ZONE and (r.hard or goal.soft))
            if any(rules):
                ids.update(fleet.in_group[group.id])
    elif isinstance(goal, Drain | Evacuate) and goal.scope == ZONE:
        rows = np.flatnonzero(named_hosts(fleet, goal)).tolist()
        ids.update(server.id for row in rows for server in fleet.servers_on(row))
    return {id_ for id_ in ids if id_ in fleet.servers and fleet.servers[id_].origin == "berth"}


def pinned_servers(fleet: Fleet, goal: MovingGoal) -> set[str]:
    with at("pinned"):
        return {find(fleet, Server, name).id for name in goal.pinned}


def named_hosts(fleet: Fleet, goal: Drain | Evacuate | Rolling) -> Mask:
    """The hosts that a goal is to empty. With no names, that is all of them."""
    columns, hosts = fleet.columns, fleet.columns.nothing()
    with at("scope"):
        fleet.labels.check_in_use(goal.scope)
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
    return (hosts | (not goal.names)) & columns.is_host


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


def wanted_flavor(fleet: Fleet, goal: Rebalance) -> Flavor:
    if goal.flavor is None:
        raise Invalid("Name the flavor to make room for.", field=("flavor",))
    with at("flavor"):
        return find(fleet, Flavor, goal.flavor)


def load_classes(fleet: Fleet, named: list[str]) -> list[str]:
    """Those named; else CPU and memory; else, in a fleet with neither, whatever it has."""
    offered = sorted(name for name in fleet.columns.stocks if capacity_of(fleet, name).any())
    for name in named:
        if name not in offered:
            message = f"No host has {quoted(name)}.{did_you_mean(name, offered)}"
            raise Invalid(message, field=("resources",))
    usual = [name for name in offered if name in _LOAD_CLASSES]
    return sorted(set(named)) or usual or offered or ["VCPU"]
