"""The applier against a real server and pretend machines: order, limits, refusals and crashes."""

import random
import threading

import pytest

from berth.client.applier import Applier, Limits
from berth.client.mover import MoveFailed, MoveUncertain
from berth.model.errors import Conflict
from berth.model.names import DISABLED
from berth.model.records import Rule
from berth.model.schema.plans import (
    BeginSpec,
    ConfirmSpec,
    Drain,
    Evacuate,
    Rebalance,
    Repair,
    Rolling,
)
from berth.planner.moves.goals import plan_moves
from berth.service.plans import search_process
from tests.planner.machines import Machines, search_here, serving
from tests.planner.world import Guest, Host, World, generate
from tests.store.test_formats import load
from tests.support.server import InProcess

# Too short for the solver to start, so that these tests are quick.
SOON = {"time_limit": 0.7}
GOALS = {
    "drain": Drain(names=["h0", "h1"], **SOON),
    "waiver": Drain(names=["h0", "h1"], allow_breach=["g0"], **SOON),
    "evacuate": Evacuate(names=["h0", "h1"], **SOON),
    "rolling": Rolling(**SOON),
    "even": Rebalance(**SOON),
    "pack": Rebalance(aim="pack", staging=True, **SOON),
    "room": Rebalance(aim="room", flavor="large", **SOON),
    "repair": Repair(staging=True, **SOON),
}


def seeds(quick, release):
    return [
        *range(quick),
        *(pytest.param(n, marks=pytest.mark.release) for n in range(quick, release)),
    ]


@pytest.fixture(autouse=True)
def _no_search_process(monkeypatch):
    monkeypatch.setattr(search_process, "run", search_here)


def planned(plans, goal):
    return plans.wait(plans.create(goal).id)


def booked(plans):
    return {server.name: server.host for server in plans.client.servers()}


def disabled(plans):
    return {host.name for host in plans.client.hosts() if not host.enabled}


def world_of(hosts, **guests):
    """Like hosts, each in a rack of its own, and guests a quarter of their size."""
    return World(
        {name: Host((8, 8), rack=f"r-{name}") for name in hosts},
        {name: Guest((2, 2), host) for name, host in guests.items()},
    )


@pytest.mark.parametrize("seed", seeds(3, 60))
@pytest.mark.parametrize("kind", GOALS)
def test_steps_hold_in_any_order_that_their_plan_allows(kind, seed):
    world, rng = generate(seed, 12, 22, breaches=kind == "repair"), random.Random(seed)
    plan = plan_moves(world.fleet(), GOALS[kind])
    ends = []
    for _ in range(10):
        machines = Machines(world, getattr(GOALS[kind], "allow_breach", ()))
        finished, running, numbers = set(), set(), range(1, len(plan.steps) + 1)
        while len(finished) < len(plan.steps):
            done = min(set(numbers) - finished) - 1
            ready = [n for n in numbers if n not in running and plan.may_begin(n, done, finished)]
            if ready and (not running or rng.random() < 0.8):
                running.add(number := rng.choice(ready))
                step = plan.steps[number - 1]
                assert step.emptied not in {*machines.where.values(), *machines.arriving.values()}
                for move in step.moves:
                    machines.start(move, step.group is not None)
            else:
                running.remove(number := rng.choice(sorted(running)))
                finished.add(number)
                for move in plan.steps[number - 1].moves:
                    machines.finish(move)
        ends.append(machines.where)
    assert ends == [world.start() | {move.name: move.target for move in plan.moves}] * 10


@pytest.mark.parametrize("seed", seeds(2, 40))
@pytest.mark.parametrize("kind", GOALS)
def test_refusals_and_crashes_lose_no_booking_and_leave_no_plan_stuck(kind, seed, tmp_path):
    world, goal = generate(seed, 10, 18, breaches=kind == "repair"), GOALS[kind]
    machines = Machines(world, getattr(goal, "allow_breach", ()))
    machines.misbehave(seed)
    with serving(world, tmp_path) as plans:
        for host in goal.names if kind == "evacuate" else ():
            plans.client.mark_down(host)
        applier = Applier(plans, machines, Limits(4, 2), maintain=machines.maintain)
        planned(plans, goal)
        result = None
        while result is None:
            try:
                result = applier.run(list(plans.all())[-1].id, resume=True)
            except MoveUncertain:
                assert set(machines.arriving) <= set(list(plans.all())[-1].awaited)
            except Conflict:  # Targets that were changed before a crash took the room it needs.
                assert list(plans.all())[-1].state == "stale"
                planned(plans, goal)
        assert (booked(plans), machines.arriving) == (machines.where, {})
        assert {plan.state for plan in plans.all()} <= {"done", "failed", "stale"}
        assert result.left or result.status.state == "done"
        if kind == "rolling":
            assert disabled(plans) == {n for n, h in world.hosts.items() if DISABLED in h.traits}
            assert machines.disabled == set()


def test_independent_moves_run_side_by_side_within_both_limits(tmp_path):
    guests = {f"{host}{n}": host for host in "abcd" for n in range(2)}
    world = world_of("abcdwxyz", **guests)
    machines, together = Machines(world), threading.Barrier(3)
    machines.pause = lambda: len(machines.calls) <= 3 and together.wait(60)
    with serving(world, tmp_path) as plans:
        plan = planned(plans, Drain(names=list("abcd")))
        result = Applier(plans, machines, Limits(parallel=3)).run(plan.id)
    assert (result.status.state, len(result.moved)) == ("done", 8)
    assert (machines.most_at_once, machines.most_on_a_host) == (3, 1)
    assert machines.disabled == set("abcd")


