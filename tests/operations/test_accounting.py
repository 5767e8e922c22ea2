"""The audit trail, quotas, time shares, shedding and metrics."""

import itertools
import re

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from berth.api.http import middleware as front
from berth.model import budget
from berth.service.context import fairness
from tests.support.fleets import group, racks
from tests.support.outside import ROOT
from tests.support.server import InProcess, Server

FLEET = {"hosts": racks(2, 2), "groups": [group("db", ("anti-affinity", "rack"))]}
REQUEST = {"name": "vm", "resources": {"VCPU": 1}}


@pytest.fixture
def berth(tmp_path):
    with InProcess(tmp_path, max_project_servers=3, max_project_groups=1) as berth:
        berth.http().post("/fleet", json=FLEET).raise_for_status()
        yield berth


def samples(client):
    families = text_string_to_metric_families(client.get("/metrics").raise_for_status().text)
    return {
        (sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value
        for family in families
        for sample in family.samples
    }


def test_changes_through_any_api_are_audited_and_other_requests_are_not(berth):
    admin, ann = berth.http(), berth.http("ann:acme")
    booked = ann.post("/servers", json=REQUEST)
    admin.post("/hosts/r1h1/disable", json={"reason": "fan"})
    berth.http("admin:ops", "").post("/resource_providers", json={"name": "new"})
    ann.post("/servers", json=REQUEST | {"resources": {"VCPU": 99}})
    admin.post("/fleet", json=FLEET | {"hosts": []})
    entries = admin.get("/audit").json()["audit"]
    assert [(e["user"], e["project"], e["request"]) for e in entries] == [
        ("admin", "ops", "POST /resource_providers"),
        ("admin", "admin", "POST /berth/v1/hosts/r1h1/disable"),
        ("ann", "acme", "POST /berth/v1/servers"),
        ("admin", "admin", "POST /berth/v1/fleet"),
    ]
    assert [[(c["action"], c["name"], c["fields"]) for c in e["changes"]] for e in entries[:3]] == [
        [("created", "new", [])],
        [("updated", "r1h1", ["traits", "disabled_reason"])],
        [("created", "vm", [])],
    ]
    assert entries[2]["request_id"] == booked.headers["x-request-id"]
    assert ann.get("/audit").status_code == 403


def test_quotas_bind_tenants_only(berth):
    ann = berth.http("ann:acme")
    assert ann.post("/servers", json=REQUEST | {"count": 4}).json()["error"]["code"] == "over_quota"
    assert ann.post("/servers", json=REQUEST | {"count": 3}).status_code == 201
    assert ann.post("/servers/vm-1/move").status_code == 200
    assert berth.http("admin:acme").post("/servers", json=REQUEST).status_code == 201
    assert ann.delete("/servers/vm").status_code == 204
    made = [ann.post("/groups", json=group(name, ("affinity", "host"))) for name in "gh"]
    assert [reply.status_code for reply in made] == [201, 403]


def test_a_project_that_hogs_the_scheduler_is_throttled_alone(berth, monkeypatch):
    ann, clock = berth.http("ann:acme"), itertools.count(0, 1000)
    with monkeypatch.context() as costly:
        costly.setattr(budget._clock, "at", lambda _: next(clock))
        costly.setattr(budget, "_LOOK_SECONDS", 60)
        assert ann.post("/explain", json=REQUEST).status_code == 200
    refused = ann.post("/servers", json=REQUEST)
    assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
    assert berth.http("bob:bolt").post("/servers", json=REQUEST).status_code == 201
    monkeypatch.setattr(fairness, "BURST_SECONDS", 2000)
    assert ann.post("/servers", json=REQUEST).status_code == 201


def test_overload_is_shed_in_each_dialects_words(berth, monkeypatch):
    monkeypatch.setattr(front, "MAX_REQUESTS_UNDER_WAY", 0)
    native = berth.http().post("/servers", json=REQUEST)
    placement = berth.http(prefix="").get("/resource_providers")
    assert native.json()["error"]["code"] == "unavailable"
    assert placement.json()["errors"][0]["status"] == 503
    assert native.headers["retry-after"] == placement.headers["retry-after"] == "1"
    assert berth.http(prefix="").get("/healthz").status_code == 200


def test_metrics_add_up_across_workers(tmp_path):
    with Server(tmp_path, "--workers", 2) as server, server.http() as admin:
        admin.post("/fleet", json=FLEET)
        for _ in range(20):
            # Each new connection may land on either worker.
            admin.post("/servers", json=REQUEST | {"group": "db"}, headers={"Connection": "close"})
        relabelled = [{"name": name, "labels": {"rack": "r0"}} for name in ("r1h0", "r1h1")]
        admin.post("/fleet", json={"hosts": relabelled})
        for _ in range(4):
            with server.http(prefix="") as scraper:
                found = samples(scraper)
            assert found["berth_decisions_total", "place", "", "placed"] == 2
            assert found["berth_decisions_total", "place", "group", "refused"] == 18
            assert found["berth_requests_total", "berth", "POST", "409"] == 18
        assert "updated provider r1h0 (aggregates)" in server.run("audit", "--limit", 1).stdout
    assert found["berth_request_seconds_count", "berth", "POST"] == 22
    assert found["berth_capacity", "r0", "VCPU", "rack"] == 32
    assert found["berth_used", "", "VCPU", ""] == 2
    assert found["berth_groups_in_breach",] == 1
    rules = yaml.safe_load((ROOT / "deploy/alerts.yaml").read_text())["groups"][0]["rules"]
    in_alerts = {name for rule in rules for name in re.findall(r"berth_\w+", rule["expr"])}
    assert in_alerts <= {name for name, *_ in found}
