"""The route behind `berth report`."""

from berth.api.http.routing import Routes
from berth.api.native.operations import Call
from berth.model.schema.report import FleetReport, ReportQuery
from berth.service.plans import capacity

routes = Routes()


@routes.get("/report")
def report_on_fleet(call: Call, query: ReportQuery) -> FleetReport:
    """Find what is at risk or wasted in the fleet, each with the command that mends it."""
    return capacity.report(call.service, call.caller, query)
