"""Say what is wrong with data that msgspec refused. Only failures pay for this walk."""

from collections.abc import Iterable, Iterator, Mapping
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

import msgspec
from msgspec import inspect

from berth.model.errors import FieldPath, Invalid, did_you_mean, quoted

_LONGEST_KEY = 255
_NOUNS: dict[type, str] = {
    inspect.BoolType: "true or false",
    inspect.NoneType: "null",
    inspect.StrType: "text",
    inspect.DictType: "a mapping",
    inspect.StructType: "a mapping",
    inspect.DateTimeType: "a time such as 2030-01-31T12:00:00Z",
    inspect.UUIDType: "a UUID",
}


def diagnose(data: Any, kind: Any, strict: bool, path: FieldPath = ()) -> Invalid:
    """Return the error for the first wrong field of `data`."""
    if isinstance(data, dict) and (tagged := _by_tag(kind)):
        key = next(iter(tagged.values())).__struct_config__.tag_field
        if not isinstance(tag := data.get(key), str) or tag not in tagged:
            return Invalid(
                f"Expected {_listed(tagged, 'or')}, not {_shown(tag)}.", field=(*path, key)
            )
        kind = tagged[tag]
    kind = _meant(data, kind)
    info = inspect.type_info(kind)
    while isinstance(info, inspect.Metadata):
        info = info.type
    if error := _wrong_size(data, info) or _wrong_fields(data, info):
        error.field = (*path, *error.field)
        return error
    for step, value, inner in _children(data, _bare(kind)):
        if not _fits(value, inner, strict):
            if step is not None:
                return diagnose(value, inner, strict, (*path, step))
            cause = diagnose(value, inner, strict).message
            return Invalid(f"The key {_shown(value)} is wrong. {cause}", field=path)
    return Invalid(_wrong_value(data, kind, info, strict), field=path)


def _fits(data: Any, kind: Any, strict: bool) -> bool:
    try:
        msgspec.convert(data, kind, strict=strict)
    except msgspec.ValidationError:
        return False
    return True


def _bare(kind: Any) -> Any:
    return get_args(kind)[0] if get_origin(kind) is Annotated else kind


def _is_struct(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, msgspec.Struct)


def _by_tag(kind: Any) -> dict[str, Any]:
    """The members of a union of tagged structs."""
    members = get_args(_bare(kind)) if get_origin(_bare(kind)) in (Union, UnionType) else ()
    tagged = {member.__struct_config__.tag: member for member in filter(_is_struct, members)}
    return {} if None in tagged else tagged


def _meant(data: Any, kind: Any) -> Any:
    """Of a union's members, the one that has the data's shape."""
    if get_origin(_bare(kind)) not in (Union, UnionType):
        return kind
    members = [member for member in get_args(_bare(kind)) if member is not type(None)]
    for member in members:
        bare = _bare(member)
        shape = dict if _is_struct(bare) else get_origin(bare) or bare
        if type(data) is shape or (isinstance(data, list) and shape in (tuple, set, frozenset)):
            return member
    return members[0] if len(members) == 1 else kind


def _children(data: Any, kind: Any) -> Iterator[tuple[str | int | None, Any, Any]]:
    """Each child's step, value and type. A mapping's keys come with no step."""
    origin, arguments = get_origin(kind), get_args(kind)
    if isinstance(data, dict) and _is_struct(kind):
        types = {field.encode_name: field.type for field in msgspec.structs.fields(kind)}
        yield from ((key, value, types[key]) for key, value in data.items() if key in types)
    elif isinstance(data, dict) and origin in (dict, Mapping):
        for key, value in data.items():
            yield None, key, arguments[0]
            yield str(key)[:_LONGEST_KEY], value, arguments[1]
    elif isinstance(data, list | tuple) and (origin in (list, set, frozenset) or ... in arguments):
        yield from ((index, value, arguments[0]) for index, value in enumerate(data))


def _wrong_size(data: Any, info: inspect.Type) -> Invalid | None:
    if isinstance(info, inspect.StrType) and isinstance(data, str):
        unit = "characters"
    elif (isinstance(info, inspect.CollectionType) and isinstance(data, list | tuple)) or (
        isinstance(info, inspect.DictType) and isinstance(data, dict)
    ):
        unit = "entries"
    else:
        return None
    if info.max_length is not None and len(data) > info.max_length:
        return Invalid(f"This has {len(data):,} {unit}; the limit is {info.max_length:,}.")
    if info.min_length is not None and len(data) < info.min_length:
        return Invalid(
            f"This needs at least {info.min_length:,} {unit}." if data else "This cannot be empty."
        )
    return None


def _wrong_fields(data: Any, info: inspect.Type) -> Invalid | None:
    if not (isinstance(info, inspect.StructType) and isinstance(data, dict)):
        return None
    names = [field.encode_name for field in info.fields]
    for key in map(str, data if info.forbid_unknown_fields else ()):
        if key not in names and key != info.tag_field:
            advice = did_you_mean(key, names) or f" The fields here are {_listed(names, 'and')}."
            return Invalid(f"Unknown field {quoted(key)}.{advice}", field=(key[:_LONGEST_KEY],))
    for field in info.fields:
        if field.required and field.encode_name not in data:
            return Invalid("This field is required.", field=(field.encode_name,))
    return None


def _wrong_value(data: Any, kind: Any, info: inspect.Type, strict: bool) -> str:
    if isinstance(info, inspect.StrType) and isinstance(data, str):
        if data.isprintable():
            return f"{quoted(data)} does not match the pattern {info.pattern}."
        return f"{quoted(data)} holds a control character. Remove it."
    if isinstance(info, inspect.StructType) and isinstance(data, dict):
        try:
            msgspec.convert(data, kind, strict=strict)
        except msgspec.ValidationError as error:  # From the struct's own __post_init__, or a tag.
            return f"{str(error).rstrip('.')}."
    advice = ""
    if isinstance(info, inspect.LiteralType) and isinstance(data, str):
        advice = did_you_mean(data, map(str, info.values))
    return f"Expected {_expected(info)}, not {_shown(data)}.{advice}"


def _expected(info: inspect.Type) -> str:
    match info:
        case inspect.Metadata():
            return _expected(info.type)
        case inspect.UnionType():
            return _listed(map(_expected, info.types), "or")
        case inspect.LiteralType():
            return _listed(map(str, info.values), "or")
        case inspect.IntType():
            return f"a whole number{_range(info)}"
        case inspect.FloatType():
            return f"a number{_range(info)}"
        case inspect.CollectionType() | inspect.TupleType():
            return "a list"
    return _NOUNS.get(type(info), "another kind of value")


def _range(info: inspect.IntType | inspect.FloatType) -> str:
    bounds = {"from": info.ge, "above": info.gt, "up to": info.le, "below": info.lt}
    style = "," if isinstance(info, inspect.IntType) else ",.12g"
    return "".join(f" {word} {n:{style}}" for word, n in bounds.items() if n is not None)


def _shown(data: Any) -> str:
    match data:
        case str():
            return quoted(data)
        case None | bool():
            return msgspec.json.encode(data).decode()
        case int() | float():
            return "so large a number" if abs(data) > 1e30 else str(data)
        case dict():
            return "a mapping"
        case list() | tuple():
            return "a list"
    return f"a {type(data).__name__}"


def _listed(words: Iterable[str], conjunction: str) -> str:
    *first, last = [*words] or ["none"]
    return f"{', '.join(first)} {conjunction} {last}" if first else last
