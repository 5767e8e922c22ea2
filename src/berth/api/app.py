"""One port: the first step of a path picks the dialect."""

from collections.abc import Callable, Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from berth.api.compute import app as compute
from berth.api.compute import identity, image
from berth.api.http import health, metrics
from berth.api.http.middleware import RequestMiddleware
from berth.api.mogan import app as mogan
from berth.api.native import app as native
from berth.api.opennebula import app as opennebula
from berth.api.placement import app as placement
from berth.service.context.service import Service
from berth.web import app as dashboard

# Each app sees the whole path. The one under "" gets whatever no other claims.
# The first step of each names the API in metrics.
MOUNTS: list[tuple[tuple[str, ...], Callable[[Service], WSGIApplication]]] = [
    (("placement", ""), placement.create_app),
    (("berth",), native.create_app),
    (("opennebula",), opennebula.create_app),
    (("v2.1",), compute.create_app),
    (("identity",), identity.create_app),
    (("image",), image.create_app),
    (("v1",), mogan.create_app),
    (("healthz", "readyz"), health.create_app),
    (("ui",), lambda _: dashboard.create_app()),
    (("metrics",), metrics.create_app),
]


def create_app(service: Service) -> WSGIApplication:
    apps: dict[str, tuple[str, WSGIApplication]] = {}
    for steps, create in MOUNTS:
        apps |= dict.fromkeys(steps, (steps[0], create(service)))
    fallback, front = apps[""], RequestMiddleware()

    def dispatch(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        step = environ.get("PATH_INFO", "")[1:].partition("/")[0]
        return front.serve(*apps.get(step, fallback), environ, start_response)

    return dispatch
