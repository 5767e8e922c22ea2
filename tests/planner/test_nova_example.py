"""examples/nova-migrate.sh with the stock `openstack` client, against a fake of Nova's API."""

import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support.outside import ROOT, environment

INSTANCE = "0b0c5d0e-6a55-4b52-9a43-5f6f1c0d2a11"
HYPERVISOR = {"id": 2, "hypervisor_hostname": "n1.example.com", "service": {"id": 2, "host": "n1"}}


class Nova(BaseHTTPRequestHandler):
    def do_GET(self):
        link = {"rel": "self", "href": f"http://127.0.0.1:{self.server.server_port}/v2.1/"}
        version = {"id": "v2.1", "status": "CURRENT", "min_version": "2.1", "version": "2.87"}
        instance = {"id": INSTANCE, "name": "a", "status": "ACTIVE", "addresses": {}, "image": ""}
        instance |= {"flavor": {"original_name": "small"}, "OS-EXT-SRV-ATTR:host": self.server.host}
        replies = {
            "": {"version": version | {"links": [link]}},
            "/os-hypervisors": {"hypervisors": [HYPERVISOR]},
            "/os-hypervisors/detail": {"hypervisors": [HYPERVISOR]},
            "/os-hypervisors/2": {"hypervisor": HYPERVISOR},
            "/os-hypervisors/2/uptime": {"hypervisor": {"uptime": ""}},
            "/os-aggregates": {"aggregates": []},
            f"/servers/{INSTANCE}": {"server": instance},
        }
        reply = replies.get(self.path.partition("?")[0].removeprefix("/v2.1").rstrip("/"))
        self.answer(200 if reply else 404, reply or {})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.asked = body["os-migrateLive"]
        if self.server.succeeds:
            self.server.host = self.server.asked["host"]
        self.answer(202, {})

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


@pytest.mark.parametrize("succeeds", [True, pytest.param(False, marks=pytest.mark.release)])
def test_the_example_migrates_to_the_planned_host_and_notices_a_rollback(succeeds, tmp_path):
    programs = environment("python-openstackclient", "osc-placement")
    with HTTPServer(("127.0.0.1", 0), Nova) as nova:
        nova.host, nova.succeeds = "n0", succeeds
        threading.Thread(target=nova.serve_forever, daemon=True).start()
        variables = {
            "PATH": f"{programs}{os.pathsep}{os.defpath}",
            "HOME": str(tmp_path),
            "OS_AUTH_TYPE": "admin_token",
            "OS_TOKEN": "admin",
            "OS_ENDPOINT": f"http://127.0.0.1:{nova.server_port}/v2.1",
            "BERTH_MOVE_ORIGIN": "placement",
            "BERTH_MOVE_SERVER": INSTANCE,
            "BERTH_MOVE_TARGET": "n1.example.com",
        }
        script = ROOT / "examples/nova-migrate.sh"
        result = subprocess.run([script], env=variables, capture_output=True, text=True)
        nova.shutdown()
    assert result.returncode == (not succeeds), result.stderr
    assert ("still on n0" in result.stderr) == (not succeeds)
    assert (nova.asked["host"], "force" in nova.asked) == ("n1", False)
