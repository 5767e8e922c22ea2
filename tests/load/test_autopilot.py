"""The autopilot against a real server, with a mover that keeps its own account of the machines."""

import os
import random
import signal
import subprocess
import time
from datetime import UTC, datetime, timedelta

import httpx
import pytest

from berth.autopilot.actions import ActionLog
from berth.autopilot.metrics import AutopilotMetrics
from berth.autopilot.pilot import Autopilot, Controls
from berth.autopilot.policy import Policy
from berth.autopilot.turn import Turn
from berth.autopilot.windows import Window
from berth.cli.offline import offline_client
from berth.client.applier import Applier
from berth.client.autopilot import AutopilotClient
from berth.client.load import LoadClient
from berth.client.mover import MoveFailed, Mover, MoveUncertain
from berth.client.plans import Plans
from berth.model.errors import Conflict
from berth.model.schema.autopilot import PauseSpec
from berth.model.schema.load import Series
from tests.load.fleets import host, record, send, server, steady
from tests.support.fleets import group
from tests.support.outside import BIN
from tests.support.ports import free_port
from tests.support.server import Server

HOSTS = [host(f"h{n}") for n in range(4)]
CROWD = [server(name, "h0") for name in "abcd"]


class Machines(Mover):
    def __init__(self):
        self.moved, self.during = [], lambda request: None

    def move(self, request):
        self.during(request)
        self.moved.append(request.name)


class Cloud:
    """Four busy servers on one host of four."""

    def __init__(self, client):
        self.client, self.state, self.machines = client, AutopilotClient(client), Machines()
        client.apply({"hosts": HOSTS, "servers": CROWD})

    def measure(self, threads=7):
        LoadClient(self.client).send(Series({"VCPU": steady(threads)}, name) for name in "abcd")

    def pilot(self, name="one", *, apply=True, fence=None, **policy):
        log = ActionLog(self.state, name, AutopilotMetrics(), lambda _: None)
        applier = Applier(Plans(self.client), self.machines)
        controls = Controls(applier, Turn(self.state, name, 600), fence) if apply else None
        return Autopilot(self.client, log, Policy(**policy), controls, evacuate=bool(fence))

    def log(self):
        return [(action.task, action.stage) for action in self.state.actions()][::-1]


@pytest.fixture
def cloud():
    with offline_client() as client:
        yield Cloud(client)


def test_by_default_it_advises_once_and_moves_nothing(cloud):
    cloud.measure()
    pilot = cloud.pilot(apply=False)
    pilot.round()
    pilot.round()
    (advice,) = cloud.state.actions()
    assert (advice.stage, advice.reason[:38]) == (
        "advised",
        "h0 is expected to use 175% of its VCPU",
    )
    assert Plans(cloud.client).status(advice.plan).state == "ready"
    assert {each.host for each in cloud.client.servers()} == {"h0"}


def test_the_budget_and_the_rest_outlast_a_restart(cloud):
    cloud.measure()
    cloud.pilot(moves_per_hour=2).round()
    assert len(cloud.machines.moved) == 2
    assert cloud.pilot(moves_per_hour=2).round().cause == "budget"
    for name in cloud.machines.moved:
        cloud.client.move(name, host="h0")
    cloud.pilot().round()
    assert sorted(cloud.machines.moved) == list("abcd")


def test_it_stands_still_and_says_why_once(cloud):
    pilot = cloud.pilot()
    assert [pilot.round().cause for _ in range(2)] == ["stale"] * 2
    cloud.measure(threads=3)
    assert pilot.round() is None
    cloud.measure()
    assert cloud.pilot("two").round().cause == "standby"
    in_two_days = (datetime.now(UTC) + timedelta(days=2)).astimezone().strftime("%a")
    assert cloud.pilot(windows=(Window.parse(in_two_days),)).round().cause == "window"
    cloud.state.pause(PauseSpec("Upgrading."))
    assert "Upgrading." in str(pilot.round())
    assert cloud.log() == [(None, "held")] * 3
    assert not list(Plans(cloud.client).all())


def test_an_autopilot_out_of_turn_cannot_begin(cloud):
    cloud.pilot().round()
    with pytest.raises(Conflict, match="not the turn"):
        cloud.pilot("two").log.write("rebalance", "began", "")


def test_a_pause_takes_hold_between_two_moves(cloud):
    cloud.measure()
    cloud.machines.during = lambda _: cloud.state.pause(PauseSpec())
    assert cloud.pilot().round().cause == "paused"
    assert cloud.log() == [("rebalance", "began"), ("rebalance", "stopped"), (None, "held")]
    assert [move.name for move in list(cloud.state.actions())[1].moves] == cloud.machines.moved
    assert len(cloud.machines.moved) == 1
    cloud.state.resume()
    cloud.measure(threads=1)
    assert cloud.pilot().round() is None


def test_after_an_uncertain_move_it_waits_for_the_operator(cloud):
    def time_out(_):
        raise MoveUncertain("No answer.")

    cloud.measure()
    cloud.machines.during, pilot = time_out, cloud.pilot()
    pilot.round()
    assert pilot.round().cause == "busy"
    assert cloud.log() == [("rebalance", "began"), ("rebalance", "failed"), (None, "held")]


