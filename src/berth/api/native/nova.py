"""Routes for a real Nova that uses Berth as its Placement."""

from berth.api.http.bodies import read_body
from berth.api.http.routing import Routes
from berth.api.native.operations import Call
from berth.model.limits import MAX_FLEET_BYTES
from berth.model.schema.nova import Allowed, NovaListing, Rescoping, Scheduling, Synced
from berth.model.schema.views import GroupView
from berth.model.validation import decode_json
from berth.service.inventory import nova_sync
from berth.service.servers import nova

routes = Routes()


@routes.post("/nova/filter", raw_body=Scheduling)
def filter_for_nova(call: Call) -> Allowed:
    """Record an instance as a member of one of Nova's groups, and say where it may go."""
    call.caller.require("service")  # Before the work of parsing.
    asked = decode_json(read_body(call.request.env, MAX_FLEET_BYTES), Scheduling)
    return nova.allowed_providers(call.service, call.caller, asked)


@routes.put("/nova/groups/{group}/scope")
def set_nova_scope(call: Call, group: str, body: Rescoping) -> GroupView:
    """Set the failure domain of one of Nova's groups."""
    return nova.set_scope(call.service, call.caller, group, body.scope)


@routes.post("/nova/sync", raw_body=NovaListing)
def sync_from_nova(call: Call) -> Synced:
    """Make Berth's copies of Nova's aggregates and groups agree with a listing of them."""
    call.caller.require("admin")
    listing = decode_json(read_body(call.request.env, MAX_FLEET_BYTES), NovaListing)
    return nova_sync.sync(call.service, call.caller, listing)
