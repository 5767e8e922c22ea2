"""From where servers should end up to an order in which every step holds."""

from collections import defaultdict
from collections.abc import Iterator

from berth.planner.moves.builder import PlanBuilder

_EVERY_ORDER_UP_TO = 10


def shortest_routes(builder: PlanBuilder) -> dict[str, int]:
    """Where servers must go for the same end as the plan's, by the fewest moves.

    Where a server arrives on a host that its like leaves, one move does for both.
    """
    destinations = builder.destinations()
    leaving: defaultdict[tuple[object, int], list[str]] = defaultdict(list)
    for server in destinations:
        leaving[builder.kind(server), builder.home(server)].append(server)
    for server in list(destinations):
        while server in destinations and (
            like := leaving[builder.kind(server), destinations[server]]
        ):
            if destinations[server] == builder.home(server):
                like.remove(server)
                del destinations[server]
            else:
                destinations[server] = destinations.pop(like.pop())
    return destinations


def replay(builder: PlanBuilder, targets: dict[str, int]) -> bool:
    """Add steps that take each server to its host, or else add nothing."""
    mark, waiting = builder.mark(), dict(targets)
    if not _take_what_holds(builder, waiting):
        return True
    builder.undo(mark)
    if len(targets) <= _EVERY_ORDER_UP_TO and _backtrack(builder, targets, set()):
        return True
    return builder.staging and _replay_with_detours(builder, targets)


def _replay_with_detours(builder: PlanBuilder, targets: dict[str, int]) -> bool:
    """Break each circle of waiting by parking one server on a third host."""
    mark, waiting, parked = builder.mark(), dict(targets), set[str]()
    while _take_what_holds(builder, waiting) and builder.deadline.left:
        wanted = builder.fleet.columns.nothing()
        wanted[list(waiting.values())] = True
        in_the_way = [s for s in waiting if wanted[builder.host(s)] and s not in parked]
        # The largest frees the most room for one more move.
        for server in sorted(in_the_way, key=builder.size, reverse=True):
            if any(builder.move({server: among}) for among in (~wanted, wanted)):
                parked.add(server)
                if builder.host(server) == waiting[server]:
                    del waiting[server]
                break
        else:
            break
    if waiting:
        builder.undo(mark)
    return not waiting


def _take_what_holds(builder: PlanBuilder, waiting: dict[str, int]) -> bool:
    """Take steps out of `waiting` until none holds. Return whether any are left."""
    count = 0
    while len(waiting) != count and builder.deadline.left:
        count = len(waiting)
        for step in _steps(builder, waiting):
            if step.keys() <= waiting.keys() and builder.move(step):
                for server in step:
                    del waiting[server]
    return bool(waiting)


def _backtrack(
    builder: PlanBuilder, waiting: dict[str, int], dead_ends: set[frozenset[str]]
) -> bool:
    """An early move can take the room that another needed in passing, so try each one first."""
    if not waiting:
        return True
    if frozenset(waiting) in dead_ends or not builder.deadline.left:
        return False
    mark = builder.mark()
    for step in _steps(builder, waiting):
        if builder.move(step):
            rest = {server: row for server, row in waiting.items() if server not in step}
            if _backtrack(builder, rest, dead_ends):
                return True
            builder.undo(mark)
    dead_ends.add(frozenset(waiting))
    return False


def _steps(builder: PlanBuilder, waiting: dict[str, int]) -> Iterator[dict[str, int]]:
    """Each move alone, then those of each affinity group together."""
    yield from [{server: row} for server, row in waiting.items()]
    gangs = dict.fromkeys(tuple(builder.gang(server)) for server in waiting)
    for gang in gangs:
        if len(gang) > 1 and all(member in waiting for member in gang):
            yield {member: waiting[member] for member in gang}
