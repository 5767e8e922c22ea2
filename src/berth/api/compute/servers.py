"""Servers, as bookings. Scheduling ends within the request, so a refusal is its reply."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Annotated, Any

from msgspec import UNSET, Meta, UnsetType, field
from msgspec.structs import replace

from berth.api.compute import server_views as views
from berth.api.compute.replies import links, next_link
from berth.api.compute.server_requests import CreateServer, new_servers
from berth.api.http.call import Call
from berth.api.http.rest import Json, Unsupported
from berth.api.http.routing import Routes
from berth.model.errors import Conflict, Invalid, NotFound, at, quoted
from berth.model.records import Server
from berth.model.schema.specs import Amount, Metadata, Name, Spec, Text
from berth.model.validation import convert
from berth.service.compute import servers
from berth.service.compute.requests import BadReference
from berth.service.compute.servers import ServerFacts
from berth.service.servers import booking
from berth.service.servers.rebookings import IMAGE
from berth.service.servers.search import ServerSearch, name_like

routes = Routes()

_Condition = Callable[[Server], bool]
_LIVE = "os-migrateLive"
_MOVES = ("migrate", _LIVE, "evacuate")
_Action = Annotated[dict[str, Any], Meta(min_length=1, max_length=1)]


class _Resize(Spec, frozen=True, forbid_unknown_fields=False):
    flavor: Name | Amount = field(name="flavorRef")


class _MoveTarget(Spec, frozen=True, forbid_unknown_fields=False):
    host: Name | None = None


class _ServerChanges(Spec, frozen=True):
    name: Name | None = None
    description: Text | UnsetType | None = UNSET


class _UpdateServer(Spec, frozen=True):
    server: _ServerChanges


class _Properties(Spec, frozen=True):
    metadata: Metadata


@routes.post("/servers", status=202)
def create(call: Call) -> Json:
    body = call.body(CreateServer)
    reservation = f"r-{secrets.token_hex(4)}" if body.server.return_reservation_id else None
    with _named_in_body():
        first = servers.create(call.service, call.caller, new_servers(body, reservation)).record
    if reservation:
        return {"reservation_id": reservation}
    own = links(call, "servers", first.id)
    call.response.set_header("Location", own[0]["href"])
    return {
        "server": {
            "id": first.id,
            "links": own,
            "OS-DCF:diskConfig": "MANUAL",
            "security_groups": [{"name": "default"}],
            # Nova's schema requires one. It is for whatever boots the machine, and is not stored.
            "adminPass": str(body.server.admin_pass or secrets.token_urlsafe(9)),
        }
    }


@routes.get("/servers")
def list_briefly(call: Call) -> Json:
    return _listed(call, views.brief)


@routes.get("/servers/detail")
def list_in_detail(call: Call) -> Json:
    return _listed(call, views.detailed)


@routes.get("/servers/{server}")
def show(call: Call, server: str) -> Json:
    return {"server": views.whole(call, servers.show(call.service, call.caller, server))}


@routes.put("/servers/{server}")
def update(call: Call, server: str) -> Json:
    changes = call.body(_UpdateServer).server

    def change(old: Server) -> Server:
        if changes.description is not UNSET:
            old = replace(old, extra=(old.extra or {}) | {"description": changes.description})
        return replace(old, name=changes.name or old.name)

    return {"server": views.updated(call, servers.edit(call.service, call.caller, server, change))}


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

    return {
        "metadata": servers.edit(call.service, call.caller, server, change).record.metadata or {}
    }


@routes.delete("/servers/{server}/metadata/{key:path}")
def delete_metadata(call: Call, server: str, key: str) -> None:
    def change(old: Server) -> Server:
        metadata = dict(old.metadata or {})
        if metadata.pop(key, None) is None:
            raise NotFound(f"The server has no property {quoted(key)}.")
        return replace(old, metadata=metadata or None)

    servers.edit(call.service, call.caller, server, change)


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
    elif action == "resize":
        with at(action):
            flavor = str(convert(details, _Resize).flavor)
        with _named_in_body():
            servers.resize(call.service, call.caller, id_, flavor)
    elif action in _MOVES:
        with at(action):
            host = convert(details or {}, _MoveTarget).host
        with _named_in_body():
            servers.migrate(call.service, call.caller, id_, host, live=action == _LIVE)
        if action == "evacuate":
            call.response.status = 200
    else:
        raise Unsupported(quoted(action))


@contextmanager
def _named_in_body() -> Iterator[None]:
    """What a body names but does not exist is a 400 here, as in Nova."""
    try:
        yield
    except BadReference as error:
        raise Invalid(error.message, field=error.field) from None


def _found(call: Call, id_: str) -> Server:
    return servers.show(call.service, call.caller, id_).record


def _listed(call: Call, show: Callable[[Call, ServerFacts], Json]) -> Json:
    project: str | None = call.caller.project
    if call.flag("all_tenants"):
        call.caller.require("service")
        project = call.text("project_id") or call.text("tenant_id")
    sort_key = call.text("sort_key") or "created_at"
    search = ServerSearch(
        project,
        _conditions(call),
        call.limit(),
        call.text("marker"),
        call.number("position"),
        "name" if sort_key == "display_name" else sort_key,
        call.text("sort_dir") or "desc",
        hosts=tuple(filter(None, map(call.text, ("host", "node", "compute_host")))),
        zone=call.text("availability_zone"),
    )
    page, more = servers.search(call.service, call.caller, search)
    reply: Json = {"servers": [show(call, server) for server in page]}
    if more:
        last = page[-1].record
        reply |= next_link(call, "servers", marker=last.id, position=last.number)
    return reply


def _conditions(call: Call) -> list[_Condition]:
    values: dict[str, Callable[[Server], object]] = {
        "uuid": lambda server: server.id,
        "user_id": lambda server: server.user,
        "flavor": lambda server: server.flavor,
        "image": lambda server: (server.extra or {}).get(IMAGE),
        "key_name": lambda server: (server.extra or {}).get("key_name"),
        "reservation_id": lambda server: (server.extra or {}).get(views.RESERVATION),
        **dict.fromkeys(("ip", "ip6"), lambda _: None),
    }

    def equal(key: str) -> _Condition:
        wanted = call.text(key)
        return lambda server: values[key](server) == wanted

    conditions = [equal(key) for key in values if call.text(key)]
    if name := call.text("name"):
        conditions.append(name_like(name))
    if status := (call.text("status") or "").upper():
        conditions.append(lambda server: views.STATES[server.power].status == status)
    if call.flag("deleted"):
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
