"""`berth plan`, `berth capacity` and `berth simulate --batch`, as an operator runs them."""

import json
import shlex
import signal
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import psutil
import pytest

from benchmarks import vector_packing
from tests.support.outside import BIN, shared
from tests.support.server import Server

AWKWARD = "$(touch oops); --x 'a\" `b`"
# Notes each call, and then does as the file `behave` says.
HOOK = """
import json, os, pathlib, signal, sys
folder = pathlib.Path(__file__).parent
told = json.load(sys.stdin) | {"variable": os.environ["BERTH_MOVE_NAME"]}
with (folder / "calls").open("a") as calls:
    print(json.dumps(told), file=calls)
behave = (folder / "behave").read_text()
if behave == "crash the applier":
    os.kill(os.getppid(), signal.SIGKILL)
sys.exit(behave == "fail")
"""


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("plans")) as server:
        yield server


@pytest.fixture
def server(running):
    """Three hosts, with one server on n0."""
    with running.http() as http:
        for booked in http.get("/servers").json()["servers"]:
            http.delete(f"/servers/{booked['id']}").raise_for_status()
        hosts = [
            {"name": f"n{n}", "resources": {"VCPU": 8}, "labels": {"rack": f"r{n}"}}
            for n in range(3)
        ]
        flavors = [{"name": "small", "resources": {"VCPU": 2}}]
        http.post("/fleet", json={"hosts": hosts, "flavors": flavors}).raise_for_status()
        http.post("/hosts/n0/enable").raise_for_status()
        assert (
            http.post("/servers", json={"name": AWKWARD, "flavor": "small"}).json()["servers"][0][
                "host"
            ]
            == "n0"
        )
    return running


def used(server):
    with server.http() as http:
        return [host["resources"]["VCPU"]["used"] for host in http.get("/hosts").json()["hosts"]]


def drain(server):
    return json.loads(server.run("plan", "drain", "n0", "--json", check=True).stdout)["id"]


def test_a_command_that_fails_is_rolled_back_and_one_that_crashes_is_resumed(server, tmp_path):
    (tmp_path / "hook.py").write_text(HOOK)
    plan, command = drain(server), shlex.join([sys.executable, str(tmp_path / "hook.py")])

    def apply(behave, *flags):
        (tmp_path / "behave").write_text(behave)
        return server.run("plan", "apply", plan, "--command", command, *flags, cwd=tmp_path)

    failed = apply("fail", "--stop-at-refusal")
    assert (failed.returncode, used(server)) == (1, [2, 0, 0])
    assert "Step 1 was rolled back. The command exited with status 1." in failed.stderr

    assert (apply("crash the applier").returncode, used(server)) == (-signal.SIGKILL, [2, 2, 0])
    server.stop()
    server.start()
    assert "--resume" in apply("work").stderr
    done = apply("work", "--resume")
    assert (done.returncode, done.stdout) == (0, f"Plan {plan} is applied.\n")
    assert used(server) == [0, 2, 0]

    calls = list(map(json.loads, (tmp_path / "calls").read_text().splitlines()))
    assert [call["resumed"] for call in calls] == [False, False, True]
    assert {(c["name"], c["variable"], c["source"], c["target"]) for c in calls} == {
        (AWKWARD, AWKWARD, "n0", "n1")
    }
    assert not (tmp_path / "oops").exists()


def test_a_webhook_decides_by_its_status(server):
    statuses, heard = [500, 504, 500], []

    class Mover(BaseHTTPRequestHandler):
        def do_POST(self):
            heard.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(statuses.pop(0))
            self.end_headers()

    plan = drain(server)
    with HTTPServer(("127.0.0.1", 0), Mover) as mover:
        threading.Thread(target=mover.serve_forever, daemon=True).start()
        apply = "plan", "apply", plan, "--webhook", f"http://127.0.0.1:{mover.server_port}/"
        apply += ("--stop-at-refusal",)
        try:
            assert (server.run(*apply).returncode, used(server)) == (1, [2, 0, 0])
            assert (server.run(*apply).returncode, used(server)) == (1, [2, 2, 0])
            # The first call may have worked, so this failure frees nothing.
            assert (server.run(*apply, "--resume").returncode, used(server)) == (1, [2, 2, 0])
        finally:
            mover.shutdown()
    assert (server.run("plan", "confirm", plan, AWKWARD).returncode, used(server)) == (0, [0, 2, 0])
    assert heard[0]["allocations"] == {"n1": {"VCPU": 2}}


def test_a_stale_plan_runs_no_command_and_says_why(server):
    plan = drain(server)
    with server.http() as http:
        http.post("/servers", json={"name": "big", "resources": {"VCPU": 7}}).raise_for_status()
    result = server.run("plan", "apply", plan, "--command", "false")
    assert (result.returncode, used(server)) == (1, [2, 7, 0])
    assert "Step 1 no longer holds" in result.stderr
    assert "n1 is 1 VCPU short" in result.stderr
    assert server.run("plan", "apply", plan).returncode == 2


def test_a_drain_that_leaves_a_server_says_why_and_exits_3(server):
    result = server.run("plan", "drain", "r0", "--scope", "rack", "--pin", AWKWARD)
    assert (result.returncode, "It is pinned." in result.stdout) == (3, True)


def test_a_batch_from_a_table_and_the_capacity_that_is_left(server, tmp_path):
    path = tmp_path / "batch.csv"
    path.write_text("name;flavor;count;Rack\nweb;small;3;r2\ndb;smal;1;\n")
    assert "batch.csv, line 3" in server.run("plan", "batch", path).stderr.replace(":3", ", line 3")
    path.write_text(path.read_text().replace("smal;", "small;"))
    plan = json.loads(server.run("plan", "batch", path, "--json", check=True).stdout)["id"]
    server.run("plan", "apply", plan, check=True)
    assert used(server) in ([4, 0, 6], [2, 0, 8])
    assert (
        "Room for 7 more of small." in server.run("capacity", "-f", "small", "--by", "rack").stdout
    )
    assert server.run("capacity", "--if-lost", "rack").returncode == 3  # web is tied to r2.


def test_a_batch_simulation_beats_the_best_published_heuristic():
    instance = shared("data/traces/vector-packing/triplet/classF_120_5_0.vbp")
    assert (
        vector_packing.hosts_used(instance, "--batch", "--time-limit", "200") <= 42
    )  # Theirs: 46.


def test_an_interrupted_batch_simulation_gives_its_best_so_far(tmp_path):
    instance = shared("data/traces/vector-packing/new/class1_250_5_0.vbp")
    fleet, requests = vector_packing.convert(instance, tmp_path)
    command = [
        BIN / "berth",
        "simulate",
        fleet,
        requests,
        "--batch",
        "--time-limit",
        "600",
        "--json",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        # OR-Tools is loaded only once the search is on.
        while not any("ortools" in part.path for part in psutil.Process(process.pid).memory_maps()):
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        summary = json.loads(process.communicate()[0])
    assert (process.returncode, summary["placed"]) == (0, 250)
