"""Routes as typed functions. Their annotations drive validation and the OpenAPI document.

    @routes.post("/things/{name}/paint", status=201)
    def paint(call: Call, name: str, body: PaintSpec, query: PaintQuery) -> ThingView: ...

A handler may return a view, a Page of views, or None for 204.
"""

from typing import Any, get_type_hints

from berth.api.http.call import Call
from berth.api.http.routing import Route

__all__ = ["PREFIX", "Call", "Operation"]

PREFIX = "/berth/v1"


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
        self.plural = self.path.rpartition("/")[2]
