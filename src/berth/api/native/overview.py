"""Routes for clients that draw the fleet, such as the dashboard."""

from berth.api.http.routing import Routes
from berth.api.native.operations import Call
from berth.model.schema.overview import FleetMap, Identity
from berth.service.inventory import overview

routes = Routes()


@routes.get("/me")
def show_identity(call: Call) -> Identity:
    """Say whose token this is."""
    return Identity(call.caller.user, call.caller.project, sorted(call.caller.roles))


@routes.get("/fleet/map")
def show_map(call: Call) -> FleetMap:
    """Show every host's state, labels, use and traits in one compact reply."""
    return overview.show_map(call.service, call.caller)
