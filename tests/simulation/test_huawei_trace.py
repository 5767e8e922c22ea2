"""A production trace from Huawei Cloud, in the simulator and over HTTP."""

import json
import signal
from contextlib import suppress

import pytest

import berth
from benchmarks import checker, huawei
from tests.support.commands import Commands, use_environment
from tests.support.outside import shared
from tests.support.server import Server

SLOW = [pytest.mark.release, pytest.mark.timeout(1800)]


@pytest.fixture
def trace():
    return shared("data/traces/huawei-topology")


@pytest.mark.parametrize("sequence", huawei.SEQUENCES)
def test_the_default_strategy_breaks_no_rule_and_refuses_none(trace, sequence, tmp_path, capsys):
    fleet, requests = huawei.convert(trace, sequence, tmp_path)
    summary = Commands(capsys).json("simulate", fleet, requests, "--out", tmp_path / "out")
    report = checker.check_files(fleet, requests, tmp_path / "out")
    assert (report, summary["refused"]) == (checker.Report(4998, 0, []), 0)  # The README's claim.


@pytest.mark.parametrize(
    ("sequence", "racks", "length"),
    [
        ("C1", 8, 700),
        *(pytest.param(name, None, None, marks=SLOW) for name in huawei.SEQUENCES),
    ],
)
def test_a_server_picks_the_same_hosts_and_keeps_them_over_restarts(
    trace, sequence, racks, length, tmp_path, capsys, monkeypatch
):
    fleet, requests = huawei.convert(trace, sequence, tmp_path, racks=racks)
    lines = requests.read_text().splitlines()[:length]
    requests.write_text("\n".join(lines))
    command = Commands(capsys)
    command("simulate", fleet, requests, "--out", tmp_path / "out")
    simulated = map(json.loads, (tmp_path / "out").read_text().splitlines())
    expected = [(s["name"], s["host"], s["allocations"]) for s in simulated if s["host"]]

    with Server(tmp_path) as server, berth.Client(server.url, "admin") as client:
        use_environment(monkeypatch, server.env)
        command("fleet apply", fleet)
        for number, line in enumerate(lines):
            if number == len(lines) // 2:  # What a strategy has learnt must survive too.
                server.stop(signal.SIGKILL)
                server.start()
            with suppress(berth.NoValidHost):
                client.place(json.loads(line))
        server.stop(signal.SIGKILL)
        server.start()
        assert [(s.name, s.host, s.allocations) for s in client.servers()] == expected
    assert len(expected) > len(lines) / 2
