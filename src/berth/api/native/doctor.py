"""The route behind `berth doctor`."""

from berth.api.http.routing import Routes
from berth.api.native.operations import Call
from berth.model.schema.health import Checkup
from berth.service.observability import doctor

routes = Routes()


@routes.get("/doctor")
def examine(call: Call) -> Checkup:
    """Check the worker that answers against the database, and list what needs an operator."""
    return doctor.examine(call.service, call.caller)
