"""The frame of the Nova and Mogan dialects: routes as functions, and errors in each one's form.

@routes.post("/things/{thing}", status=201)
def paint(call: Call, thing: str) -> Json: ...
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from types import SimpleNamespace
from typing import Any, TypeVar
from wsgiref.types import WSGIApplication

import falcon
import msgspec

from berth.api.http.auth import authenticate
from berth.api.http.bodies import read_body
from berth.api.http.routing import Route, fit_to_show
from berth.fleet.fleet import Fleet
from berth.fleet.transaction import Transaction
from berth.model.errors import BerthError, Invalid, NotFound, quoted
from berth.model.limits import PAGE_SIZE
from berth.model.records import Role
from berth.model.validation import convert, decode_json
from berth.service.context import request as context
from berth.service.context.access import Caller
from berth.service.context.service import Service

T = TypeVar("T")
Json = dict[str, Any]

_encode = msgspec.json.Encoder().encode
_TRUE, _FALSE = ("", "1", "t", "true", "on", "y", "yes"), ("0", "f", "false", "off", "n", "no")


class Unsupported(Invalid):
    """Something that only a service which runs machines can do."""

    def __init__(self, what: str) -> None:
        super().__init__(
            f"Berth does not do this ({what}). It picks hosts and books capacity; "
            "it does not run machines."
        )


@dataclass
class Call:
    service: Service
    request: falcon.Request
    response: falcon.Response

    @cached_property
    def caller(self) -> Caller:
        return authenticate(self.service, self.request.env)

    @property
    def root(self) -> str:
        """The server's address, as the client reached it."""
        return self.request.forwarded_prefix

    @contextmanager
    def read(self, role: Role = "reader") -> Iterator[Fleet]:
        self.caller.require(role)
        with self.service.store.read() as fleet:
            yield fleet

    def write(self, role: Role, work: Callable[[Transaction], T]) -> T:
        self.caller.require(role)
        return self.service.store.write(work)

    def body(self, kind: type[T]) -> T:
        """Digits in quotes pass for a number, as they do in Nova and Mogan."""
        return convert(decode_json(read_body(self.request.env), object), kind, strict=False)

    def text(self, name: str) -> str | None:
        value = self.request.params.get(name)
        return value[-1] if isinstance(value, list) else value

    def flag(self, name: str, default: bool = False) -> bool:
        text = self.text(name)
        if text is not None and text.lower() not in _TRUE + _FALSE:
            raise Invalid(f"Expected true or false, not {quoted(text)}.", field=(name,))
        return default if text is None else text.lower() in _TRUE

    def number(self, name: str, default: int = 0) -> int:
        text = self.text(name)
        if text is not None and not (text.isascii() and text.isdigit() and len(text) < 19):
            raise Invalid(f"Expected a whole number from 0, not {quoted(text)}.", field=(name,))
        return default if text is None else int(text)

    def limit(self) -> int:
        return min(self.number("limit") or PAGE_SIZE, PAGE_SIZE)


def create_app(
    service: Service,
    prefix: str,
    routes: list[Route],
    error_body: Callable[[int, str], Json],
    *,
    begin: Callable[[Call], None] = lambda _: None,
    not_served: tuple[str, ...] = (),
) -> WSGIApplication:
    """`begin` runs before each handler, and `not_served` has the paths that Berth leaves out."""

    def responder(route: Route) -> Callable[..., None]:
        def respond(request: falcon.Request, response: falcon.Response, **steps: str) -> None:
            call = Call(service, request, response)
            _identify(response)
            if not route.public:
                # Now, because a handler may first ask inside a read, and reads must not nest.
                call.caller.require("reader")
            begin(call)
            response.status = route.status
            reply = route.handler(call, **steps)
            response.data = None if reply is None else _encode(reply)

        return respond

    def unknown(path: str) -> BerthError:
        if path.startswith(not_served, len(prefix)):
            return Unsupported(quoted(path))
        return NotFound(f"There is no path {quoted(path)}.")

    def fail(request: falcon.Request, response: falcon.Response, error: Exception, _: Any) -> None:
        if isinstance(error, falcon.HTTPRouteNotFound):
            error = unknown(request.path)
        if isinstance(error, falcon.HTTPError):
            response.set_headers(error.headers or {})
            status, message = error.status_code, f"{error.description or error.title}."
            if allowed := response.get_header("Allow"):
                message = f"Berth does not do this ({request.method}). This path takes {allowed}."
        else:
            error = fit_to_show(request, error)
            status, message = error.status, str(error)
        _identify(response)
        response.status, response.data = status, _encode(error_body(status, message))

    app = falcon.App()
    app.req_options.strip_url_path_trailing_slash = True
    app.req_options.keep_blank_qs_values = True
    app.add_error_handler(Exception, fail)
    app.add_error_handler(falcon.HTTPError, fail)
    for path in dict.fromkeys(route.path for route in routes):
        methods = {f"on_{r.method.lower()}": responder(r) for r in routes if r.path == path}
        app.add_route(prefix + path, SimpleNamespace(**methods))
    return app


def _identify(response: falcon.Response) -> None:
    request_id = context.request_id()
    response.set_headers({"Openstack-Request-Id": request_id, "X-OpenStack-Request-Id": request_id})
