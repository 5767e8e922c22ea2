"""What a guest keeps when it moves: its architecture, CPU, devices and zone."""

import msgspec
import pytest
from msgspec.structs import replace

from berth.fleet.fleet_file import export_fleet
from berth.fleet.transaction import Transaction
from berth.fleet.views import server_view
from berth.model.errors import Conflict, Invalid
from berth.model.records import Outage
from berth.model.schema.plans import Drain, Evacuate, Rebalance, Repair
from berth.planner.moves.goal_names import check_goal
from berth.planner.moves.goals import plan_moves
from berth.planner.moves.single_move import terms_of_move
from berth.planner.moves.steps import check_step
from berth.scheduler.book import rebook
from berth.scheduler.scoring import strategy_named
from tests.planner.world import AVX, AVX2, carry_out, fleet_of, group, host, server, targets
from tests.support.fleets import apply


def edit(fleet, name, **changes):
    with Transaction(fleet) as tx:
        [found] = (each for each in fleet.servers.values() if each.name == name)
        tx.put(replace(found, **changes))


def mark_down(fleet, name):
    with Transaction(fleet) as tx:
        tx.put(Outage(next(each.id for each in fleet.hosts() if each.name == name), 0, True))


@pytest.mark.parametrize("power", ["running", "stopped"])
@pytest.mark.parametrize(
    ("ours", "other"), [("HW_ARCH_X86_64", "HW_ARCH_AARCH64"), (AVX, "HW_CPU_AARCH64_FP")]
)
def test_no_guest_changes_architecture(ours, other, power):
    hosts = [host("a", traits=[ours]), host("arm", traits=[other])]
    fleet = fleet_of(hosts=hosts, servers=[server("s", "a", power=power)])
    assert "is not x86_64" in plan_moves(fleet, Drain(names=["a"])).left[0].reason


def test_only_a_live_move_needs_the_guests_cpu_and_a_blocked_one_names_it():
    hosts = [host("new", traits=[AVX, AVX2]), host("old", traits=[AVX])]
    servers = [
        server("live", "new"),
        server("paused", "new", power="paused"),
        server("modest", "new", cpu_traits=[AVX]),
        server("stopped", "new", power="stopped"),
    ]
    fleet = fleet_of(hosts=hosts, servers=servers)
    plan = plan_moves(fleet, Drain(names=["new"]))
    assert {move.name: move.how for move in plan.moves} == {"modest": "live", "stopped": "cold"}
    assert [f"started with ({AVX2})" in left.reason for left in plan.left] == [True, True]
    mark_down(fleet, "new")
    assert [move.how for move in plan_moves(fleet, Evacuate(names=["new"])).moves] == [
        "restart"
    ] * 4


def test_a_cold_move_no_longer_holds_once_its_guest_has_started():
    fleet = fleet_of(hosts=[host("a"), host("b")], servers=[server("s", "a", power="stopped")])
    [step] = plan_moves(fleet, Drain(names=["a"])).steps
    edit(fleet, "s", power="running")
    with pytest.raises(Conflict, match="live move"):
        check_step(fleet, step)


@pytest.mark.parametrize(
    "asked", [{"resources": {"PGPU": 1}}, {"parts": [{"resources": {"PGPU": 1}}]}]
)
def test_a_device_keeps_its_kind_even_on_a_host_with_both(asked):
    def with_gpus(name, *kinds):
        gpus = [
            {"name": f"{name}-{kind}", "resources": {"PGPU": 1}, "traits": [f"CUSTOM_{kind}"]}
            for kind in kinds
        ]
        return host(name) | {"children": gpus}

    entry = server("s", "a")
    entry |= asked | {"resources": entry["resources"] | asked.get("resources", {})}
    hosts = [with_gpus("a", "A100"), with_gpus("b", "T4"), with_gpus("c", "T4", "A100")]
    [move] = plan_moves(fleet_of(hosts=hosts, servers=[entry]), Drain(names=["a"])).moves
    assert move.allocations["c-A100"] == {"PGPU": 1}


def test_a_device_of_the_host_itself_is_known_by_traits_that_only_such_hosts_have():
    def with_gpu(name, *traits):
        return host(name, traits=traits) | {"resources": {"VCPU": 8, "PGPU": 1}}

    hosts = [with_gpu("a", "CUSTOM_A100", "CUSTOM_SSD"), with_gpu("b", "CUSTOM_T4")]
    hosts += [with_gpu("c", "CUSTOM_A100"), host("plain", traits=["CUSTOM_SSD"])]
    entry = server("s", "a") | {"resources": {"VCPU": 1, "PGPU": 1}}
    assert targets(plan_moves(fleet_of(hosts=hosts, servers=[entry]), Drain(names=["a"]))) == ["c"]


