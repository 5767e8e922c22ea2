"""No legal request may cost the others much: in time, memory or disk."""

import importlib
import itertools
import random
import time

import numpy as np
import pytest

from berth.model import limits
from berth.model.budget import Budget, checkpoint
from berth.model.errors import TooLarge, did_you_mean
from berth.scheduler.fit.seats import SeatsLeft, within
from berth.service.context import fairness
from berth.service.servers import booking
from tests.support.fleets import group, host
from tests.support.server import InProcess

SMALL = {"name": "vm", "resources": {"VCPU": 1}}
BUDGET = 0.1
# Past its budget, a request runs to its next checkpoint and is then undone.
ALLOWED = 2 * BUDGET + 0.2
TRAITS = [f"CUSTOM_T{number}" for number in range(200)]
CLASSES = [f"CUSTOM_C{number}" for number in range(limits.MAX_CLASSES)]
SCOPES = [f"scope{number}" for number in range(limits.MAX_RULES)]


def awkward_hosts(rng, count):
    """Each has labels of its own, and every tenth a tree."""
    for number in range(count):
        children = [
            {
                "name": f"h{number}c{child}",
                "resources": dict.fromkeys(["VCPU", *CLASSES[: 64 - 1]], rng.randint(5, 90)),
                "traits": rng.sample(TRAITS, 100),
            }
            for child in range(rng.choice([2, 16]) * (number % 50 == 0))
        ]
        labels = {scope: f"d{rng.randrange(300)}" for scope in SCOPES} | {"serial": f"SN{number}"}
        traits = TRAITS if number == 0 else rng.sample(TRAITS, 20)
        yield host(f"h{number}", 64 + number % 7, traits=traits, children=children, **labels)


