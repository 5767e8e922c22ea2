"""What each kind of plan achieves."""

from collections import Counter

import pytest

from benchmarks import consolidation, ganeti
from benchmarks.clusters import routes
from berth.model.records import Rule
from berth.model.schema.plans import MAX_MOVES, Drain, Rebalance, Repair, Rolling
from berth.planner.moves.goals import plan_moves
from tests.planner.machines import Machines
from tests.planner.world import Guest, Host, World, fleet_of, group, host, server, targets
from tests.support.outside import program, shared


def like_servers(vcpus=2, gb=8, **counts):
    return [server(f"{on}{n}", on, vcpus, gb) for on, count in counts.items() for n in range(count)]


def counts_after(plan, servers):
    where = {each["name"]: each["host"] for each in servers}
    return Counter((where | {move.name: move.target for move in plan.moves}).values())


def names(plan):
    return sorted(move.name for move in plan.moves)


def test_a_drain_leaves_the_rest_even_and_shows_their_loads():
    servers = like_servers(a=6, b=6, c=6, d=10)
    plan = plan_moves(
        fleet_of(hosts=[host(n) for n in "abcd"], servers=servers), Drain(names=["a"])
    )
    assert counts_after(plan, servers) == {"b": 9, "c": 9, "d": 10}
    assert [(each.name, each.before, each.after) for each in plan.loads] == [
        ("a", 38, 0),
        ("b", 38, 57),
        ("c", 38, 57),
    ]
    assert (plan.ended, plan.warnings) == ("optimal", ())


def test_a_drain_is_even_where_largest_first_is_not():
    servers = [server(f"s{n}", "a", size, size) for n, size in enumerate([3, 3, 2, 2, 2])]
    fleet = fleet_of(hosts=[host(name, 20, 20) for name in "abc"], servers=servers)
    assert plan_moves(fleet, Drain(names=["a"])).figures[1].after == 30


def test_a_drain_warns_when_the_fleet_can_then_lose_no_host():
    fleet = fleet_of(hosts=[host(name) for name in "abc"], servers=like_servers(a=8, b=8, c=8))
    [warning] = plan_moves(fleet, Drain(names=["a"])).warnings
    assert "no room for the loss of b or 1 more" in warning


def test_a_waived_rule_is_broken_only_where_it_must_be():
    servers = [server(name, name, group="db") for name in "abc"] + like_servers(d=8)
    fleet = fleet_of(hosts=list(map(host, "abcd")), groups=[group("db")], servers=servers)
    assert targets(plan_moves(fleet, Drain(names=["a"], allow_breach=["db"]))) == ["d"]
    plan = plan_moves(fleet, Drain(names=["a", "d"], allow_breach=["db"]))
    assert (plan.left, "Group db will be in breach" in plan.warnings[0]) == ((), True)


def test_a_rebalance_finishes_the_job():
    servers = like_servers(2, 4, a=150, b=150, c=1)
    plan = plan_moves(
        fleet_of(hosts=[host(n, 400, 1024) for n in "abc"], servers=servers), Rebalance()
    )
    assert (sorted(counts_after(plan, servers).values()), len(plan.moves)) == ([100, 100, 101], 99)


def test_a_rebalance_evens_a_class_that_is_no_hosts_fullest():
    servers = [server(f"big-{on}", on, 1, 100) for on in "ab"] + like_servers(4, 1, a=4)
    plan = plan_moves(fleet_of(hosts=[host("a"), host("b")], servers=servers), Rebalance())
    assert counts_after(plan, servers) == {"a": 3, "b": 3}


@pytest.mark.parametrize(("tolerance", "moves"), [(0, 4), (13, 3), (50, 0)])
def test_a_rebalance_stops_within_its_tolerance(tolerance, moves):
    fleet = fleet_of(hosts=[host("a"), host("b")], servers=like_servers(a=10, b=2))
    plan = plan_moves(fleet, Rebalance(tolerance=tolerance))
    assert (len(plan.moves), plan.left) == (moves, ())


def test_a_move_that_buys_next_to_nothing_is_left_out():
    servers = [server("large", "a", 1, 500), server("speck", "a", 1, 1), server("other", "b", 1, 1)]
    servers[1]["resources"]["MEMORY_MB"] = 1100
    servers[1]["metadata"] = servers[2]["metadata"] = {"pinned": "true"}
    fleet = fleet_of(hosts=[host(name, 64, 1000) for name in "ab"], servers=servers)
    assert plan_moves(fleet, Rebalance(resources=["MEMORY_MB"])).moves == []


def test_a_fleet_that_is_over_everywhere_is_evened_only_in_overcommitted_classes():
    servers = like_servers(4, 2, a=20, b=10, c=9)

    def plan(vcpus, **fields):
        fleet = fleet_of(hosts=[host(name, vcpus, 512) for name in "abc"], servers=servers)
        return plan_moves(fleet, Rebalance(**fields))

    shared_out = {"total": 16, "allocation_ratio": 2}
    assert set(counts_after(plan(shared_out, allow_overcommit=True), servers).values()) == {13}
    assert plan(shared_out).moves == plan(32, allow_overcommit=True).moves == []


