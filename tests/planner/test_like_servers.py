"""Servers of one size are not alike if a filter tells them apart."""

from berth.fleet.transaction import Transaction
from berth.model.records import Flavor, RefusedMove, Source
from berth.model.schema.plans import Drain, Rebalance
from berth.planner.batch.pack import pack
from berth.planner.capacity.failure import survey
from berth.planner.deadline import Deadline
from berth.planner.moves.goals import plan_moves
from berth.scheduler.book import Rebooking, rebook
from berth.scheduler.scoring import strategy_named
from tests.support.fleets import build, host, order

SIZE = {"VCPU": 2}


def kept_for_flavors():
    """`any` runs a red and a blue server. Each other host is kept for the flavor of its name."""
    colours = "red", "blue"
    return build(
        nova={"enabled_filters": ["AggregateTypeAffinityFilter"]},
        hosts=[host("any", 4), *(host(name, 2, instance_type=name) for name in colours)],
        flavors=[{"name": name, "resources": SIZE} for name in colours],
        servers=[{"name": name, "host": "any", "flavor": name} for name in colours],
    )


def targets(plan):
    return {move.name: move.target for move in plan.moves}


def test_a_lost_hosts_servers_restart_on_the_hosts_kept_for_their_flavors():
    assert survey(kept_for_flavors(), "host", Deadline(20)).survives


def test_a_drain_sends_each_flavor_to_its_own_host():
    plan = plan_moves(kept_for_flavors(), Drain(names=["any"], time_limit=5))
    assert targets(plan) == {"red": "red", "blue": "blue"}


def test_a_batch_sends_each_flavor_to_its_own_host():
    fleet = kept_for_flavors()
    requests = [order(fleet, flavor=name, resources={}) for name in ("red", "red", "blue")]
    packed = pack(fleet, requests, Deadline(0.2))
    assert [isinstance(outcome, list) for outcome in packed.outcomes].count(True) == 2


def test_room_for_a_flavor_counts_the_hosts_kept_for_it():
    plan = plan_moves(kept_for_flavors(), Rebalance(aim="room", flavor="red", time_limit=0.2))
    assert plan.figures[0].before == 1


def test_a_resize_is_judged_by_the_new_flavor():
    fleet = kept_for_flavors()
    [server], [blue] = (
        [s for s in fleet.servers.values() if s.name == "red"],
        fleet.named(Flavor, "blue"),
    )
    with Transaction(fleet) as tx:
        outcome = rebook(
            tx, server, strategy_named("spread"), Rebooking(changes={"flavor": blue.id})
        )
    assert {score.host for score in outcome.decision.choices[0].scores} == {"any", "blue"}


def test_a_host_refused_for_one_server_stays_open_to_its_twin():
    servers = [{"name": name, "host": "a", "resources": SIZE} for name in ("one", "two")]
    fleet = build(hosts=[host("a", 4), host("b", 2), host("c", 2)], servers=servers)
    one, two = fleet.bookings.in_order()
    _, b, c = fleet.hosts()
    refusals = RefusedMove(one.id, b.id), RefusedMove(two.id, c.id)
    with Transaction(fleet) as tx:
        tx.put(Source("openstack", tx.now, refusals=refusals))
    assert targets(plan_moves(fleet, Drain(names=["a"], time_limit=5))) == {"one": "c", "two": "b"}


def test_the_nearest_host_for_a_lost_server_is_not_the_lost_one():
    server = {"name": "vm", "host": "a", "resources": {"VCPU": 8}}
    fleet = build(hosts=[host("a", 16), host("b", 1)], servers=[server])
    loss = survey(fleet, "host", Deadline(20)).domains[0]
    assert "Nearest: b is 7 VCPU short" in loss.left[0].reason
