"""What Berth does for a real Nova, driven by hand. test_real_nova.py lets Nova drive."""

import ast
import json
import time
from pathlib import Path
from uuid import uuid4

import pytest

from berth.fleet.edits.mirrors import GRACE_SECONDS
from berth.model.records import Group
from tests.compute.cloud import Cloud
from tests.support.outside import ROOT
from tests.support.server import InProcess, Server


@pytest.fixture
def cloud(tmp_path):
    with InProcess(tmp_path, nova_scope="affinity_zone") as berth, Cloud(berth) as cloud:
        cloud.add_racks(3, 2)
        yield cloud


def ids(count):
    return [str(uuid4()) for _ in range(count)]


def told(policy="anti-affinity", members=()):
    owner = {"project": "shop", "user": "ann"}
    return {"id": str(uuid4()), "name": "db", "policy": policy, "members": list(members), **owner}


def allowed_tiers(cloud, group, instance):
    """The tiers of allowed hosts, by name."""
    names = {id_: name for name, id_ in cloud.provider_ids().items()}
    reply = cloud("POST /berth/v1/nova/filter", {"instance": instance, "group": group})
    return [[names[id_] for id_ in tier] for tier in reply["tiers"]]


def test_the_claim_closes_the_race_and_lets_nova_try_its_next_host(cloud):
    hosts, group, (one, two) = cloud.provider_ids(), told(), ids(2)
    assert allowed_tiers(cloud, group, one) == allowed_tiers(cloud, group, two) == [list(hosts)]
    assert cloud.claim(one, hosts["h0"]).is_success
    lost = cloud.claim(two, hosts["h1"])
    assert lost.status_code == 409
    assert lost.json()["errors"][0]["code"] != "placement.concurrent_update"
    assert cloud.claim(two, hosts["h2"]).is_success
    assert allowed_tiers(cloud, group, two) == [["h2", "h3", "h4", "h5"]]


def test_a_group_first_heard_of_during_a_migration_can_still_revert(cloud):
    hosts, (instance, migration, rival) = cloud.provider_ids(), ids(3)
    group = told(members=[instance])
    cloud.claim(instance, hosts["h0"])
    assert cloud.hand_over(instance, migration).is_success
    assert allowed_tiers(cloud, group, rival) == [["h2", "h3", "h4", "h5"]]
    assert cloud.claim(instance, hosts["h2"]).is_success
    assert allowed_tiers(cloud, group, rival) == [["h4", "h5"]]
    assert [s["id"] for s in cloud("GET /v2.1/servers", by="ann:shop")["servers"]] == [instance]
    assert cloud.hand_over(migration, instance).is_success
    assert allowed_tiers(cloud, group, rival) == [["h2", "h3", "h4", "h5"]]


def test_a_migration_that_finds_no_host_is_handed_back(cloud):
    hosts, group, (instance, migration, rival) = cloud.provider_ids(), told(), ids(3)
    allowed_tiers(cloud, group, instance)
    cloud.claim(instance, hosts["h0"])
    assert cloud.hand_over(instance, migration).is_success
    assert cloud.hand_over(migration, instance).is_success
    assert [s["id"] for s in cloud("GET /v2.1/servers", by="ann:shop")["servers"]] == [instance]
    assert allowed_tiers(cloud, group, rival) == [["h2", "h3", "h4", "h5"]]


def test_a_member_is_remembered_for_a_retry_and_then_forgotten(cloud, monkeypatch):
    hosts, group, (kept, failed, never, late) = cloud.provider_ids(), told(), ids(4)
    for instance, host in (kept, "h0"), (failed, "h2"):
        allowed_tiers(cloud, group, instance)
        cloud.claim(instance, hosts[host])
    allowed_tiers(cloud, told(), never)
    cloud(f"DELETE /allocations/{failed}")
    assert cloud.claim(failed, hosts["h1"]).status_code == 409
    assert cloud(f"GET /v1/server_groups/{group['id']}")["members"] == [kept]

    tomorrow = time.time() + GRACE_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    allowed_tiers(cloud, group | {"members": [kept, failed]}, late)
    with cloud.berth.service.store.read() as fleet:
        assert fleet.memberships.keys() == {kept, late}
        assert list(fleet.all(Group)) == [group["id"]]