def test_a_single_move_keeps_the_kind_of_device_without_making_it_a_demand():
    def with_gpu(name, model):
        return host(name, traits=[model]) | {"resources": {"VCPU": 8, "PGPU": 1}}

    hosts = [with_gpu("a", "CUSTOM_A100"), with_gpu("b", "CUSTOM_T4"), with_gpu("c", "CUSTOM_A100")]
    entry = server("s", "a") | {"resources": {"VCPU": 1, "PGPU": 1}}
    fleet = fleet_of(hosts=hosts, servers=[entry])
    [before] = fleet.servers.values()
    with Transaction(fleet) as tx:
        terms = terms_of_move(fleet, before, None)
        [after] = rebook(tx, before, strategy_named("spread"), terms).servers
    assert (fleet.host_of(after).name, after.demand) == ("c", before.demand)


def linked_groups(scope):
    """`y` is in two affinity groups, one with `x` and one with `z`."""
    members = {"x": ["one"], "y": ["one", "two"], "z": ["two"]}
    return fleet_of(
        hosts=[host("a", rack="r1"), host("b", rack="r2")],
        groups=[group("one", "affinity"), group("two", "affinity", scope)],
        servers=[server(name, "a", groups=groups) for name, groups in members.items()],
    )


def test_affinity_groups_that_share_a_member_move_as_one():
    fleet = linked_groups("host")
    plan = plan_moves(fleet, Drain(names=["a"]))
    assert (len(plan.steps), targets(plan)) == (1, ["b"] * 3)
    carry_out(fleet, plan)


def test_a_drain_that_leaves_linked_groups_behind_is_not_called_optimal():
    plan = plan_moves(linked_groups("rack"), Drain(names=["a"]))
    assert not (plan.left and plan.ended == "optimal")


def zoned(*servers, **more):
    hosts = [
        host("e0", availability_zone="east", cluster="old"),
        host("w0", availability_zone="west", cluster="old"),
        host("e1", availability_zone="east", cluster="new"),
    ]
    return fleet_of(hosts=hosts, servers=list(servers), **more)


@pytest.mark.parametrize(
    ("goal", "wanted"),
    [
        (Drain(names=["e0"]), ["e1"]),
        (Drain(names=["e0"], avoid=["e1"]), []),
        (Drain(names=["e0"], avoid=["e1"], within=[]), ["w0"]),
        (Drain(names=["e0"], within=["cluster"]), ["w0"]),
        (Drain(names=["e0"], within=["cluster", "availability_zone"]), []),
        (Drain(names=["east"], scope="availability_zone"), ["w0"]),
    ],
)
def test_moves_stay_within_their_domains(goal, wanted):
    assert targets(plan_moves(zoned(server("s", "e0")), goal)) == wanted


def test_a_rule_over_zones_is_repaired_across_them():
    apart = group("g", "anti-affinity", "availability_zone")
    fleet = zoned(*(server(name, "e0", group="g") for name in "ab"), groups=[apart])
    assert targets(plan_moves(fleet, Repair())) == ["w0"]
    assert targets(plan_moves(fleet, Repair(within=["availability_zone"]))) == []


def test_a_move_of_novas_that_may_cross_cells_is_unverified():
    fleet = zoned(server("s", "e0"))
    edit(fleet, "s", origin="placement")
    plan = plan_moves(fleet, Drain(names=["e0"], within=["cluster"]))
    assert (targets(plan), plan.ended) == (["w0"], "settled")
    assert "cell=NAME" in plan.unverified[0].reason


def test_a_need_that_cannot_be_checked_is_named_and_the_plan_is_not_optimal():
    fleet = fleet_of(hosts=[host("a"), host("b")], servers=[server("s", "a")])
    [found] = fleet.servers.values()
    edit(fleet, "s", demand=replace(found.demand, unverified=("It needs a TPM.",)))
    plan = plan_moves(fleet, Drain(names=["a"]))
    assert [(each.name, each.reason) for each in plan.unverified] == [("s", "It needs a TPM.")]
    assert plan.ended == "settled"