def test_a_breach_is_repaired_without_any_readings(cloud):
    servers = [server(name, "h0", groups=["apart"]) for name in "ab"]
    cloud.client.apply({"groups": [group("apart", ("anti-affinity", "host"))], "servers": servers})
    cloud.pilot().round()
    assert cloud.log()[:2] == [("repair", "began"), ("repair", "done")]
    assert not cloud.client.group("apart").in_breach


def test_a_dead_host_is_evacuated_only_if_told_to_and_once_it_is_fenced(cloud):
    def refuse(_):
        raise MoveFailed("The command exited with status 1.")

    cloud.client.mark_down("h0")
    cloud.pilot().round()
    cloud.pilot(fence=refuse).round()
    assert not cloud.machines.moved
    reasons = [action.reason for action in cloud.state.actions() if action.task == "evacuate"]
    assert ["could not be fenced" in reasons[0], "Without --evacuate" in reasons[1]] == [True, True]
    cloud.pilot(fence=cloud.machines.moved.append, moves_per_hour=0).round()
    assert (cloud.machines.moved[0], sorted(cloud.machines.moved[1:])) == ("h0", list("abcd"))


def test_nothing_is_fenced_when_much_of_the_fleet_seems_dead(cloud):
    cloud.client.move("a", host="h1")
    for name in "h0", "h1":
        cloud.client.mark_down(name)
    assert cloud.pilot(fence=pytest.fail).round().cause == "many_dead"


# Each machine's host is in a file of its name. A call that finds its work done must say `resumed`.
MOVER = """#!/bin/sh
cd "$(dirname "$0")/machines"
at=$(tail -n 1 "$BERTH_MOVE_NAME")
[ "$at" = "$BERTH_MOVE_TARGET" ] && [ -n "$BERTH_MOVE_RESUMED" ] && exit 0
[ "$at" = "$BERTH_MOVE_SOURCE" ] || echo "$BERTH_MOVE_NAME" >> ../wrong
sleep 0.03
echo "$BERTH_MOVE_TARGET" >> "$BERTH_MOVE_NAME"
sleep 0.03
"""


def until(condition, pilot):
    while not condition():
        assert pilot.poll() is None
        time.sleep(0.02)


@pytest.mark.parametrize("kills", [3, pytest.param(20, marks=pytest.mark.release)])
def test_killed_at_random_points_it_loses_and_repeats_no_move(tmp_path, kills):
    rng, names = random.Random(kills), [f"s{n}" for n in range(10 + 4 * kills)]
    (tmp_path / "mover").write_text(MOVER)
    (tmp_path / "mover").chmod(0o755)
    (machines := tmp_path / "machines").mkdir()
    for name in names:
        (machines / name).write_text("h0\n")

    def paths():
        return {name: (machines / name).read_text().split() for name in names}

    def log():
        entries = http.get("/autopilot/actions").json()["actions"]
        return [entry for entry in entries if entry["stage"] != "held"]

    def progress():
        """Changes when the first plan is asked for, and at each move."""
        return bool(http.get("/plans").json()["plans"]), paths()

    def start():
        flags = f"--apply --interval 1 --moves-per-hour 200 --metrics {port} --command".split()
        command = [BIN / "berth", "autopilot", *flags, tmp_path / "mover"]
        return subprocess.Popen(command, env=berth.env, process_group=0)

    port = free_port()
    with Server(tmp_path) as berth, berth.http() as http:
        record(
            http,
            [host(f"h{n}", len(names)) for n in range(4)],
            [server(n, "h0", 2, 1) for n in names],
        )
        send(http, step=3600, **{name: [2] * 6 for name in names})
        for _ in range(kills):
            before = progress()
            with start() as pilot:
                try:
                    until(lambda before=before: progress() != before, pilot)
                    time.sleep(rng.uniform(0, 0.12))
                finally:
                    os.killpg(pilot.pid, signal.SIGKILL)
            # Spare the wait for the end of its turn.
            if holder := http.get("/autopilot").json()["holder"]:
                http.put("/autopilot/turn", json={"holder": holder, "seconds": 0})
        assert log()[0]["stage"] == "began"
        with start() as pilot:
            try:
                until(lambda: log()[0]["stage"] == "done", pilot)
                metrics = httpx.get(f"http://127.0.0.1:{port}/metrics", trust_env=False).text
            finally:
                pilot.terminate()
        assert pilot.returncode == 0
        assert http.get("/autopilot").json()["holder"] is None
        booked = {each["name"]: each["host"] for each in http.get("/servers").json()["servers"]}
        done, began = log()

    assert booked == {name: path[-1] for name, path in paths().items()}
    made = {name: path[1:] for name, path in paths().items() if path[1:]}
    assert made == {move["name"]: [move["target"]] for move in began["moves"]}
    assert done["moves"] == began["moves"]
    assert not (tmp_path / "wrong").exists()
    assert "berth_autopilot_last_round_timestamp_seconds" in metrics
