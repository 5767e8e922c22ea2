"""Plans and verdicts, tried on a whole Nova. BERTH_TEST_SEEDS=1,2,3 picks other clouds."""

import json
import os
import subprocess
import time
from contextlib import contextmanager

import httpx
import pytest

from berth.cli.main import main
from tests.support.commands import use_environment
from tests.support.outside import BIN, shared
from tests.support.server import Server

pytestmark = [pytest.mark.release, pytest.mark.timeout(2400)]

SEEDS = os.environ.get("BERTH_TEST_SEEDS", "1").split(",")
SUCCEEDED = ("completed", "confirmed", "done")
ENDED = (*SUCCEEDED, "finished", "error", "failed")


@contextmanager
def nova_cloud(seed, folder, placement):
    command = [shared("tools/nova-cloud"), "--seed", seed, "--log", folder / "nova.log"]
    command += ["--placement", placement] if placement else []
    env = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=env) as process:
        try:
            yield json.loads(process.stdout.readline())
        finally:
            process.terminate()


class Oracle:
    """Nova as an operator without Berth would use it."""

    def __init__(self, url):
        headers = {"X-Auth-Token": "admin", "OpenStack-API-Version": "compute 2.74"}
        self.http = httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=300)

    def get(self, path, key):
        return self.http.get(path).raise_for_status().json()[key]

    def instances(self):
        """By id: the host and the status of each, once none is busy."""
        while True:
            moving = any(m["status"] not in ENDED for m in self.get("/os-migrations", "migrations"))
            listed = self.get("/servers/detail?all_tenants=1", "servers")
            if not (moving or any(each["OS-EXT-STS:task_state"] for each in listed)):
                return {s["id"]: (s["OS-EXT-SRV-ATTR:host"], s["status"]) for s in listed}
            time.sleep(1)

    def on(self, host):
        return {id_: state for id_, (at, state) in self.instances().items() if at == host}

    def services(self):
        return {s["host"]: s for s in self.get("/os-services?binary=nova-compute", "services")}

    def set_service(self, host, **change):
        self.http.put(f"/os-services/{self.services()[host]['id']}", json=change).raise_for_status()

    def failures(self):
        migrations = self.get("/os-migrations", "migrations")
        return [m for m in migrations if m["status"] not in SUCCEEDED]

    def try_to_empty(self, host):
        """Let Nova choose each target. Returns the instances that it could not move."""
        down = self.services()[host]["forced_down"]
        for id_, status in self.on(host).items():
            actions = [{"os-migrateLive": {"host": None, "block_migration": "auto"}}]
            if down:
                actions = [{"os-resetState": {"state": "error"}}, {"evacuate": {}}]
            elif status == "SHUTOFF":
                actions = [{"migrate": None}]
            for action in actions:
                self.http.post(f"/servers/{id_}/action", json=action).raise_for_status()
            self.instances()
        return self.on(host)


@pytest.mark.parametrize("role", ["beside", "placement"])
@pytest.mark.parametrize("seed", SEEDS)
def test_nova_agrees(capsys, monkeypatch, tmp_path, seed, role):
    with (
        Server(tmp_path, "--workers", 1) as server,
        nova_cloud(seed, tmp_path, server.url if role == "placement" else None) as urls,
    ):
        use_environment(monkeypatch, server.env)
        monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", urls["clouds_yaml"])
        trial = Trial(capsys, Oracle(urls["compute"]))
        trial.run()
        (tmp_path / "tally").write_text(f"{seed} {role} {trial.tally}\n")


class Trial:
    def __init__(self, capsys, nova):
        self.capsys, self.nova, self.errors = capsys, nova, ""
        self.tally = dict.fromkeys(["live", "cold", "restart", "left", "fits", "short"], 0)

    def run(self):
        self.follow()
        services = self.nova.services()
        (down,) = (host for host in services if services[host]["forced_down"])
        (disabled,) = (host for host in services if services[host]["status"] == "disabled")
        assert self.empty("evacuate", down) == {}
        assert self.empty("drain", disabled) == {}
        self.apply("rebalance --max-moves 6")

        # One host with an affinity group, which Nova will not move, and the fullest other.
        (together,) = {s["host"] for s in self.servers() if s["group"] == "app"}
        hosts = [s["host"] for s in self.servers() if s["host"] != together]
        assert len(self.empty("drain", together)) >= 3
        self.empty("drain", max(sorted(hosts), key=hosts.count))
        self.apply("rebalance --aim pack --max-moves 4")

        for verdict in "fits", "fits", "short", "short":
            self.lose_a_host_that(verdict)
        assert min(self.tally[key] for key in ("live", "restart", "fits", "short")) > 0

    def follow(self):
        self.json("follow openstack --os-cloud nova --once")

    def json(self, line):
        """A command's result. Status 3 says that something is left, or would be."""
        with pytest.raises(SystemExit) as end:
            main([*line.split(), "--json"])
        result, self.errors = self.capsys.readouterr()
        assert end.value.code in (0, 3), self.errors
        return json.loads(result)

    def servers(self):
        return self.json("server list")["servers"]

    def apply(self, goal):
        """Nova takes every move as planned, and Berth ends with each instance where Nova has it."""
        before, failures = self.nova.instances(), self.nova.failures()
        planned = self.json(f"plan {goal} --time-limit 10")
        moves = [move for step in planned["plan"]["steps"] for move in step["moves"]]
        assert planned["plan"]["unverified"] == []
        self.json(f"plan apply {planned['id']} --openstack --os-cloud nova")
        assert self.nova.failures() == failures, self.errors
        expected = before | {m["server"]: (m["target"], before[m["server"]][1]) for m in moves}
        assert self.nova.instances() == expected, self.errors
        seen = {server["id"]: server["host"] for server in self.servers()}
        assert seen == {id_: host for id_, (host, _) in expected.items()}
        for move in moves:
            self.tally[move["how"]] += 1

    def empty(self, kind, host):
        """Returns what is left on the host, none of which Nova can move either."""
        self.apply(f"{kind} {host}")
        if kind == "drain":
            assert self.nova.services()[host]["status"] == "disabled"
        left = self.nova.on(host)
        assert self.nova.try_to_empty(host).keys() == left.keys()
        self.tally["left"] += len(left)
        self.follow()
        return left

    def lose_a_host_that(self, verdict):
        losses = self.json("capacity --if-lost host")["domains"]
        assert {loss["verdict"] for loss in losses} <= {"fits", "short"}
        alive = {host for host, each in self.nova.services().items() if not each["forced_down"]}
        sample = [x for x in losses if x["verdict"] == verdict and x["name"] in alive]
        if not any(loss["servers"] for loss in sample):
            return
        host = max(sample, key=lambda loss: loss["servers"])["name"]
        self.nova.set_service(host, forced_down=True)
        self.follow()
        assert bool(self.empty("evacuate", host)) == (verdict == "short")
        self.tally[verdict] += 1
