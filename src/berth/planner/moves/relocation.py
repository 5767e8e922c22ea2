"""Getting one server off its host: straight, by making room, or together with its group."""

from itertools import islice

import numpy as np

from berth.fleet.index.arrays import Mask
from berth.model.records import affinity_group
from berth.planner.moves.builder import PlanBuilder
from berth.planner.usage import free_of
from berth.scheduler.fit.domains import roomiest_domains

_HOSTS_TRIED = 8
_DOMAINS_TRIED = 12


def relocate(builder: PlanBuilder, server: str, among: Mask) -> bool:
    """Move a server to one of these hosts, by the fewest moves that are easy to find."""
    if not builder.may_move(server):
        return False
    return (
        builder.move({server: among})
        or make_room(builder, server, among)
        or move_gang(builder, server, among)
    )


def make_room(builder: PlanBuilder, server: str, among: Mask) -> bool:
    """Move others away from a host that is only a little short, and then this server in."""
    shortage = np.zeros(len(among))
    for name, amount in builder.need(server).items():
        shortage += np.maximum(amount - free_of(builder.fleet, name), 0) / amount
    rows = np.flatnonzero(builder.open_to(server, given_room=True) & among)
    mark = builder.mark()
    for row in rows[np.argsort(shortage[rows], kind="stable")[:_HOSTS_TRIED]].tolist():
        others = [other for other in builder.movable_on(row) if builder.may_move(other)]
        while others and builder.moves_left > 1 and builder.deadline.left:
            other = max(others, key=lambda o: (_relief(builder, server, row, o), -builder.size(o)))
            others.remove(other)
            if not builder.move({other: builder.fleet.columns.is_host}):
                others = [o for o in others if builder.kind(o) != builder.kind(other)]
            elif builder.move({server: row}):
                return True
        builder.undo(mark)
    return False


def _relief(builder: PlanBuilder, server: str, row: int, other: str) -> float:
    """How much of what `server` lacks on a host is freed if `other` leaves."""
    relief, held = 0.0, builder.need(other)
    for name, amount in builder.need(server).items():
        lack = amount - int(builder.fleet.columns.stock(name).tree_free[row])
        if lack > 0:
            relief += min(held.get(name, 0) / lack, 1)
    return relief


def move_gang(builder: PlanBuilder, server: str, among: Mask) -> bool:
    """Take a server's whole affinity group to another domain, the roomiest first."""
    gang, group = builder.gang(server), affinity_group(builder.binding_groups(server))
    if (
        group is None
        or not 1 < len(gang) <= builder.moves_left
        or not all(map(builder.may_move, gang))
    ):
        return False
    gang.sort(key=builder.size, reverse=True)
    rules = [rule for rule in group.rules if rule.policy == "affinity"]
    members = [builder.gang_request(member, among) for member in gang]
    others = (
        hosts
        for hosts in roomiest_domains(builder.fleet, members, rules)
        if not hosts[builder.host(server)]
    )
    return any(
        builder.move(dict.fromkeys(gang, among & hosts)) for hosts in islice(others, _DOMAINS_TRIED)
    )
