"""`berth simulate --compare` and `--plot`."""

import sys
from pathlib import Path

import pytest

from berth.files.requests import parse_requests
from berth.fleet.fleet import Fleet
from berth.scheduler.scoring import strategy_named
from berth.simulation.course import Course
from berth.simulation.replay import read_steps, replay
from tests.support import fleets
from tests.support.commands import Commands


@pytest.fixture
def berth(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    Path("fleet.csv").write_text("name,VCPU\nn1,4\nn2,4\n")
    Path("asks.csv").write_text("name,VCPU\na,2\nb,2\nc,4\n")
    return Commands(capsys)


def test_each_strategy_starts_from_the_same_fleet(berth):
    summaries = berth.json("simulate fleet.csv asks.csv --compare")["summaries"]
    refused = {summary["strategy"]: summary["refused"] for summary in summaries}
    assert refused == {"balanced": 0, "pack": 0, "spread": 1}
    rows = [line.split() for line in berth("simulate fleet.csv asks.csv --compare").splitlines()]
    assert rows[0] == ["STRATEGY", "BALANCED", "PACK", "SPREAD"]
    assert ["for", "capacity", "0", "0", "1"] in rows
    assert ["VCPU", "in", "use", "100.0%", "100.0%", "50.0%"] in rows


def test_the_plot_names_each_strategy_and_takes_a_file_name_as_text(berth):
    pytest.importorskip("matplotlib")
    Path("asks.csv").rename("$^$.csv")
    berth("simulate fleet.csv $^$.csv --compare --plot plot.svg")
    for text in ("balanced: 0 refused", "spread: 1 refused", "VCPU in use", "$^$.csv on fleet.csv"):
        assert text in Path("plot.svg").read_text()
    berth("simulate fleet.csv $^$.csv --plot PLOT.PNG")
    assert Path("PLOT.PNG").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("flags", "status", "advice"),
    [
        ("--compare --strategy pack", 2, "--strategy"),
        ("--compare --out out", 2, "--out"),
        ("--plot plot.png --batch", 2, "--batch"),
        ("--plot plot.png --out plot.png", 2, "--out"),
        ("--plot plot.gif", 2, ".png, .svg or .pdf"),
        ("--plot nowhere/plot.png", 1, "no folder"),
        ("--plot plot.png", 1, "berth-scheduler[plot]"),
    ],
)
def test_what_cannot_be_done_is_said_at_once(berth, monkeypatch, flags, status, advice):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert advice in berth.fails(f"simulate fleet.csv asks.csv {flags}", status=status)
    assert not Path("plot.png").exists()


def test_a_course_follows_arrivals_and_departures():
    fleet = fleets.build(hosts=fleets.racks(1, 2, vcpu=2))
    lines = b'{"name": "vm", "count": 3, "resources": {"VCPU": 1}}\n{"delete": "vm-3"}\n'
    steps = read_steps(fleet, parse_requests(lines, "requests"))
    course = Course(fleet, steps)
    replay(fleet, steps, strategy_named("pack"), lambda done: course.advance())
    assert (course.asked, course.hosts_used) == ([0, 3, 3], [0, 2, 1])
    assert course.fullness == {"VCPU": [0, 0.75, 0.5]}
    assert Course(Fleet(), []).hosts_used == [0]
