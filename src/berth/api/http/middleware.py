"""What happens around every request: its id, shedding under overload, metrics and its log line."""

import logging
import threading
import time
from collections.abc import Iterable
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from berth.model.limits import MAX_REQUESTS_UNDER_WAY
from berth.service.context.request import RequestContext, current, request_id
from berth.service.observability import counters

# Keys of the WSGI environment, by which the server sets these fields of a RequestContext.
SHED, ON_LOOP = "berth.shed", "berth.on_loop"

_Headers = list[tuple[str, str]]
_METHODS = frozenset(["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"])
_TRY_LATER = ("429", "503")
_DENIED = ("401", "403")
_SLOW_SECONDS = 1.0
_log = logging.getLogger("berth.requests")


class RequestMiddleware:
    """Gives each request its RequestContext, and counts those under way."""

    def __init__(self) -> None:
        self._under_way = 0
        self._counting = threading.Lock()

    def serve(
        self, api: str, app: WSGIApplication, environ: WSGIEnvironment, respond: StartResponse
    ) -> Iterable[bytes]:
        start, status = time.perf_counter(), "500"
        with self._counting:
            self._under_way += 1
            shed = self._under_way > MAX_REQUESTS_UNDER_WAY or environ.get(SHED, False)
        # WSGI hands over the path's UTF-8 bytes as Latin-1.
        path = environ.get("PATH_INFO", "").encode("latin-1", "replace").decode(errors="replace")
        context = RequestContext(request_id(), environ["REQUEST_METHOD"], path, shed)
        context.on_loop = environ.get(ON_LOOP, False)

        def start_response(line: str, headers: _Headers, *fault: Any) -> Any:
            nonlocal status
            status = line[:3]
            headers.append(("x-request-id", context.id))
            if status in _TRY_LATER and all(name.lower() != "retry-after" for name, _ in headers):
                headers.append(("retry-after", "1"))
            return respond(line, headers, *fault)

        entered = current.set(context)
        try:
            return app(environ, start_response)
        finally:
            with self._counting:
                self._under_way -= 1
            _account(api, context, status, time.perf_counter() - start)
            current.reset(entered)


def _account(api: str, context: RequestContext, status: str, seconds: float) -> None:
    method = context.method if context.method in _METHODS else "OTHER"
    counters.count_request(api, method, status, seconds)
    if status >= "500" or status in _TRY_LATER or seconds > _SLOW_SECONDS:
        level = logging.WARNING
    else:
        level = logging.INFO if status in _DENIED else logging.DEBUG
    if _log.isEnabledFor(level):
        # Never the query, headers or body: any of them may hold a secret.
        fields = {"status": int(status), "ms": round(1000 * seconds, 1)}
        _log.log(level, "%s %.500s", method, context.path, extra={"fields": fields})