@pytest.mark.parametrize(
    ("goal", "policy", "homes"),
    [
        (Repair(), "anti-affinity", "aa"),
        (Repair(), "affinity", "ab"),
        (Repair(soft=True), "soft-anti-affinity", "aa"),
        (Repair(soft=True), "soft-affinity", "ab"),
        (Rebalance(aim="pack"), "soft-affinity", "ab"),
        (Rebalance(resources=["VCPU"]), None, "aa"),
    ],
)
@pytest.mark.parametrize("sizes", [(64, 2), (2, 64)])
def test_between_equal_results_the_least_memory_moves(goal, policy, homes, sizes):
    member = {"group": "g"} if policy else {}
    servers = [server(f"{gb}g", on, 2, gb, **member) for gb, on in zip(sizes, homes, strict=True)]
    groups = [group("g", policy)] if policy else []
    fleet = fleet_of(hosts=[host("a"), host("b")], groups=groups, servers=servers)
    assert names(plan_moves(fleet, goal)) == ["2g"]


def test_a_soft_rule_is_restored_as_far_as_it_can_be_and_only_on_request():
    servers = [server(f"s{n}", "a", group="g") for n in range(4)]
    groups = [group("g", "soft-anti-affinity")]
    fleet = fleet_of(hosts=[host("a"), host("b")], groups=groups, servers=servers)
    assert plan_moves(fleet, Repair()).moves == []
    plan = plan_moves(fleet, Repair(soft=True))
    assert (targets(plan), "is not met" in plan.left[0].reason) == (["b", "b"], True)


def test_with_staging_two_servers_change_places_by_way_of_a_third_host():
    hosts = {"a": Host((8, 8)), "b": Host((8, 8), rack="r1"), "spare": Host((4, 4), rack="r2")}
    guests = {name: Guest((4, 4), name[0], name[1]) for name in ("ax", "ay", "bx", "by")}
    guests["ax"].pinned = guests["by"].pinned = True
    world = World(hosts, guests, dict.fromkeys("xy", (Rule("affinity", "rack"),)))
    assert plan_moves(world.fleet(), Repair()).moves == []
    # An affinity rule lets no member stop over in a third rack, so the room must be in its own.
    hosts["spare"].rack = "r0"
    plan = plan_moves(world.fleet(), Repair(staging=True))
    assert (plan.left, world.out_of_place(played(world, plan))) == ((), 0)


def played(world, plan):
    machines = Machines(world)
    for step in plan.steps:
        assert step.emptied not in machines.where.values()
        for move in step.moves:
            machines.start(move, step.group is not None)
        for move in step.moves:
            machines.finish(move)
    return machines.where


def test_staging_frees_all_that_the_bound_allows_of_a_full_cluster():
    cluster = consolidation.read(shared("data/traces/balcon/024.json.gz"))
    goal = Rebalance(aim="pack", max_moves=MAX_MOVES, staging=True, time_limit=120)
    where = cluster.replay(routes(plan_moves(cluster.fleet(), goal).moves), list(cluster.start))
    assert len(set(where)) == consolidation.fewest_hosts(cluster) == 13


def waves(plan):
    found = {}
    for step in plan.steps:
        if step.emptied:
            found.setdefault(step.wave, []).append(step.emptied)
    return list(found.values())


def test_a_rolling_plan_takes_the_fewest_waves_that_the_room_allows():
    guests = {f"s{n}": Guest((2, 2), f"h{n % 6}") for n in range(16)}
    world = World({f"h{n}": Host((8, 8)) for n in range(6)}, guests)
    plan = plan_moves(world.fleet(), Rolling())
    played(world, plan)
    assert (list(map(len, waves(plan))), plan.ended, plan.left) == ([2, 2, 2], "optimal", ())


def test_a_wave_takes_one_domain_of_a_group_and_leaves_out_a_host_that_cannot_be_emptied():
    hosts = {f"h{n}": Host((8, 8), rack=f"r{n // 2}") for n in range(8)}
    guests = {f"s{n}": Guest((1, 1), f"h{n}", "g") for n in range(4)}
    guests["stuck"] = Guest((1, 1), "h7", pinned=True)
    world = World(hosts, guests, {"g": (Rule("anti-affinity", "rack", max=2),)})
    plan = plan_moves(world.fleet(), Rolling())
    played(world, plan)
    for wave in {step.wave for step in plan.steps}:
        sources = {m.source for step in plan.steps if step.wave == wave for m in step.moves}
        assert len({hosts[source].rack for source in sources}) <= 1
    assert sorted(name for wave in waves(plan) for name in wave) == list(hosts)[:7]
    assert [(left.name, left.reason) for left in plan.left] == [
        ("h7", "stuck stays: It is pinned.")
    ]


def test_room_for_a_flavor_is_made_by_the_fewest_moves():
    servers = [server("lone", "a", 8), *like_servers(2, b=4, c=8)]
    flavors = [{"name": "whole", "resources": {"VCPU": 32}}]
    fleet = fleet_of(hosts=list(map(host, "abc")), flavors=flavors, servers=servers)
    for max_moves, room, moves in (100, 2, 5), (3, 1, 1):
        plan = plan_moves(fleet, Rebalance(aim="room", flavor="whole", max_moves=max_moves))
        assert (plan.figures[0].before, plan.figures[0].after, len(plan.moves)) == (0, room, moves)


@pytest.mark.parametrize("seed", range(3))
def test_rebalance_and_rolling_are_no_worse_than_ganetis(seed):
    program("hbal", "ganeti-htools")
    cluster = ganeti.generate(8, seed)
    figures = ganeti.rebalance(cluster) | ganeti.rolling(cluster)
    assert [name for name, (ours, theirs) in figures.items() if ours > theirs] in ([], ["s"])
