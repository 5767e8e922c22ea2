"""The routes under /v2.1, and Nova's form of error."""

from wsgiref.types import WSGIApplication

from berth.api.compute import (
    aggregates,
    flavors,
    groups,
    hypervisors,
    networks,
    servers,
    services,
    versions,
)
from berth.api.http import rest
from berth.service.context.service import Service

PREFIX = "/v2.1"

_FAULTS = {
    400: "badRequest",
    401: "unauthorized",
    403: "forbidden",
    404: "itemNotFound",
    405: "badMethod",
    409: "conflictingRequest",
    413: "overLimit",
    429: "overLimit",
    501: "notImplemented",
    503: "serviceUnavailable",
}
# The rest of Nova's API.
_NOT_SERVED = ("/os-", "/servers/", "/images", "/limits")


def create_app(service: Service) -> WSGIApplication:
    modules = versions, flavors, aggregates, hypervisors, services, groups, servers, networks
    routes = [route for module in modules for route in module.routes]
    return rest.create_app(
        service, PREFIX, routes, _error_body, begin=versions.negotiate, not_served=_NOT_SERVED
    )


def _error_body(status: int, message: str) -> rest.Json:
    return {_FAULTS.get(status, "computeFault"): {"code": status, "message": message}}
