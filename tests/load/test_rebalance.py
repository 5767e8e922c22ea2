"""Rebalances by measured load. Most skip the search's own process, which is slow to start."""

import random

import pytest

from berth.fleet.fleet import Fleet
from berth.load.expected import ExpectedLoad
from berth.load.layout import Layout
from berth.model.schema.plans import Rebalance
from berth.planner.moves.measured import plan_by_load
from tests.load.fleets import daily, host, record, send, server, steady
from tests.planner import world as worlds
from tests.support.fleets import group


@pytest.fixture
def plan(berth):
    def make(**goal):
        with berth.service.store.read() as live:
            fleet = Fleet(live.records())
        expected = berth.service.load.expected(Layout.of(fleet))
        return plan_by_load(fleet, Rebalance(by="measured", **goal), expected)

    return make


def moves(plan):
    return {move.name: move.target for move in plan.moves}


def two_each(http, **more):
    servers = [server("a", "h0"), server("b", "h0"), server("c", "h1"), server("d", "h1")]
    record(http, [host("h0"), host("h1")], servers, **more)


def test_through_the_api_even_bookings_with_uneven_use_are_evened_out(http):
    two_each(http)
    send(http, a=7, b=6, c=0.5)
    made = http.post("/plans", json={"kind": "rebalance", "by": "measured"}).json()
    while (view := http.get(f"/plans/{made['id']}").json())["state"] == "planning":
        pass
    assert view["state"] == "ready", view["message"]
    highest = view["plan"]["figures"][0]
    assert highest["before"] == 81.2
    assert highest["after"] < 70
    (doubt,) = (each for each in view["plan"]["unverified"] if each["name"] == "d")
    assert "other servers of its flavor" in doubt["reason"]


@pytest.mark.parametrize(
    "goal",
    [{"by": "measured", "aim": "pack"}, {"by": "measured", "resources": ["DISK_GB"]}, {"above": 5}],
)
def test_fields_that_do_not_go_together_are_refused_at_once(http, goal):
    assert http.post("/plans", json={"kind": "rebalance", **goal}).status_code == 400


def test_servers_that_peak_together_are_kept_apart(http, plan):
    two_each(http)
    day, night = daily(1, 7, 6), daily(1, 7, 18)
    send(http, a=day, b=day, c=night, d=night)
    found = plan()
    where = {"a": "h0", "b": "h0", "c": "h1", "d": "h1"} | moves(found)
    assert (len(found.moves), where["a"] != where["b"], where["c"] != where["d"]) == (2, True, True)
    assert found.figures[0].after == pytest.approx(50, abs=1)


@pytest.mark.parametrize("readings", [1, 3, 6])
def test_a_passing_spike_moves_nothing(http, plan, readings):
    two_each(http)
    spike = steady(2)[readings:] + [8] * readings
    send(http, a=spike, b=spike, c=2, d=2)
    assert not plan().moves


def test_a_lasting_rise_does(http, plan):
    two_each(http)
    rise = steady(2)[48:] + [8] * 48
    send(http, a=rise, b=rise, c=2, d=2)
    assert plan().moves


def test_memory_is_balanced_too(http, plan):
    record(http, [host("h0"), host("h1")], [server(name, "h0", gb=100) for name in "ab"])
    send(http, a=0.1, b=0.1)
    send(http, "MEMORY_MB", a=95_000, b=95_000)
    assert list(moves(plan()).values()) == ["h1"]
    assert not plan(resources=["VCPU"]).moves


def test_cpu_is_not_relieved_by_running_a_host_out_of_memory(http, plan):
    hosts = [host("h0"), host("h1")]
    hosts[1]["resources"]["MEMORY_MB"] = {"total": 100 * 1024, "allocation_ratio": 2}
    record(http, hosts, [server("a", "h0"), server("b", "h0"), server("c", "h1", gb=96)])
    send(http, a=8, b=8, c=0)
    send(http, "MEMORY_MB", a=8000, b=8000, c=98_000)
    assert not plan(pinned=["c"]).moves
    assert plan(pinned=["c"], resources=["VCPU"]).moves


def test_a_move_must_earn_the_memory_that_it_copies(http, plan):
    servers = [server("large", "h0", gb=200), server("small", "h0", gb=2), server("busy", "h0")]
    record(http, [host("h0"), host("h1")], servers)
    send(http, large=0.2, small=0.2, busy=6)
    assert moves(plan(pinned=["busy"])) == {"small": "h1"}


def test_tolerance_and_above_are_a_dead_band(http, plan):
    two_each(http)
    send(http, a=4, b=1, c=1, d=1)  # 31% beside 12.5%.
    assert plan(tolerance=18, above=30).moves
    assert not plan(tolerance=19).moves
    assert not plan(above=32).moves


def test_a_hot_host_that_cannot_be_helped_does_not_hide_another_zone(http, plan):
    zones = {"hot": "one", "warm": "two", "cool": "two"}
    hosts = [host(name, availability_zone=zone) for name, zone in zones.items()]
    record(http, hosts, [server("x", "hot", 32), server("a", "warm"), server("b", "warm")])
    send(http, x=20, a=3, b=3)
    found = plan()
    assert list(moves(found).values()) == ["cool"]
    assert [(each.name, "125%" in each.reason) for each in found.left] == [("hot", True)]


def test_a_rule_sends_a_server_to_the_next_best_host(http, plan):
    servers = [server("a", "h0", groups=["apart"]), server("b", "h0"), server("d", "h2")]
    servers.append(server("c", "h1", groups=["apart"]))
    hosts = [host("h0"), host("h1"), host("h2"), host("off")]
    record(http, hosts, servers, groups=[group("apart", ("anti-affinity", "host"))])
    http.post("/hosts/off/disable")
    send(http, a=6, b=8, c=0, d=1)
    assert moves(plan(pinned=["b", "c", "d"])) == {"a": "h2"}


def test_without_readings_the_plan_says_that_it_goes_by_bookings(http, plan):
    record(http, [host("h0"), host("h1")], [server("a", "h0"), server("b", "h0")])
    found = plan()
    assert len(found.moves) == 1
    assert "estimates" in found.warnings[0]
    assert [doubt.name for doubt in found.unverified] == ["VCPU", "MEMORY_MB"]


def test_an_empty_fleet(http, plan):
    assert not plan().moves
    record(http, [host("h0")])
    assert not plan().moves
    assert http.get("/load").json()["servers"] == 0


@pytest.mark.parametrize("seed", range(15))
def test_every_step_keeps_capacity_and_every_rule(seed):
    world, rng = worlds.generate(seed, 8, 30), random.Random(seed)
    fleet = world.fleet()
    before = set(map(repr, fleet.records()))
    use = {name: {"VCPU": rng.random() * guest.size[0]} for name, guest in world.guests.items()}
    goal = Rebalance(by="measured", max_moves=6)
    found = plan_by_load(fleet, goal, ExpectedLoad.given(fleet, ["VCPU"], use))
    assert set(map(repr, fleet.records())) == before
    assert len(found.moves) <= goal.max_moves

    def highest(state):
        loads = dict.fromkeys(world.hosts, 0)
        for name, at in state.items():
            loads[at] += 100 * use[name]["VCPU"] / world.hosts[at].size[0]
        return max(loads.values())

    figure, end = found.figures[0], world.replay(found)
    assert figure.after == pytest.approx(highest(end), abs=0.06)
    assert figure.after <= figure.before == pytest.approx(highest(world.start()), abs=0.06)
    best_single_move = min(highest(state) for state, _ in world.reachable(1))
    assert figure.after <= best_single_move + 2
