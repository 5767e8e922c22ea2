"""One request to the Placement API, and its reply."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple
from wsgiref.types import WSGIEnvironment

import msgspec

from berth.api.http.bodies import read_body
from berth.api.placement import queries
from berth.api.placement.faults import JSON, UNDEFINED, Fault
from berth.api.placement.validation import SchemaAt, validate
from berth.model.errors import BerthError
from berth.service.placement.use_cases import PlacementUseCases


def _number(text: str) -> int | float:
    """JSON Schema counts 4.0 as an integer, so it must become one."""
    number = float(text)
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


_decode = msgspec.json.Decoder(float_hook=_number).decode


@dataclass(slots=True)
class PlacementRequest:
    environ: WSGIEnvironment
    version: int
    use_cases: PlacementUseCases

    @property
    def query_string(self) -> str:
        return str(self.environ.get("QUERY_STRING", ""))

    def parameters(self, schema_at: SchemaAt) -> dict[str, str]:
        return queries.check(queries.split(self.query_string), schema_at, self.version)

    def json(self, schema_at: SchemaAt) -> Any:
        kind = self.environ.get("CONTENT_TYPE", "").partition(";")[0].strip()
        if kind.lower() != JSON:
            raise Fault(415, f"The media type {kind or None} is not supported, use {JSON}")
        body = read_body(self.environ)
        try:
            value = _decode(body)
            validate(value, schema_at, self.version, "JSON does not validate")
        except (msgspec.DecodeError, UnicodeError) as error:
            raise Fault(400, f"Malformed JSON: {error}") from None
        except RecursionError:
            raise Fault(400, "Malformed JSON: it is nested too deeply.") from None
        return value

    def href(self, path: str) -> str:
        return f"{self.environ.get('SCRIPT_NAME', '')}{path}"


class Reply(NamedTuple):
    """`modified` is for the Last-Modified header, and `location` is a path within the API."""

    status: int
    body: bytes | None = None
    modified: float | None = None
    location: str | None = None


NO_CONTENT = Reply(204)


def document(value: object, modified: float | None = None) -> Reply:
    return Reply(200, msgspec.json.encode(value), modified or time.time())


@contextmanager
def told_as(
    kind: type[BerthError], status: int, lead: str = "", code: str = UNDEFINED
) -> Iterator[None]:
    """Give an error the status, opening words and code that this route has in Placement."""
    try:
        yield
    except kind as error:
        raise Fault(status, f"{lead}{error}", code) from None
