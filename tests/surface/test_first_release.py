"""The first release's client against today's server, once others have used what came later."""

import json
import os
import subprocess
import sys
import time

import pytest

import berth
from berth.model.records import Outage
from tests.support.outside import ROOT
from tests.support.server import InProcess, Server

RELEASE = "67f2087"
SIZE = {"VCPU": 8, "MEMORY_MB": 8192}
SMALL = {"VCPU": 1, "MEMORY_MB": 512}
PINNED = {"hw:cpu_policy": "dedicated", "hw:emulator_threads_policy": "isolate"}
FLEET = {
    "hosts": [
        *({"name": name, "resources": SIZE, "labels": {"rack": name}} for name in "abcd"),
        {
            "name": "numa",
            "resources": {"PCPU": 4, "MEMORY_MB": 4096},
            "numa": [{"node": 0, "dedicated": [[0, 2], [1, 3]], "memory_mb": 4096}],
        },
        {
            "name": "odd",
            "resources": {
                "DISK_GB": 10,
                "CUSTOM_A": {"total": 4, "min_unit": 3, "max_unit": 2, "unchecked": True},
                "CUSTOM_B": {"total": 1, "allocation_ratio": 2e6},
            },
        },
    ],
    "flavors": [
        {"name": "small", "resources": SMALL, "prefer": {"labels": {"rack": "a"}}},
        {"name": "pinned", "resources": SMALL, "specs": PINNED},
        {"name": "avx", "resources": SMALL, "specs": {"trait:HW_CPU_X86_AVX": "required"}},
    ],
    "groups": [{"name": "web", "rules": [{"policy": "soft-anti-affinity"}]}],
    "servers": [
        {"name": "a1", "host": "a", "flavor": "small", "groups": ["web"]},
        {"name": "a2", "host": "a", "flavor": "small", "groups": ["web"]},
        {"name": "off", "host": "b", "flavor": "small", "power": "stopped"},
        {"name": "c1", "host": "c", "flavor": "small"},
    ],
    "nova": {"image_metadata_prefilter": True},
    "keep_spare": ["rack"],
}
LATER_REQUEST = {"name": "new", "flavor": "small", "groups": ["web"], "specs": {"hw:x": "y"}}
# Each goal, and what the first release is told that it is.
APPLIED = [
    ({"kind": "drain", "names": ["a"], "within": [], "avoid": ["b"]}, {"names": ["a"]}),
    ({"kind": "rebalance", "aim": "room", "flavor": "small"}, {"aim": "pack"}),
    ({"kind": "repair", "soft": True}, {}),
    (
        {"kind": "batch", "requests": [LATER_REQUEST]},
        {"requests": [{"name": "new", "flavor": "small"}]},
    ),
]
REFUSED = [
    ({"kind": "drain", "names": ["a", "b"]}, "moves stopped servers"),
    ({"kind": "drain", "names": ["c"]}, "restarts the servers of dead hosts"),
    ({"kind": "evacuate", "names": ["c"]}, "restarts the servers of dead hosts"),
    ({"kind": "rolling"}, "empties hosts in waves"),
]


def set_up(http):
    http.post("/fleet", json=FLEET).raise_for_status()
    http.post("/hosts/c/down").raise_for_status()


def planned(http, goal):
    path = f"/plans/{http.post('/plans', json=goal).raise_for_status().json()['id']}"
    while (view := http.get(path).json())["state"] == "planning":
        time.sleep(0.05)
    assert view["state"] == "ready", view["message"]
    return path


def everything(http):
    return http.get("/fleet", params={"servers": True}).raise_for_status().json()


@pytest.fixture
def app(tmp_path):
    with InProcess(tmp_path) as app:
        yield app


@pytest.fixture
def clients(app):
    """Any program of today, and one with the first release's headers."""
    with app.http() as new, app.http(None) as old:
        old.headers["Authorization"] = "Bearer admin"
        set_up(new)
        yield new, old


def test_its_export_has_only_what_it_can_read_and_changes_nothing_when_applied(clients):
    new, old = clients
    before, exported = everything(new), old.get("/fleet").json()
    assert exported.keys() <= {"hosts", "scopes", "flavors", "groups"}
    assert exported["hosts"][-2:] == [
        {
            "name": "numa",
            "resources": {"PCPU": 4, "MEMORY_MB": 4096},
            "traits": ["HW_CPU_HYPERTHREADING"],
        },
        {"name": "odd", "resources": {"DISK_GB": 10}},
    ]
    assert exported["flavors"] == [
        {"name": "small", "resources": SMALL},
        {"name": "pinned", "resources": {"PCPU": 2, "MEMORY_MB": 512}},
        {"name": "avx", "resources": SMALL, "traits": ["HW_CPU_X86_AVX"]},
    ]
    old.post("/fleet", json=exported).raise_for_status()
    assert everything(new) == before


