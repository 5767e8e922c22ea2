"""The frame of the dialects whose handlers return plain JSON: Nova's, Mogan's and the like."""

from collections.abc import Callable
from typing import Any
from wsgiref.types import WSGIApplication

import msgspec

from berth.api.http.call import Call, wsgi_app
from berth.api.http.routing import NoSuchPath, Route, Router, WrongMethod
from berth.model.errors import BerthError, Invalid, quoted
from berth.service.context import request as context
from berth.service.context.service import Service

Json = dict[str, Any]

_encode = msgspec.json.Encoder().encode


class Unsupported(Invalid):
    """Something that only a service which runs machines can do."""

    def __init__(self, what: str) -> None:
        super().__init__(
            f"Berth does not do this ({what}). It picks hosts and books capacity; "
            "it does not run machines."
        )


def create_app(
    service: Service,
    prefix: str,
    routes: list[Route],
    error_body: Callable[[int, str], Json] = lambda code, text: {"code": code, "message": text},
    *,
    begin: Callable[[Call], None] = lambda _: None,
    not_served: tuple[str, ...] = (),
) -> WSGIApplication:
    """`begin` runs before each handler, and `not_served` has the paths that Berth leaves out."""
    router = Router((route.method, route.path, route) for route in routes)

    def answer(call: Call) -> None:
        request, response, request_id = call.request, call.response, context.request_id()
        response.set_header("Openstack-Request-Id", request_id)
        response.set_header("X-OpenStack-Request-Id", request_id)
        path = request.path.removeprefix(prefix).removesuffix("/")
        try:
            route, arguments = router.match(request.method, path)
        except NoSuchPath:
            left_out = path.startswith(not_served)
            raise (
                Unsupported(quoted(prefix + path)) if left_out else NoSuchPath(prefix + path)
            ) from None
        except WrongMethod as error:
            response.set_header("Allow", ", ".join(sorted(error.allowed)))
            if request.method == "OPTIONS":
                return
            error.message = f"Berth does not do this ({request.method}). {error.message}"
            raise
        if not route.public:
            call.sign_in().require("reader")
        begin(call)
        response.status = route.status
        if (reply := route.handler(call, **arguments)) is not None:
            response.data = _encode(reply)

    def refuse(call: Call, error: BerthError) -> None:
        call.response.data = _encode(error_body(error.status, str(error)))

    return wsgi_app(service, answer, refuse)
