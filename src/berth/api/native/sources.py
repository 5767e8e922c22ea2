"""Routes about followed clouds: the age of their pictures, and the moves that they refuse."""

from berth.api.http.routing import Routes
from berth.api.native.operations import Call
from berth.model.schema.freshness import RefusalSpec, Sources
from berth.service.inventory import sources

routes = Routes()


@routes.get("/sources")
def list_sources(call: Call) -> Sources:
    """List the followed clouds, each with the age of its picture."""
    return sources.list_sources(call.service, call.caller)


@routes.post("/sources/{source}/refusals")
def record_refusal(call: Call, source: str, body: RefusalSpec) -> None:
    """Say that a cloud refused a move. Plans avoid it for a day."""
    sources.record_refusal(call.service, call.caller, source, body)