@pytest.mark.parametrize(("goal", "shown"), APPLIED, ids=[goal["kind"] for goal, _ in APPLIED])
def test_it_reads_and_applies_a_plan_of_live_moves_whatever_the_goal(clients, goal, shown):
    new, old = clients
    path = planned(new, goal)
    view = old.get(path).json()
    assert view["goal"] == {"kind": goal["kind"], **shown}
    assert "Upgrade berth to see" in view["message"]
    assert new.get(path).json()["goal"] == goal
    assert old.post(f"{path}/begin", json={"step": 1}).json()["state"] in ("applying", "done")


@pytest.mark.parametrize(("goal", "reason"), REFUSED)
def test_it_reads_but_cannot_begin_a_plan_that_it_would_get_wrong(clients, goal, reason):
    new, old = clients
    path, before = planned(new, goal), everything(new)
    view, refusal = old.get(path).json(), f"Plan 1 {reason}. Upgrade berth to apply it."
    assert (view["kind"], view["goal"]["kind"], view["message"]) == (goal["kind"], "drain", refusal)
    reply = old.post(f"{path}/begin", json={"step": 1})
    assert reply.status_code == 409
    assert refusal in reply.json()["error"]["message"]
    assert (everything(new), new.get(path).json()["state"]) == (before, "ready")
    old.headers["User-Agent"] = "my-script"
    assert old.post(f"{path}/begin", json={"step": 1}).json()["state"] == "applying"


def test_it_cannot_take_over_steps_that_were_begun_side_by_side_or_sent_elsewhere(clients):
    new, old = clients
    new.delete("/groups/web").raise_for_status()  # Members of a group move one after another.
    path = planned(new, {"kind": "drain", "names": ["a"]})
    target = new.get(path).json()["plan"]["steps"][0]["moves"][0]["target"]
    new.post(f"{path}/begin", json={"step": 2, "alongside": True}).raise_for_status()
    assert "several steps" in old.post(f"{path}/begin", json={"step": 1, "resume": True}).text
    new.post(f"{path}/abort").raise_for_status()
    new.post(f"{path}/begin", json={"step": 1, "not_on": [target]}).raise_for_status()
    new.post(f"{path}/abort").raise_for_status()
    # It would move the machine to the host that it read, while the planned one was booked.
    assert "another host" in old.post(f"{path}/begin", json={"step": 1}).text


def test_it_still_drains_a_host_whose_agent_is_silent(app, clients):
    new, old = clients
    silence = Outage(new.get("/hosts/a").json()["id"], since=time.time())
    app.service.store.write(lambda tx: tx.put(silence))
    path = planned(old, {"kind": "drain", "names": ["a"]})
    view = old.get(path).json()
    assert (view["message"], view["plan"]["steps"][0]["moves"][0]["how"]) == ("", "restart")
    assert old.post(f"{path}/begin", json={"step": 1}).json()["state"] == "applying"


def test_the_client_of_today_is_not_taken_for_it(tmp_path):
    with Server(tmp_path) as server, berth.Client(server.url, "admin") as client:
        client.apply(FLEET)
        assert client.export().flavors[1].specs == PINNED


@pytest.mark.release  # It needs the repository's history.
def test_the_real_command_of_the_first_release(tmp_path):
    archive = subprocess.check_output(["git", "archive", RELEASE, "src"], cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", tmp_path], input=archive, check=True)

    def old(line, status=0):
        env = server.env | {"PYTHONPATH": os.fspath(tmp_path / "src")}
        command = [sys.executable, "-m", "berth", *line.split()]
        done = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == status, (line, done.stderr)
        return done.stderr if status else done.stdout

    with Server(tmp_path) as server, server.http() as http:
        assert "evacuate" not in old("plan --help")
        set_up(http)
        for request in LATER_REQUEST, {"name": "db", "flavor": "pinned", "host": "numa"}:
            http.post("/servers", json=request).raise_for_status()
        before = everything(http)
        old("fleet export --out fleet.yaml")
        old("fleet apply fleet.yaml")
        for goal, reason in REFUSED:
            number = planned(http, goal).removeprefix("/plans/")
            assert "Upgrade berth" in old(f"plan show {number}")
            assert reason in old(f"plan apply {number} --command false", status=1)
        assert everything(http) == before
        for goal, _ in APPLIED:
            old(f"plan apply {planned(http, goal).removeprefix('/plans/')} --book-only")
        assert len(json.loads(old("plan list --json"))["plans"]) == len(REFUSED + APPLIED)
        for noun in "host", "flavor", "server", "group", "decision":
            assert json.loads(old(f"{noun} list --json"))[f"{noun}s"]
        for line in "events", "audit", "capacity", "host show numa", "flavor show pinned":
            assert json.loads(old(f"{line} --json"))
