"""`berth report`, on a cloud and on a file."""

import json
import shlex

import pytest
from playwright.sync_api import sync_playwright

from tests.support.browser import launch
from tests.support.fleets import group, racks
from tests.support.outside import program

HOSTILE = "<img src=x onerror=document.title='run'>; $(reboot)"


@pytest.fixture
def ailing(fake):
    """Something for every section to find."""
    fake.add_flavor("fat", 1, 61440)
    fake.add_flavor("wide", 8, 8192, {"pci_passthrough:alias": "gpu:1"})
    for host in "abc":
        fake.providers[fake.node(host)]["traits"] = ["HW_CPU_X86_SSE2", "HW_CPU_X86_AVX2"]
    fake.providers[fake.node("d")]["traits"] = ["HW_CPU_X86_SSE2"]
    fake.add_host(HOSTILE, affinity_zone="r3")
    fake.services[HOSTILE]["forced_down"] = True
    fake.boot("stuck", HOSTILE, "small")
    fake.evacuate(fake.boot("rescued", HOSTILE, "small"), "c")
    fake.boot("big", "a", "fat")
    fake.add_group("db", "anti-affinity", [fake.boot(f"db-{h}", h, "small") for h in "ab"])
    fake.add_group("web", "anti-affinity", [fake.boot(f"web-{h}", h, "small") for h in "bc"])
    for host in "cd":
        fake.boot("filler", host, "small")
        fake.boot("filler", host, "small")
    fake.allocate("0f0f0f0f-0000-4000-8000-000000000000", "b", {"VCPU": 1})
    return fake


def findings(report):
    return {s["name"]: {f["subject"]: f for f in s["findings"]} for s in report["sections"]}


def test_each_ailment_is_found_with_its_command(ailing, berth):
    report = berth.json("report --os-cloud fake")
    found, (db, _) = findings(report), ailing.groups
    assert (report["hosts"], report["servers"], report["scope"]) == (5, 11, "affinity_zone")
    (down,) = found["down"].values()
    assert shlex.split(down["command"]) == ["berth", "plan", "evacuate", f"{HOSTILE}.cloud"]
    (crowded,) = found["groups"].values()
    assert "db-a, db-b in r1" in crowded["problem"]
    assert crowded["command"] == f"berth nova scope {db} affinity_zone && berth plan repair {db}"
    assert (list(found["hosts"]), list(found["racks"])) == (["a.cloud"], ["r1", "r2"])
    assert found["hosts"]["a.cloud"]["command"] == "berth plan rebalance --aim room --flavor fat"
    assert "13 VCPU free" in found["stranded"].pop("a.cloud")["problem"]
    assert found["stranded"] == {}
    assert "HW_CPU_X86_AVX2" in found["cpu"]["d.cloud"]["problem"]
    orphan, doubled = found["allocations"].values()
    assert orphan["command"].endswith("allocation delete 0f0f0f0f-0000-4000-8000-000000000000")
    assert f"unset --provider {ailing.node(HOSTILE)} " in doubled["command"]
    assert found["unverified"].keys() == {"flavor wide", "Filters", "Cells"}
    room = {answer["name"]: answer["fits"] for answer in report["room"]}
    assert (room["fat"], room["small"]) == (0, 5 + 4 + 6)
    assert {method for method, path in ailing.calls if "identity" not in path} == {"GET"}


def test_a_sound_fleet_file_has_no_problem_and_no_false_comfort(berth, tmp_path):
    hosts = [{"name": name, "resources": {"VCPU": 8}} for name in "ab"]
    servers = [{"name": "vm", "host": "a", "resources": {"VCPU": 2}}]
    (path := tmp_path / "fleet.json").write_text(json.dumps({"hosts": hosts, "servers": servers}))
    sections = berth.json("report --fleet", path)["sections"]
    unknown = {section["name"] for section in sections if section["verdict"] != "ok"}
    assert unknown == {"racks", "stranded", "cpu"}
    assert {section["verdict"] for section in sections} == {"ok", "unknown"}
    assert "No host has the label" in berth.fails("report --scope row --fleet", path)
    assert "one of the inputs" in berth.fails("report --html", path, "--fleet", path)


def test_the_page_needs_nothing_else_and_keeps_names_as_text(ailing, berth, tmp_path):
    path, fetched = tmp_path / "report.html", []
    berth("report --os-cloud fake --html", path)
    with sync_playwright() as playwright:
        browser = launch(playwright, program("chromium", "chromium"))
        page = browser.new_page(viewport={"width": 375, "height": 800})
        page.on("request", lambda request: fetched.append(request.url))
        page.goto(path.as_uri())
        assert HOSTILE in page.inner_text("#down")
        assert (page.locator("img").count(), fetched) == (0, [path.as_uri()])
        assert page.evaluate("document.documentElement.scrollWidth") <= 375


def report_on(berth, path, servers, groups=()):
    """The sections for two racks of two hosts."""
    entries = [{"name": f"s{n}", "resources": {"VCPU": 1}} | each for n, each in enumerate(servers)]
    path.write_text(json.dumps({"hosts": racks(2, 2), "groups": groups, "servers": entries}))
    return {section["name"]: section for section in berth.json("report --fleet", path)["sections"]}


def test_a_rebalance_is_not_advised_where_room_is_not_what_is_lacking(berth, tmp_path):
    def advice(servers, groups=()):
        found = report_on(berth, tmp_path / "fleet.json", servers, groups)["racks"]["findings"]
        return next(each for each in found if each["subject"] == "r0")

    tied = advice([{"host": "r0h0", "labels": {"rack": "r0"}, "id": "vm-1"}])
    assert tied["command"] == "berth server show vm-1"
    assert "moving other servers will not help" in tied["problem"]
    apart = [{"host": name, "group": "db"} for name in ("r0h0", "r1h0")]
    barred = advice(apart, [group("db", ("anti-affinity", "rack"))])
    assert barred["command"].startswith("berth group show")
    large = [{"host": name, "resources": {"VCPU": 5}} for name in ("r0h0", "r1h0", "r1h1")]
    assert advice(large)["command"] == "berth plan rebalance"


@pytest.mark.parametrize("scope", ["host", "rack"])
@pytest.mark.parametrize(
    ("hosts", "verdict"),
    [("r0h0 r0h0 r0h1 r1h0 r1h1", "ok"), ("r0h0 r0h0 r0h0 r0h1 r1h0", "problem")],
)
def test_a_soft_group_with_too_few_domains_need_only_be_even(
    berth, tmp_path, scope, hosts, verdict
):
    servers = [{"host": name, "group": "web"} for name in hosts.split()]
    groups = [group("web", ("soft-anti-affinity", scope))]
    assert (
        report_on(berth, tmp_path / "fleet.json", servers, groups)["groups"]["verdict"] == verdict
    )
