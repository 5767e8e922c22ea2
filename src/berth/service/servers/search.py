"""Finding servers and pages of them as Nova's and Mogan's clients ask."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from dataclasses import KW_ONLY, dataclass
from itertools import islice
from operator import attrgetter
from typing import Any

from berth.fleet.fleet import Fleet
from berth.model.errors import Invalid, NotFound, quoted
from berth.model.limits import MAX_NAME
from berth.model.records import Flavor, Server
from berth.service.context.access import Caller, Owned
from berth.service.inventory.zones import zone_of

_ORDERS: dict[str, Callable[[Server], Any]] = {
    "name": attrgetter("name", "number"),
    "uuid": attrgetter("id"),
    "updated_at": lambda server: (server.updated_at or server.created_at, server.number),
}
_REGEX_BYTES = 1 << 18  # For one compiled pattern.
_CREATION = ("created_at", "launched_at", "id")


def by_id(fleet: Fleet, caller: Caller, kind: type[Owned], id_: str) -> Owned:
    """Never by name, which for an admin could reach into another project by mistake."""
    record = fleet.all(kind).get(id_)
    if record is None or caller.visible_project() not in (None, record.project):
        raise NotFound(f"There is no {kind.__name__.lower()} {quoted(id_)}.")
    return record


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
    _: KW_ONLY
    hosts: tuple[str, ...] = ()
    zone: str | None = None
    flavor_name: str | None = None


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

    conditions = [*search.conditions, *_conditions_on_fleet(fleet, caller, search)]

    def wanted(servers: Iterable[Server]) -> Iterator[Server]:
        instances = (s for s in servers if not fleet.is_stand_in(s))
        return (s for s in instances if all(condition(s) for condition in conditions))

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


def _conditions_on_fleet(
    fleet: Fleet, caller: Caller, search: ServerSearch
) -> Iterator[Callable[[Server], bool]]:
    if search.hosts and caller.is_operator:  # Or a tenant could test guesses at host names.
        yield lambda s: (host := fleet.host_of(s)) is not None and {host.name} == set(search.hosts)
    if search.zone:
        yield (
            lambda s: (host := fleet.host_of(s)) is not None and zone_of(fleet, host) == search.zone
        )
    if search.flavor_name:
        ids = {flavor.id for flavor in fleet.named(Flavor, search.flavor_name)}
        yield lambda server: server.flavor in ids


def name_like(pattern: str) -> Callable[[Server], bool]:
    """Nova takes a regular expression. RE2 runs one in linear time, whoever wrote it.

    Clients also send a plain name unescaped, so a name that holds the text itself matches too.
    """
    import re2

    if len(pattern) > 2 * MAX_NAME:
        return lambda _: False
    options = re2.Options()
    options.log_errors, options.never_capture, options.max_mem = False, True, _REGEX_BYTES
    try:
        search = re2.compile(pattern, options).search
    except (re2.error, UnicodeEncodeError):
        return lambda server: pattern in (server.name or server.id)
    return lambda server: pattern in (name := server.name or server.id) or bool(search(name))
