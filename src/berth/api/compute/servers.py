"""Servers, as bookings. Scheduling ends within the request, so a refusal is its reply."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Annotated, Any

from msgspec import UNSET, Meta, UnsetType, field
from msgspec.structs import replace

from berth.api.compute.replies import links, next_link
from berth.api.compute.server_requests import Create, named_in_body, read_order
from berth.api.compute.server_views import ServerViews
from berth.api.http.rest import Call, Json, Unsupported
from berth.api.http.routing import Routes
from berth.fleet.fleet import Fleet
from berth.fleet.lookup import find_host
from berth.fleet.transaction import Transaction
from berth.model.errors import Conflict, Invalid, NotFound, at, quoted
from berth.model.records import Server
from berth.model.schema.specs import Amount, Metadata, Name, Spec, Text
from berth.model.validation import convert
from berth.scheduler.book import check_ours
from berth.service.inventory.flavors import find_flavor
from berth.service.inventory.zones import zone_of
from berth.service.servers import booking
from berth.service.servers.rebookings import IMAGE, migrate, resize
from berth.service.servers.search import ServerSearch, by_id, name_like, search_servers

routes = Routes()

_Condition = Callable[[Server], bool]
_Wish = Callable[[Fleet, Server], booking.Rebooking]
_LIVE = "os-migrateLive"
_MOVES = ("migrate", _LIVE, "evacuate")
_Action = Annotated[dict[str, Any], Meta(min_length=1, max_length=1)]


class _Resize(Spec, frozen=True, forbid_unknown_fields=False):
    flavor: Name | Amount = field(name="flavorRef")


class _Move(Spec, frozen=True, forbid_unknown_fields=False):
    host: Name | None = None


class _Changes(Spec, frozen=True):
    name: Name | None = None
    description: Text | UnsetType | None = UNSET


class _Update(Spec, frozen=True):
    server: _Changes


class _Properties(Spec, frozen=True):
    metadata: Metadata


@routes.post("/servers", status=202)
def create(call: Call) -> Json:
    body = call.body(Create)
    first = booking.create(
        call.service,
        call.caller,
        lambda fleet: read_order(fleet, call.caller, body),
        lambda fleet, servers, decision: servers[0].id,
    )
    own = links(call, "servers", first)
    call.response.set_header("Location", own[0]["href"])
    return {"server": {"id": first, "links": own, "OS-DCF:diskConfig": "MANUAL"}}


@routes.get("/servers")
def list_briefly(call: Call) -> Json:
    return _listed(call, ServerViews.brief)


@routes.get("/servers/detail")
def list_in_detail(call: Call) -> Json:
    return _listed(call, ServerViews.detailed)


@routes.get("/servers/{server}")
def show(call: Call, server: str) -> Json:
    with call.read() as fleet:
        found = by_id(fleet, call.caller, Server, server)
        return {"server": ServerViews(call, fleet).detailed(found)}


@routes.put("/servers/{server}")
def update(call: Call, server: str) -> Json:
    changes = call.body(_Update).server

    def change(old: Server) -> Server:
        if changes.description is not UNSET:
            old = replace(old, extra=(old.extra or {}) | {"description": changes.description})
        return replace(old, name=changes.name or old.name)

    _edit(call, server, change)
    return show(call, server)


@routes.delete("/servers/{server}")
def delete(call: Call, server: str) -> None:
    booking.delete(call.service, call.caller, _found(call, server).id)


@routes.get("/servers/{server}/metadata")
def show_metadata(call: Call, server: str) -> Json:
    return {"metadata": _found(call, server).metadata or {}}


@routes.post("/servers/{server}/metadata")
def add_metadata(call: Call, server: str) -> Json:
    added = call.body(_Properties).metadata

    def change(old: Server) -> Server:
        return replace(old, metadata=convert((old.metadata or {}) | added, Metadata) or None)

    return {"metadata": _edit(call, server, change).metadata or {}}


@routes.delete("/servers/{server}/metadata/{key:path}")
def delete_metadata(call: Call, server: str, key: str) -> None:
    def change(old: Server) -> Server:
        metadata = dict(old.metadata or {})
        if metadata.pop(key, None) is None:
            raise NotFound(f"The server has no property {quoted(key)}.")
        return replace(old, metadata=metadata or None)

    _edit(call, server, change)


@routes.post("/servers/{server}/action", status=202)
def act(call: Call, server: str) -> None:
    ((action, details),) = call.body(_Action).items()
    id_ = _found(call, server).id
    if action == "confirmResize":
        call.caller.require("member")
        call.response.status = 204  # Scripts confirm out of habit; the move is complete already.
    elif action == "revertResize":
        raise Conflict("Berth completes a resize or migration at once. Resize or migrate again.")
    elif action == "forceDelete":
        booking.delete(call.service, call.caller, id_)
    elif action == "resize" or action in _MOVES:
        with at(action):
            wish = (
                _resizing(call, details) if action == "resize" else _moving(call, action, details)
            )
        booking.move(call.service, call.caller, id_, wish, lambda *_: None)
        if action == "evacuate":
            call.response.status = 200
    else:
        raise Unsupported(quoted(action))


def _resizing(call: Call, details: object) -> _Wish:
    reference = str(convert(details, _Resize).flavor)

    def wish(fleet: Fleet, server: Server) -> booking.Rebooking:
        with named_in_body():
            flavor = find_flavor(fleet, call.caller, reference)
        return resize(call.service, call.caller, fleet, server, flavor)

    return wish


def _moving(call: Call, action: str, details: object) -> _Wish:
    host = convert(details or {}, _Move).host
    if host is not None:
        call.caller.require("service")

    def wish(fleet: Fleet, server: Server) -> booking.Rebooking:
        with named_in_body():
            target = None if host is None else find_host(fleet, host)
        return migrate(fleet, server, target, live=action == _LIVE)

    return wish


def _found(call: Call, id_: str) -> Server:
    with call.read() as fleet:
        return by_id(fleet, call.caller, Server, id_)


def _edit(call: Call, id_: str, change: Callable[[Server], Server]) -> Server:
    def work(tx: Transaction) -> Server:
        server = by_id(tx.fleet, call.caller, Server, id_)
        check_ours(server, "change")
        tx.put(changed := replace(change(server), updated_at=tx.now))
        return changed

    return call.write("member", work)


def _listed(call: Call, show: Callable[[ServerViews, Server], Json]) -> Json:
    project: str | None = call.caller.project
    if call.flag("all_tenants"):
        call.caller.require("service")
        project = call.text("project_id") or call.text("tenant_id")
    sort_key = call.text("sort_key") or "created_at"
    with call.read() as fleet:
        search = ServerSearch(
            project,
            _conditions(call, fleet),
            call.limit(),
            call.text("marker"),
            call.number("position"),
            "name" if sort_key == "display_name" else sort_key,
            call.text("sort_dir") or "desc",
        )
        servers, more = search_servers(fleet, call.caller, search)
        views = ServerViews(call, fleet)
        reply: Json = {"servers": [show(views, server) for server in servers]}
    if more:
        reply |= next_link(call, "servers", marker=servers[-1].id, position=servers[-1].number)
    return reply


def _conditions(call: Call, fleet: Fleet) -> list[_Condition]:
    def host_has(value_of: Callable[[Any], str]) -> Callable[[Server], str | None]:
        return lambda server: value_of(host) if (host := fleet.host_of(server)) else None

    values: dict[str, Callable[[Server], object]] = {
        "uuid": lambda server: server.id,
        "user_id": lambda server: server.user,
        "flavor": lambda server: server.flavor,
        "image": lambda server: (server.extra or {}).get(IMAGE),
        "key_name": lambda server: (server.extra or {}).get("key_name"),
        "availability_zone": host_has(lambda host: zone_of(fleet, host)),
        **dict.fromkeys(("ip", "ip6"), lambda _: None),
    }
    if call.caller.is_operator:  # Or a tenant could test guesses at host names.
        values |= dict.fromkeys(("host", "node", "compute_host"), host_has(lambda host: host.name))

    def equal(key: str) -> _Condition:
        wanted = call.text(key)
        return lambda server: values[key](server) == wanted

    conditions = [equal(key) for key in values if call.text(key)]
    if name := call.text("name"):
        conditions.append(name_like(name))
    if call.flag("deleted") or (call.text("status") or "active").lower() != "active":
        conditions.append(lambda _: False)
    for key in "tags", "tags-any", "not-tags", "not-tags-any":
        if tags := call.text(key):
            conditions.append(_tagged(key, set(tags.split(","))))
    for key in "changes-since", "changes-before":
        if text := call.text(key):
            conditions.append(_changed(key, text))
    return conditions


def _tagged(key: str, tags: set[str]) -> _Condition:
    def holds(server: Server) -> bool:
        shared = tags.intersection((server.extra or {}).get("tags", ()))
        return (bool(shared) if key.endswith("any") else shared == tags) != key.startswith("not")

    return holds


def _changed(key: str, text: str) -> _Condition:
    try:
        when = datetime.fromisoformat(text)
        seconds = when.replace(tzinfo=when.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        raise Invalid("Expected a time such as 2030-01-31T12:00:00Z.", field=(key,)) from None
    sign = 1 if key == "changes-since" else -1
    return lambda server: sign * ((server.updated_at or server.created_at) - seconds) >= 0
