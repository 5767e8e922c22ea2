import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from berth.model.errors import Invalid
from berth.model.limits import MAX_NESTING
from berth.model.schema.specs import FleetSpec, Request
from berth.model.validation import convert, decode_json


def host(**fields):
    return {"hosts": [{"name": "ok"}, {"name": "n1", **fields}]}


@pytest.mark.parametrize(
    ("kind", "data", "message"),
    [
        (Request, [], "Expected a mapping, not a list."),
        (Request, {}, "name: This field is required."),
        (Request, {"name": ""}, "name: This cannot be empty."),
        (Request, {"name": "a\x1b"}, r"name: 'a\x1b' holds a control character. Remove it."),
        (Request, {"name": "a" * 300}, "name: This has 300 characters; the limit is 255."),
        (Request, {"nmae": "a"}, "nmae: Unknown field 'nmae'. Did you mean name?"),
        (
            Request,
            {"name": "a", "count": 1001},
            "count: Expected a whole number from 1 up to 1,000, not 1001.",
        ),
        (
            Request,
            {"name": "a", "parts": [{"resources": {}}] * 65},
            "parts: This has 65 entries; the limit is 64.",
        ),
        (
            Request,
            {"name": "a", "resources": {"": 1}},
            "resources: The key '' is wrong. This cannot be empty.",
        ),
        (
            FleetSpec,
            host(resources={"DISK_GB": 1, "VCPU": {"total": 4, "allocation_ratio": "x"}}),
            "hosts[1].resources.VCPU.allocation_ratio: Expected a number, not 'x'.",
        ),
        (
            FleetSpec,
            host(children=[{"name": "c", "traits": "A"}]),
            "hosts[1].children[0].traits: Expected a list, not 'A'.",
        ),
        (
            FleetSpec,
            {"groups": [{"name": "g", "rules": [{"policy": "anti_affinity"}]}]},
            "Did you mean anti-affinity?",
        ),
    ],
)
def test_errors_name_the_field_and_the_fix(kind, data, message):
    with pytest.raises(Invalid) as converted:
        convert(data, kind)
    with pytest.raises(Invalid) as decoded:
        decode_json(json.dumps(data).encode(), kind)
    assert str(converted.value) == str(decoded.value)
    assert str(converted.value).endswith(message)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "it is empty"),
        (b'{"name": "a",}', "not valid JSON"),
        (b'{"name": "\xff"}', "valid UTF-8"),
        (rb'{"name": "\ud800"}', "not valid JSON"),
        (rb'{"name": "\udc00"}', "not valid JSON"),
        (b'{"name": "a", "count": 1e999}', "too large"),
        (b'{"name": "a", "count": ' + b"9" * 5000 + b"}", "too large"),
        (b"[" * 500_000, "nested"),
        (b"[[]," * 100_000, "nested"),
    ],
    ids=range(9),
)
def test_broken_json_is_refused(data, message):
    with pytest.raises(Invalid, match=message):
        decode_json(data, Request)


def test_nesting_is_counted_exactly_and_not_inside_strings():
    data = ['[[[[\\"{{{\\' * 40]
    for _ in range(MAX_NESTING - 1):
        data = [[], data]
    assert decode_json(json.dumps(data).encode(), list) == convert(data, list) == data
    with pytest.raises(Invalid, match="nested"):
        decode_json(json.dumps([data]).encode(), list)
    with pytest.raises(Invalid, match="nested"):
        convert([data], list)


def test_a_lone_surrogate_is_refused_where_it_stands():
    with pytest.raises(Invalid, match=r"metadata\.k: The text is not valid Unicode"):
        convert({"name": "a", "metadata": {"k": "\udc80"}}, Request)


def test_text_stands_for_numbers_only_when_asked():
    assert convert({"name": "a", "count": "3"}, Request, strict=False).count == 3
    with pytest.raises(Invalid, match="count"):
        convert({"name": "a", "count": "3"}, Request)


KEYS = st.sampled_from([*Request.__struct_fields__, "VCPU", ""])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@given(KEYS, VALUES)
def test_any_value_is_taken_or_blamed_on_its_field(key, value):
    try:
        blamed = (key,) if convert({"name": "a", key: value}, Request) else ()
    except Invalid as error:
        blamed = error.field
    assert blamed[0] == key
