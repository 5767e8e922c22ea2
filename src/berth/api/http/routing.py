"""The one router: every dialect declares its routes in a table, and is matched here.

routes = Routes()

@routes.post("/things/{thing}", status=201)
def paint(call: Call, thing: str) -> Json: ...
"""

import re
from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any, Generic, NamedTuple, TypeVar

from berth.model.errors import BerthError, NotFound, quoted

T = TypeVar("T")
_Handler = TypeVar("_Handler", bound=Callable[..., Any])

_PARAMETER = re.compile(r"\{(\w+)(:path)?\}")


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

    def head(self, path: str, *, public: bool = False) -> Callable[[_Handler], _Handler]:
        return self._add("HEAD", path, public=public)

    def post(
        self, path: str, *, status: int = 200, public: bool = False, raw_body: Any = None
    ) -> Callable[[_Handler], _Handler]:
        return self._add("POST", path, status, public, raw_body)

    def put(self, path: str, *, raw_body: Any = None) -> Callable[[_Handler], _Handler]:
        return self._add("PUT", path, raw_body=raw_body)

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


class NoSuchPath(NotFound):
    def __init__(self, path: str) -> None:
        super().__init__(f"There is no path {quoted(path)}.")


class WrongMethod(BerthError):
    code = "method_not_allowed"
    status = 405

    def __init__(self, allowed: list[str]) -> None:
        super().__init__(f"This path takes {' or '.join(sorted(allowed))}.")
        self.allowed = allowed


class Router(Generic[T]):
    """Finds what serves a method and a path, from (method, template, target) triples.

    In a template, `{name}` is one step of the path and `{name:path}` may hold slashes. Of two that
    match, the one with more steps wins, and then the one with fewer parameters.
    """

    def __init__(self, routes: Iterable[tuple[str, str, T]]) -> None:
        templates: dict[str, dict[str, T]] = {}
        for method, template, target in routes:
            templates.setdefault(template, {})[method] = target
        self._plain = {path: methods for path, methods in templates.items() if "{" not in path}
        self._by_first_step: dict[str, list[tuple[re.Pattern[str], dict[str, T]]]] = {}
        for template in sorted(templates.keys() - self._plain.keys(), key=_precedence):
            patterns = self._by_first_step.setdefault(_first_step(template), [])
            patterns.append((_pattern(template), templates[template]))

    def match(self, method: str, path: str) -> tuple[T, dict[str, str]]:
        """The target and its arguments. Raises NoSuchPath or WrongMethod."""
        plain = self._plain.get(path, {})
        if method in plain:
            return plain[method], {}
        for pattern, methods in self._patterns(path):
            if method in methods and (found := pattern.fullmatch(path)):
                return methods[method], found.groupdict()
        allowed = self.methods(path)
        raise WrongMethod(allowed) if allowed else NoSuchPath(path)

    def methods(self, path: str) -> list[str]:
        """Those that a path takes, as they were declared."""
        matching = (methods for pattern, methods in self._patterns(path) if pattern.fullmatch(path))
        return list(dict.fromkeys(chain(self._plain.get(path, ()), *matching)))

    def _patterns(self, path: str) -> list[tuple[re.Pattern[str], dict[str, T]]]:
        return self._by_first_step.get(_first_step(path), [])


def parameters_of(template: str) -> list[str]:
    return [found[1] for found in _PARAMETER.finditer(template)]


def _precedence(template: str) -> tuple[int, int, str]:
    return -template.count("/"), template.count("{"), template


def _first_step(path: str) -> str:
    return path[1:].partition("/")[0]


def _pattern(template: str) -> re.Pattern[str]:
    def group(found: re.Match[str]) -> str:
        return f"(?P<{found[1]}>{'.+' if found[2] else '[^/]+'})"

    return re.compile(_PARAMETER.sub(group, template.replace(".", r"\.")), re.DOTALL)
