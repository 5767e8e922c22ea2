"""Dispatch, replies and errors of the native API."""

import re
from contextlib import suppress
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import Any
from urllib.parse import urlencode
from wsgiref.types import WSGIApplication

import falcon
import msgspec
from msgspec.structs import asdict

from berth.api import native
from berth.api.http.bodies import read_body
from berth.api.http.call import wsgi_app
from berth.api.http.routing import NoSuchPath, Router, WrongMethod
from berth.api.native import openapi
from berth.api.native.operations import PREFIX, Call, Operation
from berth.model.errors import BerthError, NotFound, NoValidHost, at, did_you_mean, quoted
from berth.model.validation import convert, decode_json
from berth.service.context.paging import Page
from berth.service.context.service import Service

# Every module of this package that has `routes` is served.
_NAMES = (module.name for module in iter_modules(native.__path__) if module.name != "app")
_MODULES = (import_module(f"{native.__name__}.{name}") for name in _NAMES)
ROUTES = [Operation(route) for module in _MODULES for route in getattr(module, "routes", ())]

_encode = msgspec.json.Encoder().encode
_ID_AND_SLASH = re.compile(r"/[0-9a-f-]{36}/$")
_ERROR_HEADERS = {401: {"WWW-Authenticate": "Bearer"}}


def create_app(service: Service) -> WSGIApplication:
    # Any name may hold slashes.
    router = Router((route.method, route.path.replace("}", ":path}"), route) for route in ROUTES)

    def answer(call: Call) -> None:
        request, response = call.request, call.response
        if request.path.rstrip("/") == f"{PREFIX}/openapi.json" and request.method == "GET":
            response.data = _openapi()
            return
        route, arguments = _match(router, request)
        call.sign_in()
        result = route.handler(call, **arguments, **_inputs(route, request))
        response.status = route.status
        if route.returns:
            response.data = _encode(_enveloped(route, request, result))

    return wsgi_app(service, answer, _refuse)


@cache
def _openapi() -> bytes:
    return _encode(openapi.document(ROUTES))


def _match(router: Router[Operation], request: falcon.Request) -> tuple[Operation, dict[str, str]]:
    path = request.path.removeprefix(PREFIX)
    if path.endswith("/"):
        # A last slash means nothing, unless it ends a name: `a/` must not be taken for `a`.
        with suppress(NoSuchPath):
            route, arguments = router.match(request.method, path[:-1])
            if not route.path.endswith("}") or _ID_AND_SLASH.search(path):
                return route, arguments
    try:
        return router.match(request.method, path)
    except NoSuchPath:
        advice = did_you_mean(request.path, (PREFIX + route.path for route in ROUTES))
        advice = advice or f" See {PREFIX}/openapi.json."
        raise NotFound(f"There is no path {quoted(request.path)}.{advice}") from None


def _inputs(route: Operation, request: falcon.Request) -> dict[str, Any]:
    inputs = {}
    if route.query:
        with at("query"):
            inputs["query"] = convert(dict(request.params), route.query, strict=False)
    if route.body:
        inputs["body"] = decode_json(read_body(request.env) or b"{}", route.body)
    return inputs


def _enveloped(route: Operation, request: falcon.Request, result: object) -> object:
    if not isinstance(result, Page):
        return result
    query = urlencode({**request.params, **(result.resume or {})}, doseq=True)
    here = request.forwarded_uri.partition("?")[0]
    return {route.plural: result.items, "next": f"{here}?{query}" if result.resume else None}


def _refuse(call: Call, error: BerthError) -> None:
    response = call.response
    body: dict[str, Any] = {"code": error.code, "message": error.message}
    if error.field:
        body["field"] = error.field
    if error.line:
        body["line"] = error.line
    if isinstance(error, NoValidHost):
        body |= {**asdict(error.refusal), "decision": error.decision}
    if isinstance(error, WrongMethod):
        response.set_header("Allow", ", ".join(sorted(error.allowed)))
    response.set_headers(_ERROR_HEADERS.get(error.status, {}))
    response.data = _encode({"error": body})
