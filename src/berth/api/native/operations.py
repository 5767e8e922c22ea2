"""Routes as typed functions. Their annotations drive validation and the OpenAPI document.

    @routes.post("/things/{name}/paint", status=201)
    def paint(call: Call, name: str, body: PaintSpec, query: PaintQuery) -> ThingView: ...

A handler may return a view, a Page of views, or None for 204.
"""

import re
from dataclasses import dataclass
from typing import Any, get_type_hints

import falcon

from berth.api.http.routing import Route
from berth.service.context.access import Caller
from berth.service.context.service import Service

PREFIX = "/berth/v1"


@dataclass(frozen=True, slots=True)
class Call:
    service: Service
    caller: Caller
    request: falcon.Request


class Operation:
    """A route, with what its handler's annotations say."""

    def __init__(self, route: Route) -> None:
        hints = get_type_hints(route.handler, include_extras=True)
        self.method, self.path, self.handler = route.method, route.path, route.handler
        self.body: Any = hints.get("body")
        self.documented_body: Any = self.body or route.raw_body
        self.query: Any = hints.get("query")
        self.returns: Any = None if hints["return"] is type(None) else hints["return"]
        self.status = route.status if self.returns else 204
        # A name may hold slashes, which arrive decoded; Falcon's router would split on them.
        self.pattern = re.compile(re.sub(r"\{(\w+)\}", r"(?P<\1>.+)", self.path), re.DOTALL)
        self.plural = self.path.rpartition("/")[2]
