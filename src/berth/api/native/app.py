"""Dispatch, replies and errors of the native API."""

import re
from functools import cache
from typing import Any
from urllib.parse import urlencode
from wsgiref.types import WSGIApplication

import falcon
import msgspec
from msgspec.structs import asdict

from berth.api.http.auth import authenticate
from berth.api.http.bodies import read_body
from berth.api.http.routing import fit_to_show
from berth.api.native import (
    agents,
    audit,
    catalog,
    doctor,
    fleet,
    nova,
    nova_settings,
    openapi,
    overview,
    placement,
    plans,
    servers,
)
from berth.api.native.operations import PREFIX, Call, Operation
from berth.model.errors import BerthError, NotFound, NoValidHost, at, did_you_mean, quoted
from berth.model.validation import convert, decode_json
from berth.service.context.paging import Page
from berth.service.context.service import Service

_MODULES = (
    fleet,
    agents,
    catalog,
    servers,
    audit,
    overview,
    plans,
    placement,
    nova,
    nova_settings,
    doctor,
)
ROUTES = [Operation(route) for module in _MODULES for route in module.routes]

_encode = msgspec.json.Encoder().encode
_ID_AND_SLASH = re.compile(r"/[0-9a-f-]{36}/$")
_ERROR_HEADERS = {401: {"WWW-Authenticate": "Bearer"}}


class _WrongMethod(BerthError):
    code = "method_not_allowed"
    status = 405


def create_app(service: Service) -> WSGIApplication:
    # Longest first, so that /hosts/{host}/enable is tried before /hosts/{host}.
    routes = sorted(ROUTES, key=lambda route: -route.path.count("/"))

    def handle(request: falcon.Request, response: falcon.Response, **_: Any) -> None:
        try:
            if request.path.rstrip("/") == f"{PREFIX}/openapi.json" and request.method == "GET":
                response.data = _openapi()
                return
            route, arguments = _match(routes, request, response)
            call = Call(service, authenticate(service, request.env), request)
            result = route.handler(call, **arguments, **_inputs(route, request))
            response.status = route.status
            if route.returns:
                response.data = _encode(_enveloped(route, request, result))
        except Exception as error:
            _fail(response, fit_to_show(request, error))

    app = falcon.App()
    app.add_sink(handle)  # type: ignore[arg-type]  # Falcon insists on its own parameter names.
    return app


@cache
def _openapi() -> bytes:
    return _encode(openapi.document(ROUTES))


def _match(
    routes: list[Operation], request: falcon.Request, response: falcon.Response
) -> tuple[Operation, dict[str, str]]:
    path, allowed = request.path, set()
    if path.startswith(PREFIX):
        for route in routes:
            # A last slash means nothing, unless it ends a name: `a/` must not be taken for `a`.
            in_name = route.path.endswith("}") and not _ID_AND_SLASH.search(path)
            steps = path if in_name else path.removesuffix("/")
            if found := route.pattern.fullmatch(steps, len(PREFIX)):
                if route.method == request.method:
                    return route, found.groupdict()
                allowed.add(route.method)
    if allowed:
        response.set_header("Allow", ", ".join(sorted(allowed)))
        raise _WrongMethod(f"This path takes {' or '.join(sorted(allowed))}.")
    advice = did_you_mean(path, (PREFIX + route.path for route in routes))
    raise NotFound(f"There is no path {quoted(path)}.{advice or f' See {PREFIX}/openapi.json.'}")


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


def _fail(response: falcon.Response, error: BerthError) -> None:
    body: dict[str, Any] = {"code": error.code, "message": error.message}
    if error.field:
        body["field"] = error.field
    if error.line:
        body["line"] = error.line
    if isinstance(error, NoValidHost):
        body |= {**asdict(error.refusal), "decision": error.decision}
    response.status = error.status
    response.set_headers(_ERROR_HEADERS.get(error.status, {}))
    response.data = _encode({"error": body})
