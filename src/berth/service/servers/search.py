"""Finding servers, groups and pages of them as Nova's and Mogan's clients ask."""

import heapq
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from operator import attrgetter
from typing import Any

from berth.fleet.fleet import Fleet
from berth.model.errors import Invalid, NotFound, quoted
from berth.model.limits import MAX_NAME
from berth.model.records import Group, Server
from berth.service.context.access import Caller, Owned

_ORDERS: dict[str, Callable[[Server], Any]] = {
    "name": attrgetter("name", "number"),
    "uuid": attrgetter("id"),
    "updated_at": lambda server: (server.updated_at or server.created_at, server.number),
}
_CREATION = ("created_at", "launched_at", "id")


def by_id(fleet: Fleet, caller: Caller, kind: type[Owned], id_: str) -> Owned:
    """Never by name, which for an admin could reach into another project by mistake."""
    record = fleet.all(kind).get(id_)
    if record is None or caller.visible_project() not in (None, record.project):
        raise NotFound(f"There is no {kind.__name__.lower()} {quoted(id_)}.")
    return record


def groups_of(fleet: Fleet, caller: Caller, all_projects: bool) -> list[Group]:
    """Oldest first. A tenant who asks for all projects gets their own."""
    project = caller.visible_project() if all_projects else caller.project
    groups = (group for group in fleet.all(Group).values() if project in (None, group.project))
    return sorted(groups, key=attrgetter("number"))


def member_ids(fleet: Fleet, group: Group) -> list[str]:
    """Oldest first; those that hold nothing at present come last."""

    def age(id_: str) -> tuple[bool, int, str]:
        server = fleet.servers.get(id_)
        return server is None, server.number if server else 0, id_

    return sorted((membership.id for membership in fleet.members(group.id)), key=age)


@dataclass(frozen=True)
class ServerSearch:
    """`marker` is the last server seen. Its `position` finds the place if it has been deleted."""

    project: str | None
    conditions: list[Callable[[Server], bool]]
    limit: int
    marker: str | None = None
    position: int = 0
    sort_key: str = "created_at"
    sort_dir: str = "desc"


def search_servers(fleet: Fleet, caller: Caller, search: ServerSearch) -> tuple[list[Server], bool]:
    """A page, and whether there is more."""
    if search.sort_key not in (*_CREATION, *_ORDERS):
        keys = ", ".join([*_CREATION, *_ORDERS])
        raise Invalid(f"Cannot sort by {quoted(search.sort_key)}. Use {keys}.")
    if search.sort_dir not in ("asc", "desc"):
        raise Invalid(f"Cannot sort in the direction {quoted(search.sort_dir)}. Use asc or desc.")
    project = caller.visible_project(search.project)
    descending, key = search.sort_dir == "desc", _ORDERS.get(search.sort_key)
    marker = None
    if search.marker is not None and (key or not search.position):
        try:
            marker = by_id(fleet, caller, Server, search.marker)
        except NotFound:
            raise Invalid(f"The marker {quoted(search.marker)} is no server's id.") from None

    def wanted(servers: Iterable[Server]) -> Iterator[Server]:
        instances = (s for s in servers if not fleet.is_stand_in(s))
        return (s for s in instances if all(condition(s) for condition in search.conditions))

    if key is None:
        walk = fleet.bookings.newest_first if descending else fleet.bookings.in_order
        servers = walk(project, marker.number if marker else search.position)
        found = list(islice(wanted(servers), search.limit + 1))
    else:
        servers = wanted(fleet.bookings.in_order(project))
        if marker is not None:
            last = key(marker)
            servers = (s for s in servers if (key(s) < last if descending else key(s) > last))
        found = (heapq.nlargest if descending else heapq.nsmallest)(search.limit + 1, servers, key)
    return found[: search.limit], len(found) > search.limit


def name_like(pattern: str) -> Callable[[Server], bool]:
    """Nova takes a regular expression. This takes `^`, `$`, `.`, `.*` and backslash escapes,
    which cannot backtrack; any other character stands for itself."""
    if len(pattern) > 2 * MAX_NAME:
        return lambda _: False
    tokens = re.findall(r"\\.|\.\*|.", pattern, re.DOTALL)
    runs = [""]
    for index, token in enumerate(tokens):
        if token == ".*":
            runs.append("")
        elif token == "." or (token, index) in (("^", 0), ("$", len(tokens) - 1)):
            runs[-1] += token
        else:
            runs[-1] += re.escape(token[-1])
    steps = [re.compile(run) for run in runs]

    def matches(server: Server) -> bool:
        name, start = server.name or server.id, 0
        for step in steps:
            if (found := step.search(name, start)) is None:
                return pattern in name
            start = found.end()
        return True

    return matches
