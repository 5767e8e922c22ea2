"""Mogan's wire format and its errors."""

import json
from uuid import uuid4

import pytest

from tests.compute.cloud import mogan_body

TENANT = "ann:shop"


def test_a_group_as_mogan_shows_it(cloud):
    reply = cloud.send("POST /v1/server_groups", {"name": "g", "policies": ["affinity"]}, by=TENANT)
    group = reply.json()
    assert reply.status_code == 201
    assert reply.headers["Openstack-Request-Id"].startswith("req-")
    assert cloud(f"GET {reply.headers['Location']}", by=TENANT) == group
    assert group.keys() == {
        *("uuid", "name", "policies", "members", "project_id", "user_id"),
        *("created_at", "updated_at", "links"),
    }
    assert (group["project_id"], group["user_id"]) == ("shop", "ann")
    assert cloud("GET /v1/server_groups") == {"server_groups": []}
    assert cloud.send(f"DELETE /v1/server_groups/{group['uuid']}", by=TENANT).status_code == 204


@pytest.mark.parametrize(
    "body",
    [
        {"name": "g", "policies": []},
        {"name": "g", "policies": ["affinity", "anti-affinity"]},
        {"name": "g", "policies": ["soft-affinity"]},
        {"name": "g", "policies": ["affinity"], "scope": "host"},
        {"name": "", "policies": ["affinity"]},
        {"name": "g" * 256, "policies": ["affinity"]},
        {"name": 7, "policies": ["affinity"]},
        {"policies": ["affinity"]},
    ],
)
def test_a_wrong_group_is_refused(cloud, body):
    error = json.loads(cloud.refused(400, "POST /v1/server_groups", body))
    assert json.loads(error["error_message"])["faultcode"] == "Client"


def test_what_is_missing(cloud):
    absent = str(uuid4())
    for plural in "servers", "server_groups", "flavors", "aggregates":
        cloud.refused(404, f"GET /v1/{plural}/{absent}")
        cloud.refused(400, f"DELETE /v1/{plural}/web")
    for body in (
        mogan_body(absent),
        mogan_body(hints={"group": absent}),
        mogan_body(availability_zone="x"),
    ):
        cloud.refused(404, "POST /v1/servers", body)


@pytest.mark.parametrize("network", [{}, {"net_id": "a", "port_id": "b"}, {"uuid": "a"}])
def test_a_network_is_named_by_one_id(cloud, network):
    assert "networks[0]" in cloud.refused(400, "POST /v1/servers", mogan_body(networks=[network]))
    cloud("POST /v1/servers", mogan_body(networks=[{"port_id": "b"}]))


def test_the_largest_count_that_fits_whole_is_placed(cloud):
    group = cloud("POST /v1/server_groups", {"name": "g", "policies": ["affinity"]})["uuid"]
    cloud.boot(host="h0")
    body = mogan_body(hints={"group": group}, min_count=9, max_count=20)
    cloud.refused(409, "POST /v1/servers", body)
    body["server"]["min_count"] = 2
    first = cloud("POST /v1/servers", body)
    assert (first["name"], first["affinity_zone"] == "r0") == ("bm-1", False)
    assert len(cloud(f"GET /v1/server_groups/{group}")["members"]) == 8
    page = cloud("GET /v1/servers?name=bm&fields=uuid,name&limit=2&sort_dir=asc")["servers"]
    assert [(s["name"], len(s)) for s in page] == [("bm-1", 3), ("bm-2", 3)]


def test_no_patch_puts_a_node_in_two_zones(cloud):
    path = f"/v1/aggregates/{cloud('POST /v1/aggregates', {'name': 'a'})['uuid']}"
    for _ in range(2):
        cloud(f"POST {path}/nodes", {"node": "h0"})
    for step, value in (
        ("/metadata/affinity_zone", "r9"),
        ("/metadata", {"affinity_zone": "r9"}),
        ("/metadata/affinity_zone", ""),
        ("/name/deeper", "x"),
        ("/uuid", "x"),
    ):
        cloud.refused(400, f"PATCH {path}", [{"op": "add", "path": step, "value": value}])
    patch = [{"op": "add", "path": "/metadata/a~1b", "value": "c"}]
    assert cloud(f"PATCH {path}", patch)["metadata"] == {"a/b": "c"}
    assert cloud("GET /berth/v1/hosts/h0")["labels"] == {"a/b": "c", "affinity_zone": "r0"}
    cloud(f"DELETE {path}")
    assert cloud("GET /berth/v1/hosts/h0")["labels"] == {"affinity_zone": "r0"}


def test_flavors(cloud):
    new = {"name": "f", "description": "d", "resources": {"VCPU": "8"}}
    flavor = cloud("POST /v1/flavors", new | {"resource_aggregates": {"affinity_zone": "r2"}})
    path, body = f"/v1/flavors/{flavor['uuid']}", mogan_body(flavor["uuid"], max_count=5)
    assert "resources" not in cloud(f"GET {path}", by=TENANT)
    cloud("POST /v1/servers", body)
    assert sorted(s["node"] for s in cloud("GET /v1/servers/detail")["servers"]) == ["h4", "h5"]
    cloud.refused(409, f"DELETE {path}")
    cloud.refused(400, f"PATCH {path}", [{"op": "replace", "path": "/resources", "value": {}}])
    cloud(f"PATCH {path}", [{"op": "replace", "path": "/disabled", "value": True}])
    assert "disabled" in cloud.refused(400, "POST /v1/servers", body)
