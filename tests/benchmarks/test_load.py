"""The claims about measured load, on the traces."""

import pytest

from benchmarks import load
from tests.support.outside import program, shared

pytestmark = [pytest.mark.release, pytest.mark.timeout(1800)]


def test_a_rebalance_leaves_less_excess_than_hbal():
    program("hbal", "ganeti-htools")
    excess = load.compare_rebalances(shared("data/traces"), [1, 2, 3, 4])
    assert excess["Berth"] <= 0.85 * excess["hbal"]


def test_a_week_under_the_autopilot():
    week = load.compare_weeks(shared("data/traces"), [2], fill=0.8)
    (overloaded, moves, restless, _), rule = week["autopilot, at 85%"], week["threshold at 85%"]
    assert overloaded < min(rule[0], week["no balancing"][0])
    assert moves < rule[1]
    assert restless == 0
    assert week["autopilot, steady load"][3] == 0
