"""The route behind `berth doctor`."""

from berth.api.native.operations import Call
from berth.api.routing import Routes
from berth.model.health import Checkup
from berth.service import doctor

routes = Routes()


@routes.get("/doctor")
def examine(call: Call) -> Checkup:
    """Check the worker that answers against the database, and list what needs an operator."""
    return doctor.examine(call.service, call.caller)
