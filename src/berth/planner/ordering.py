"""From where servers should end up to an order in which every step holds."""

from collections.abc import Iterator

from berth.planner.draft import Draft

_EVERY_ORDER_UP_TO = 10


def replay(draft: Draft, targets: dict[str, int]) -> bool:
    """Add steps that take each server to its host, or else add nothing."""
    mark, waiting = draft.mark(), dict(targets)
    while waiting and draft.effort.left:
        count = len(waiting)
        for step in _steps(draft, waiting):
            if step.keys() <= waiting.keys() and draft.move(step):
                for server in step:
                    del waiting[server]
        if len(waiting) == count:
            break
    if not waiting:
        return True
    draft.undo(mark)
    return len(targets) <= _EVERY_ORDER_UP_TO and _backtrack(draft, targets, set())


def _backtrack(draft: Draft, waiting: dict[str, int], dead_ends: set[frozenset[str]]) -> bool:
    """An early move can take the room that another needed in passing, so try each one first."""
    if not waiting:
        return True
    if frozenset(waiting) in dead_ends or not draft.effort.left:
        return False
    mark = draft.mark()
    for step in _steps(draft, waiting):
        if draft.move(step):
            rest = {server: row for server, row in waiting.items() if server not in step}
            if _backtrack(draft, rest, dead_ends):
                return True
            draft.undo(mark)
    dead_ends.add(frozenset(waiting))
    return False


def _steps(draft: Draft, waiting: dict[str, int]) -> Iterator[dict[str, int]]:
    """Each move alone, then those of each affinity group together."""
    yield from [{server: row} for server, row in waiting.items()]
    gangs = dict.fromkeys(tuple(draft.gang(server)) for server in waiting)
    for gang in gangs:
        if len(gang) > 1 and all(member in waiting for member in gang):
            yield {member: waiting[member] for member in gang}
