"""The compiled kernel and the NumPy code must give the same costs, to the bit."""

import contextlib
import random

import numpy as np
import pytest

from berth.fleet.edits.servers import delete_server
from berth.fleet.fleet import Fleet
from berth.fleet.transaction import Transaction
from berth.model.errors import BerthError
from berth.scheduler.filters.funnel import funnel_for
from berth.scheduler.request import Evaluation
from berth.scheduler.scoring import strategy_named
from berth.scheduler.scoring.balanced import kernel, weights
from berth.scheduler.scoring.balanced.workings import Workings
from tests.support import fleets

pytestmark = pytest.mark.skipif(not kernel.COMPILED, reason="The kernel was not compiled.")


def costs_and_slots(fleet, request):
    evaluation = Evaluation.of(fleet, fleets.order(fleet, **request))
    hosts = funnel_for(evaluation).passed.nonzero()[0]
    if not len(hosts):
        return None
    costs = strategy_named("balanced").host_costs(evaluation, hosts)
    cache = Workings.of(evaluation).cache
    return costs.tolist(), cache.slots.take(hosts, 1).tolist(), cache.room.tolist()


def compare(fleet, request):
    """Return whether the kernel had a part in it."""
    compiled = costs_and_slots(fleet, request)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kernel, "COMPILED", False)
        assert compiled == costs_and_slots(Fleet(fleet.records()), request)
    return bool(compiled and fleet.derived(Workings).cache.kernel)


def churn(fleet, rng, request):
    fleets.book(fleet, "balanced", **request)
    if fleet.servers and rng.random() < 0.3:
        with Transaction(fleet) as tx:
            delete_server(tx, rng.choice(list(fleet.servers.values())))


def test_on_trees_pools_and_groups():
    rng, compared = random.Random(0), 0
    for _ in range(12):
        fleet = fleets.build(**fleets.random_fleet(rng))
        for _ in range(40):
            request = fleets.random_request(rng) | {"parts": []}
            with contextlib.suppress(BerthError):
                compared += compare(fleet, request)
                churn(fleet, rng, request)
    assert compared > 100


@pytest.mark.parametrize("seed", range(8))
def test_on_many_classes_sizes_and_states(seed, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(weights, "MOST_HOSTS_TRIED", rng.choice([2, 16, 256]))
    classes = [f"CUSTOM_C{n}" for n in range(rng.choice([0, 2, 12]))]
    scale = rng.choice([1, 1_000, 5_000_000])

    def amounts(most, share):
        usual = {"VCPU": rng.randint(1, most), "MEMORY_MB": scale * rng.randint(1, most)}
        return usual | {name: rng.randint(1, most) for name in classes if rng.random() < share}

    hosts = [
        fleets.host(f"h{n}", resources=amounts(rng.choice([4, 400]), 0.8), rack=f"r{n % 9}")
        for n in range(rng.choice([0, 40, 400]))
    ]
    hosts.append(fleets.host("all", resources=amounts(400, 1), rack="r0"))
    policies = ["affinity", "anti-affinity"]
    groups = [fleets.group(f"g{n}", (rng.choice(policies), "rack")) for n in range(6)]
    fleet, compared = fleets.build(hosts=hosts, groups=groups), 0
    for step in range(90):
        request = {"resources": amounts(2 ** rng.randint(0, 5), 0.1)}
        request["group"] = rng.choice([None, None, rng.choice(groups)["name"]])
        compared += step % 3 == 0 and compare(fleet, request)
        churn(fleet, rng, request)
    assert compared


@pytest.mark.parametrize("row", [-1, 2])
def test_a_row_outside_the_arrays_is_an_error(row):
    fleet = fleets.build(hosts=[fleets.host("a"), fleets.host("b")])
    fleets.book(fleet, "balanced")
    evaluation = Evaluation.of(fleet, fleets.order(fleet))
    with pytest.raises(ValueError, match="out of range"):
        strategy_named("balanced").host_costs(evaluation, np.array([0, row]))
    with pytest.raises(ValueError, match="out of range"):
        Workings.of(evaluation).cache.kernel.recount([row])
