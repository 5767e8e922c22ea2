"""Routes for measured load."""

from berth.api.http.bodies import read_body
from berth.api.http.routing import Routes
from berth.api.native.operations import Call
from berth.model.schema.load import FleetLoad, LoadSpec, LoadView
from berth.model.validation import decode_json
from berth.service.load import intake, showing

routes = Routes()


@routes.post("/load", raw_body=LoadSpec)
def take_load(call: Call) -> None:
    """Take in readings of what servers and hosts really use."""
    call.caller.require("service")  # Before the work of parsing.
    with intake.giving_way(call.service):
        spec = decode_json(read_body(call.request.env) or b"{}", LoadSpec)
        intake.take_load(call.service, call.caller, spec)


@routes.get("/load")
def show_fleet_load(call: Call) -> FleetLoad:
    """Show each host's forecast load, and how many servers have readings."""
    return showing.show_fleet_load(call.service, call.caller)


@routes.get("/hosts/{host}/load")
def show_host_load(call: Call, host: str) -> LoadView:
    """Show a host's measured load by the hour, and its forecast."""
    return showing.show_host_load(call.service, call.caller, host)


@routes.get("/servers/{server}/load")
def show_server_load(call: Call, server: str) -> LoadView:
    """Show a server's measured load by the hour, and its forecast."""
    return showing.show_server_load(call.service, call.caller, server)
