"""A tenant learns nothing of a label that an admin has not made public."""

import pytest

from tests.support.fleets import group, host
from tests.support.server import InProcess

SMALL = {"name": "vm", "resources": {"VCPU": 1}}


@pytest.fixture
def berth(tmp_path):
    hosts = [
        host("a", 4, affinity_zone="cage-7", tier="gold", availability_zone="az1"),
        host("b", 64, affinity_zone="cage-8", tier="iron", availability_zone="az2"),
    ]
    labels = {"affinity_zone": "cage-7", "tier": "gold"}
    flavor = {"name": "pinned", "resources": {"VCPU": 3}, "labels": labels}
    flavor["prefer"] = {"labels": {"affinity_zone": "cage-8"}}
    with InProcess(tmp_path) as berth:
        berth.http().post("/fleet", json={"hosts": hosts, "flavors": [flavor]}).raise_for_status()
        yield berth


def status(client, **more):
    explained, booked = (client.post(path, json=SMALL | more) for path in ("/explain", "/servers"))
    assert explained.is_success == booked.is_success
    return explained.status_code


def test_with_no_list_a_tenant_may_name_values_but_test_only_zones(ann, berth):
    assert status(ann, labels={"tier": "in:gold,tin", "affinity_zone": "!cage-9"}) == 200
    assert status(ann, labels={"availability_zone": "test:s>= az"}) == 200
    for test in "test:s>= a", "test:s>= z", "!test:<in> o":
        assert status(ann, labels={"tier": test}) == 403
        assert status(ann, prefer={"labels": {"tier": test}}) == 403
    assert status(ann, specs={"aggregate_instance_extra_specs:tier": "s>= a"}) == 403
    assert status(berth.http(), labels={"tier": "test:s>= a"}) == 200


@pytest.fixture
def ann(berth):
    return berth.http("ann:acme")


def test_with_a_list_only_its_keys_exist_for_a_tenant(ann, berth):
    berth.http().put("/tenant-labels", json={"keys": ["tier"]}).raise_for_status()
    assert status(ann, labels={"tier": "test:s>= a"}) == 200
    assert status(ann, flavor="pinned") == 200
    assert status(ann, specs={"aggregate_instance_extra_specs:affinity_zone": "cage-7"}) == 403
    told = {
        ann.post("/explain", json=SMALL | {"labels": {key: "x"}}).text.replace(key, "KEY")
        for key in ("affinity_zone", "affinity_zon")
    }
    assert len(told) == 1
    assert ann.get("/flavors/pinned").json()["labels"] == {"tier": "gold"}
    berth.http().post("/fleet", json={"scopes": ["tier"]})
    ann.post("/groups", json=group("g", ("affinity", "tier"), ("affinity", "affinity_zone")))
    ann.post("/servers", json=SMALL | {"group": "g", "labels": {"tier": "iron"}})
    shown = ann.get("/groups/g").text
    assert ("iron" in shown, "cage" in shown) == (True, False)


def test_a_flavors_private_labels_show_in_no_reply_to_a_tenant(ann, berth):
    request = {"name": "vm", "flavor": "pinned"}
    replies = [ann.post(path, json=request) for path in ("/explain", "/servers", "/servers")]
    replies.append(ann.post("/servers/vm/move"))
    assert [reply.status_code for reply in replies] == [200, 201, 409, 409]
    assert "1 lacks a label that the flavor names" in replies[2].text
    flavor = ann.get("/flavors/pinned").json()["id"]
    nova, mogan = berth.http("ann:acme", "/v2.1"), berth.http("ann:acme", "/v1")
    nova.headers["OpenStack-API-Version"] = "compute 2.64"
    replies += map(ann.get, ["/flavors", "/flavors/pinned", "/decisions", "/servers", "/events"])
    replies.append(nova.post("/servers", json={"server": {"name": "n", "flavorRef": flavor}}))
    paths = ["/flavors/detail", f"/flavors/{flavor}/os-extra_specs", "/servers/detail"]
    replies += [*map(nova.get, paths), *map(mogan.get, ["/flavors", "/servers/detail"])]
    assert [str(r.url) for r in replies if "cage-" in r.text or "gold" in r.text] == []
    assert "affinity_zone=cage-7" in berth.http().get("/decisions").text


def test_a_refusal_still_quotes_what_the_tenant_wrote(ann):
    refused = ann.post("/servers", json=SMALL | {"labels": {"tier": "tin"}})
    assert refused.json()["error"]["message"] == "2 hosts: 2 lack the label tier=tin."


def test_specs_are_no_way_round(ann, berth):
    assert status(ann, specs={"tier": "gold"}) == 200
    assert status(ann, specs={"tier": "s>= a"}) == 403
    flavor = {"name": "intel", "resources": {"VCPU": 1}, "specs": {"hypervisor_type": "QEMU"}}
    berth.http().post("/flavors", json=flavor).raise_for_status()
    berth.http().put("/tenant-labels", json={"keys": ["tier"]}).raise_for_status()
    assert status(ann, specs={"tier": "s>= a"}) == 200
    assert ann.post("/explain", json=SMALL | {"flavor": "intel"}).is_success
    for key in "capabilities:cpu_info:model", "hypervisor_type", "affinity_zone", "image:row":
        assert status(ann, specs={key: "x"}) == 403
        assert berth.http().post("/explain", json=SMALL | {"specs": {key: "x"}}).is_success
