"""The real python-moganclient against `berth serve`."""

import json
import subprocess

from tests.compute.peers import CLIENTS, HERE, clean_environment
from tests.support.outside import environment
from tests.support.server import Server


def test_a_tenant_places_groups_on_whole_nodes(tmp_path):
    nodes = [f"m{i}" for i in range(1, 9)]
    hosts = [{"name": name, "resources": {"CUSTOM_BAREMETAL_GOLD": 1}} for name in nodes]
    with Server(tmp_path) as server, server.http() as http:
        http.post("/fleet", json={"hosts": hosts}).raise_for_status()
        command = [environment(*CLIENTS) / "python", HERE / "run_moganclient.py", server.url]
        ran = subprocess.run(
            command, env=clean_environment(tmp_path), capture_output=True, text=True
        )
    assert ran.returncode == 0, ran.stderr
    seen = json.loads(ran.stdout)
    assert (seen["nodes"], seen["zones"], seen["flavors"]) == (nodes, ["nova"], ["gold"])
    assert seen["z2"] == nodes[2:6]
    assert seen["two zones"][0] == 400
    assert seen["first"] == "db-1"
    assert seen["apart"] == seen["apart afterwards"] == ["default", "z1", "z2"]
    status, why = seen["refusal"]
    assert status == 409
    assert "5 are in affinity zones that group apart already uses" in why
    assert seen["together"] == ["z2"] * 3
    assert len(set(seen["nodes in use"])) == 6
    assert seen["stranger"] == [404, 404, 404, 0]
    assert seen["all groups"] == ["apart", "together"]
    assert seen["left"] == [[]]