def test_soft_policies_rank_and_a_group_may_have_its_own_scope(cloud):
    hosts, (one, two) = cloud.provider_ids(), ids(2)
    group = told("soft-anti-affinity", [one])
    cloud.claim(one, hosts["h0"])
    assert allowed_tiers(cloud, group, two) == [["h2", "h3", "h4", "h5"], ["h0", "h1"]]
    path = f"PUT /berth/v1/nova/groups/{group['id']}/scope"
    cloud.refused(400, path, {"scope": "rak"})
    cloud(path, {"scope": "host"})
    assert allowed_tiers(cloud, group, two) == [["h1", "h2", "h3", "h4", "h5"], ["h0"]]


@pytest.mark.parametrize("path", ["berth/v1/groups", "v2.1/os-server-groups", "v1/server_groups"])
def test_only_an_operator_may_delete_the_copy_of_a_group(cloud, path):
    allowed_tiers(cloud, group := told(), *ids(1))
    line = f"DELETE /{path}/{group['id']}"
    assert "Delete it in Nova" in cloud.refused(403, line, by="ann:shop")
    cloud(line)
    assert cloud("GET /berth/v1/groups")["groups"] == []


def test_sync_reports_and_mends_drift(cloud):
    hosts, (row, one, two, unknown) = cloud.provider_ids(), ids(4)
    runs = {"h0": "compute-0", "h1": "compute-1", "h2": "ironic", "h3": "ironic"}
    nodes = [{"id": hosts[name], "host": host} for name, host in runs.items()]
    nodes.append({"id": unknown, "host": "new"})
    cloud.claim(one, hosts["h0"])
    cloud.claim(two, hosts["h1"])

    def sync(members, groups, **more):
        aggregates = [{"id": row, "name": "a", "metadata": {"row": "a"}, "hosts": members}]
        listing = {"aggregates": aggregates, "nodes": nodes, "groups": groups, **more}
        report = cloud("POST /berth/v1/nova/sync", listing)
        return {drift["host"]: drift["problem"] for drift in report["drift"]}, report

    def in_row():
        return [h["name"] for h in cloud("GET /berth/v1/hosts")["hosts"] if "row" in h["labels"]]

    first = ["compute-0", "ironic", "new"], [told(members=[one, two])]
    preview = sync(*first, dry_run=True)
    assert in_row() == cloud("GET /berth/v1/groups")["groups"] == []
    drift, report = sync(*first)
    assert (drift, report) == preview
    assert drift == {"compute-0": "missing", "ironic": "many nodes", "new": "no provider"}
    assert report["crowded"][0]["rules"][0]["domains"][0]["name"] == "r0"
    assert in_row() == ["h0"]

    assert sync(["compute-0"], [], age=3600)[1]["groups_removed"] == 0
    drift, report = sync(["compute-1"], [])
    assert (drift, in_row()) == ({"compute-0": "extra", "compute-1": "missing"}, ["h1"])
    assert report["groups_removed"] == 1


def test_the_plug_in_keeps_to_the_syntax_of_python_3_9():
    packages = ("", "integrations", "integrations/nova")
    paths = [f"{package}/__init__.py" for package in packages] + ["integrations/nova/scheduler.py"]
    for path in paths:
        tree = ast.parse(Path(f"{ROOT}/src/berth/{path}").read_text(), feature_version=(3, 9))
        # `int | None` parses, but fails as the function is defined.
        assert not any(isinstance(node, ast.BitOr) for node in ast.walk(tree)), path


def test_the_commands(tmp_path):
    """A second Berth plays the Nova to copy from."""
    (tmp_path / "nova").mkdir()
    with Server(tmp_path) as berth, Server(tmp_path / "nova") as nova, Cloud(nova) as source:
        source.add_racks(1, 1)
        groups = [{"name": f"g{i}", "rules": [{"policy": "affinity"}]} for i in range(1001)]
        source("POST /berth/v1/fleet", {"groups": groups})
        command = "nova", "sync", f"{nova.url}/v2.1", "--nova-token"
        assert "admin's" in berth.run(*command, "ann:shop").stderr
        report = berth.run(*command, "admin", check=True).stdout
        assert "1 aggregate(s) and 1,001 group(s)" in report
        assert "has no provider here" in report
        scoped = berth.run("nova", "scope", "g1000", "affinity_zone", "--json", check=True)
        assert json.loads(scoped.stdout)["rules"][0]["scope"] == "affinity_zone"
