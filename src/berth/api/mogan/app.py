"""The routes under /v1, and Mogan's form of error."""

import json
from wsgiref.types import WSGIApplication

from berth.api.http import rest
from berth.api.http.call import Call
from berth.api.http.routing import Routes
from berth.api.mogan import aggregates, flavors, groups, servers
from berth.api.mogan.wire import PREFIX
from berth.service.context.service import Service

routes = Routes()

# The rest of Mogan's API.
_NOT_SERVED = ("/servers/", "/keypairs", "/manageable_servers")


def create_app(service: Service) -> WSGIApplication:
    every = [*routes, *flavors.routes, *aggregates.routes, *groups.routes, *servers.routes]
    return rest.create_app(service, PREFIX, every, _error_body, not_served=_NOT_SERVED)


@routes.get("", public=True)
def discover(call: Call) -> rest.Json:
    links = [{"rel": "self", "href": f"{call.root}{PREFIX}/"}]
    return {
        "id": "v1",
        "links": links,
        "version": {"id": "v1", "status": "CURRENT", "links": links},
    }


def _error_body(status: int, message: str) -> rest.Json:
    side = "Client" if status < 500 else "Server"
    fault = {"faultcode": side, "faultstring": message, "debuginfo": None}
    return {"error_message": json.dumps(fault)}
