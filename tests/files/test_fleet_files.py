import gzip
import json
import unicodedata

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from berth.files.fleet import as_json, as_yaml, parse_fleet, read_fleet
from berth.model.errors import Invalid, TooLarge, Unavailable
from berth.model.limits import MAX_FLEET_BYTES
from berth.model.schema.specs import FleetSpec
from tests.support.server import InProcess

YAML = """\
hosts:
  - name: n1
    resources: {VCPU: {total: 64, allocation_ratio: 1.5}, MEMORY_MB: 262144}
    traits: [HW_CPU_X86_AVX, HW_CPU_X86_AVX2]
    labels: {affinity_zone: Zoë, row: 01}
    children:
      - name: no
        resources:
          CUSTOM_GPU: 2
"""
CSV = """\
name,parent,VCPU,VCPU.allocation_ratio,MEMORY_MB,CUSTOM_GPU,traits,affinity_zone,row
n1,,64,1.5,262144,,HW_CPU_X86_AVX HW_CPU_X86_AVX2,Zoë,01
no,n1,,,,2,,,
"""
DATA = {
    "hosts": [
        {
            "name": "n1",
            "resources": {"VCPU": {"total": 64, "allocation_ratio": 1.5}, "MEMORY_MB": 262144},
            "traits": ["HW_CPU_X86_AVX", "HW_CPU_X86_AVX2"],
            "labels": {"affinity_zone": "Zoë", "row": "01"},
            "children": [{"name": "no", "resources": {"CUSTOM_GPU": 2}}],
        }
    ]
}
JSON = json.dumps(DATA, indent=1, ensure_ascii=False)
SPEC = msgspec.convert(DATA, FleetSpec)
HEADER, BODY = CSV.split("\n", 1)


def parse(text, name="f"):
    return parse_fleet(text.encode(), name)


@pytest.mark.parametrize("text", [YAML, JSON, CSV], ids=["yaml", "json", "csv"])
@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("utf-16-be"),
        lambda text: text.encode("utf-32"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: unicodedata.normalize("NFD", text).encode(),
        lambda text: f"```text\n{text}\n```\n".encode(),
    ],
)
def test_every_format_reads_the_same_however_it_was_saved(text, save):
    assert parse_fleet(save(text), "upload").spec == SPEC


@pytest.mark.parametrize(
    "text",
    [
        CSV.replace(",", "\t"),
        CSV.replace(",", ", "),
        "sep=;\n" + CSV.replace(",", ";").replace("1.5", "1,5").replace("262144", "262\xa0144"),
        f"Our fleet,,\n\n{HEADER}\n,,,\n{BODY}\n# end\n",
        f"{HEADER.swapcase()}\n{BODY}",
        CSV.replace("affinity_zone", "Affinity Zone").replace("MEMORY_MB", "Memory (MB)"),
        CSV.replace("\n", ",\n").replace("262144", "2.62144E+05").replace(",64,", ",64.0,"),
        "\n".join([HEADER, *reversed(BODY.splitlines())]),
        CSV.replace(",2,,,", ",2,,Zoë,01"),
        CSV.replace("262144", "262144 MB"),
    ],
)
def test_spreadsheet_habits(text):
    assert parse(text, "f.csv").spec == SPEC


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("f.yaml", "", "f.yaml: The file is empty."),
        ("f.yaml", "# nothing", "f.yaml: The file is empty."),
        ("f.yaml", "- name: a", "f.yaml: A fleet file is a mapping"),
        (
            "f.yaml",
            YAML.replace("traits", "trait"),
            "f.yaml, line 4, hosts[0].trait: Unknown field 'trait'. Did you mean traits?",
        ),
        (
            "f.yaml",
            YAML.replace("GPU: 2", "GPU: two"),
            "f.yaml, line 9, hosts[0].children[0].resources.CUSTOM_GPU: Expected a whole number",
        ),
        ("f.yaml", YAML + "hosts: []", "line 10: The key 'hosts' is given twice."),
        ("f.yaml", YAML + "---\n" + YAML, "line 11: A second YAML document"),
        ("f.yaml", "hosts:\n\t- name: a", "Indent with spaces"),
        ("f.yaml", "hosts:\n- name: a\0", r"line 2: YAML does not allow the character '\x00'"),
        ("f.yaml", "flavors:\n- traits:\n  - !CUSTOM_A", "line 3: YAML reads '!CUSTOM_A' as a tag"),
        ("f.yaml", "flavors:\n- {name: é, traits: [in:A,B]}", "line 2: YAML ends 'in:A' at the"),
        ("f.yaml", "hosts: &a [*a]", "has no finished anchor"),
        ("f.yaml", "hosts: " + "[" * 100_000, "nest"),
        ("f.yaml", "hosts: " + "[" * 33 + "]" * 33, "nested more than 32"),
        ("f.json", "[" * 100_000, "nested more than 32"),
        ("f.json", JSON.replace('"row"', '"affinity_zone"'), "line 18, hosts[0].labels.affinity"),
        ("f.json", JSON.replace("262144", "-1"), "line 10, hosts[0].resources.MEMORY_MB: Exp"),
        ("f.json", '{"hosts": [\n{"name": "a"},\n]}', "line 2: JSON allows no comma before ]"),
        ("f.json", JSON[:-2], "ends too soon"),
        ("f.csv", HEADER, "line 1: There are no rows"),
        ("f.csv", CSV.replace("262144", "256 GB"), "line 2, MEMORY_MB: Expected a whole number"),
        ("f.csv", BODY, "No row is a header"),
        ("f.csv", CSV.replace("262144", "262.144"), "line 2, MEMORY_MB: '262.144' may hold thou"),
        ("f.csv", CSV.replace("262144", "n/a"), "line 2, MEMORY_MB: Expected a whole number"),
        ("f.csv", CSV.replace(",2,", ",-2,"), "line 3, CUSTOM_GPU: Expected a whole number from"),
        ("f.csv", CSV.replace("MEMORY_MB", "RAM"), "line 1: Unknown column 'RAM'. Did you mean M"),
        ("f.csv", CSV.replace("traits", "trait"), "Did you mean traits?"),
        ("f.csv", CSV.replace("row", "vcpu"), "'VCPU' and 'vcpu' are the same"),
        ("f.csv", CSV.replace("no,n1", "no,n2"), "line 3, parent: No row is named 'n2'"),
        ("f.csv", CSV.replace("n1,,64", "n1,no,64"), "form a loop"),
        ("f.csv", CSV.replace("no,n1", "n1,"), "line 3: 'n1' is also on line 2"),
        ("f.csv", CSV.replace(",2,,,", ",2,,,02"), "line 3, row: Labels go on the host's own row"),
        ("f.csv", CSV + "n2,,4\n", "line 4: This row has 3 cells, but the header has 9"),
        ("f.csv", CSV + "Total,,64,,262144,2,,,\n", "line 4: This looks like a row of totals"),
    ],
    ids=lambda value: value[:20],
)
def test_a_wrong_file_names_its_line_and_field(name, text, message):
    with pytest.raises(Invalid) as caught:
        parse(text, name)
    assert str(caught.value).startswith(name)
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("text", "where"),
    [
        (YAML, "line 9, hosts[0].children[0].resources.CUSTOM_GPU"),
        (JSON, "line 24, hosts[0].children[0].resources.CUSTOM_GPU"),
        (CSV, "line 3, CUSTOM_GPU"),
    ],
)
def test_errors_found_later_are_led_back_to_the_file(text, where):
    field = ("hosts", 0, "children", 0, "resources", "CUSTOM_GPU")
    with pytest.raises(Invalid) as caught, parse(text).located():
        raise Invalid("Wrong.", field=field)
    assert str(caught.value) == f"f, {where}: Wrong."
    with pytest.raises(Unavailable, match=r"^Down\.$"), parse(text).located():
        raise Unavailable("Down.")


