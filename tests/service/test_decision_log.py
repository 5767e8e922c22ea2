"""What the log keeps of a decision, and finding one in it."""

import pytest

from tests.support.fleets import AVX2, host
from tests.support.server import InProcess

REQUEST = {"name": "vm", "flavor": "small"}


def found(client, **query):
    decisions, page = [], client.get("/decisions", params=query | {"limit": 2}).json()
    while True:
        decisions += page["decisions"]
        if not page["next"]:
            return [(d["project"], d["name"], bool(d["refusal"])) for d in decisions]
        page = client.get(page["next"]).json()


def test_decisions_are_filtered_on_the_server(admin, ann, bob):
    too_large = {"resources": {"VCPU": 99}}
    for client, name in (ann, "db"), (ann, "DB"), (ann, 'a%"_\\ü'), (bob, "db"), (ann, "axb"):
        client.post("/servers", json=REQUEST | {"name": name} | too_large)
        client.post("/servers", json=REQUEST | {"name": name})
    ann.post("/servers", json=REQUEST | {"metadata": {"name": "db", "refusal": '"refusal":{'}})
    assert found(admin, name="db", refused="true") == [("bolt", "db", True), ("acme", "db", True)]
    assert found(ann, name="db") == [("acme", "db", False), ("acme", "db", True)]
    assert found(admin, project="bolt") == [("bolt", "db", False), ("bolt", "db", True)]
    assert [name for _, name, _ in found(ann, refused="true")] == ["axb", 'a%"_\\ü', "DB", "db"]
    assert len(found(ann, name='a%"_\\ü')) == 2
    assert found(ann, name="a_b") == []
    assert ann.get("/decisions?project=bolt").status_code == 403


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_a_decision_keeps_a_request_that_explain_takes(berth, admin):
    def newest():
        return admin.get("/decisions?limit=1").json()["decisions"][0]

    written = REQUEST | {"group": "db", "count": 4, "labels": {"rack": "!r9"}}
    admin.post("/servers", json=written)
    assert newest()["request"] == written
    assert admin.post("/explain", json=written).json()["refusal"] == newest()["refusal"]

    flavor, group = (admin.get(path).json()["id"] for path in ("/flavors/small", "/groups/db"))
    body = {"server": {"name": "n", "flavorRef": flavor}, "os:scheduler_hints": {"group": group}}
    berth.http(prefix="/v2.1").post("/servers", json=body).raise_for_status()
    assert newest()["request"] == {"name": "n", "flavor": "small", "group": "db"}

    own = REQUEST | {"resources": {"VCPU": 3}, "traits": ["!HW_CPU_X86_SSE"]}
    admin.post("/servers", json=own | {"traits": [*own["traits"], AVX2]})
    admin.post("/servers/vm/move").raise_for_status()
    assert (newest()["action"], newest()["request"]) == ("move", own)


def test_a_huge_request_leaves_a_small_decision(tmp_path):
    traits = [f"CUSTOM_A_TRAIT_OF_SOME_LENGTH_{number}" for number in range(130)]
    conditions = ["in:" + ",".join(traits[start:][:100]) for start in range(30)]
    metadata = {f"key{number}": "v" * 255 for number in range(128)}
    with InProcess(tmp_path) as berth:
        admin, ann = berth.http(), berth.http("ann:acme")
        flavor = {"name": "f", "resources": {"VCPU": 1}, "traits": traits}
        admin.post("/fleet", json={"hosts": [host("hidden")], "flavors": [flavor]})
        small = {"name": "vm", "resources": {"VCPU": 1}}
        ann.post("/servers", json=small | {"metadata": metadata})
        refused = ann.post("/servers", json=small | {"traits": conditions})
        assert (refused.status_code, "hidden" in refused.text) == (409, False)
        kept = admin.get("/decisions")
    assert [decision["request"] for decision in kept.json()["decisions"]] == [None, small]
    assert len(kept.content) < 10_000
