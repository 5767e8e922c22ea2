"""Quotas on resources, on every path that books."""

import time
from uuid import uuid4

import pytest

from tests.support.commands import Commands, use_environment
from tests.support.fleets import racks
from tests.support.server import InProcess, Server

SMALL = {"name": "vm", "resources": {"VCPU": 2}}


@pytest.fixture
def berth(tmp_path):
    with InProcess(tmp_path) as berth:
        sizes = [{"name": f"f{n}", "resources": {"VCPU": n}} for n in (1, 2, 4)]
        berth.http().post("/fleet", json={"hosts": racks(3, 2), "flavors": sizes})
        limit(berth, 5)
        yield berth


def limit(berth, vcpu):
    return berth.http().put("/quotas/acme", json={"resources": {"VCPU": vcpu}}).raise_for_status()


def used(berth):
    return berth.http().get("/quotas/acme").json()["used"].get("VCPU", 0)


def planned(client, **goal):
    plan = client.post("/plans", json=goal | {"time_limit": 1}).raise_for_status().json()
    while client.get(f"/plans/{plan['id']}").json()["state"] == "planning":
        time.sleep(0.1)
    return f"/plans/{plan['id']}"


def test_a_quota_binds_its_project_whoever_asks_and_no_other(berth):
    ann = berth.http("ann:acme")
    assert ann.post("/servers", json=SMALL | {"count": 2}).status_code == 201
    for client in ann, berth.http("admin:acme"):
        for path in "/servers", "/explain":
            error = client.post(path, json=SMALL).json()["error"]
            assert error["code"] == "over_quota"
            assert "quota of 5 VCPU and uses 4, so it cannot have 2 more" in error["message"]
    assert berth.http("bob:bolt").post("/servers", json=SMALL | {"count": 9}).status_code == 201
    assert ann.delete("/servers/vm-1").status_code == 204
    assert ann.post("/servers", json=SMALL).status_code == 201
    assert used(berth) == 4


def test_a_resize_is_charged_to_the_owner_and_a_shrink_or_move_is_always_allowed(berth):
    nova = berth.http("admin:ops", "/v2.1")
    ids = {flavor["name"]: flavor["id"] for flavor in nova.get("/flavors").json()["flavors"]}
    request = {"name": "vm", "flavor": "f2", "count": 2}
    server = berth.http("ann:acme").post("/servers", json=request).json()["servers"][0]["id"]

    def resize(name):
        return nova.post(f"/servers/{server}/action", json={"resize": {"flavorRef": ids[name]}})

    assert (resize("f4").status_code, used(berth)) == (403, 4)
    limit(berth, 1)
    assert berth.http().post(f"/servers/{server}/move").status_code == 200
    assert (resize("f1").status_code, used(berth)) == (202, 3)


def test_nova_books_as_many_as_the_quota_allows_down_to_min_count(berth):
    nova = berth.http("ann:acme", "/v2.1")
    flavor = berth.http().get("/flavors/f2").json()["id"]
    for least, status, total in (3, 403, 0), (1, 202, 4):
        server = {"name": "vm", "flavorRef": flavor, "min_count": least, "max_count": 9}
        assert nova.post("/servers", json={"server": server}).status_code == status
        assert used(berth) == total


def test_a_batch_past_the_quota_books_nothing(berth):
    admin = berth.http("admin:acme")
    plan = planned(admin, kind="batch", requests=[SMALL | {"count": 2}, SMALL | {"name": "more"}])
    assert "quota of 5 VCPU" in admin.post(f"{plan}/begin", json={"step": 1}).text
    assert used(berth) == 0


def test_a_server_that_a_plan_is_moving_counts_once(berth):
    admin = berth.http()
    berth.http("ann:acme").post("/servers", json={"name": "vm", "flavor": "f4"})
    plan = planned(admin, kind="drain", names=[admin.get("/servers/vm").json()["host"]])
    assert admin.post(f"{plan}/begin", json={"step": 1}).json()["state"] == "applying"
    assert used(berth) == 4


def test_what_is_recorded_or_claimed_counts_and_is_never_refused(berth):
    admin = berth.http()
    found = {"name": "old", "host": "r0h0", "project": "acme", "resources": {"VCPU": 6}}
    admin.post("/fleet", json={"servers": [found]}).raise_for_status()
    held = {admin.get("/hosts/r1h0").json()["id"]: {"resources": {"VCPU": 3}}}
    claim = {"allocations": held, "project_id": "acme", "user_id": "u"}
    version = {"OpenStack-API-Version": "placement 1.27"}
    reply = berth.http(prefix="").put(f"/allocations/{uuid4()}", json=claim, headers=version)
    assert (reply.status_code, used(berth)) == (204, 9)


def test_a_tenant_sees_only_its_own_quota_and_sets_none(berth):
    ann, bob = berth.http("ann:acme"), berth.http("bob:bolt")
    assert ann.get("/quotas/acme").json() == {"project": "acme", "limits": {"VCPU": 5}, "used": {}}
    assert bob.get("/quotas").json()["quotas"] == []
    assert bob.get("/quotas/acme").status_code == 403
    assert ann.put("/quotas/acme", json={"resources": {"VCPU": 9}}).status_code == 403


def test_the_commands(tmp_path, capsys, monkeypatch):
    berth = Commands(capsys)
    with Server(tmp_path) as server:
        use_environment(monkeypatch, server.env)
        berth("quota set acme VCPU=10 MEMORY_MB=4096")
        assert berth.json("quota set acme MEMORY_MB=unlimited")["limits"] == {"VCPU": 10}
        assert berth("quota list").splitlines()[-1].split() == ["acme", "VCPU", "0", "10"]
        assert berth("quota show acme").splitlines()[-1].split() == ["VCPU", "0", "10"]
        assert "Did you mean VCPU?" in berth.fails("quota set acme VCPUS=1")
        assert "VCPU" in berth.fails("quota set acme VCPU=many", status=2)
        berth("quota set acme VCPU=-1")
        assert berth.json("quota list") == {"quotas": []}
        assert berth.json("tenant-labels set tier") == {"keys": ["availability_zone", "tier"]}
        assert "availability_zone, tier" in berth("tenant-labels show")
        assert berth.json("tenant-labels unset") == {"keys": None}
