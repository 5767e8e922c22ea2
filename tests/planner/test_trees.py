"""Plans on untidy fleets: trees, a shared pool, overcommit, a deleted host, a move under way."""

import random

import pytest
from msgspec.structs import replace

from berth.fleet.edits.hosts import delete_host
from berth.fleet.lookup import find_host
from berth.fleet.transaction import Transaction
from berth.model.records import Inventory
from berth.model.schema.decisions import Refusal
from berth.model.schema.plans import Drain, Rebalance, Repair
from berth.planner.batch.pack import book_packed, pack
from berth.planner.capacity.count import capacity
from berth.planner.capacity.failure import survey
from berth.planner.deadline import Deadline
from berth.planner.moves import steps
from berth.planner.moves.goals import plan_moves
from berth.scheduler.book import place
from berth.scheduler.scoring import strategy_named
from tests.planner.world import carry_out, fleet_of, order_of

SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.release) for seed in range(1, 25))]
POLICIES = ("affinity", "anti-affinity", "soft-affinity", "soft-anti-affinity")


def some_order(rng, fleet):
    parts = [{"resources": {"VCPU": rng.randint(1, 4)}}] * rng.randint(1, 2)
    resources = {"MEMORY_MB": rng.randint(1, 6), "DISK_GB": rng.choice([0, 0, 5])}
    group = rng.choice([None, None, *POLICIES])
    return order_of(fleet, resources=resources, parts=parts, group=group, count=rng.randint(1, 2))


def untidy(rng):
    hosts = [
        {
            "name": f"h{h}",
            "resources": {"MEMORY_MB": 24} | ({"DISK_GB": 10} if h % 3 == 0 else {}),
            "labels": {"rack": f"r{h % 3}", "storage": "ab"[h % 4 == 0]},
            "children": [{"name": f"h{h}-{n}", "resources": {"VCPU": 8}} for n in range(2)],
        }
        for h in range(rng.choice([5, 20]))
    ]
    pool = {"name": "nfs", "resources": {"DISK_GB": 40}, "traits": ["MISC_SHARES_VIA_AGGREGATE"]}
    groups = [{"name": p, "rules": [{"policy": p, "scope": "rack"}]} for p in POLICIES]
    others = [{"name": "gone"}, {"name": "bare"}, pool | {"labels": {"storage": "a"}}]
    fleet = fleet_of(hosts=others + hosts, groups=groups)
    with Transaction(fleet) as tx:
        delete_host(tx, find_host(fleet, "gone"))
        for _ in hosts:
            place(tx, some_order(rng, fleet), strategy_named("spread"))
    with Transaction(fleet) as tx:
        for step in plan_moves(fleet, Drain(names=["h2"], max_moves=1, time_limit=0.5)).steps:
            for server, allocations in steps.check_step(fleet, step).items():
                steps.hold(tx, fleet.servers[server], allocations)
    with Transaction(fleet) as tx:
        shrunk, moved = find_host(fleet, "h1"), find_host(fleet, "h4")
        tx.put(replace(shrunk, inventories={"MEMORY_MB": Inventory(1)}))
        tx.put(replace(moved, aggregates=find_host(fleet, "h0").aggregates))
    return fleet


@pytest.mark.parametrize("seed", SEEDS)
def test_every_step_passes_the_checks_of_a_write(seed):
    rng = random.Random(seed)
    fleet, moves = untidy(rng), 0
    for goal in Repair(), Rebalance(aim="pack"), Rebalance(), Drain(names=["r0"], scope="rack"):
        plan = plan_moves(fleet, goal, deadline=Deadline(1.5))
        carry_out(fleet, plan)
        moves += len(plan.moves)
    assert moves
    assert len(survey(fleet, "rack", Deadline(1)).domains) == 4

    orders = [some_order(rng, fleet) for _ in range(8)]
    room = capacity(fleet, "x", orders[0], "rack")
    assert max(domain.fits for domain in room.domains) <= room.fits or not room.exact
    outcomes = pack(fleet, orders, Deadline(1)).outcomes
    with Transaction(fleet) as tx:
        for order, outcome in zip(orders, outcomes, strict=True):
            for index, allocations in enumerate(() if isinstance(outcome, Refusal) else outcome):
                book_packed(tx, order, index, allocations)
