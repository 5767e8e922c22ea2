from datetime import UTC, datetime, timedelta

import pytest

from berth.autopilot.policy import Policy, StandingStill
from berth.autopilot.windows import Window
from berth.model.errors import Invalid
from berth.model.schema.autopilot import ActionMove, ActionView
from berth.model.schema.load import FleetLoad, HostForecast

NOW = datetime(2026, 6, 1, 12, tzinfo=UTC)  # A Monday.


def action(minutes_ago, servers, stage="done", task="rebalance", plan="1"):
    moves = [ActionMove(server, server, "h0", "h1") for server in servers]
    at = NOW - timedelta(minutes=minutes_ago)
    what = {"task": task, "stage": stage, "plan": plan, "moves": moves}
    return ActionView(holder="a", reason="", number=1, at=at, **what)


@pytest.mark.parametrize(
    ("text", "open_hours"),
    [
        ("9-11", [hour + 24 * day for day in range(7) for hour in (9, 10)]),
        ("Mon 22:00-02:00", [22, 23, 24, 25]),
        ("sunday 23:00 - 1:00", [0, 167]),
        ("tue, thu 3:30-5", [28, 76]),
        ("Sun-Mon", [*range(24), *range(144, 168)]),
        ("wed 22-24", [70, 71]),
    ],
)
def test_a_window_is_open_at_these_hours_of_the_week(text, open_hours):
    monday, window = NOW.replace(hour=0), Window.parse(text)
    assert [n for n in range(168) if window.is_open(monday + timedelta(hours=n))] == open_hours


@pytest.mark.parametrize("text", ["", "night", "s 1-2", "25-3", "1:60-2", "mon-tue-wed", "22:00"])
def test_a_wrong_window(text):
    with pytest.raises(Invalid, match="not a window"):
        Window.parse(text)


def test_the_budget_counts_each_move_of_the_last_hour_once_and_no_evacuation_or_advice():
    recent = [
        action(5, "ab"),
        action(9, "abc", "began"),
        action(10, "de", "advised", plan="2"),
        action(20, "fg", task="evacuate", plan="3"),
        action(61, "hi", plan="4"),
    ]
    assert Policy(moves_per_hour=5).moves_left(recent, NOW) == 2
    with pytest.raises(StandingStill, match="budget"):
        Policy(moves_per_hour=3).moves_left(recent, NOW)
    assert Policy(rest=timedelta(minutes=30)).resting(recent, NOW) == set("abcfg")


@pytest.mark.parametrize(("dead", "hosts", "held"), [(1, 2, 0), (2, 20, 0), (2, 19, 1), (3, 3, 1)])
def test_many_dead_hosts_hold_it(dead, hosts, held):
    try:
        Policy().check_dead(dead, hosts)
    except StandingStill:
        assert held
    else:
        assert not held


def test_a_rebalance_needs_fresh_readings_and_a_hot_host():
    def load(fresh, cpu):
        peak = {"VCPU": cpu, "MEMORY_MB": 99}
        return FleetLoad(10, fresh, 10 - fresh, ["VCPU"], [HostForecast("h0", peak, peak)])

    assert (
        Policy().why_rebalance(load(8, 91)) == "h0 is expected to use 91% of its VCPU within a day."
    )
    assert Policy().why_rebalance(load(8, 70)) is None
    with pytest.raises(StandingStill, match="Only 7 of 10"):
        Policy().why_rebalance(load(7, 91))