def test_a_lock_holds_a_server_in_a_drain_but_not_on_a_dead_host():
    fleet = fleet_of(hosts=[host("a"), host("b")], servers=[server(name, "a") for name in "st"])
    edit(fleet, "s", pinned="It is locked in Nova.")
    assert plan_moves(fleet, Drain(names=["a"])).left[0].reason == "It is locked in Nova."
    mark_down(fleet, "a")
    assert targets(plan_moves(fleet, Rebalance(aim="pack"))) == []
    assert targets(plan_moves(fleet, Evacuate(names=["a"]))) == ["b", "b"]


def test_a_step_is_checked_on_the_very_providers_that_it_books():
    def with_nodes(name):
        nodes = [{"name": f"{name}{n}", "resources": {"VCPU": 4}} for n in range(2)]
        return {"name": name, "children": nodes}

    entry = {"name": "s", "host": "a", "resources": {"VCPU": 4}, "traits": ["!CUSTOM_SLOW"]}
    fleet = fleet_of(hosts=[with_nodes("a"), with_nodes("b")], servers=[entry])
    plan = plan_moves(fleet, Drain(names=["a"]))
    [node] = (p for p in fleet.providers.values() if p.name in plan.moves[0].allocations)
    with Transaction(fleet) as tx:
        tx.put(replace(node, traits=frozenset(["CUSTOM_SLOW"])))
    with pytest.raises(Conflict, match=node.name):
        carry_out(fleet, plan)


@pytest.mark.parametrize(
    ("goal", "words"),
    [
        (Drain(names=["e0"], within=["clustre"]), "Did you mean cluster"),
        (Rebalance(aim="room"), "Name the flavor"),
        (Rebalance(aim="pack", tolerance=5), "only with the aim even"),
    ],
)
def test_fields_that_make_no_sense_are_refused(goal, words):
    with pytest.raises(Invalid, match=words):
        check_goal(zoned(), goal)


def cpu_hosts():
    traits = {"a": [AVX, AVX2], "rich": [AVX, AVX2, "HW_CPU_X86_AVX512F"], "poor": [AVX]}
    return [host(name, traits=each) for name, each in traits.items()]


def drained_to(fleet, target):
    """Drain the one server's host onto another. Return the CPU traits that it then sees."""
    [before] = fleet.servers.values()
    others = [each.name for each in fleet.hosts() if each.name != target]
    plan = plan_moves(fleet, Drain(names=[fleet.host_of(before).name], avoid=others))
    assert targets(plan) == [target], plan.left
    carry_out(fleet, plan)
    return server_view(fleet, fleet.servers[before.id]).cpu_traits


def test_declared_cpu_traits_outlive_cold_moves_and_do_not_bar_them():
    entry = server("s", "a", power="stopped", cpu_traits=[AVX, AVX2])
    fleet = fleet_of(hosts=cpu_hosts(), servers=[entry])
    assert drained_to(fleet, "poor") == (AVX,)
    exported = msgspec.to_builtins(export_fleet(fleet, "p", servers=True))
    assert exported["servers"][0]["cpu_traits"] == [AVX, AVX2]
    assert apply(fleet, **exported).servers.unchanged == 1
    assert drained_to(fleet, "rich") == (AVX, AVX2)
    edit(fleet, "s", power="running")
    assert not plan_moves(fleet, Drain(names=["rich"], avoid=["a"])).moves
    assert drained_to(fleet, "a") == (AVX, AVX2)


def test_cpu_traits_that_were_only_remembered_end_with_a_cold_move():
    fleet = fleet_of(hosts=cpu_hosts(), servers=[server("s", "poor")])
    assert drained_to(fleet, "a") == (AVX,)
    apply(fleet, **msgspec.to_builtins(export_fleet(fleet, "p", servers=True)))
    edit(fleet, "s", power="stopped")
    assert drained_to(fleet, "rich") is None


def test_a_guest_with_a_named_model_starts_only_where_that_model_can():
    entry = server("s", "a", power="stopped", cpu_model="Haswell")
    fleet = fleet_of(hosts=cpu_hosts(), servers=[entry])
    fleet = fleet_of(**msgspec.to_builtins(export_fleet(fleet, "p", servers=True)))
    assert AVX2 in plan_moves(fleet, Drain(names=["a"], avoid=["rich"])).left[0].reason
    assert drained_to(fleet, "rich") == (AVX, AVX2)
    mark_down(fleet, "rich")
    assert AVX2 in plan_moves(fleet, Evacuate(names=["rich"], avoid=["a"])).left[0].reason
