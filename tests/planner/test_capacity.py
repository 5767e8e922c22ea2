"""Capacity answers, compared with placing until refusal."""

import random

import pytest

from berth.fleet.fleet import Fleet
from berth.fleet.transaction import Transaction
from berth.model.records import Rule
from berth.planner.capacity.count import capacity
from berth.planner.capacity.failure import survey
from berth.planner.deadline import Deadline
from berth.scheduler.book import place
from berth.scheduler.scoring import strategy_named
from tests.planner.world import AVX2, Guest, Host, World, fleet_of, generate, order_of


def answer(fleet, by=None, **request):
    return capacity(fleet, "x", order_of(fleet, **request), by)


def until_refusal(fleet, **request):
    """The largest count that the scheduler accepts in one request."""
    for count in range(1, 1000):
        tx = Transaction(fleet)
        outcome = place(tx, order_of(fleet, count=count, **request), strategy_named("pack"))
        tx.rollback()
        if not outcome.servers:
            return count - 1
    raise AssertionError("never refused")


@pytest.mark.parametrize("seed", range(60))
def test_capacity_matches_placing_until_refusal(seed):
    rng, world = random.Random(seed), generate(seed, 8, seed % 8)
    fleet = world.fleet()
    request = {"resources": {"VCPU": rng.randint(3, 6), "MEMORY_MB": rng.randint(2, 6)}}
    if seed % 4:
        request |= {"group": "g0", "partition": rng.choice([None, None, "a"])}
    if seed % 5 == 0:
        request["traits"] = [AVX2]
    found = answer(fleet, "rack", **request)
    assert (found.fits, found.exact) == (until_refusal(fleet, **request), True)
    for domain in found.domains:
        assert domain.fits == until_refusal(fleet, labels={"rack": domain.name}, **request)


@pytest.mark.parametrize("seed", range(12))
def test_capacity_of_provider_trees_matches_placing_until_refusal(seed):
    rng = random.Random(seed)
    hosts = [
        {
            "name": f"h{h}",
            "resources": {"MEMORY_MB": rng.randint(4, 20)},
            "children": [
                {"name": f"h{h}-{n}", "resources": {"VCPU": rng.randint(2, 12)}}
                for n in range(rng.randint(1, 3))
            ],
        }
        for h in range(3)
    ]
    parts = [[], [3], [3, 3], [2, 4]][seed % 4]
    request = {
        "resources": {"MEMORY_MB": 3} | ({} if parts else {"VCPU": 5}),
        "parts": [{"resources": {"VCPU": amount}} for amount in parts],
    }
    fleet = fleet_of(hosts=hosts)
    found, placed = answer(fleet, **request), until_refusal(fleet, **request)
    assert found.fits == placed if found.exact else found.fits <= placed


def test_a_shared_pool_is_counted_once():
    labels = {"storage": "a"}
    hosts = [{"name": f"h{n}", "resources": {"VCPU": 8}, "labels": labels} for n in range(3)]
    pool = {"name": "nfs", "resources": {"DISK_GB": 50}, "traits": ["MISC_SHARES_VIA_AGGREGATE"]}
    fleet = fleet_of(hosts=[*hosts, pool | {"labels": labels}])
    found = answer(fleet, resources={"VCPU": 2, "DISK_GB": 10})
    assert (found.fits, found.exact, found.limited_by) == (5, True, "DISK_GB")


def test_the_limit_is_named():
    hosts = {f"h{n}": Host((16, 8), rack=f"r{n % 2}") for n in range(4)}
    fleet = World(hosts, groups={"db": (Rule("anti-affinity", "rack"),)}).fleet()
    size = {"VCPU": 2, "MEMORY_MB": 4}
    free = answer(fleet, resources=size)
    assert (free.fits, free.message) == (8, "MEMORY_MB runs out first on 4 hosts.")
    assert [(limit.name, limit.fits) for limit in free.limits] == [("MEMORY_MB", 8), ("VCPU", 32)]
    grouped = answer(fleet, resources=size, group="db")
    assert (grouped.fits, grouped.limited_by) == (2, "group")
    assert answer(fleet, resources=size, traits=[AVX2]).limited_by == "traits"
    assert answer(Fleet(), resources=size).fits == 0


def test_losing_a_rack_is_judged_by_capacity_and_by_group_rules():
    hosts = {f"h{n}": Host((8, 8), rack=f"r{n}") for n in range(3)}
    world = World(hosts, {"a": Guest((6, 6), "h0"), "b": Guest((3, 3), "h1", pinned=True)})
    assert survey(world.fleet(), "rack", Deadline(60)).survives is True

    world.guests["c"] = Guest((3, 3), "h2")
    found = survey(world.fleet(), "rack", Deadline(60))
    assert [(d.name, d.verdict) for d in found.domains] == [
        ("r0", "short"),
        ("r1", "fits"),
        ("r2", "fits"),
    ]
    assert (found.survives, found.domains[0].left[0].name) == (False, "a")

    world = World(hosts, {f"db{n}": Guest((1, 1), f"h{n}", "db") for n in range(3)})
    world.groups["db"] = (Rule("anti-affinity", "rack"),)
    found = survey(world.fleet(), "rack", Deadline(60))
    assert [domain.homeless for domain in found.domains] == [1, 1, 1]
    assert "group db already uses" in found.domains[0].left[0].reason


def test_domains_that_time_ran_out_for_are_not_called_safe():
    world = World({"h0": Host((8, 8)), "h1": Host((8, 8), "r1")}, {"a": Guest((1, 1), "h0")})
    deadline = Deadline(60)
    deadline.stop()
    assert survey(world.fleet(), "rack", deadline).survives is None
