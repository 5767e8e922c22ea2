"""What the dialects that run on Falcon share: a table of routes, and the last word on an error."""

import logging
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import falcon

from berth.model.errors import BerthError

_Handler = TypeVar("_Handler", bound=Callable[..., Any])
_log = logging.getLogger(__name__)


class Route(NamedTuple):
    """A `public` route needs no token. `raw_body` documents a body that the handler reads."""

    method: str
    path: str
    handler: Callable[..., Any]
    status: int
    public: bool
    raw_body: Any


class Routes(list[Route]):
    """Each method is a decorator that adds a handler."""

    def get(self, path: str, *, public: bool = False) -> Callable[[_Handler], _Handler]:
        return self._add("GET", path, public=public)

    def post(
        self, path: str, *, status: int = 200, public: bool = False, raw_body: Any = None
    ) -> Callable[[_Handler], _Handler]:
        return self._add("POST", path, status, public, raw_body)

    def put(self, path: str) -> Callable[[_Handler], _Handler]:
        return self._add("PUT", path)

    def patch(self, path: str) -> Callable[[_Handler], _Handler]:
        return self._add("PATCH", path)

    def delete(self, path: str, *, status: int = 204) -> Callable[[_Handler], _Handler]:
        return self._add("DELETE", path, status)

    def _add(
        self, method: str, path: str, status: int = 200, public: bool = False, raw_body: Any = None
    ) -> Callable[[_Handler], _Handler]:
        def register(handler: _Handler) -> _Handler:
            self.append(Route(method, path, handler, status, public, raw_body))
            return handler

        return register


def fit_to_show(request: falcon.Request, error: Exception) -> BerthError:
    """An error that was not raised on purpose may hold anything, so only the log gets it."""
    if isinstance(error, BerthError):
        return error
    _log.error("%s %r failed", request.method, request.path, exc_info=error)
    return BerthError("Berth hit a fault of its own. Its log has the details.")
