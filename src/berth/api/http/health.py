"""/healthz says that the process runs, and /readyz that it can serve."""

from wsgiref.types import WSGIApplication

import falcon

from berth.model.errors import Unavailable
from berth.service.context.service import Service


class _Health:
    def __init__(self, service: Service) -> None:
        self._service = service

    def on_get_alive(self, request: falcon.Request, response: falcon.Response) -> None:
        response.media = {"status": "alive"}

    def on_get_ready(self, request: falcon.Request, response: falcon.Response) -> None:
        try:
            self._service.store.check_ready()
            response.media = {"status": "ready"}
        except Unavailable as error:
            response.status = error.status
            response.retry_after = 1
            response.media = {"status": "unavailable", "reason": error.message}

    on_head_alive, on_head_ready = on_get_alive, on_get_ready  # As some load balancers ask.


def create_app(service: Service) -> WSGIApplication:
    app, health = falcon.App(), _Health(service)
    app.add_route("/healthz", health, suffix="alive")
    app.add_route("/readyz", health, suffix="ready")
    return app
