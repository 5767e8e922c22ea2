"""From the HTTP server's event loop to the WSGI application.

The loop receives a request whole before any work begins, so idle connections and stalled uploads
cost only memory. Small bookings and claims then run on the loop, and the rest in threads.
"""

import asyncio
import re
import sys
from collections.abc import Hashable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from typing import Any
from wsgiref.types import WSGIApplication, WSGIEnvironment

import msgspec
from granian.rsgi import HTTPProtocol, Scope  # type: ignore[attr-defined]

from berth.api.http.auth import token_of
from berth.api.http.bodies import stated_length
from berth.api.http.middleware import ON_LOOP, SHED
from berth.model.errors import BerthError, Throttled
from berth.model.limits import MAX_REQUESTS_UNDER_WAY
from berth.server.lanes import Lanes
from berth.server.on_loop import LoopRunner
from berth.server.uploads import SMALL_BYTES, SmallBodies, Uploads
from berth.service.context import tokens
from berth.service.context.service import Service
from berth.service.servers.external import MOST_CALLS

Headers = list[tuple[str, str]]

_SPARE_THREADS = 32  # They answer 503, and the health checks, when the rest are taken.
_AT_ONCE = MAX_REQUESTS_UNDER_WAY // 4  # Of one caller's GETs, and as many of its other requests.
_LARGE_AT_ONCE = 1  # Parsing a large body holds the interpreter, which no other thread can share.
# A throttled request keeps its place this long, since even refusing a flood takes time from others.
_THROTTLED_SECONDS = 1.0

# Once the caller is known, these make one write and wait for nothing else.
_CLAIM = re.compile(r"(PUT|POST|DELETE) (/placement)?/allocations(/[^/]+)?")
_BOOKING = re.compile(r"POST /berth/v1/servers|DELETE /berth/v1/servers/[^/]+")


class Gateway:
    """An RSGI application, which is Granian's asynchronous interface."""

    def __init__(self, service: Service, app: WSGIApplication) -> None:
        self._service = service
        self._app = app
        self._small_bodies = SmallBodies()
        self._uploads = Uploads()
        # Bookings that wait for an external scheduler must not hold up their caller's others.
        self._lanes = Lanes(_AT_ONCE + (MOST_CALLS if service.external else 0))
        self._large_lanes = Lanes(_LARGE_AT_ONCE)
        self._on_loop = LoopRunner()
        self._threads = ThreadPoolExecutor(MAX_REQUESTS_UNDER_WAY + _SPARE_THREADS, "berth-request")

    async def __call__(self, scope: Scope, protocol: HTTPProtocol) -> None:
        environ = _environ(scope)
        secret, length = token_of(environ), stated_length(environ)
        try:
            if length is not None and length <= SMALL_BYTES:
                environ["wsgi.input"] = await self._small_bodies.receive(protocol, length)
                sender, known = self._sender(secret)
                environ[ON_LOOP] = known and self._only_writes(environ)
                await self._dispatch(environ, protocol, self._lanes, sender)
                return
            sender, _ = self._sender(secret)
            async with self._uploads.receiving(protocol, length, sender) as upload:
                environ["wsgi.input"] = upload
                lanes = self._large_lanes if upload.held > SMALL_BYTES else self._lanes
                await self._dispatch(environ, protocol, lanes, sender)
        except BerthError as error:
            _refuse(protocol, error)

    def _sender(self, secret: str | None) -> tuple[Hashable, bool]:
        """Whose share a request takes, and whether it can be authenticated without waiting."""
        if secret and (token := tokens.remembered(self._service, secret)):
            return token.project, True
        auth = self._service.settings.auth
        # Unknown tokens have one share between them. Another issuer's stands for its project.
        return (bool(secret) if auth == "token" else secret), auth == "noauth2"

    async def _dispatch(
        self, environ: WSGIEnvironment, protocol: HTTPProtocol, lanes: Lanes, sender: Hashable
    ) -> None:
        lane = sender, environ["REQUEST_METHOD"] in ("GET", "HEAD")
        entered = await lanes.enter(lane)
        environ[SHED] = not entered
        try:
            answer = partial(self._answer, environ, protocol)
            if environ.get(ON_LOOP):
                status = await self._on_loop.start(answer)
            else:
                status = await asyncio.get_running_loop().run_in_executor(self._threads, answer)
            if status == Throttled.status:
                await asyncio.sleep(_THROTTLED_SECONDS)
        finally:
            if entered:
                lanes.leave(lane)

    def _only_writes(self, environ: WSGIEnvironment) -> bool:
        line = f"{environ['REQUEST_METHOD']} {environ['PATH_INFO']}"
        return bool(
            _CLAIM.fullmatch(line) or (_BOOKING.fullmatch(line) and not self._service.external)
        )

    def _answer(self, environ: WSGIEnvironment, protocol: HTTPProtocol) -> int:
        """Send the reply, and return its status."""
        status = 0
        headers: Headers = []

        def start_response(line: str, given: Headers, *_: Any) -> Any:
            nonlocal status, headers
            status, headers = int(line[:3]), given

        body = b"".join(self._app(environ, start_response))
        protocol.response_bytes(status, headers, body)
        return status


def _environ(scope: Scope) -> WSGIEnvironment:
    name, _, port = scope.server.rpartition(":")
    environ: WSGIEnvironment = {
        "REQUEST_METHOD": scope.method,
        "SCRIPT_NAME": "",
        "PATH_INFO": scope.path.encode().decode("latin-1"),
        "QUERY_STRING": scope.query_string,
        "SERVER_NAME": name,
        "SERVER_PORT": port,
        "SERVER_PROTOCOL": f"HTTP/{scope.http_version}",
        "wsgi.url_scheme": scope.scheme,
        "wsgi.errors": sys.stderr,
        "wsgi.input_terminated": True,
    }
    for header, value in scope.headers.items():
        key = _environ_key(header)
        environ[key] = f"{environ[key]},{value}" if key in environ else value
    if "HTTP_TRANSFER_ENCODING" in environ:
        environ.pop("CONTENT_LENGTH", None)
    else:
        environ.setdefault("CONTENT_LENGTH", "0")
    return environ


@lru_cache(maxsize=256)
def _environ_key(header: str) -> str:
    key = header.upper().replace("-", "_")
    return key if header in ("content-length", "content-type") else f"HTTP_{key}"


def _refuse(protocol: HTTPProtocol, error: BerthError) -> None:
    body = msgspec.json.encode({"error": {"code": error.code, "message": error.message}})
    headers = [("content-type", "application/json"), ("connection", "close"), ("retry-after", "1")]
    protocol.response_bytes(error.status, headers, body)
