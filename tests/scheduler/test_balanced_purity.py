"""A fleet with a history and a fresh load of its records must give the same costs, to the bit."""

import contextlib
import random

import numpy as np
import pytest
from msgspec.structs import replace

from berth.fleet.edits.servers import delete_server
from berth.fleet.fleet import Fleet
from berth.fleet.transaction import Transaction
from berth.model.errors import BerthError
from berth.model.records import Provider
from berth.scheduler.request import Evaluation
from berth.scheduler.schedule import Pick, choose, feasible_hosts
from berth.scheduler.scoring import strategy_named
from berth.scheduler.scoring.balanced.census import Census
from berth.scheduler.scoring.balanced.states import States
from berth.scheduler.scoring.balanced.supply import Supply
from tests.support import fleets

BALANCED = strategy_named("balanced")


def assert_same_as_fresh(fleet, request):
    ask = fleets.order(fleet, **request)
    fresh = Fleet(fleet.records())
    fitting = sorted(feasible_hosts(fleet, ask, strategy_named("spread")))
    assert sorted(feasible_hosts(fleet, ask, BALANCED)) == fitting
    if not fitting:
        return
    ids = [fleet.columns.provider(row).id for row in fitting]
    costs, fresh_costs = (
        BALANCED.host_costs(Evaluation.of(f, ask), np.array([f.columns.rows[id_] for id_ in ids]))
        for f in (fleet, fresh)
    )
    assert np.isfinite(costs).all()
    assert costs.tolist() == fresh_costs.tolist()
    pick, fresh_pick = choose(fleet, ask, BALANCED), choose(fresh, ask, BALANCED)
    assert isinstance(pick, Pick)
    assert pick.choice == fresh_pick.choice


def delete_one(fleet, rng):
    if fleet.servers:
        with Transaction(fleet) as tx:
            delete_server(tx, rng.choice(list(fleet.servers.values())))


def change_a_provider(fleet, rng):
    """Delete an idle leaf or give it another parent; perhaps undo that after a decision."""
    idle = [
        provider
        for provider in fleet.providers.values()
        if provider.id not in fleet.columns.children and not fleet.bookings.on_provider[provider.id]
    ]
    if len(idle) < 2:
        return
    leaf, parent = rng.sample(idle, 2)
    fleet.set(Provider, leaf.id, rng.choice([None, replace(leaf, parent=parent.id)]))
    if rng.random() < 0.5:
        assert_same_as_fresh(fleet, {})
        fleet.set(Provider, leaf.id, leaf)


@pytest.mark.parametrize("seed", range(12))
def test_any_history_gives_the_costs_of_a_fresh_load(seed):
    rng = random.Random(seed)
    fleet = fleets.build(**fleets.random_fleet(rng))
    for _ in range(50):
        request, luck = fleets.random_request(rng), rng.random()
        with contextlib.suppress(BerthError):
            if luck < 0.08:
                section = rng.choice(["hosts", "groups"])
                fleets.apply(fleet, **{section: fleets.random_fleet(rng)[section]})
            elif luck < 0.14:
                change_a_provider(fleet, rng)
            elif luck < 0.4:
                delete_one(fleet, rng)
            assert_same_as_fresh(fleet, request)
            fleets.book(fleet, "balanced", count=rng.choice([1, 1, 3]), **request)


def test_more_shapes_and_states_than_are_tried():
    rng = random.Random(0)

    def amounts(most):
        return {"VCPU": rng.randint(1, most), "MEMORY_MB": rng.randint(1, 50 * most)}

    hosts = [fleets.host(f"h{n}", resources=amounts(200), rack=f"r{n % 9}") for n in range(400)]
    groups = [fleets.group(f"g{n}", ("affinity", "rack")) for n in range(20)]
    fleet = fleets.build(hosts=hosts, groups=groups)
    for step in range(300):
        request = {"resources": amounts(2 ** rng.randint(1, 6))}
        request["group"] = rng.choice([None, rng.choice(groups)["name"]])
        if step % 15 == 0:
            assert_same_as_fresh(fleet, request)
        fleets.book(fleet, "balanced", **request)
        if rng.random() < 0.4:
            delete_one(fleet, rng)


@pytest.mark.parametrize("bands", [16, 20, 128])
def test_the_leading_bands_follow_bookings_and_deletions(bands):
    rng = random.Random(bands)
    fleet = fleets.build(hosts=[fleets.host("a", resources=dict.fromkeys(fleets.CLASSES, 2**30))])
    supply, census = Supply(fleet.columns), Census(fleet.bookings)
    sizes = [
        {name: rng.choice([2, 3]) << rng.randint(0, 5) for name in fleets.CLASSES}
        for _ in range(2 * bands)
    ]
    for _ in range(600):
        if rng.random() < (0.7 if len(census._bands) > bands else 0.2):
            delete_one(fleet, rng)
        else:
            fleets.book(fleet, resources=rng.choice(sizes))
        kept, fresh = census.leading(supply), Census(fleet.bookings).leading(supply)
        fleet.bookings.shape_watchers.pop()
        assert [band.shape for band in kept] == [band.shape for band in fresh]


def test_trees_with_the_same_room_in_all_are_in_different_states():
    def tree(first):
        nodes = [
            {"name": f"h{first}-{n}", "resources": {"VCPU": vcpus, "MEMORY_MB": 2048 * vcpus}}
            for n, vcpus in enumerate([first, 400 - first])
        ]
        return fleets.host(f"h{first}", resources={}, children=nodes)

    fleet = fleets.build(hosts=[tree(first) for first in range(1, 200)])
    states = States(fleet)
    hosts = states.update(fleet.columns.changed_since(-1))
    assert len(set(states.of_row[hosts])) == len(hosts) == 199
