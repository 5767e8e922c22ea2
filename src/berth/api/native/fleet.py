"""Routes for the fleet and its hosts."""

from berth.api.http.bodies import read_body
from berth.api.http.routing import Routes
from berth.api.native.operations import Call
from berth.files.fleet import parse_fleet
from berth.model.limits import MAX_FLEET_BYTES
from berth.model.schema.specs import DisableSpec, FleetSpec
from berth.model.schema.views import Applied, HostView
from berth.service.context.paging import Page
from berth.service.inventory import hosts

routes = Routes()


@routes.post("/fleet", raw_body=FleetSpec)
def apply_fleet(call: Call) -> Applied:
    """Apply a fleet file (JSON, YAML or CSV), whole or not at all."""
    call.caller.require("admin")  # Before the work of parsing.
    file = parse_fleet(read_body(call.request.env, MAX_FLEET_BYTES), "body")
    with file.located():
        return hosts.apply_fleet(call.service, call.caller, file.spec)


@routes.get("/fleet")
def export_fleet(call: Call) -> FleetSpec:
    """Export hosts, flavors and the caller's groups as a fleet file."""
    return hosts.export_fleet(call.service, call.caller)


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


@routes.delete("/hosts/{host}")
def delete_host(call: Call, host: str) -> None:
    """Delete an empty host and its providers."""
    hosts.delete_host(call.service, call.caller, host)
