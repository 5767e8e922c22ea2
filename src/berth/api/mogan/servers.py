"""Servers, as bookings. Scheduling ends within the request, so a refusal is its reply."""

from collections.abc import Callable
from typing import Annotated, Any

from msgspec import Meta, field

from berth.api.http.call import Call
from berth.api.http.rest import Json
from berth.api.http.routing import Routes
from berth.api.mogan.flavors import flavor_id
from berth.api.mogan.groups import SCOPE
from berth.api.mogan.wire import checked_id, common, created, timestamp
from berth.model.errors import Invalid, quoted
from berth.model.records import Server
from berth.model.schema.specs import Amount, Count, Metadata, Name, Spec, Text
from berth.service.compute import servers
from berth.service.compute.requests import NewServers
from berth.service.compute.servers import ServerFacts
from berth.service.servers import booking
from berth.service.servers.rebookings import IMAGE
from berth.service.servers.search import ServerSearch, name_like

routes = Routes()

_BRIEF = ("uuid", "name", "description", "status", "power_state", "links")


class _NetworkOrPort(Spec, frozen=True):
    net_id: Name | None = None
    port_id: Name | None = None


class _NewMoganServer(Spec, frozen=True):
    name: Name
    image_uuid: Name
    flavor_uuid: Name
    networks: Annotated[list[_NetworkOrPort], Meta(min_length=1)]
    min_count: Count = 1
    max_count: Count | None = None
    availability_zone: Name | None = None
    description: Text | None = None
    metadata: Metadata | None = None
    key_name: Name | None = None
    # For whatever boots the machine. None of it is stored, since some of it is secret.
    admin_pass: Any = field(default=None, name="adminPass")
    partitions: Any = None
    personality: Any = None
    user_data: Any = None


class _GroupHints(Spec, frozen=True):
    group: Name | None = None
    partition: Name | Amount | None = None


class _CreateMoganServer(Spec, frozen=True):
    server: _NewMoganServer
    scheduler_hints: _GroupHints | None = None


@routes.post("/servers", status=201)
def create(call: Call) -> Json:
    body = call.body(_CreateMoganServer)
    new, hints = body.server, body.scheduler_hints or _GroupHints()
    for index, network in enumerate(new.networks):
        if (network.net_id is None) == (network.port_id is None):
            raise Invalid("Give one of net_id and port_id.", field=("server", "networks", index))
    kept = {IMAGE: new.image_uuid, "description": new.description, "key_name": new.key_name}
    wanted = NewServers(
        name=new.name,
        flavor=flavor_id(call, new.flavor_uuid),
        min_count=new.min_count,
        max_count=new.max_count or new.min_count,
        zone=new.availability_zone,
        group=hints.group,
        partition=hints.partition,
        metadata=new.metadata or {},
        extra={key: value for key, value in kept.items() if value},
    )
    return created(call, _shown(call, servers.create(call.service, call.caller, wanted)))


@routes.get("/servers")
def list_briefly(call: Call) -> Json:
    return {"servers": [_only(call, server, _BRIEF) for server in _listed(call)]}


@routes.get("/servers/detail")
def list_in_detail(call: Call) -> Json:
    return {"servers": _listed(call)}


@routes.get("/servers/{server}")
def show(call: Call, server: str) -> Json:
    shown = _shown(call, servers.show(call.service, call.caller, checked_id(server)))
    return _only(call, shown, tuple(shown))


@routes.delete("/servers/{server}")
def delete(call: Call, server: str) -> None:
    booking.delete(call.service, call.caller, checked_id(server))


def _listed(call: Call) -> list[Json]:
    everyone = call.flag("all_tenants") and call.caller.is_operator
    search = ServerSearch(
        None if everyone else call.caller.project,
        _conditions(call),
        call.limit(),
        call.text("marker"),
        sort_key=call.text("sort_key") or "created_at",
        sort_dir=call.text("sort_dir") or "desc",
        flavor_name=call.text("flavor_name"),
    )
    page, _ = servers.search(call.service, call.caller, search)
    return [_shown(call, server) for server in page]


def _conditions(call: Call) -> list[Callable[[Server], bool]]:
    conditions = [name_like(name)] if (name := call.text("name")) else []
    if call.text("ip") or (call.text("status") or "active").lower() != "active":
        conditions.append(lambda _: False)
    if image := call.text("image_uuid"):
        conditions.append(lambda server: (server.extra or {}).get(IMAGE) == image)
    if flavor := call.text("flavor_uuid"):
        conditions.append(lambda server: server.flavor == flavor)
    return conditions


def _only(call: Call, shown: Json, default: tuple[str, ...]) -> Json:
    """The keys that `fields` names."""
    given = call.request.get_param_as_list("fields") or ()
    keys = [key for text in given for key in text.split(",") if key]
    for key in keys:
        if key not in shown:
            raise Invalid(f"A server has no field {quoted(key)}.", field=("fields",))
    return {key: shown[key] for key in ([*keys, "links"] if keys else default)}


def _shown(call: Call, facts: ServerFacts) -> Json:
    server, host, extra = facts.record, facts.host, facts.record.extra or {}
    shown = common(call, "servers", server) | {
        "description": extra.get("description"),
        "status": "active",
        "power_state": "power on",
        "project_id": server.project,
        "user_id": server.user,
        "flavor_uuid": server.flavor,
        "image_uuid": extra.get(IMAGE),
        "availability_zone": host.zone if host else None,
        "addresses": {},
        "metadata": server.metadata or {},
        "launched_at": timestamp(server.created_at),
        "key_name": extra.get("key_name"),
        "partitions": {},
        "locked": False,
    }
    if call.caller.is_operator:
        zone = host.affinity_zone if host else None
        shown |= {"node": host.name if host else None, SCOPE: zone, "system_metadata": {}}
    return shown
