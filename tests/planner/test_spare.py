"""Spare capacity as a rule, judged by the survey of lost domains."""

import random

import pytest

from berth.fleet.edits.servers import delete_server, set_groups
from berth.fleet.edits.spare import keep_spare
from berth.fleet.fleet import Fleet
from berth.fleet.transaction import Transaction
from berth.planner.capacity.count import capacity
from berth.planner.capacity.failure import survey
from berth.planner.capacity.spare import SpareRoom, place_keeping_spare
from berth.planner.deadline import Deadline
from berth.scheduler.scoring import strategy_named
from tests.support.fleets import book, build, group, host, order, racks


def keeping(fleet, *scopes):
    with Transaction(fleet) as tx:
        keep_spare(tx, scopes)
    return fleet


def guarded(fleet, strategy="pack", **request):
    with Transaction(fleet) as tx:
        return place_keeping_spare(tx, order(fleet, **request), strategy_named(strategy))


@pytest.mark.parametrize(("scope", "booked"), [("host", 40), ("rack", 32)])
def test_bookings_stop_where_a_domain_could_no_longer_be_lost(scope, booked):
    fleet = keeping(build(hosts=racks(3, 2)), scope)
    outcomes = [guarded(fleet) for _ in range(48)]
    assert sum(len(outcome.servers) for outcome in outcomes) == booked
    assert "needed as spare capacity" in outcomes[-1].decision.refusal.message
    assert capacity(fleet, "x", order(fleet)).unverified
    assert guarded(keeping(fleet)).servers


def test_a_server_with_nowhere_else_to_go_blocks_nobody():
    gpu = host("gpu", resources={"VCPU": 8, "PGPU": 1})
    fleet = keeping(build(hosts=[gpu, host("plain")]), "host")
    assert guarded(fleet, resources={"VCPU": 1, "PGPU": 1}).servers
    assert guarded(fleet).servers


def test_a_domain_that_is_short_as_found_takes_no_more():
    fleet = build(hosts=[host("big", 16), host("a", 4), host("b", 4)])
    book(fleet, resources={"VCPU": 3}, count=3, host="big")
    [server] = guarded(keeping(fleet, "host"), "spread").servers
    assert fleet.host_of(server).name == "a"


def test_a_server_that_leaves_its_group_needs_spare_room_again():
    servers = [
        {"name": name, "host": name, "resources": {"VCPU": 6}, "group": "g"} for name in ("a", "b")
    ]
    groups = [group("g", ("anti-affinity", "host"))]
    fleet = keeping(build(hosts=[host("a"), host("b")], groups=groups, servers=servers), "host")
    assert not fleet.derived(SpareRoom).short()  # No room could help either of them.
    with Transaction(fleet) as tx:
        set_groups(tx, next(iter(fleet.servers)), [], None)
    assert fleet.derived(SpareRoom).short() == {("host", 0), ("host", 1)}


@pytest.mark.parametrize("seed", range(3))
def test_under_churn_every_rack_can_always_be_lost(seed):
    rng = random.Random(seed)
    groups = [group(f"g{n}", ("anti-affinity", "host")) for n in range(6)]
    fleet, refused = keeping(build(hosts=racks(4, 3), groups=groups), "rack"), 0
    for _ in range(70):
        if fleet.servers and rng.random() < 0.2:
            with Transaction(fleet) as tx:
                delete_server(tx, rng.choice(list(fleet.bookings.in_order())))
        member = rng.choice([None, None, None, rng.choice(groups)["name"]])
        size = {"VCPU": rng.choice([1, 2, 4])}
        refused += not guarded(fleet, "balanced", resources=size, group=member).servers
        assert not fleet.derived(SpareRoom).short()
        assert survey(Fleet(fleet.records()), "rack", Deadline(60)).survives
    assert refused
