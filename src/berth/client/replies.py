"""Turn the server's replies back into the values and errors that it started from."""

from collections.abc import Iterator
from typing import Any, TypeVar

import httpx
import msgspec

from berth.model.errors import BerthError, NoValidHost, TooLarge, Unavailable
from berth.model.schema.decisions import Refusal

T = TypeVar("T")


class _Problem(msgspec.Struct):
    code: str
    message: str
    field: tuple[str | int, ...] | None = None
    decision: str | None = None


def value_of(response: httpx.Response, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(response.content or b"null", type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BerthError(
            f"{_sender(response)} sent a reply that is not Berth's: {error}."
        ) from None


def error_of(response: httpx.Response) -> BerthError:
    try:
        body: Any = msgspec.json.decode(response.content)["error"]
        problem = msgspec.convert(body, _Problem)
        if problem.code == NoValidHost.code:
            return NoValidHost(msgspec.convert(body, Refusal), problem.decision)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError, LookupError, TypeError):
        return _foreign_error(response)
    kinds = list(_kinds(BerthError))
    matches = [kind for kind in kinds if kind.code == problem.code]
    matches += [kind for kind in kinds if kind.status == response.status_code]
    return (matches[0] if matches else BerthError)(problem.message, field=problem.field or ())


def _kinds(kind: type[BerthError]) -> Iterator[type[BerthError]]:
    """The model's errors, each before its children."""
    yield kind
    for child in kind.__subclasses__():
        if child.__module__ == kind.__module__:
            yield from _kinds(child)


def _foreign_error(response: httpx.Response) -> BerthError:
    """From a proxy, or from something that is not Berth."""
    said = f"{_sender(response)} answered {response.status_code} {response.reason_phrase}."
    if response.is_redirect:
        return BerthError(f"{said} It points to {response.headers.get('Location')}; use that URL.")
    if response.status_code in (429, 502, 503, 504):
        return Unavailable(f"{said} Try again later.")
    if response.status_code == TooLarge.status:
        return TooLarge(f"{said} Raise the proxy's limit on request bodies.")
    return BerthError(f"{said} Is that a Berth server?")


def _sender(response: httpx.Response) -> str:
    return f"{response.url.scheme}://{response.url.netloc.decode()}"