def costly_request(rng):
    def up_to(limit):
        return rng.choice([0, 0, 1, rng.randint(1, limit), limit])

    def conditions(most):
        width = rng.choice([2, 30, 200])
        return ["in:" + ",".join(rng.sample(TRAITS, width)) for _ in range(up_to(most))]

    def amounts():
        classes = CLASSES[: up_to(limits.MAX_CLASSES - 1)]
        return {name: rng.randint(1, 9) for name in ["VCPU", *classes]}

    tests = ["s>= SN", "<all-in>" + " N" * 2000, "<or> x " * 580 + "<or> SN1", "!= 3"]
    options = {
        "resources": amounts(),
        "traits": conditions(limits.MAX_CONDITIONS // rng.choice([1, 8])),
        "labels": {key: f"test:{rng.choice(tests)}" for key in ["serial", *SCOPES][: up_to(9)]},
        "prefer": {"traits": conditions(32), "labels": {"serial": f"test:{rng.choice(tests)}"}},
        "parts": [
            {"resources": {"VCPU": rng.randint(1, 40)}, "traits": conditions(2)}
            for _ in range(up_to(rng.choice([16, limits.MAX_PARTS])))
        ],
        "groups": [f"g{number}" for number in rng.sample(range(8), up_to(limits.MAX_GROUPS))],
        "metadata": {f"k{n}": "v" * 255 for n in range(up_to(limits.MAX_METADATA))},
    }
    chosen = dict(rng.sample(sorted(options.items()), rng.randint(1, 3)))
    return SMALL | chosen | {"count": rng.choice([1, 30, limits.MAX_COUNT])}


@pytest.mark.parametrize(
    ("hosts", "requests"), [(1_000, 40), pytest.param(10_000, 600, marks=pytest.mark.release)]
)
def test_no_legal_request_holds_the_fleet_much_past_its_budget(
    tmp_path, monkeypatch, hosts, requests
):
    rng, held, statuses = random.Random(1), [], set()
    monkeypatch.setattr(fairness.TimeShares, "charge", lambda _, __, seconds: held.append(seconds))
    monkeypatch.setattr(fairness, "CLOCK_FACTOR", 1000)
    importlib.import_module("ortools.sat.python.cp_model")  # A worker pays for this only once.
    with InProcess(tmp_path, max_request_seconds=BUDGET) as berth:
        admin, ann = berth.http(), berth.http("ann:acme")
        fleet = {"hosts": list(awkward_hosts(rng, hosts)), "scopes": SCOPES}
        admin.post("/fleet", json=fleet).raise_for_status()
        admin.put("/tenant-labels", json={"keys": ["serial", *SCOPES]})
        for number in range(limits.MAX_GROUPS):
            policy = ["anti-affinity", "soft-anti-affinity", "soft-affinity"][number % 3]
            rules = [(policy, scope) for scope in SCOPES[: number + 1]]
            ann.post("/groups", json=group(f"g{number}", *rules)).raise_for_status()
        for _ in range(requests):
            request = costly_request(rng)
            reply = ann.post(rng.choice(["/servers", "/explain"]), json=request)
            statuses.add(reply.status_code)
            assert held[-1] < ALLOWED, (str(request)[:2000], reply.text[:200])
        assert statuses - {409} == {200, 201, 413}
        assert max(held) >= BUDGET
        assert berth.service.store.differences() == []


def test_the_solver_for_crossing_rules_gets_only_what_is_left_of_the_budget(monkeypatch):
    from ortools.sat.python.cp_model import CpSolver

    solve, allowed, rng = CpSolver.solve, [], np.random.default_rng(1)

    def noting(solver, model):
        allowed.append(solver.parameters.max_time_in_seconds)
        return solve(solver, model)

    monkeypatch.setattr(CpSolver, "solve", noting)
    rules = [SeatsLeft(rng.permutation(30) // 2, np.ones(30, np.int64)) for _ in range(4)]
    with Budget(30, lambda: TooLarge("Stopped.")):
        within(np.ones(30, np.int64), rules)
    assert len(allowed) == 1
    assert allowed[0] < 31


@pytest.fixture
def berth(tmp_path):
    with InProcess(tmp_path) as berth:
        berth.http().post("/fleet", json={"hosts": [host("a", 5000, traits=TRAITS)]})
        yield berth


@pytest.fixture
def costing(monkeypatch):
    """`costing(seconds)` makes each booking take so long, on a clock that then stands still."""
    now, place = [time.monotonic() + 1], booking.place
    for name in "thread_time", "monotonic":
        monkeypatch.setattr(time, name, lambda: now[0])

    def cost(seconds, step=0.01):
        def slowly(*arguments):
            outcome = place(*arguments)
            for _ in range(round(seconds / step)):
                now[0] += step
                checkpoint()
            return outcome

        monkeypatch.setattr(booking, "place", slowly)

    cost.now = now
    return cost


def test_a_request_past_its_budget_is_stopped_and_undone(berth, costing):
    costing(3)
    stopped = berth.http("ann:acme").post("/servers", json=SMALL)
    assert (stopped.status_code, "--max-request-seconds" in stopped.text) == (413, True)
    assert berth.http().get("/servers").json()["servers"] == []
    assert berth.http().post("/servers", json=SMALL).status_code == 201


def test_a_project_in_debt_is_held_to_short_requests_and_then_to_none(berth, costing):
    def book(token="ann:acme"):
        return berth.http(token).post("/servers", json=SMALL).status_code

    costing(1.9)
    assert [book() for _ in range(5)] == [201, 201, 201, 201, 429]
    assert book("bob:bolt") == 201
    costing(0.02)
    assert book() == 201
    costing(1.9)
    began = costing.now[0]
    assert {book() for _ in range(300)} == {429}
    assert costing.now[0] - began < 300 * fairness.SHORT_SECONDS
    costing(0)
    assert 429 in {book() for _ in range(2)}
    costing.now[0] += 60
    costing(1.9)
    assert book() == 201


@pytest.mark.parametrize(("backlog", "statuses"), [(0, [201, 201]), (4, [429, 429])])
def test_a_flood_that_delays_others_gets_no_long_turn(
    berth, costing, monkeypatch, backlog, statuses
):
    monkeypatch.setattr(berth.service.store, "others_wait", lambda _: True)
    monkeypatch.setattr(berth.service.store, "backlog", lambda _: backlog)
    costing(0.3)
    ann = berth.http("ann:acme")
    assert [ann.post("/servers", json=SMALL).status_code for _ in statuses] == statuses


def test_one_long_step_is_not_taken_for_a_flood(berth, costing, monkeypatch):
    monkeypatch.setattr(berth.service.store, "others_wait", lambda _: True)
    monkeypatch.setattr(berth.service.store, "backlog", lambda _: 4)
    costing(0.3, step=0.3)
    assert berth.http("ann:acme").post("/servers", json=SMALL).status_code == 201


def test_a_write_that_is_starved_of_the_processor_is_stopped_by_the_clock(
    berth, costing, monkeypatch
):
    monkeypatch.setattr(time, "thread_time", lambda: 0)
    costing(7)
    assert berth.http("ann:acme").post("/servers", json=SMALL).status_code == 413


def test_count_does_not_multiply_a_large_request(berth):
    ann = berth.http("ann:acme")
    metadata = {f"{number:0255}": "v" * 255 for number in range(limits.MAX_METADATA)}
    refused = ann.post("/servers", json=SMALL | {"count": 100, "metadata": metadata})
    assert (refused.status_code, "at most 63 at a time" in refused.text) == (413, True)
    wide = [f"in:{','.join(TRAITS[start:])}" for start in range(100)]
    assert ann.post("/servers", json=SMALL | {"traits": wide}).status_code == 413
    assert ann.post("/servers", json=SMALL | {"traits": wide[:10]}).status_code == 201


def test_the_largest_booking_makes_no_replica_reload(berth, tmp_path, caplog):
    metadata = {f"{number:0255}": "v" * 255 for number in range(limits.MAX_METADATA)}
    with InProcess(tmp_path) as other:
        request = SMALL | {"count": 63, "metadata": metadata}
        assert berth.http("ann:acme").post("/servers", json=request).status_code == 201
        assert other.http().get("/servers/vm-63").json()["metadata"] == metadata
    assert "Reloaded" not in caplog.text


def test_a_suggestion_looks_at_a_bounded_number_of_names():
    endless = (f"{'a' * 190}{number:05}" for number in itertools.count())
    assert did_you_mean("A" * 190 + "0012x", endless).endswith("a04012?")
