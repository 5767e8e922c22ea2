"""/metrics, in Prometheus's text format."""

from wsgiref.types import WSGIApplication

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from berth.api.http import rest
from berth.api.http.call import Call
from berth.api.http.routing import Routes
from berth.model.errors import BerthError
from berth.service.context.service import Service
from berth.service.observability import counters
from berth.service.observability.gauges import FleetGauges

routes = Routes()


def create_app(service: Service) -> WSGIApplication:
    return rest.create_app(service, "", routes)


@routes.get("/metrics", public=True)
def scrape(call: Call) -> None:
    response = call.response
    response.content_type = CONTENT_TYPE_PLAIN_0_0_4
    try:
        # Domains have the names of racks, which tenants may not see.
        if call.service.settings.auth != "noauth2":
            call.sign_in().require("service")
        gauges = generate_latest(FleetGauges(call.service))
        response.data = generate_latest(counters.of_all_workers()) + gauges
    except BerthError as error:
        response.status, response.text = error.status, f"{error}\n"
