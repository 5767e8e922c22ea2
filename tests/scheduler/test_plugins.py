"""The example plug-ins, found through their entry points as an installed package's would be."""

import tomllib

import pytest

from berth.model.errors import Invalid, Unavailable
from berth.model.schema.plans import Drain
from berth.planner.capacity.count import capacity
from berth.planner.capacity.failure import survey
from berth.planner.deadline import Deadline
from berth.planner.moves.goals import plan_moves
from berth.scheduler import plugins
from berth.scheduler.scoring import strategy_named
from tests.support.fleets import book, build, host, hosts_of, order
from tests.support.outside import ROOT

EXAMPLE = ROOT / "examples/plugins"
BIG = {"VCPU": 32}


@pytest.fixture
def installed(tmp_path, monkeypatch):
    groups = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]["entry-points"]
    lines = []
    for group, points in groups.items():
        lines += [f"[{group}]", *(f"{name} = {target}" for name, target in points.items())]
    (folder := tmp_path / "site_rules-1.dist-info").mkdir()
    (folder / "METADATA").write_text("Name: site-rules\nVersion: 1\n")
    (folder / "entry_points.txt").write_text("\n".join(lines))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLE)
    plugins.installed.cache_clear()
    yield
    plugins.installed.cache_clear()


@pytest.mark.usefixtures("installed")
def test_a_filter_holds_in_bookings_capacity_and_plans():
    fleet = build(hosts=[host("air", 64), host("wet", 32, cooling="liquid")])
    assert capacity(fleet, "x", order(fleet, resources=BIG)).fits == 1
    assert hosts_of(book(fleet, resources=BIG)) == ["wet"]
    reason = "1 is ruled out by the filter cooling"
    assert reason in book(fleet, resources=BIG).decision.refusal.message
    plan = plan_moves(fleet, Drain(["wet"]))
    assert not plan.moves
    assert reason in plan.left[0].reason
    assert survey(fleet, "host", Deadline(30)).survives is False
    assert hosts_of(book(fleet)) == ["air"]


@pytest.mark.usefixtures("installed")
@pytest.mark.parametrize(
    ("strategy", "best"), [("spread", "big"), ("spread,green=0.1", "big"), ("spread, green", "sun")]
)
def test_scorers_add_up_by_weight(strategy, best):
    fleet = build(hosts=[host("big", 16), host("sun", 8, power="solar")])
    assert hosts_of(book(fleet, strategy)) == [best]


@pytest.mark.parametrize(
    "plugin", [lambda hosts, _: hosts.free("VCPU") > 0, lambda *_: [1, 2, 3], lambda *_: None]
)
def test_a_filter_that_fails_stops_the_decision(plugin, monkeypatch):
    monkeypatch.setattr(plugins, "installed", lambda _: {"odd": plugin})
    with pytest.raises(Unavailable, match="plug-in odd failed"):
        book(build(hosts=[host("a"), host("b")]))


@pytest.mark.parametrize("text", ["pack,", "pack=", "pack=nan", "pakc=2", ""])
def test_a_wrong_strategy_is_named(text):
    with pytest.raises(Invalid):
        strategy_named(text)
