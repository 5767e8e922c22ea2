"""Turn untrusted data into typed values, or into an `Invalid` that names the field and the fix."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

import msgspec

from berth.model.diagnosis import diagnose
from berth.model.errors import FieldPath, Invalid
from berth.model.limits import MAX_NESTING

T = TypeVar("T")

_SQUARE = bytes.maketrans(b"{}", b"[]")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_STRING = re.compile(rb'"[^"]*(?:"|$)')
_SURROGATE = re.compile("[\ud800-\udfff]")
_CONTAINERS = (dict, list, tuple)


def convert(data: object, kind: type[T], *, strict: bool = True) -> T:
    """Check plain data against a type. Unless `strict`, text may stand for numbers and booleans."""
    _check_plain(data)
    try:
        return msgspec.convert(data, kind, strict=strict)
    except msgspec.ValidationError:
        raise diagnose(data, kind, strict) from None


def checked(value: object, kind: type[T]) -> T:
    """Check what a Python caller gave: a mapping, or a struct, whose constructor checks nothing."""
    try:
        return decode_json(msgspec.json.encode(value, enc_hook=_as_dict), kind)
    except UnicodeEncodeError:
        raise Invalid("The text is not valid Unicode.") from None
    except TypeError:
        raise Invalid("A mapping's keys must be text.") from None
    except RecursionError:
        raise too_deep() from None


def reference(value: object) -> str:
    """Check a name or an id that a Python caller gave."""
    if not isinstance(value, str):
        raise Invalid(f"Give a name or an id as text, not as {type(value).__name__}.")
    if not value:
        raise Invalid("A name cannot be empty.")
    return value


def _as_dict(value: object) -> dict[Any, Any]:
    if not isinstance(value, Mapping):
        raise Invalid(f"Expected plain data, not a {type(value).__name__}.")
    return dict(value)


def decode_json(data: bytes, kind: type[T]) -> T:
    """Parse JSON and check it against a type."""
    check_json_nesting(data)
    try:
        try:
            return msgspec.json.decode(data, type=kind)
        except msgspec.ValidationError:
            raise diagnose(msgspec.json.decode(data), kind, True) from None
    except UnicodeDecodeError:
        raise Invalid("The JSON is not valid UTF-8.") from None
    except msgspec.ValidationError:
        raise Invalid("The JSON holds a number that is too large.") from None
    except msgspec.DecodeError as error:
        cause = str(error).removeprefix("JSON is malformed: ") if data.strip() else "it is empty"
        raise Invalid(f"This is not valid JSON: {cause[:1].lower()}{cause[1:]}.") from None


def check_json_nesting(data: bytes) -> None:
    """Refuse deep JSON before any parser recurses into it."""
    if data.count(b"[") + data.count(b"{") <= MAX_NESTING:
        return
    unescaped = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    structure = unescaped.translate(_SQUARE, _NOT_STRUCTURE).replace(b'""', b"")
    brackets = _STRING.sub(b"", structure) + b"]" * (MAX_NESTING + 1)
    if b"[" * (MAX_NESTING + 1) not in brackets:
        for _ in range(MAX_NESTING):
            brackets = brackets.replace(b"[]", b"")  # Each pass removes the innermost level.
    if b"[" in brackets:
        raise too_deep()


def too_deep() -> Invalid:
    return Invalid(f"The data is nested more than {MAX_NESTING} levels deep.")


def _check_plain(data: object) -> None:
    level: list[Any] = [data]
    for _ in range(MAX_NESTING + 1):
        if _SURROGATE.search("".join([item for item in level if isinstance(item, str)])):
            raise Invalid("The text is not valid Unicode.", field=next(_broken_text(data)))
        # By identity, so that data which holds itself cannot multiply.
        containers = {id(item): item for item in level if isinstance(item, _CONTAINERS)}
        if not containers:
            return
        level = []
        for container in containers.values():
            level += container
            if isinstance(container, dict):
                level += container.values()
    raise too_deep()


def _broken_text(data: object, path: FieldPath = ()) -> Iterator[FieldPath]:
    if isinstance(data, str) and _SURROGATE.search(data):
        yield path
    elif isinstance(data, _CONTAINERS) and len(path) < MAX_NESTING:
        for key, value in data.items() if isinstance(data, dict) else enumerate(data):
            yield from _broken_text(key, path)
            yield from _broken_text(value, (*path, key))
