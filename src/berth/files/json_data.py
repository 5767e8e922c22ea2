"""JSON as plain data, with no key given twice, and the line of any field."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import yaml

from berth.files import yaml_data
from berth.files.text import Misread, line_at
from berth.model.errors import FieldPath, quoted
from berth.model.validation import too_deep

_BETWEEN = re.compile(r"(?:\s+|(?:#|//)[^\n]*)*+")
_TRAILING_COMMA = re.compile(r"\s*,\s*([\]}])")
# What a JSON string may hold, and YAML refuses or takes for a line end.
_NOT_YAML = re.compile(r"(?<=\\u)[dD](?=[89a-fA-F])|[\x7f-\x9f\u2028\u2029\ufffe\uffff]")


class _RepeatedKey(Exception):
    pass


def _mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise _RepeatedKey
    return mapping


_DECODER = json.JSONDecoder(object_pairs_hook=_mapping)


def values(text: str) -> Iterator[tuple[int, Any]]:
    """Yield each top-level value with its offset. Comment lines may stand between them."""
    offset = 0
    while (gap := _BETWEEN.match(text, offset)) and (start := gap.end()) < len(text):
        try:
            value, offset = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise _syntax_error(text, start, error) from None
        except _RepeatedKey:
            raise _repeated_key(text, start) from None
        except RecursionError:
            raise Misread(line_at(text, start), too_deep().message) from None
        except ValueError:
            raise Misread(line_at(text, start), "A number here is too large.") from None
        yield start, value


def fields(text: str, start: int) -> Iterator[tuple[FieldPath, int]]:
    """Yield the path and line of everything in the value at `start`.

    JSON is YAML, whose parser knows lines.
    """
    above = line_at(text, start) - 1
    yield (), above + 1
    with suppress(yaml.YAMLError):  # Such as for a key of over 1,024 characters.
        for path, line in yaml_data.fields(_NOT_YAML.sub("0", text[start:])):
            yield path, above + line


def _repeated_key(text: str, start: int) -> Misread:
    seen: set[FieldPath] = set()
    for path, line in fields(text, start):
        if path in seen:
            return Misread(line, f"The key {quoted(str(path[-1]))} is given twice.", field=path)
        seen.add(path)
    return Misread(line_at(text, start), "A key is given twice in the value that starts here.")


def _syntax_error(text: str, start: int, error: json.JSONDecodeError) -> Misread:
    before, found = text[start : error.pos].rstrip(), text[error.pos : error.pos + 1]
    line = line_at(text, start + len(before))
    # Python 3.13 points at a trailing comma, and older ones at the bracket after it.
    if comma := _TRAILING_COMMA.match(text, start + len(before.removesuffix(","))):
        return Misread(line, f"JSON allows no comma before {comma[1]}.")
    if not found:
        return Misread(line, "The JSON ends too soon. Is the file cut short, or a } missing?")
    cause = error.msg.removesuffix(" at").removesuffix(" starting").lower()
    if found == "{" and "\n" not in before and before and line < error.lineno:
        return Misread(line, "This line is not complete JSON. Is a } missing?")
    return Misread(error.lineno, f"This is not valid JSON: {cause} at column {error.colno}.")
