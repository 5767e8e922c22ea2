"""Replies under /v2.1 meet the response schemas in Nova's package, by microversion."""

import json
import subprocess
from uuid import uuid4

import pytest

from berth.api.compute.versions import GROUP_RULES, HYPERVISOR_UUID, LATEST
from tests.compute.cloud import nova_body
from tests.compute.peers import HERE, NOVA, clean_environment
from tests.support.outside import environment

pytestmark = [pytest.mark.release, pytest.mark.timeout(1200)]

# Those at which one of these replies changes in Nova, each with the one before it.
CHANGES = 3, 9, 11, 13, 16, 19, 26, 28, 41, 47, 53, 55, 61, 63, 64, 69, 71, 73, 75, 88, 90, 96, 98
MINORS = {1, *(minor - step for minor in (*CHANGES, LATEST) for step in (0, 1))}


def replies(cloud, minor):
    """Each with the name of the method that would have made it in Nova."""
    seen = []

    def call(handler, line, body=None, by="admin"):
        reply = cloud(line.replace(" ", " /v2.1", 1), body, version=f"compute 2.{minor}", by=by)
        seen.append([handler, f"2.{minor}", reply])
        return reply

    flavor = {"name": "f", "id": "f", "vcpus": 1, "ram": 1, "disk": 0}
    call("flavors.FlavorsController.create", "POST /flavors", {"flavor": flavor})
    call("flavors.FlavorsController.show", "GET /flavors/f")
    call("flavors.FlavorsController.index", "GET /flavors")
    call("flavors.FlavorsController.detail", "GET /flavors/detail")

    of = "aggregates.AggregateController"
    made = call(f"{of}.create", "POST /os-aggregates", {"aggregate": {"name": "a"}})
    path = f"/os-aggregates/{made['aggregate']['id']}"
    call(f"{of}.update", f"PUT {path}", {"aggregate": {"availability_zone": "east"}})
    call(f"{of}._add_host", f"POST {path}/action", {"add_host": {"host": "h0"}})
    call(f"{of}.show", f"GET {path}")
    call(f"{of}.index", "GET /os-aggregates")
    call(f"{of}._remove_host", f"POST {path}/action", {"remove_host": {"host": "h0"}})
    call("availability_zone.AvailabilityZoneController.index", "GET /os-availability-zone")
    call("availability_zone.AvailabilityZoneController.detail", "GET /os-availability-zone/detail")

    of = "server_groups.ServerGroupController"
    policy = {"policy": "affinity"} if minor >= GROUP_RULES else {"policies": ["affinity"]}
    group = call(f"{of}.create", "POST /os-server-groups", {"server_group": {"name": "g"} | policy})
    group = group["server_group"]["id"]
    body = nova_body("f", {"group": group}, imageRef=str(uuid4()))
    server = call("servers.ServersController.create", "POST /servers", body)["server"]["id"]
    call(f"{of}.show", f"GET /os-server-groups/{group}")
    call(f"{of}.index", "GET /os-server-groups")

    of = "servers.ServersController"
    call(f"{of}.show", f"GET /servers/{server}")
    call(f"{of}.update", f"PUT /servers/{server}", {"server": {"name": "new"}})
    call(f"{of}.index", "GET /servers")
    call(f"{of}.detail", "GET /servers/detail")

    of = "hypervisors.HypervisorsController"
    host = call(f"{of}.index", "GET /os-hypervisors")["hypervisors"][0]["id"]
    call(f"{of}.show", f"GET /os-hypervisors/{host}")
    call(f"{of}.detail", "GET /os-hypervisors/detail")

    of = "services.ServiceController"
    call(f"{of}.index", "GET /os-services")
    if minor >= HYPERVISOR_UUID:
        call(f"{of}.update", f"PUT /os-services/{host}", {"forced_down": False})
    else:
        call(f"{of}.update", "PUT /os-services/enable", {"host": "h0", "binary": "nova-compute"})

    for made in f"/servers/{server}", f"/os-server-groups/{group}", path, "/flavors/f":
        cloud(f"DELETE /v2.1{made}")
    return seen


def test_replies_meet_novas_schemas(cloud, tmp_path):
    seen = [reply for minor in sorted(MINORS) for reply in replies(cloud, minor)]
    ran = subprocess.run(
        [environment(*NOVA) / "python", "-Wignore", HERE / "run_nova_schemas.py"],
        input=json.dumps(seen),
        env=clean_environment(tmp_path),
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stderr[-5000:]
    assert not (faults := json.loads(ran.stdout)), "\n".join(faults)
