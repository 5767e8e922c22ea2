"""The route that says how old the picture of each followed cloud is."""

from berth.api.http.routing import Routes
from berth.api.native.operations import Call
from berth.model.schema.freshness import Sources
from berth.service.inventory import sources

routes = Routes()


@routes.get("/sources")
def list_sources(call: Call) -> Sources:
    """List the followed clouds, each with the age of its picture."""
    return sources.list_sources(call.service, call.caller)