def test_a_refused_server_is_offered_the_next_best_hosts_and_then_left(tmp_path):
    world = world_of("abcde", fussy="a", stuck="a", easy="a", c1="c", d1="d", d2="d", e1="e")
    world.guests["held"] = Guest((1, 1), "a", pinned=True)
    machines = Machines(world)
    machines.refuses = lambda move: (
        move.name == "stuck" or (move.name, move.target) == ("fussy", "b")
    )
    with serving(world, tmp_path) as plans:
        plan = planned(plans, Drain(names=["a"]))
        result = Applier(plans, machines).run(plan.id)
        assert machines.calls[:2] == [("fussy", "b"), ("fussy", "c")]
        assert len({target for name, target in machines.calls if name == "stuck"}) == 3
        assert [left.name for left in result.left] == ["stuck", "held"]
        assert "It would not." in result.left[0].reason
        assert booked(plans) == machines.where
        assert plans.show(plan.id).plan.moves[0].target == "c"
        assert result.status.state == "failed"

        machines.refuses = lambda move: False
        assert Applier(plans, machines).run(plan.id).status.state == "done"
        assert [name for name, host in booked(plans).items() if host == "a"] == ["held"]


def test_a_rebalance_moves_others_in_place_of_a_refused_server(tmp_path):
    world = world_of("ab", **dict.fromkeys("pqrs", "a"))
    machines = Machines(world)
    with serving(world, tmp_path) as plans:
        plan = planned(plans, Rebalance())
        machines.refuses = lambda move: move.name == plan.plan.moves[0].name
        result = Applier(plans, machines).run(plan.id)
    assert (sorted(machines.where.values()), len(result.left)) == (list("aabb"), 1)


def test_a_group_that_half_moved_is_brought_together_again(tmp_path):
    hosts = {"a": Host((8, 8)), "b": Host((4, 4)), "c": Host((16, 16), rack="r1")}
    guests = {"big": Guest((6, 6), "a", "g"), "small": Guest((1, 1), "b", "g")}
    world = World(hosts, guests, {"g": (Rule("affinity", "rack"),)})
    machines = Machines(world)
    machines.refuses = lambda move: move.name == "small"
    with serving(world, tmp_path) as plans:
        result = Applier(plans, machines).run(planned(plans, Drain(names=["a"])).id)
        assert [left.name for left in result.left] == ["small", "g"]  # Its old host is drained.
    hosts["a"], hosts["b"] = Host((8, 8)), Host((1, 1))
    machines = Machines(world)
    machines.refuses = lambda move: move.name == "small"
    (tmp_path / "again").mkdir()
    with serving(world, tmp_path / "again") as plans:
        result = Applier(plans, machines).run(planned(plans, Rebalance()).id)
    assert ([left.name for left in result.left], machines.where) == (["small"], world.start())


def test_a_host_whose_maintenance_fails_stays_disabled_and_stops_the_plan(tmp_path):
    world = world_of("abc", **{f"{host}{n}": host for host in "abc" for n in range(2)})
    machines = Machines(world)

    def fail(request):
        raise MoveFailed("It did not come back.")

    with serving(world, tmp_path) as plans:
        plan = planned(plans, Rolling())
        result = Applier(plans, machines, maintain=fail).run(plan.id)
        assert (disabled(plans), machines.disabled) == ({result.left[0].name},) * 2
        assert len(result.moved) == 2
        Applier(plans, machines, maintain=machines.maintain).run(plan.id)
        assert (sorted(machines.maintained), disabled(plans)) == (list("abc"), set())
        assert machines.disabled == set()


def test_nothing_restarts_until_its_host_is_down(tmp_path):
    world = world_of("ab", x="a")
    with serving(world, tmp_path) as plans:
        plan = planned(plans, Evacuate(names=["a"]))
        with pytest.raises(Conflict, match="berth host down a"):
            Applier(plans, None).run(plan.id)
        plans.client.mark_down("a")
        assert [move.how for move in Applier(plans, None).run(plan.id).moved] == ["restart"]


def test_a_step_may_not_overtake_the_one_that_makes_room_for_it(tmp_path):
    hosts = {name: Host((8, 8)) for name in "abc"}
    guests = {"big": Guest((6, 1), "a"), "x": Guest((3, 1), "b")}
    world = World(hosts, guests | {"y": Guest((5, 1), "c", pinned=True)})
    with serving(world, tmp_path) as plans:
        plan = planned(plans, Drain(names=["a"]))
        plans.begin(plan.id, BeginSpec(1))
        with pytest.raises(Conflict, match="next step"):
            plans.begin(plan.id, BeginSpec(2, alongside=True))
        plans.confirm(plan.id, ConfirmSpec(1, "x"))
        assert plans.begin(plan.id, BeginSpec(2)).awaited == ["big"]


def test_a_plan_that_format_1_left_in_mid_step_is_finished(tmp_path):
    with InProcess(tmp_path, db=load(1, tmp_path)) as berth:
        http = berth.http()
        [server] = http.post("/plans/1/begin", json={"step": 1, "resume": True}).json()["awaited"]
        status = http.post("/plans/1/confirm", json={"step": 1, "server": server}).json()
        assert (status["done"], status["state"]) == (1, "done")
        assert http.get(f"/servers/{server}").json()["host"] == "r1h0"
        assert "moving" not in http.get("/servers").text
