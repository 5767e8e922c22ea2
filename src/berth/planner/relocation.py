"""Getting one server off its host: straight, by making room, or together with its group."""

import numpy as np

from berth.fleet.arrays import Mask
from berth.planner.draft import Draft
from berth.planner.usage import free_of
from berth.scheduler.room import cells

_HOSTS_TRIED = 8
_DOMAINS_TRIED = 12


def relocate(draft: Draft, server: str, among: Mask) -> bool:
    """Move a server to one of these hosts, by the fewest moves that are easy to find."""
    if not draft.may_move(server):
        return False
    return (
        draft.move({server: among})
        or make_room(draft, server, among)
        or move_gang(draft, server, among)
    )


def make_room(draft: Draft, server: str, among: Mask) -> bool:
    """Move others away from a host that is only a little short, and then this server in."""
    shortage = np.zeros(len(among))
    for name, amount in draft.need(server).items():
        shortage += np.maximum(amount - free_of(draft.fleet, name), 0) / amount
    rows = np.flatnonzero(draft.open_to(server, given_room=True) & among)
    mark = draft.mark()
    for row in rows[np.argsort(shortage[rows], kind="stable")[:_HOSTS_TRIED]].tolist():
        others = [other for other in draft.movable_on(row) if draft.may_move(other)]
        while others and draft.moves_left > 1 and draft.effort.left:
            other = max(others, key=lambda o: (_relief(draft, server, row, o), -draft.size(o)))
            others.remove(other)
            if not draft.move({other: draft.fleet.columns.is_host}):
                others = [o for o in others if draft.kind(o) != draft.kind(other)]
            elif draft.move({server: row}):
                return True
        draft.undo(mark)
    return False


def _relief(draft: Draft, server: str, row: int, other: str) -> float:
    """How much of what `server` lacks on a host is freed if `other` leaves."""
    relief, held = 0.0, draft.need(other)
    for name, amount in draft.need(server).items():
        lack = amount - int(draft.fleet.columns.stock(name).tree_free[row])
        if lack > 0:
            relief += min(held.get(name, 0) / lack, 1)
    return relief


def move_gang(draft: Draft, server: str, among: Mask) -> bool:
    """Take a server's whole affinity group to another domain, the roomiest first."""
    gang, group = draft.gang(server), draft.fleet.group_of(server)
    if group is None or not 1 < len(gang) <= draft.moves_left or not all(map(draft.may_move, gang)):
        return False
    gang.sort(key=draft.size, reverse=True)
    cell = cells(draft.fleet, [rule for rule in group.rules if rule.policy == "affinity"])
    usable = among & np.logical_or.reduce([draft.eligible(member) for member in gang])
    times = np.full(cell.max() + 1, np.inf)
    for name in {name for member in gang for name in draft.need(member)}:
        free = np.bincount(cell, np.maximum(free_of(draft.fleet, name), 0) * usable)
        times = np.minimum(times, free / sum(draft.need(m).get(name, 0) for m in gang))
    for member in gang:
        times[np.bincount(cell, draft.eligible(member) & among) == 0] = 0
    times[cell[draft.host(server)]] = 0
    return any(
        times[index] >= 1 and draft.move(dict.fromkeys(gang, among & (cell == index)))
        for index in np.argsort(-times, kind="stable")[:_DOMAINS_TRIED]
    )
