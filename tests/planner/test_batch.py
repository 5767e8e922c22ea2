"""Batches, compared with every assignment there is."""

from itertools import product

import pytest

from berth.model.schema.decisions import Refusal
from berth.planner.batch.pack import pack
from berth.planner.deadline import Deadline
from tests.planner.world import CLASSES, Host, World, fleet_of, generate, order_of

QUICK = 15
SEEDS = [*range(QUICK), *(pytest.param(n, marks=pytest.mark.release) for n in range(QUICK, 150))]


def is_valid(world, state):
    booked = {}
    for name, host in state.items():
        guest = world.guests[name]
        rules = world.groups.get(guest.group, ())
        if not world.has_room(booked, host, guest.size):
            return False
        if not all(world.admits(rule, name, host, booked.items()) for rule in rules):
            return False
        booked[name] = host
    return True


@pytest.mark.parametrize("seed", SEEDS)
def test_a_small_batch_places_the_most_on_the_fewest_hosts(seed):
    world = generate(seed, 5, 6, breaches=True)
    world.hosts = {name: Host(h.size, h.rack, h.feed) for name, h in list(world.hosts.items())[:3]}
    fleet = World(world.hosts, groups=world.groups).fleet()
    orders = [
        order_of(
            fleet,
            resources=dict(zip(CLASSES, g.size, strict=True)),
            group=g.group,
            partition=g.partition,
        )
        for g in world.guests.values()
    ]
    packed = pack(fleet, orders, Deadline(100))
    assert not fleet.servers
    outcomes = zip(world.guests, packed.outcomes, strict=True)
    state = {name: min(end[0]) for name, end in outcomes if not isinstance(end, Refusal)}
    assert is_valid(world, state)

    def score(state):
        return -len(state), len(set(state.values()))

    every = (
        {name: host for name, host in zip(world.guests, hosts, strict=True) if host}
        for hosts in product([None, *world.hosts], repeat=len(world.guests))
    )
    assert score(state) == score(next(s for s in sorted(every, key=score) if is_valid(world, s)))


def test_a_request_for_several_is_placed_whole_or_not_at_all():
    fleet = fleet_of(hosts=[{"name": f"h{n}", "resources": {"VCPU": 8}} for n in range(2)])
    orders = [order_of(fleet, resources={"VCPU": size}, count=n) for size, n in [(5, 3), (4, 3)]]
    refused, placed = pack(fleet, orders, Deadline(100)).outcomes
    assert (type(refused), len(placed)) == (Refusal, 3)


def test_unlike_hosts_are_matched_to_the_shapes_that_fill_them():
    sorts = {"cpu": {"VCPU": 32, "MEMORY_MB": 8}, "ram": {"VCPU": 8, "MEMORY_MB": 32}}
    fleet = fleet_of(
        hosts=[{"name": f"{s}{n}", "resources": r} for s, r in sorts.items() for n in range(20)]
    )
    shapes = {"VCPU": 4, "MEMORY_MB": 1}, {"VCPU": 1, "MEMORY_MB": 4}
    orders = [order_of(fleet, resources=shape, count=16) for shape in shapes]
    assert pack(fleet, orders, Deadline(100)).hosts.after == 4
