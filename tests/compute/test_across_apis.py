"""One fleet behind every API: objects, projects and hard rules."""

import random
import re
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest

from tests.compute.cloud import Cloud, mogan_body, nova_body
from tests.support.server import Server

OWNER, STRANGER = "ann:shop", "bob:bank"
GROUPS = {
    "native": "/berth/v1/groups",
    "nova": "/v2.1/os-server-groups",
    "mogan": "/v1/server_groups",
}


def make_group(cloud, api):
    if api == "nova":
        return cloud.group(by=OWNER, scope="affinity_zone")
    if api == "mogan":
        body = {"name": "g", "policies": ["anti-affinity"]}
        return cloud("POST /v1/server_groups", body, by=OWNER)["uuid"]
    rules = [{"policy": "anti-affinity", "scope": "affinity_zone"}]
    return cloud("POST /berth/v1/groups", {"name": "g", "rules": rules}, by=OWNER)["id"]


def creations(group):
    return [
        ("POST /berth/v1/servers", {"name": "a", "flavor": "small", "group": group}),
        ("POST /v2.1/servers", nova_body(hints={"group": group})),
        ("POST /v1/servers", mogan_body(hints={"group": group})),
    ]


@pytest.mark.parametrize("api", GROUPS)
def test_a_group_and_its_servers_read_alike_everywhere(cloud, api):
    group = make_group(cloud, api)
    for creation in creations(group):
        cloud(*creation, by=OWNER)
    for creation in creations(group):
        assert "already uses" in cloud.refused(409, *creation, by=OWNER)
    native, nova, mogan = (cloud(f"GET {path}/{group}") for path in GROUPS.values())
    assert nova["server_group"]["rules"] == {"scope": "affinity_zone"}
    assert mogan["policies"] == [nova["server_group"]["policy"]] == [native["rules"][0]["policy"]]
    assert mogan["members"] == nova["server_group"]["members"]
    assert len(mogan["members"]) == native["members"] == 3
    for member in mogan["members"]:
        shown = cloud(f"GET /v2.1/servers/{member}")["server"]
        assert (shown["flavor"]["original_name"], shown["server_groups"]) == ("small", [group])
        node = cloud(f"GET /v1/servers/{member}")["node"]
        assert node == shown["OS-EXT-SRV-ATTR:host"] == cloud.host_of(member)


@pytest.mark.parametrize("api", GROUPS)
def test_a_project_cannot_see_join_or_delete_the_group_of_another(cloud, api):
    group = make_group(cloud, api)
    server = cloud.boot(hints={"group": group}, by=OWNER)
    for path, query in zip(GROUPS.values(), ("", "?all_projects=1", "?all_tenants=1"), strict=True):
        assert group not in cloud.send(f"GET {path}{query}", by=STRANGER).text
        for method in "GET", "DELETE":
            cloud.refused(404, f"{method} {path}/{group}", by=STRANGER)
    for creation in creations(group):
        assert "There is no group" in cloud.send(*creation, by=STRANGER).text
    for prefix in "/berth/v1", "/v2.1", "/v1":
        cloud.refused(404, f"DELETE {prefix}/servers/{server}", by=STRANGER)
    told = {"id": group, "name": "g", "project": "bank", "user": "bob", "policy": "affinity"}
    body = {"instance": str(uuid4()), "group": told}
    cloud.refused(403, "POST /berth/v1/nova/filter", body, by=STRANGER)
    assert cloud(f"GET /v1/server_groups/{group}", by=OWNER)["members"] == [server]


def test_a_tenant_never_sees_or_probes_a_host_name(cloud):
    server = cloud.boot(by=OWNER)
    cloud.flavor("huge", vcpus=99)
    replies = [
        cloud.send(*call, by=OWNER).text
        for call in (
            ("POST /v2.1/servers", nova_body("huge")),
            ("POST /v1/servers", mogan_body("huge")),
            (f"POST /v2.1/servers/{server}/action", {"resize": {"flavorRef": "huge"}}),
            *((f"GET {path}",) for path in ("/v2.1/servers/detail", "/v1/servers/detail")),
            *((f"GET /v2.1/os-{name}",) for name in ("hypervisors", "services", "aggregates")),
            *((f"GET /v2.1/os-availability-zone{tail}",) for tail in ("", "/detail")),
            ("GET /v1/nodes",),
        )
    ]
    assert not re.search(r"\b[hr]\d\b", " ".join(replies))
    for name in "h0", "nowhere":
        assert len(cloud(f"GET /v2.1/servers?host={name}", by=OWNER)["servers"]) == 1
        cloud.refused(403, "POST /v2.1/servers", nova_body(host=name), by=OWNER)
        move = f"POST /v2.1/servers/{server}/action", {"migrate": {"host": name}}
        cloud.refused(403, *move, by=OWNER)


