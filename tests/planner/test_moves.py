"""What may move, and where to."""

from msgspec.structs import replace

from berth.fleet.transaction import Transaction
from berth.model.records import Rule
from berth.model.schema.plans import Drain, Rebalance, Repair
from berth.planner.deadline import Deadline
from berth.planner.moves.goals import plan_moves
from berth.scheduler.book import place
from berth.scheduler.scoring import strategy_named
from tests.planner.world import (
    AVX,
    AVX2,
    Guest,
    Host,
    World,
    carry_out,
    fleet_of,
    generate,
    order_of,
)

OLD, NEW = frozenset([AVX]), frozenset([AVX, AVX2])


def routes(plan):
    return [(move.name, move.target) for move in plan.moves]


def booked(fleet, **request):
    with Transaction(fleet) as tx:
        return place(tx, order_of(fleet, **request), strategy_named("pack")).servers[0]


def test_a_guest_needs_the_cpu_traits_it_started_with_and_no_more():
    hosts = {"old": Host((8, 8), traits=OLD), "new": Host((8, 8), traits=NEW)}
    fleet = World(hosts, {"a": Guest((1, 1), "old"), "b": Guest((1, 1), "new")}).fleet()
    carry_out(fleet, plan_moves(fleet, Drain(names=["old"])))
    back = plan_moves(fleet, Drain(names=["new"]))
    assert routes(back) == [("a", "old")]
    assert "lacks a CPU trait that it started with" in back.left[0].reason


def test_others_move_out_of_the_way_first():
    hosts = {name: Host((8, 8)) for name in ("h0", "h1", "h2")}
    guests = {
        "big": Guest((6, 1), "h0"),
        "b": Guest((3, 1), "h1"),
        "c": Guest((5, 1), "h2", pinned=True),
    }
    plan = plan_moves(World(hosts, guests).fleet(), Drain(names=["h0"]))
    assert routes(plan) == [("b", "h2"), ("big", "h1")]


def test_a_swap_with_no_room_in_between_is_not_proposed():
    hosts = {"h0": Host((8, 8)), "h1": Host((8, 8), rack="r1")}
    guests = {
        "a1": Guest((4, 4), "h0", "a"),
        "a2": Guest((4, 4), "h0", "a"),
        "b1": Guest((4, 4), "h1", "b"),
        "b2": Guest((4, 4), "h1", "b"),
    }
    rules = (Rule("anti-affinity", "rack"),)
    plan = plan_moves(World(hosts, guests, {"a": rules, "b": rules}).fleet(), Repair())
    assert (plan.moves, [left.name for left in plan.left]) == ([], ["a", "b"])


def test_bare_metal_stays_put():
    fleet = fleet_of(hosts=[{"name": n, "resources": {"CUSTOM_GOLD": 1}} for n in ("m0", "m1")])
    booked(fleet, resources={"CUSTOM_GOLD": 1})
    plan = plan_moves(fleet, Drain(names=["m0"]))
    assert (plan.moves, plan.left[0].reason) == ([], "It is a bare-metal server.")


def test_a_disk_stays_in_its_shared_pool_even_if_that_is_full():
    pool = {"name": "nfs", "resources": {"DISK_GB": 10}, "traits": ["MISC_SHARES_VIA_AGGREGATE"]}
    hosts = [
        {"name": name, "resources": {"VCPU": 8}, "labels": {"storage": storage}}
        for name, storage in [("h0", "a"), ("h1", "b"), ("h2", "a")]
    ]
    fleet = fleet_of(hosts=[*hosts, pool | {"labels": {"storage": "a"}}])
    server = booked(fleet, resources={"VCPU": 2, "DISK_GB": 10})
    plan = plan_moves(fleet, Drain(names=["h0"]))
    assert plan.moves[0].allocations == {"h2": {"VCPU": 2}}
    carry_out(fleet, plan)
    held = fleet.servers[server.id].allocations
    assert {fleet.providers[id_].name: a for id_, a in held.items()} == {
        "h2": {"VCPU": 2},
        "nfs": {"DISK_GB": 10},
    }


def test_a_host_whose_numa_nodes_do_not_fit_is_passed_over():
    sizes = {"h0": (4, 4), "h1": (7, 3), "h2": (5, 5)}
    hosts = [
        {
            "name": h,
            "children": [
                {"name": f"{h}-{n}", "resources": {"VCPU": v}} for n, v in enumerate(nodes)
            ],
        }
        for h, nodes in sizes.items()
    ]
    fleet = fleet_of(hosts=hosts)
    booked(fleet, parts=[{"resources": {"VCPU": 4}}] * 2)
    [move] = plan_moves(fleet, Drain(names=["h0"])).moves
    assert move.allocations == {"h2-0": {"VCPU": 4}, "h2-1": {"VCPU": 4}}


def test_a_rebalance_makes_no_soft_rule_worse_but_a_drain_may():
    hosts = {"h0": Host((8, 8)), "h1": Host((8, 8))}
    guests = {"a": Guest((1, 1), "h0", "g"), "b": Guest((1, 1), "h1", "g")}
    fleet = World(hosts, guests, {"g": (Rule("soft-anti-affinity"),)}).fleet()
    assert plan_moves(fleet, Rebalance(aim="pack")).moves == []
    assert routes(plan_moves(fleet, Drain(names=["h0"]))) == [("a", "h1")]


def test_allowed_hosts_and_pins_bind():
    hosts = {f"h{n}": Host((8, 8)) for n in range(3)}
    fleet = World(hosts, {name: Guest((2, 2), "h0") for name in "abc"}).fleet()
    plan = plan_moves(fleet, Drain(names=["h0"], pinned=["c"]), allowed={"a": ["h2"], "b": []})
    assert (routes(plan), [left.name for left in plan.left]) == ([("a", "h2")], ["b", "c"])


def test_an_affinity_group_of_novas_is_left_with_the_reason():
    hosts = {"h0": Host((8, 8)), "h1": Host((8, 8))}
    guests = {name: Guest((1, 1), "h0", "g") for name in "ab"}
    fleet = World(hosts, guests, {"g": (Rule("affinity"),)}).fleet()
    assert [step.group for step in plan_moves(fleet, Drain(names=["h0"])).steps] == ["g"]
    with Transaction(fleet) as tx:
        for server in list(fleet.servers.values()):
            tx.put(replace(server, origin="placement", demand=None))
    plan = plan_moves(fleet, Drain(names=["h0"]))
    assert (plan.moves, "Nova cannot move" in plan.left[0].reason) == ([], True)


def test_an_interrupted_search_gives_a_valid_plan():
    world, heard = generate(1, 40, 85), []
    deadline = Deadline(600, lambda progress: (heard.append(progress.best), deadline.stop()))
    plan = plan_moves(world.fleet(), Rebalance(aim="pack"), deadline=deadline)
    hosts = len(set(world.replay(plan).values()))
    assert (plan.ended, heard) == (
        "interrupted",
        [f"hosts in use {hosts}, in {len(plan.moves)} moves"],
    )


def test_an_empty_fleet_needs_no_moves():
    for goal in Rebalance(), Rebalance(aim="pack"), Repair():
        assert plan_moves(fleet_of(), goal).steps == ()
