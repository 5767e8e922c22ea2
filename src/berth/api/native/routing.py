"""Routes as typed functions. Their annotations drive validation and the OpenAPI document.

    @routes.post("/things/{name}/paint", status=201)
    def paint(call: Call, name: str, body: PaintSpec, query: PaintQuery) -> ThingView: ...

A handler may return a view, a Page of views, or None for 204.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, get_type_hints

import falcon

from berth.service.access import Caller
from berth.service.service import Service

PREFIX = "/berth/v1"

_Handler = TypeVar("_Handler", bound=Callable[..., Any])


@dataclass(frozen=True, slots=True)
class Call:
    service: Service
    caller: Caller
    request: falcon.Request


class Route:
    """`raw_body` documents the body of a handler that reads it by itself."""

    def __init__(
        self, method: str, path: str, handler: Callable[..., Any], status: int, raw_body: Any
    ) -> None:
        hints = get_type_hints(handler, include_extras=True)
        self.method, self.path, self.handler = method, path, handler
        self.body: Any = hints.get("body")
        self.documented_body: Any = self.body or raw_body
        self.query: Any = hints.get("query")
        self.returns: Any = None if hints["return"] is type(None) else hints["return"]
        self.status = status if self.returns else 204
        # A name may hold slashes, which arrive decoded; Falcon's router would split on them.
        self.pattern = re.compile(re.sub(r"\{(\w+)\}", r"(?P<\1>.+)", path), re.DOTALL)
        self.plural = path.rpartition("/")[2]


class Routes(list[Route]):
    def get(self, path: str) -> Callable[[_Handler], _Handler]:
        return self._add("GET", path)

    def post(
        self, path: str, *, status: int = 200, raw_body: Any = None
    ) -> Callable[[_Handler], _Handler]:
        return self._add("POST", path, status, raw_body)

    def put(self, path: str) -> Callable[[_Handler], _Handler]:
        return self._add("PUT", path)

    def delete(self, path: str) -> Callable[[_Handler], _Handler]:
        return self._add("DELETE", path)

    def _add(
        self, method: str, path: str, status: int = 200, raw_body: Any = None
    ) -> Callable[[_Handler], _Handler]:
        def register(handler: _Handler) -> _Handler:
            self.append(Route(method, path, handler, status, raw_body))
            return handler

        return register
