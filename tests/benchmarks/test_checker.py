import ast
from pathlib import Path

import pytest

from benchmarks import checker, huawei
from berth.files.fleet import read_fleet
from berth.files.requests import read_requests
from tests.support.outside import shared

VCPU = {"total": 6, "reserved": 2, "allocation_ratio": 2.0, "max_unit": 6, "step_size": 2}
FLEET = {
    "hosts": [
        {"name": "a", "resources": {"VCPU": VCPU}, "traits": ["AVX"], "labels": {"rack": 1}},
        {"name": "b", "resources": {"VCPU": 8}, "labels": {"rack": 1}},
        {"name": "c", "resources": {"VCPU": 8}},
        {"name": "off", "resources": {"VCPU": 8}, "traits": ["COMPUTE_STATUS_DISABLED"]},
        {
            "name": "numa",
            "children": [
                {"name": "n0", "resources": {"VCPU": 8}, "traits": ["FAST"]},
                {"name": "n1", "resources": {"VCPU": 8}},
            ],
        },
    ],
    "flavors": [{"name": "avx", "resources": {"VCPU": 4}, "traits": ["AVX"]}],
    "groups": [
        {"name": "apart", "rules": [{"policy": "anti-affinity", "scope": "rack"}]},
        {"name": "pairs", "rules": [{"policy": "anti-affinity", "max": 2, "partitioned": False}]},
        {"name": "near", "rules": [{"policy": "affinity", "scope": "rack"}]},
        {"name": "soft", "rules": [{"policy": "soft-anti-affinity"}]},
    ],
}
PART = {"resources": {"VCPU": 2}}


def on(host, vcpu=2, *, held=None, **asked):
    request = {"resources": {} if "parts" in asked else {"VCPU": vcpu}, **asked}
    held = held or {host: vcpu}
    return request, {"host": host, "allocations": {p: {"VCPU": n} for p, n in held.items()}}


def breaches(*steps):
    requests, servers = [], []
    for number, step in enumerate(steps):
        if isinstance(step, str):
            requests.append({"delete": step})
        else:
            requests.append({"name": f"s{number}", **step[0]})
            servers.append({"name": f"s{number}", **step[1]})
    return checker.check(FLEET, requests, servers).breaches


@pytest.mark.parametrize(
    "steps",
    [
        [on("a", 6), on("a", 2)],
        [on("a", 6), "s0", on("a", 6)],
        [on("a", flavor="avx", traits=["!OLD", "in:AVX,SSE"], labels={"rack": "in:1,2"})],
        [on("c", labels={"rack": "!1"})],
        [on("a", group="apart"), on("c", group="apart")],
        [on("a", group="apart"), "s0", on("b", group="apart")],
        [on("a", group="apart", partition="x"), on("b", group="apart", partition="x")],
        [on("a", group="near"), on("b", group="near")],
        [on("a", group="soft"), on("a", group="soft")],
        [on("numa", held={"n0": 2, "n1": 2}, parts=[PART, PART | {"traits": ["FAST"]}])],
        [on("numa", held={"n0": 2}, traits=["FAST"])],
    ],
)
def test_sound_placements_pass(steps):
    assert breaches(*steps) == []


@pytest.mark.parametrize(
    ("steps", "breach"),
    [
        ([on("a", 6), on("a", 4)], "over capacity"),
        ([on("a", 8)], "unit limits"),
        ([on("a", 3)], "unit limits"),
        ([on("off")], "disabled"),
        ([on("n0")], "not a host"),
        ([on("numa")], "has no VCPU"),
        ([on("a", held={"b": 2})], "not part of a"),
        ([on("a", 4, held={"a": 2})], "do not match"),
        ([on("numa", 4, held={"n0": 2, "n1": 2})], "do not match"),
        ([on("numa", held={"n0": 4}, parts=[PART, PART])], "do not match"),
        ([on("numa", held={"n1": 2}, parts=[PART | {"traits": ["FAST"]}])], "do not match"),
        ([on("numa", held={"n1": 2}, traits=["FAST"])], "fails the traits"),
        ([on("b", flavor="avx")], "fails the traits"),
        ([on("a", traits=["!AVX"])], "fails the traits"),
        ([on("b", traits=["in:AVX,SSE"])], "fails the traits"),
        ([on("c", labels={"rack": 1})], "label condition"),
        ([on("a", group="apart"), on("b", group="apart")], "too many in one rack"),
        ([on("c", group="apart"), on("numa", held={"n0": 2}, group="apart")], "too many"),
        ([on("a", group="apart", partition=0), on("b", group="apart", partition=1)], "too many"),
        ([on("b", group="pairs", partition=0)] * 3, "too many in one host"),
        ([on("a", group="near"), on("c", group="near")], "spans more than one rack"),
    ],
)
def test_each_kind_of_breach_is_caught(steps, breach):
    [found] = breaches(*steps)
    assert breach in found


def test_the_output_must_answer_every_request_whole():
    request, server = on("b", name="s", count=2)
    first, refused = server | {"name": "s-1"}, {"name": "s-2", "host": None}
    assert checker.check(FLEET, [request], [first, refused]).breaches == ["s: placed only in part"]
    assert "does not follow" in checker.check(FLEET, [request], [first]).breaches[0]
    assert checker.check(FLEET, [], [first]).breaches == ["s-1: nobody asked for it"]


def test_the_checker_shares_no_code_with_berth():
    nodes = ast.walk(ast.parse(Path(checker.__file__).read_text()))
    imports = [ast.unparse(node) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
    assert imports
    assert not [line for line in imports if "berth" in line or "benchmarks" in line]


def test_the_huawei_trace_converts_whole(tmp_path):
    trace = shared("data/traces/huawei-topology")
    fleet, requests = huawei.convert(trace, "C2", tmp_path)
    hosts, requests = read_fleet(fleet).spec.hosts, read_requests(requests).requests
    assert (len(hosts), len(requests), len(huawei.hosts(trace, racks=50))) == (1710, 4998, 861)
    assert len({host.labels["affinity_zone"] for host in hosts}) == 100
    assert hosts[0].children[1].resources == {"VCPU": 32, "MEMORY_MB": 65536}
    assert [part.resources for part in requests[0].parts] == [{"VCPU": 16, "MEMORY_MB": 32768}] * 2
    assert (requests[0].group, requests[0].partition) == ("fault_domain-0", "2")
