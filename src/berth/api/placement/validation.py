"""Check input against a schema: quickly when it is good, in jsonschema's words when it is not."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

import fastjsonschema

from berth.api.placement.faults import Fault
from berth.api.placement.schemas import Schema

SchemaAt = Callable[[int], Schema]

_HEX = re.compile("[0-9a-f]{32}")


def canonical_uuid(text: str) -> str | None:
    """Return the usual spelling of a UUID given in any case, with or without dashes or braces."""
    digits = text.replace("urn:", "").replace("uuid:", "").strip("{}").replace("-", "").lower()
    if not _HEX.fullmatch(digits):
        return None
    return f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"


def validate(value: Any, schema_at: SchemaAt, version: int, complaint: str) -> None:
    try:
        _compiled(schema_at, version)(value)
    except fastjsonschema.JsonSchemaValueException as error:
        raise Fault(400, f"{complaint}: {_reword(value, schema_at(version)) or error}") from None


@cache
def _compiled(schema_at: SchemaAt, version: int) -> Callable[[Any], Any]:
    check: Callable[[Any], Any] = fastjsonschema.compile(
        schema_at(version), formats={"uuid": _is_uuid}, detailed_exceptions=False
    )
    return check


def _reword(value: Any, schema: Schema) -> str | None:
    """Clients and their tests match jsonschema's wording."""
    import jsonschema  # Slow to import, and needed only for bad input.

    formats = jsonschema.FormatChecker(formats=())
    formats.checks("uuid")(_is_uuid)
    errors = jsonschema.Draft202012Validator(schema, format_checker=formats).iter_errors(value)
    # Ranking every error of a large body would take long; any one of them will do.
    error = jsonschema.exceptions.best_match(errors) if _is_small(value) else next(errors, None)
    return None if error is None else str(error)


def _is_uuid(value: object) -> bool:
    """A value of another type is left to the check of types."""
    return not isinstance(value, str) or canonical_uuid(value) is not None


def _is_small(value: Any) -> bool:
    return len(repr(value)) < 16_000
