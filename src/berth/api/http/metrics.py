"""/metrics, in Prometheus's text format."""

from wsgiref.types import WSGIApplication

import falcon
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from berth.api.http.auth import authenticate
from berth.model.errors import BerthError
from berth.service.context.service import Service
from berth.service.observability import counters
from berth.service.observability.gauges import FleetGauges


class _Metrics:
    def __init__(self, service: Service) -> None:
        self._service = service

    def on_get(self, request: falcon.Request, response: falcon.Response) -> None:
        response.content_type = CONTENT_TYPE_PLAIN_0_0_4
        try:
            # Domains have the names of racks, which tenants may not see.
            if self._service.settings.auth != "noauth2":
                authenticate(self._service, request.env).require("service")
            gauges = generate_latest(FleetGauges(self._service))
            response.data = generate_latest(counters.of_all_workers()) + gauges
        except BerthError as error:
            response.status, response.text = error.status, f"{error}\n"


def create_app(service: Service) -> WSGIApplication:
    app = falcon.App()
    app.add_route("/metrics", _Metrics(service))
    return app
