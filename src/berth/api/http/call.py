"""One HTTP request as a handler sees it, and the WSGI application that makes such calls."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar
from wsgiref.types import WSGIApplication

import falcon

from berth.api.http.auth import authenticate
from berth.api.http.bodies import read_body
from berth.model.errors import BerthError, Invalid, quoted
from berth.model.limits import PAGE_SIZE
from berth.model.validation import convert, decode_json
from berth.service.context.access import Caller
from berth.service.context.service import Service

T = TypeVar("T")

_log = logging.getLogger(__name__)
_TRUE, _FALSE = ("", "1", "t", "true", "on", "y", "yes"), ("0", "f", "false", "off", "n", "no")


@dataclass(slots=True)
class Call:
    """A handler passes `service` and `caller` on to a use case, and reads the rest."""

    service: Service
    request: falcon.Request
    response: falcon.Response
    _caller: Caller | None = field(default=None, init=False)

    @property
    def caller(self) -> Caller:
        """Whoever the token says. Raises Unauthenticated."""
        return self._caller or self.sign_in()

    @property
    def root(self) -> str:
        """The server's address, as the client reached it."""
        return self.request.forwarded_prefix

    def sign_in(self) -> Caller:
        """Check the token before a handler runs: that takes a read, and reads must not nest."""
        self._caller = authenticate(self.service, self.request.env)
        return self._caller

    def body(self, kind: type[T]) -> T:
        """Digits in quotes pass for a number, as they do in Nova and Mogan."""
        return convert(decode_json(read_body(self.request.env), object), kind, strict=False)

    def text(self, name: str) -> str | None:
        value = self.request.params.get(name)
        return value[-1] if isinstance(value, list) else value

    def flag(self, name: str, default: bool = False) -> bool:
        text = self.text(name)
        if text is not None and text.lower() not in _TRUE + _FALSE:
            raise Invalid(f"Expected true or false, not {quoted(text)}.", field=(name,))
        return default if text is None else text.lower() in _TRUE

    def number(self, name: str, default: int = 0) -> int:
        text = self.text(name)
        if text is not None and not (text.isascii() and text.isdigit() and len(text) < 19):
            raise Invalid(f"Expected a whole number from 0, not {quoted(text)}.", field=(name,))
        return default if text is None else int(text)

    def limit(self) -> int:
        return min(self.number("limit") or PAGE_SIZE, PAGE_SIZE)


def wsgi_app(
    service: Service, answer: Callable[[Call], None], refuse: Callable[[Call, BerthError], None]
) -> WSGIApplication:
    """`answer` fills in the response of each call, and `refuse` that of one which raised."""

    def handle(request: falcon.Request, response: falcon.Response, **_: Any) -> None:
        call = Call(service, request, response)
        try:
            answer(call)
        except Exception as error:
            shown = _fit_to_show(request, error)
            response.status = shown.status
            refuse(call, shown)

    app = falcon.App()
    app.add_sink(handle)  # type: ignore[arg-type]  # Falcon insists on its own parameter names.
    return app


def _fit_to_show(request: falcon.Request, error: Exception) -> BerthError:
    """An error that was not raised on purpose may hold anything, so only the log gets it."""
    if isinstance(error, BerthError):
        return error
    if isinstance(error, falcon.HTTPBadRequest):  # A header that Falcon cannot parse.
        return Invalid(f"{error.description or error.title}.")
    _log.error("%s %r failed", request.method, request.path, exc_info=error)
    return BerthError("Berth hit a fault of its own. Its log has the details.")
