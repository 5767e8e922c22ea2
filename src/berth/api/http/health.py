"""/healthz says that the process runs, and /readyz that it can serve."""

from wsgiref.types import WSGIApplication

from berth.api.http import rest
from berth.api.http.call import Call
from berth.api.http.rest import Json
from berth.api.http.routing import Routes
from berth.model.errors import Unavailable
from berth.service.context.service import Service
from berth.service.observability.readiness import check_ready

routes = Routes()


def create_app(service: Service) -> WSGIApplication:
    return rest.create_app(service, "", routes)


@routes.head("/healthz", public=True)  # As some load balancers ask.
@routes.get("/healthz", public=True)
def alive(call: Call) -> Json:
    return {"status": "alive"}


@routes.head("/readyz", public=True)
@routes.get("/readyz", public=True)
def ready(call: Call) -> Json:
    try:
        check_ready(call.service)
    except Unavailable as error:
        call.response.status = error.status
        return {"status": "unavailable", "reason": error.message}
    return {"status": "ready"}