def test_the_api_gives_the_line_and_the_field(tmp_path):
    with InProcess(tmp_path) as berth, berth.http() as http:
        error = http.post("/fleet", content=YAML.replace("AVX2", "AVX_2")).json()["error"]
    assert (error["line"], error["field"]) == (4, ["hosts", 0, "traits", 1])


def test_what_is_not_unicode_text_is_refused(tmp_path):
    with pytest.raises(Invalid, match="line 2: The text is not valid UTF-8"):
        parse_fleet(CSV.encode("cp1252"), "f")
    with pytest.raises(Invalid, match="gunzip"):
        parse_fleet(gzip.compress(b"hosts: []"), "f")
    with pytest.raises(Invalid, match="No such file"):
        read_fleet(tmp_path / "missing")
    with pytest.raises(TooLarge, match="64 MiB"):
        parse_fleet(bytes(MAX_FLEET_BYTES + 1), "f")


def test_no_break_spaces_from_a_web_page_do_not_change_the_layout():
    assert parse(YAML.replace(": ", ":\xa0").replace("  ", " \xa0")).spec == SPEC


def test_aliases_and_merges_work_but_cannot_explode():
    text = "hosts:\n- &base {name: a, resources: {VCPU: 4}}\n- {<<: *base, name: b}"
    assert [(host.name, host.resources) for host in parse(text).spec.hosts] == [
        ("a", {"VCPU": 4}),
        ("b", {"VCPU": 4}),
    ]
    levels = [f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]" for n in range(20)]
    with pytest.raises(Invalid, match="Aliases expand"):
        parse("\n".join(["a0: &a0 x", *levels]), "f.yaml")


NAMES = st.sampled_from(["no", "01", "null", "~", "<<", "!a", "in:a", "in:a,b", "a: b", "é #", " "])


@given(NAMES, NAMES, NAMES)
def test_what_is_written_reads_back(name, key, value):
    data = {
        "hosts": [{"name": name, "labels": {key: value, "z": "1"}, "traits": []}],
        "scopes": [key],
        "flavors": [{"name": name, "traits": [value, key]}],
        "groups": [{"name": name, "rules": [{"policy": "affinity", "partitioned": False}]}],
    }
    spec = msgspec.convert(data, FleetSpec)
    assert parse_fleet(as_yaml(spec), "f").spec == parse_fleet(as_json(spec), "f").spec == spec


@given(st.sampled_from([YAML, JSON, CSV]), st.data())
def test_a_damaged_file_is_read_or_refused_by_name(text, data):
    start = data.draw(st.integers(0, len(text)))
    noise = data.draw(st.text("\"'{}[],:;&*!|>#-\n\t \\\0a1", max_size=4))
    try:
        outcome = parse(text[:start] + noise + text[start + data.draw(st.integers(0, 5)) :]).name
    except Invalid as error:
        outcome = str(error)
    assert outcome.startswith("f")
