"""Routes for the fleet and its hosts."""

from berth.api.http.bodies import read_body
from berth.api.http.routing import Routes
from berth.api.native import first_release
from berth.api.native.operations import Call
from berth.files.fleet import parse_fleet
from berth.model.limits import MAX_FLEET_BYTES
from berth.model.schema.sources import Picture
from berth.model.schema.specs import DisableSpec, FleetSpec, Name, Spec
from berth.model.schema.views import Applied, HostView
from berth.model.validation import decode_json
from berth.service.context.paging import Page
from berth.service.inventory import hosts

routes = Routes()


class ApplyQuery(Spec, frozen=True):
    source: Name | None = None


class ExportQuery(Spec, frozen=True):
    servers: bool = False


@routes.post("/fleet", raw_body=FleetSpec)
def apply_fleet(call: Call, query: ApplyQuery) -> Applied:
    """Apply a fleet file, whole or not at all. With `source`, remove what it no longer lists."""
    call.caller.require("admin")  # Before the work of parsing.
    file = parse_fleet(read_body(call.request.env, MAX_FLEET_BYTES), "body")
    with file.located():
        applied = hosts.apply_fleet(call.service, call.caller, file.spec, query.source)
    return file.with_warnings(applied)


@routes.post("/sources/{source}")
def apply_picture(call: Call, source: str) -> Applied:
    """Internal to `berth follow`: take in what it has read. The body is no part of the API."""
    call.caller.require("admin")
    picture = decode_json(read_body(call.request.env, MAX_FLEET_BYTES), Picture)
    return hosts.apply_picture(call.service, call.caller, source, picture)


@routes.get("/fleet")
def export_fleet(call: Call, query: ExportQuery) -> FleetSpec:
    """Export hosts, flavors and the caller's groups; with `servers`, all servers and groups."""
    if first_release.is_calling(call) and not query.servers:
        return first_release.export_fleet(call)
    return hosts.export_fleet(call.service, call.caller, servers=query.servers)


@routes.get("/hosts")
def list_hosts(call: Call, query: hosts.HostQuery) -> Page[HostView]:
    """List hosts and shared pools, oldest first. `label` (KEY=VALUE) and `trait` may repeat."""
    return hosts.list_hosts(call.service, call.caller, query)


@routes.get("/hosts/{host}")
def show_host(call: Call, host: str) -> HostView:
    """Show a host and its providers."""
    return hosts.show_host(call.service, call.caller, host)


@routes.post("/hosts/{host}/enable")
def enable_host(call: Call, host: str) -> HostView:
    """Let a host take new servers."""
    return hosts.set_enabled(call.service, call.caller, host, True)


@routes.post("/hosts/{host}/disable")
def disable_host(call: Call, host: str, body: DisableSpec) -> HostView:
    """Keep new servers off a host. Those on it stay."""
    return hosts.set_enabled(call.service, call.caller, host, False, body.reason)


@routes.post("/hosts/{host}/down")
def mark_host_down(call: Call, host: str) -> HostView:
    """Mark a host dead, whatever its agent says, so that its servers can be evacuated."""
    return hosts.set_down(call.service, call.caller, host, True)


@routes.post("/hosts/{host}/up")
def mark_host_up(call: Call, host: str) -> HostView:
    """Mark a host alive again."""
    return hosts.set_down(call.service, call.caller, host, False)


@routes.delete("/hosts/{host}")
def delete_host(call: Call, host: str) -> None:
    """Delete an empty host and its providers."""
    hosts.delete_host(call.service, call.caller, host)
