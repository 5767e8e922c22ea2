import json

import pytest

from berth.files.requests import parse_requests
from berth.model.errors import Invalid, NotFound
from berth.model.schema.specs import Deletion, Request

LINES = [
    {"name": "db", "count": 3, "flavor": "large", "group": "db", "partition": "01"},
    {
        "name": "a",
        "resources": {"VCPU": 4},
        "traits": ["HW_CPU_X86_AVX", "in:CUSTOM_A,CUSTOM_B", "!CUSTOM_OLD"],
        "labels": {"row": "a"},
        "metadata": {"owner": "ops"},
    },
    {"delete": "a"},
]
JSONL = "\n".join(map(json.dumps, LINES))
CSV = """\
Name,count,flavor,group,partition,vcpu,traits,Row,Owner,delete
db,3,large,db,01,,,,,
a,,,,,4,"HW_CPU_X86_AVX, in:CUSTOM_A,CUSTOM_B, !CUSTOM_OLD",a,ops,
,,,,,,,,,a
"""


def parse(text):
    return parse_requests(text.encode(), "r", labels=["row"])


@pytest.mark.parametrize(
    "text",
    [
        JSONL,
        "# exported\n" + JSONL.replace("\n", "\r\n\r\n"),
        json.dumps(LINES, indent=2),
        "\n".join(json.dumps(line, indent=2) for line in LINES),
        CSV,
        CSV.replace("Row", "label:row").replace("Owner", "metadata:owner"),
    ],
)
def test_every_form_gives_the_same_requests(text):
    assert parse(text).requests == [Request(**LINES[0]), Request(**LINES[1]), Deletion("a")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "r: The file holds no requests."),
        (JSONL.replace("traits", "trait"), "r, line 2, trait: Unknown field 'trait'. Did you"),
        (JSONL.replace('"01"}', '"01"'), "r, line 1: This line is not complete JSON."),
        (JSONL.replace("3", "1001"), "r, line 1, count: Expected a whole number from 1 up to"),
        (JSONL + '\n{"delete": "a", "name": "b"}', "r, line 4, name: Unknown field"),
        (JSONL + "\n7", "r, line 4: Expected a mapping, not 7."),
        (CSV.replace("flavor", "flavour"), "r, line 1: Unknown column 'flavour'. Did you mean"),
        (CSV.replace(",4,", ",-4,"), "r, line 3, vcpu: Expected a whole number from 0"),
    ],
)
def test_a_wrong_line_is_named(text, message):
    with pytest.raises(Invalid) as caught:
        parse(text)
    assert str(caught.value).startswith(message)


@pytest.mark.parametrize(("text", "line"), [(JSONL, 2), (CSV, 3), (json.dumps(LINES, indent=0), 9)])
def test_errors_found_later_name_the_requests_line(text, line):
    with pytest.raises(NotFound, match=f"^r, line {line}: Gone"), parse(text).located(1):
        raise NotFound("Gone.")
