import pytest
from msgspec.structs import replace

from berth.fleet.edits.servers import save_server
from berth.fleet.transaction import Transaction
from berth.fleet.views import group_view
from berth.model.demand import Demand
from berth.model.errors import RuleBroken
from berth.model.records import Group, Migration, Provider
from berth.scheduler.book import Rebooking, elsewhere, rebook
from berth.scheduler.scoring import STRATEGIES
from tests.support.fleets import apply, book, build, group, host, hosts_of, racks

SPREAD = STRATEGIES["spread"]


def racks_of(outcome):
    return sorted(name[:2] for name in hosts_of(outcome))


def view(fleet):
    return group_view(fleet, fleet.named(Group, "g")[0])


def on(fleet, name):
    return {fleet.named(Provider, name)[0].id: {"VCPU": 1}}


def test_anti_affinity_takes_each_rack_once():
    fleet = build(hosts=racks(3, 2), groups=[group("g", ("anti-affinity", "rack"))])
    assert racks_of(book(fleet, "pack", group="g", count=3)) == ["r0", "r1", "r2"]
    assert book(fleet, group="g").decision.refusal.cause == "group"


def test_max_per_domain():
    fleet = build(hosts=racks(2, 2), groups=[group("g", ("anti-affinity", "rack", {"max": 2}))])
    assert racks_of(book(fleet, "pack", group="g", count=4)) == ["r0", "r0", "r1", "r1"]
    assert "has filled to its max of 2" in book(fleet, group="g").decision.refusal.message


def test_unlabelled_hosts_are_one_domain():
    hosts = [*racks(1, 1), host("a"), host("b")]
    fleet = build(hosts=hosts, groups=[group("g", ("anti-affinity", "rack"))])
    assert book(fleet, group="g", count=3).decision.refusal.fitted == 2
    book(fleet, group="g", count=2)
    assert [domain.name for domain in view(fleet).rules[0].domains] == ["r0", None]


@pytest.mark.parametrize(("partitioned", "fitted"), [(True, 3), (False, 1)])
def test_a_partition_shares_its_domain_and_keeps_others_out(partitioned, fitted):
    rule = ("anti-affinity", "rack", {"partitioned": partitioned})
    fleet = build(hosts=racks(1, 2), groups=[group("g", rule)])
    assert sum(bool(book(fleet, group="g", partition=0).servers) for _ in range(3)) == fitted
    assert book(fleet, group="g", partition=1).decision.refusal.cause == "group"
    assert book(fleet, group="g").decision.refusal.cause == "group"


def test_affinity_opens_where_the_whole_request_fits():
    hosts = [host("big", 3, rack="r0"), host("a", 2, rack="r1"), host("b", 2, rack="r1")]
    fleet = build(hosts=hosts, groups=[group("g", ("affinity", "rack"))])
    assert sorted(hosts_of(book(fleet, group="g", count=4))) == ["a", "a", "b", "b"]


def test_crossing_scopes_need_second_thoughts():
    hosts = [
        host("a", rack="1", feed="x"),
        host("b", rack="1", feed="y"),
        host("c", rack="2", feed="x"),
    ]
    rules = ("anti-affinity", "rack"), ("anti-affinity", "feed")
    fleet = build(hosts=hosts, groups=[group("g", *rules)])
    assert sorted(hosts_of(book(fleet, group="g", count=2))) == ["b", "c"]


def test_soft_rules_outrank_the_strategy_and_never_refuse():
    fleet = build(hosts=racks(2, 2), groups=[group("g", ("soft-anti-affinity", "rack"))])
    assert racks_of(book(fleet, "pack", group="g", count=6)) == ["r0"] * 3 + ["r1"] * 3
    assert not view(fleet).rules[0].holds
    assert not view(fleet).in_breach


def test_the_earlier_soft_rule_wins():
    rules = ("soft-affinity", "rack"), ("soft-anti-affinity", "host")
    fleet = build(hosts=racks(2, 2, vcpu=2), groups=[group("g", *rules)])
    assert hosts_of(book(fleet, group="g", count=5)) == ["r0h0", "r0h1", "r0h0", "r0h1", "r1h0"]


def test_a_moving_server_does_not_conflict_with_itself():
    fleet = build(hosts=racks(2, 2), groups=[group("g", ("anti-affinity", "rack"))])
    first, _ = book(fleet, group="g", count=2).servers
    with Transaction(fleet) as tx:
        assert hosts_of(rebook(tx, first, SPREAD, Rebooking(), elsewhere(fleet, first))) == ["r0h1"]


def test_a_resize_does_not_count_the_old_size():
    fleet = build(hosts=[host("a", 8)], groups=[group("g", ("anti-affinity", "host"))])
    (server,) = book(fleet, group="g", resources={"VCPU": 6}).servers
    with Transaction(fleet) as tx:
        resize = Rebooking(changes={"demand": Demand({"VCPU": 8})})
        assert hosts_of(rebook(tx, server, SPREAD, resize)) == ["a"]


def test_relabelling_may_breach_and_is_reported():
    fleet = build(hosts=racks(2, 1), groups=[group("g", ("anti-affinity", "rack"))])
    book(fleet, group="g", count=2)
    assert not view(fleet).in_breach
    apply(fleet, hosts=[{"name": "r1h0", "labels": {"rack": "r0"}}])
    assert view(fleet).in_breach
    assert [(d.name, len(d.members)) for d in view(fleet).rules[0].domains] == [("r0", 2)]


@pytest.mark.parametrize(("policy", "target"), [("anti-affinity", "r0h1"), ("affinity", "r1h1")])
def test_a_write_that_skips_the_scheduler_is_checked_too(policy, target):
    fleet = build(hosts=racks(2, 2), groups=[group("g", (policy, "rack"))])
    _, second = book(fleet, group="g", count=2).servers
    with pytest.raises(RuleBroken), Transaction(fleet) as tx:
        save_server(tx, replace(second, allocations=on(fleet, target)))
    assert fleet.servers[second.id] == second


def test_an_affinity_group_may_move_whole_but_not_split_in_pairs():
    fleet = build(hosts=racks(3, 1), groups=[group("g", ("affinity", "rack"))])
    servers = book(fleet, group="g", count=4).servers

    def move(*targets):
        with Transaction(fleet) as tx:
            for server, target in zip(servers, targets, strict=True):
                save_server(tx, replace(server, allocations=on(fleet, target)))

    with pytest.raises(RuleBroken):
        move("r1h0", "r1h0", "r2h0", "r2h0")
    move("r1h0", "r1h0", "r1h0", "r1h0")
    assert [domain.name for domain in view(fleet).rules[0].domains] == ["r1"]


def test_a_member_in_mid_move_holds_both_domains():
    fleet = build(hosts=racks(2, 1), groups=[group("g", ("anti-affinity", "rack"))])
    (server,) = book(fleet, group="g").servers
    with Transaction(fleet) as tx:
        tx.put(Migration("move", server.id))
        save_server(tx, replace(server, id="move", number=99, allocations=on(fleet, "r1h0")))
    assert not view(fleet).in_breach
    assert view(fleet).members == 1
    assert book(fleet, group="g").decision.refusal.cause == "group"
