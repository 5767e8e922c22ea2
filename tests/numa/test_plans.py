"""Capacity and every kind of plan count nodes, not only amounts."""

import random

import pytest

from berth.model.schema.decisions import Refusal
from berth.model.schema.plans import Drain, Rebalance, Rolling
from berth.planner.batch.pack import pack
from berth.planner.capacity.count import capacity
from berth.planner.capacity.failure import survey
from berth.planner.deadline import Deadline
from berth.planner.moves.goals import plan_moves
from tests.numa.layouts import check_nothing_is_given_twice, guest, numa_host
from tests.planner.world import carry_out
from tests.support.fleets import book, build, order


def fragmented():
    """`a` holds a guest of 6 threads. `b` has 8 free, but 4 on each node."""
    halves = [{"node": 0, "cpus": [0, 1, 2, 3]}, {"node": 1, "cpus": [100, 101, 102, 103]}]
    servers = [
        {"name": "wide", "host": "a", **guest(6), "numa": [{"node": 0, "cpus": [*range(6)]}]},
        {"name": "split", "host": "b", **guest(8, numa_nodes=2), "numa": halves},
    ]
    flavors = [{"name": "whole", **guest(8)}]
    return build(hosts=[numa_host("a"), numa_host("b")], servers=servers, flavors=flavors)


def test_capacity_counts_nodes_and_says_that_they_are_the_limit():
    fleet = fragmented()
    found = capacity(fleet, "x", order(fleet, **guest(5)))
    assert (found.fits, found.exact, found.limited_by) == (1, True, "numa")
    assert {limit.name: limit.fits for limit in found.limits}["PCPU"] == 3


def test_capacity_on_a_host_without_a_layout_is_not_exact():
    fleet = build(hosts=[numa_host("a") | {"numa": []}])
    found = capacity(fleet, "x", order(fleet, **guest(5)))
    assert (found.fits, found.exact) == (3, False)
    assert "has no layout" in found.unverified[0]


def test_a_lost_hosts_guest_does_not_fit_in_scattered_threads():
    verdicts = {
        loss.name: loss.verdict for loss in survey(fragmented(), "host", Deadline(20)).domains
    }
    assert verdicts == {"a": "short", "b": "short"}


def test_a_loss_that_counts_on_a_host_without_a_layout_is_unchecked():
    hosts = [numa_host("a"), numa_host("b") | {"numa": []}]
    fleet = build(hosts=hosts, servers=[{"name": "wide", "host": "a", **guest(6)}])
    losses = survey(fleet, "host", Deadline(20)).domains
    assert {loss.name: loss.verdict for loss in losses}["a"] == "unchecked"


def test_a_drain_leaves_what_fits_no_node_and_says_why():
    plan = plan_moves(fragmented(), Drain(names=["a"], time_limit=5))
    assert not plan.moves
    assert "only 4 on one node" in plan.left[0].reason


def test_a_batch_fills_nodes():
    fleet = build(hosts=[numa_host("a"), numa_host("b")])
    requests = [order(fleet, **guest(vcpus)) for vcpus in (5, 5, 5, 5, 5, 3, 3)]
    outcomes = pack(fleet, requests, Deadline(5)).outcomes
    assert sum(isinstance(outcome, Refusal) for outcome in outcomes) == 1


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "goal",
    [
        Drain(names=["h0"], time_limit=1),
        Rolling(names=["h0", "h1", "h2"], time_limit=1),
        Rebalance(time_limit=1),
        Rebalance(aim="pack", time_limit=1),
        Rebalance(aim="room", flavor="whole", time_limit=1),
    ],
    ids=["drain", "rolling", "even", "pack", "room"],
)
def test_every_step_of_a_plan_can_be_pinned(goal, seed):
    rng, hosts = random.Random(seed), [numa_host(f"h{n}", huge_pages={"1GB": 6}) for n in range(5)]
    fleet = build(hosts=hosts, flavors=[{"name": "whole", **guest(8)}])
    for number in range(16):
        nodes = rng.choice([1, 1, 2])
        request = guest(nodes * rng.randint(1, 4), 2048, mem_page_size="1GB", numa_nodes=nodes)
        book(fleet, name=f"vm{number}", host=f"h{number % 5}", **request)
    before = set(map(repr, fleet.records()))
    plan = plan_moves(fleet, goal)
    assert set(map(repr, fleet.records())) == before
    assert plan.moves
    carry_out(fleet, plan)
    check_nothing_is_given_twice(fleet)
