"""The WSGI application, served both at the root and under /placement.

It is plain WSGI: the order of Placement's checks, and its errors, leave a framework nothing to do.
"""

import logging
from collections.abc import Iterable
from email.utils import formatdate
from functools import lru_cache
from http import HTTPStatus
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from berth.api.http.auth import authenticate
from berth.api.http.keystone import keystone_for
from berth.api.placement import faults, queries, routes
from berth.api.placement import versions as v
from berth.api.placement.exchange import PlacementRequest, Reply
from berth.api.placement.faults import JSON, Fault
from berth.model.errors import BerthError, StaleGeneration
from berth.service.context import request as context
from berth.service.context.access import Caller
from berth.service.context.service import Service
from berth.service.placement.access import PROJECT_USAGES, authorize
from berth.service.placement.identity import database_id
from berth.service.placement.use_cases import PlacementUseCases
from berth.settings import Settings

Headers = list[tuple[str, str]]

_PREFIX = "/placement"
_STATUS_LINES = {status.value: f"{status.value} {status.phrase}" for status in HTTPStatus}
_log = logging.getLogger(__name__)


def create_app(service: Service) -> WSGIApplication:
    return _PlacementApp(service)


class _PlacementApp:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._database_id = database_id(service)
        self._use_cases = PlacementUseCases(service)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        path = _path(environ)
        request_id = context.request_id()
        headers = [("x-openstack-request-id", request_id)]
        version = 0
        try:
            caller = None if path in ("", "/") else authenticate(self._service, environ)
            version = v.negotiate(environ.get("HTTP_OPENSTACK_API_VERSION", ""))
            headers.append(("openstack-api-version", f"placement 1.{version}"))
            headers.append(("vary", "openstack-api-version"))
            request = PlacementRequest(environ, version, self._use_cases)
            reply = self._answer(request, path, caller)
            status, body = reply.status, reply.body or b""
            headers += _headers_of(reply, request)
            if path == "/resource_providers":  # For a follower, to tell Berth from its source.
                headers.append(("berth-id", self._database_id))
        except Exception as error:
            fault = _as_fault(error, request_id)
            accept = environ.get("HTTP_ACCEPT") or "*/*"
            kind, body = fault.render(accept, request_id, with_code=version >= v.ERROR_CODES)
            status = fault.status
            headers += [("content-type", kind), *fault.headers.items()]
            if status == 401:
                headers.append(("www-authenticate", _challenge(self._service.settings)))
        if status != 204:
            headers.append(("content-length", str(len(body))))
        start_response(_STATUS_LINES[status], headers)
        return [body]

    def _answer(self, request: PlacementRequest, path: str, caller: Caller | None) -> Reply:
        environ = request.environ
        if environ.get("CONTENT_LENGTH", "0").strip("0") and not environ.get("CONTENT_TYPE"):
            raise Fault(400, "content-type header required when content-length > 0")
        route, arguments = routes.match(environ["REQUEST_METHOD"], path, request.version)
        if caller and route.action:
            project = None
            if route.action == PROJECT_USAGES:
                project = queries.split(request.query_string).get("project_id", [""])[-1]
            new_defaults = self._service.settings.enforce_new_defaults
            authorize(caller, route.action, project, new_defaults=new_defaults)
            if environ["REQUEST_METHOD"] == "GET" and not path.startswith("/traits/"):
                _require_json_accepted(environ.get("HTTP_ACCEPT") or JSON)
        return route.handler(request, **arguments)


def _path(environ: WSGIEnvironment) -> str:
    """Move the optional prefix to SCRIPT_NAME, from where links pick it up."""
    path: str = environ.get("PATH_INFO", "")
    if path == _PREFIX or path.startswith(f"{_PREFIX}/"):
        environ["SCRIPT_NAME"] = environ.get("SCRIPT_NAME", "") + _PREFIX
        path = environ["PATH_INFO"] = path.removeprefix(_PREFIX)
    return path if path.isascii() else path.encode("latin-1", "replace").decode(errors="replace")


def _require_json_accepted(accept: str) -> None:
    if accept != JSON and faults.preferred(accept, JSON) is None:
        raise Fault(406, f"Only {JSON} is provided")


def _headers_of(reply: Reply, request: PlacementRequest) -> Headers:
    headers = []
    if reply.body is not None:
        headers.append(("content-type", JSON))
    if reply.modified is not None and request.version >= v.CACHE_HEADERS:
        headers.append(("cache-control", "no-cache"))
        headers.append(("last-modified", _http_date(int(reply.modified))))
    if reply.location is not None:
        environ = request.environ
        host = environ.get("HTTP_HOST") or f"{environ['SERVER_NAME']}:{environ['SERVER_PORT']}"
        secure = environ.get("HTTP_X_FORWARDED_PROTO") == "https"
        scheme = "https" if secure else environ["wsgi.url_scheme"]
        headers.append(("location", f"{scheme}://{host}{request.href(reply.location)}"))
    return headers


@lru_cache(maxsize=64)
def _http_date(seconds: int) -> str:
    return formatdate(seconds, usegmt=True)


def _challenge(settings: Settings) -> str:
    uses_keystone = settings.auth == "keystone"
    return keystone_for(settings.keystone_config).challenge if uses_keystone else "Bearer"


def _as_fault(error: Exception, request_id: str) -> Fault:
    if isinstance(error, Fault):
        return error
    if isinstance(error, StaleGeneration):
        return Fault(409, str(error), faults.CONCURRENT_UPDATE)
    if isinstance(error, BerthError):
        return Fault(error.status, str(error))
    _log.error("Request %s failed", request_id, exc_info=error)
    return Fault(500, f"Berth failed. Its log has the details under {request_id}.")
