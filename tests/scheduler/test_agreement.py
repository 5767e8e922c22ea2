import random
from dataclasses import replace

import pytest
from msgspec import structs

from berth.fleet.transaction import Transaction
from berth.scheduler.book import Rebooking, place, rebook, request_for
from berth.scheduler.book import book as book_pick
from berth.scheduler.filters.funnel import only
from berth.scheduler.schedule import Pick, choose, feasible_hosts
from berth.scheduler.scoring import STRATEGIES
from berth.scheduler.wording import being
from tests.scheduler.plain import Plain
from tests.support.fleets import apply, book, build, hosts_of, order, random_fleet, random_request


def feasible(fleet, ask, strategy):
    return {fleet.columns.provider(row).name for row in feasible_hosts(fleet, ask, strategy)}


@pytest.mark.parametrize("seed", range(120))
def test_columns_agree_with_the_plain_scheduler(seed):
    rng = random.Random(seed)
    fleet = build(**random_fleet(rng))
    for _ in range(25):
        strategy = rng.choice(list(STRATEGIES.values()))
        wanted = order(fleet, **random_request(rng))
        wanted = replace(wanted, demand=structs.replace(wanted.demand, isolate=rng.random() < 0.7))
        expected = Plain(fleet.records()).feasible(wanted)
        assert feasible(fleet, wanted, strategy) == expected
        with Transaction(fleet) as tx:
            outcome = place(tx, wanted, strategy)
        if expected:
            assert hosts_of(outcome)[0] in expected
        else:
            refusal = outcome.decision.refusal
            assert sum(reason.removed for reason in refusal.reasons) == refusal.hosts
            room_but_for_rules = Plain(fleet.records()).feasible(
                replace(wanted, groups=(), partition=None)
            )
            assert (refusal.cause == "group") == bool(room_but_for_rules)
            assert all(miss.message for miss in refusal.nearest)

        if rng.random() < 0.2:
            apply(fleet, hosts=[{"name": "h1", "labels": {"rack": f"rack{rng.randint(0, 2)}"}}])
        if fleet.servers and rng.random() < 0.4:
            server = rng.choice(sorted(fleet.servers.values(), key=lambda server: server.number))
            ask = request_for(fleet, server, server.demand)
            with fleet.released(server.allocations):
                assert feasible(fleet, ask, strategy) == Plain(fleet.records()).feasible(ask)
            with Transaction(fleet) as tx:
                rebook(tx, server, strategy, Rebooking())


def most_that_fit(fleet, wanted, rows, limit):
    """By trying every multiset of hosts."""
    best = 0
    for index, row in enumerate(rows if limit else []):
        ask = replace(wanted, restrictions=(only(fleet.columns, [row], "labels", being("")),))
        pick = choose(fleet, ask, STRATEGIES["spread"])
        if isinstance(pick, Pick):
            tx = Transaction(fleet)
            book_pick(tx, wanted, 0, pick)
            best = max(best, 1 + most_that_fit(fleet, wanted, rows[index:], limit - 1))
            tx.rollback()
            if best == limit:
                break
    return best


@pytest.mark.parametrize("seed", range(60))
def test_several_servers_are_refused_only_if_no_arrangement_fits(seed):
    rng = random.Random(seed)
    sections = random_fleet(rng)
    for host in sections["hosts"]:
        host |= {"children": [], "resources": {"VCPU": rng.randint(1, 3)}}
    sections["hosts"] = [host for host in sections["hosts"] if host["name"] != "pool"]
    for name in "g0", "g1", "g2":
        fleet = build(**sections)
        if rng.random() < 0.3:
            book(fleet, group=name)
        best = most_that_fit(fleet, order(fleet, group=name), list(range(len(fleet.columns))), 5)
        before = sorted(fleet.servers)
        if best < 5:
            assert book(fleet, "pack", group=name, count=best + 1).decision.refusal
            assert sorted(fleet.servers) == before
        if best:
            with Transaction(fleet) as tx:
                most = replace(order(fleet, group=name), count=5, min_count=1)
                assert len(place(tx, most, STRATEGIES["pack"]).servers) == best