@pytest.mark.parametrize(("zone", "advice"), [("a:b", "cannot hold a colon"), (" ", "empty")])
def test_no_api_makes_a_zone_that_nova_could_not_name(cloud, zone, advice):
    labels = {"availability_zone": zone}
    for line, body in (
        ("POST /v2.1/os-aggregates", {"aggregate": {"name": "a", **labels}}),
        ("POST /v1/aggregates", {"name": "a", "metadata": labels}),
        ("POST /berth/v1/fleet", {"hosts": [{"name": "h0", "labels": labels}]}),
    ):
        assert advice in cloud.refused(400, line, body)


def test_aggregates_and_consumers_made_through_placement(cloud):
    host, aggregate, consumer = cloud.provider_ids()["h0"], str(uuid4()), str(uuid4())
    path = f"/resource_providers/{host}/aggregates"
    held = cloud(f"GET {path}")
    cloud(f"PUT {path}", held | {"aggregates": [*held["aggregates"], aggregate]})
    assert cloud(f"GET /v1/aggregates/{aggregate}/nodes") == {"nodes": ["h0"]}
    shown = cloud("GET /v2.1/os-aggregates")["aggregates"][-1]
    assert (shown["uuid"], shown["hosts"]) == (aggregate, ["h0"])
    action = f"POST /v2.1/os-aggregates/{shown['id']}/action"
    cloud(action, {"set_metadata": {"metadata": {"row": "a"}}})
    cloud(action, {"add_host": {"host": "h1"}})
    assert len(cloud(f"GET /resource_providers?member_of={aggregate}")["resource_providers"]) == 2
    assert cloud("GET /berth/v1/hosts/h1")["labels"]["row"] == "a"
    cloud.refused(409, action, {"set_metadata": {"metadata": {"affinity_zone": "r9"}}})

    assert cloud.claim(consumer, host).is_success
    assert cloud(f"GET /v2.1/servers/{consumer}")["server"]["flavor"]["vcpus"] == 1
    assert "Placement" in cloud.refused(409, f"DELETE /v2.1/servers/{consumer}")


def test_races_across_every_api_keep_the_rule(tmp_path):
    """Two servers share a database, and the rule is checked after every write."""
    with Server(tmp_path) as one, Server(tmp_path) as two, Cloud(one) as cloud, Cloud(two) as other:
        cloud.add_racks(5, 2)
        cloud.flavor("small")
        cloud.flavor("large", vcpus=6)
        group, providers = make_group(cloud, "nova"), list(cloud.provider_ids().values())

        def work(seed):
            dice, via, done = random.Random(seed), (cloud, other)[seed % 2], []
            for _ in range(40):
                members = via(f"GET /v1/server_groups/{group}")["members"]
                server = dice.choice(members or [str(uuid4())])
                action = f"POST /v2.1/servers/{server}/action"
                kind, *call = dice.choice(
                    [
                        *(("create", *creation) for creation in creations(group)),
                        ("migrate", action, {"migrate": None}),
                        (
                            "resize",
                            action,
                            {"resize": {"flavorRef": dice.choice(["small", "large"])}},
                        ),
                        ("move", f"POST /berth/v1/servers/{server}/move", {}),
                        ("delete", f"DELETE /v1/servers/{server}"),
                        *[("claim",)] * 2,
                    ]
                )
                if kind == "claim":
                    reply = via.claim(server, dice.choice(providers))
                else:
                    reply = via.send(*call, by=OWNER)
                assert reply.status_code < 500, reply.text
                done.append((kind, reply.is_success))
                domains = via(f"GET /berth/v1/groups/{group}")["rules"][0]["domains"]
                assert all(len(domain["members"]) == 1 for domain in domains)
            return done

        with ThreadPoolExecutor(6) as pool:
            outcomes = {outcome for done in pool.map(work, range(6)) for outcome in done}
    kinds = "create", "migrate", "resize", "move", "claim"
    assert {(kind, True) for kind in kinds} | {("create", False), ("claim", False)} <= outcomes
