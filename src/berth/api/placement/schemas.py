"""JSON Schemas of bodies and query strings. Each is a function of the microversion."""

from typing import Any

from berth.api.placement import versions as v
from berth.model.limits import MAX_AMOUNT, MAX_NAME, MAX_PROVIDER_NAME
from berth.model.schema.specs import MAX_RATIO

Schema = dict[str, Any]

NUMBERED_SUFFIX = "[1-9][0-9]*"
NAMED_SUFFIX = "[a-zA-Z0-9_-]{1,64}"

_UUID_KEY = "^[0-9a-fA-F-]{36}$"
_CONSTANT = "^[A-Z0-9_]+$"

_STRING: Schema = {"type": "string"}
_INTEGER: Schema = {"type": "integer"}
_UUID = _STRING | {"format": "uuid"}
_NAME = _STRING | {"minLength": 1, "maxLength": MAX_NAME}
_GENERATION = {"resource_provider_generation": _INTEGER}


def _object(required: Schema, optional: Schema | None = None) -> Schema:
    return {
        "type": "object",
        "properties": required | (optional or {}),
        "required": list(required),
        "additionalProperties": False,
    }


def _map(key: str, value: Schema, least: int = 1) -> Schema:
    return {
        "type": "object",
        "minProperties": least,
        "patternProperties": {key: value},
        "additionalProperties": False,
    }


def _array(item: Schema, **more: Any) -> Schema:
    return {"type": "array", "items": item, **more}


def _since(version: int, **fields: tuple[int, Schema]) -> Schema:
    """Keep the fields that this version has."""
    return {name: schema for name, (first, schema) in fields.items() if version >= first}


def _amount(least: int = 1) -> Schema:
    return _INTEGER | {"maximum": MAX_AMOUNT, "minimum": least}


def _provider(version: int, **optional: Schema) -> Schema:
    parent = _since(version, parent_provider_uuid=(v.TREES, {"anyOf": [_UUID, {"type": "null"}]}))
    return _object({"name": _STRING | {"maxLength": MAX_PROVIDER_NAME}}, optional | parent)


def new_provider(version: int) -> Schema:
    return _provider(version, uuid=_UUID)


def changed_provider(version: int) -> Schema:
    return _provider(version)


def provider_query(version: int) -> Schema:
    filters = _since(
        version,
        member_of=(v.PROVIDERS_BY_AGGREGATE, _STRING),
        resources=(v.PROVIDERS_BY_RESOURCES, _STRING),
        in_tree=(v.TREES, _UUID),
        required=(v.PROVIDERS_BY_TRAITS, _STRING),
    )
    return _object({}, {"name": _STRING, "uuid": _UUID} | filters)


def _inventory(**required: Schema) -> Schema:
    optional = {
        "reserved": _amount(0),
        "min_unit": _amount(),
        "max_unit": _amount(),
        "step_size": _amount(),
        "allocation_ratio": {"type": "number", "maximum": MAX_RATIO, "minimum": 0},
    }
    return _object({"total": _amount()} | required, optional | _GENERATION)


def new_inventory(_version: int) -> Schema:
    return _inventory(resource_class=_STRING | {"pattern": _CONSTANT})


def changed_inventory(_version: int) -> Schema:
    return _inventory(**_GENERATION)


def inventories(_version: int) -> Schema:
    # A badly spelled class passes here, to be refused as an unknown one.
    by_class = {"type": "object", "additionalProperties": _inventory()}
    return _object(_GENERATION | {"inventories": by_class})


def aggregates(version: int) -> Schema:
    ids = _array(_UUID, uniqueItems=True)
    return _object({"aggregates": ids} | _GENERATION) if version >= v.AGGREGATE_GENERATION else ids


def traits(_version: int) -> Schema:
    return _object({"traits": _array(_NAME)} | _GENERATION)


def trait_query(_version: int) -> Schema:
    return _object({}, {"name": _STRING, "associated": _STRING})


def resource_class(_version: int) -> Schema:
    return _object({"name": _STRING | {"pattern": "^CUSTOM_[A-Z0-9_]+$", "maxLength": MAX_NAME}})


def _consumer(version: int, may_be_empty: bool) -> Schema:
    resources = {"resources": _map(_CONSTANT, _INTEGER | {"minimum": 1})}
    if version >= v.ALLOCATIONS_AS_MAP:
        entry = _object(resources, {"generation": _INTEGER})
        allocations = _map(_UUID_KEY, entry, least=0 if may_be_empty else 1)
    else:
        entry = _object({"resource_provider": _object({"uuid": _UUID})} | resources)
        allocations = _array(entry, minItems=1)
    required = _since(
        version,
        project_id=(v.CONSUMER_OWNER, _NAME),
        user_id=(v.CONSUMER_OWNER, _NAME),
        consumer_generation=(v.CONSUMER_GENERATION, {"type": ["integer", "null"]}),
        consumer_type=(v.CONSUMER_TYPES, _NAME | {"pattern": _CONSTANT}),
    )
    mappings = _map(NAMED_SUFFIX, _array(_UUID, minItems=1)) | {"additionalProperties": True}
    optional = _since(version, mappings=(v.MAPPINGS, mappings))
    return _object({"allocations": allocations} | required, optional)


def consumer(version: int) -> Schema:
    return _consumer(version, may_be_empty=version >= v.CONSUMER_GENERATION)


def consumers(version: int, least: int = 1) -> Schema:
    return _map(_UUID_KEY, _consumer(version, may_be_empty=True), least)


def reshape(version: int) -> Schema:
    by_provider = _map(_UUID_KEY, inventories(version))
    return _object({"inventories": by_provider, "allocations": consumers(version, least=0)})


def usage_query(version: int) -> Schema:
    kind = _NAME | {"pattern": f"{_CONSTANT}|^all|^unknown$"}
    optional = {"user_id": _NAME} | _since(version, consumer_type=(v.CONSUMER_TYPES, kind))
    return _object({"project_id": _NAME}, optional)


def candidate_query(version: int) -> Schema:
    of_request = _since(
        version,
        limit=(v.CANDIDATE_LIMIT, _STRING | {"pattern": "^[1-9][0-9]*$", "minLength": 1}),
        group_policy=(v.GRANULAR_GROUPS, _STRING | {"enum": ["none", "isolate"]}),
        root_required=(v.ROOT_REQUIRED, _STRING),
        same_subtree=(v.SAME_SUBTREE, _STRING),
    )
    of_group = _since(
        version,
        required=(v.CANDIDATE_TRAITS, _STRING),
        member_of=(v.CANDIDATES_BY_AGGREGATE, _STRING),
        in_tree=(v.CANDIDATES_IN_TREE, _STRING),
    )
    if version < v.GRANULAR_GROUPS:
        return _object({"resources": _STRING}, of_request | of_group)
    suffix = NAMED_SUFFIX if version >= v.NAMED_GROUPS else NUMBERED_SUFFIX
    patterns = {f"^{name}({suffix})?$": _STRING for name in ("resources", *of_group)}
    return _object({}, of_request) | {"patternProperties": patterns}
