"""A batch of pinned guests can be booked as it was packed, whatever order they were asked in."""

import random

import pytest
from msgspec.structs import replace

from berth.model.records import Flavor
from berth.planner.deadline import Deadline
from berth.simulation.batch import place_together
from tests.numa.layouts import check_nothing_is_given_twice, guest, numa_host
from tests.service.test_quotas import planned
from tests.support.fleets import build, order
from tests.support.server import InProcess


def test_guests_that_would_strand_threads_in_the_order_asked_are_all_booked():
    fleet = build(hosts=[numa_host("a", cores=3)])
    requests = [order(fleet, name=f"vm{n}", **guest(size)) for n, size in enumerate([2, 3, 4, 3])]
    results, _ = place_together(fleet, requests, Deadline(5))
    assert [(each.name, each.host) for each in results] == [(f"vm{n}", "a") for n in range(4)]
    check_nothing_is_given_twice(fleet)


@pytest.mark.parametrize("seed", range(6))
def test_a_batch_that_overflows_books_what_it_says(seed):
    rng, fleet = random.Random(seed), build(hosts=[numa_host("a"), numa_host("b", cores=3)])
    sizes = [(rng.randint(1, 5), rng.choice([1, 1, 2])) for _ in range(9)]
    requests = [order(fleet, **guest(size * nodes, numa_nodes=nodes)) for size, nodes in sizes]
    results, _ = place_together(fleet, requests, Deadline(0.1))
    assert sum(bool(each.host) for each in results) == len(fleet.servers) > 3
    check_nothing_is_given_twice(fleet)


def test_a_batch_plan_is_applied_as_it_was_packed(tmp_path):
    requests = [{"name": f"vm{n}", **guest(size)} for n, size in enumerate([2, 3, 4, 3])]
    with InProcess(tmp_path) as berth, berth.http() as http:
        http.post("/fleet", json={"hosts": [numa_host("a", cores=3)]}).raise_for_status()
        plan = planned(http, kind="batch", requests=requests)
        assert http.post(f"{plan}/begin", json={"step": 1}).json()["state"] == "done"
        assert len(http.get("/servers").json()["servers"]) == 4


def test_a_batch_books_no_flavor_that_has_been_disabled_since_it_was_planned(tmp_path):
    with InProcess(tmp_path) as berth, berth.http() as http:
        fleet = {"hosts": [numa_host("a")], "flavors": [{"name": "f", **guest(2)}]}
        http.post("/fleet", json=fleet).raise_for_status()
        goal = {"kind": "batch", "requests": [{"name": "vm", "flavor": "f"}]}
        plan = planned(http, **goal)
        berth.service.store.write(
            lambda tx: tx.put(replace(tx.fleet.named(Flavor, "f")[0], disabled=True))
        )
        assert "is disabled" in http.post(f"{plan}/begin", json={"step": 1}).text
        assert "is disabled" in http.post("/plans", json=goal).text
        assert not http.get("/servers").json()["servers"]
