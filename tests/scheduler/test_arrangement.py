"""What capacity promises can be booked, and what it calls exact cannot be beaten."""

import random
from dataclasses import replace

import pytest
from msgspec import structs

from berth.fleet.transaction import Transaction
from berth.model.demand import ANY_TRAITS, Demand
from berth.model.schema.queries import CandidateQuery, RequestGroup
from berth.planner.capacity.count import capacity
from berth.scheduler.book import place
from berth.scheduler.candidates.search import find_candidates
from berth.scheduler.fit.verify import objection
from berth.scheduler.schedule import feasible_hosts
from berth.scheduler.scoring import STRATEGIES
from tests.scheduler.plain import Plain
from tests.support.fleets import book, build, group, host, order, random_fleet, random_request

SHARED = "MISC_SHARES_VIA_AGGREGATE"


def pool(name, size, **labels):
    return host(name, resources={"DISK_GB": size}, traits=[SHARED], **labels)


def promised_and_booked(fleet, strategy="balanced", **request):
    answer = capacity(fleet, "x", order(fleet, **request))
    assert len(book(fleet, strategy, count=answer.fits, **request).servers) == answer.fits
    return answer.fits, answer.exact


def random_case(rng):
    sections = random_fleet(rng)
    if rng.random() < 0.4:
        sections["hosts"].append(pool("second", rng.randint(2, 9), feed="feed0"))
    fleet = build(**sections)
    for _ in range(rng.randint(0, 4)):
        book(fleet, **random_request(rng))
    return fleet


def random_wanted(rng, fleet):
    request = random_request(rng)
    if "group" in request and rng.random() < 0.4:
        request["groups"] = [f"g{rng.randint(0, 2)}"]
    wanted = order(fleet, **request)
    return replace(wanted, demand=structs.replace(wanted.demand, isolate=rng.random() < 0.7))


@pytest.mark.parametrize(
    "seed", [*range(40), *(pytest.param(n, marks=pytest.mark.release) for n in range(40, 600))]
)
def test_capacity_books_and_its_bounds_hold(seed):
    rng = random.Random(seed)
    fleet = random_case(rng)
    for _ in range(12):
        wanted, strategy = random_wanted(rng, fleet), rng.choice(list(STRATEGIES.values()))
        answer = capacity(fleet, "x", wanted)
        if answer.fits <= 3 and answer.exact:
            assert Plain(fleet.records()).most(wanted, answer.fits + 1) == answer.fits
        tx = Transaction(fleet)
        if answer.fits:
            servers = place(tx, replace(wanted, count=answer.fits), strategy).servers
            assert len(servers) == answer.fits
            tx.verify()
            tx.rollback()
            for server in servers:
                assert objection(fleet, wanted, server.allocations) is None
                tx.put(server)
                if membership := wanted.membership(server.id):
                    tx.put(membership)
            tx.rollback()
        refusal = place(tx, replace(wanted, count=answer.fits + 1), strategy).decision.refusal
        tx.rollback()
        if answer.exact:
            assert refusal.fitted == answer.fits
            assert refusal.message.startswith("Only") == bool(answer.fits)


@pytest.mark.parametrize("seed", range(30))
def test_a_proposal_is_accepted_exactly_if_the_plain_scheduler_has_it(seed):
    rng = random.Random(seed)
    fleet = random_case(rng)
    for _ in range(10):
        wanted, plain = random_wanted(rng, fleet), Plain(fleet.records())
        parts = tuple(structs.replace(p, traits=ANY_TRAITS) for p in wanted.demand.parts)
        anyhow = replace(wanted, demand=Demand(wanted.demand.resources, parts=parts, isolate=False))
        feasible = plain.feasible(wanted)
        for root in fleet.hosts():
            right = list(plain.ways(wanted, root)) if root.name in feasible else []
            for way in list(plain.ways(anyhow, root))[:8]:
                assert (objection(fleet, wanted, way) is None) == (way in right)


@pytest.mark.parametrize("seed", range(40))
def test_the_two_tree_solvers_agree(seed):
    """Placement's enumeration leaves out a root's traits and lets pools serve alone: avoid both."""
    rng = random.Random(seed)
    sections = random_fleet(rng)
    for each in sections["hosts"]:
        each["traits"] = []
    sections["hosts"] = [each for each in sections["hosts"] if each["name"] != "pool"]
    fleet = build(**sections)
    for _ in range(20):
        wanted = replace(random_wanted(rng, fleet), groups=(), partition=None)
        demand = structs.replace(wanted.demand, labels=())
        wanted = replace(wanted, demand=demand)
        groups = [RequestGroup(str(n), p.resources, p.traits) for n, p in enumerate(demand.parts)]
        if not demand.resources and demand.traits:
            continue
        groups += [RequestGroup("", demand.resources, demand.traits)] * bool(demand.resources)
        rows = find_candidates(fleet.columns, CandidateQuery(tuple(groups), demand.isolate)).rows
        roots = map(fleet.columns.provider, set(fleet.columns.root[rows[:, 0]].tolist()))
        plain = Plain(fleet.records())
        enumerated = {root.name for root in roots if plain.has_threads(demand, root)}
        found = feasible_hosts(fleet, wanted, STRATEGIES["pack"])
        assert {fleet.columns.provider(row).name for row in found} == enumerated
        with Transaction(fleet) as tx:
            place(tx, wanted, STRATEGIES["pack"])


@pytest.mark.parametrize("scopes", [("rack", "feed"), ("rack", "feed", "switch")])
def test_crossing_rules_are_met_in_full(scopes):
    rng = random.Random(3)
    spots = list(zip(*(rng.sample(range(12), 12) for _ in scopes), strict=True))
    spots += [[rng.randrange(12) for _ in scopes] for _ in range(30)]
    rng.shuffle(spots)
    hosts = [
        host(f"h{n}", **{scope: f"d{at}" for scope, at in zip(scopes, spot, strict=True)})
        for n, spot in enumerate(spots)
    ]
    fleet = build(hosts=hosts, groups=[group("g", *(("anti-affinity", s) for s in scopes))])
    assert promised_and_booked(fleet, group="g") == (12, True)


def test_an_affinity_group_opens_beside_the_pool_that_is_large_enough():
    hosts = [host(f"r{r}h{h}", 64, rack=f"r{r}") for r in range(9) for h in range(2)]
    hosts += [pool(f"san{r}", 200 if r == 8 else 90, rack=f"r{r}") for r in range(9)]
    fleet = build(hosts=hosts, groups=[group("g", ("affinity", "rack"))])
    assert promised_and_booked(fleet, group="g", resources={"VCPU": 2, "DISK_GB": 10}) == (20, True)


def test_a_host_with_its_own_disk_leaves_the_pool_to_one_without():
    own = host("own", resources={"VCPU": 2, "DISK_GB": 20}, rack="a")
    fleet = build(hosts=[pool("pool", 20, rack="a"), own, host("bare", 2, rack="a")])
    assert promised_and_booked(fleet, "pack", resources={"VCPU": 1, "DISK_GB": 10}) == (4, True)


def test_every_host_of_a_varied_fleet_is_counted():
    def tree(n):
        nodes = [
            {"name": f"h{n}n{i}", "resources": {"VCPU": 64, "MEMORY_MB": 900 - n}} for i in "ab"
        ]
        return host(f"h{n}", resources={}, children=nodes)

    fleet = build(hosts=[tree(n) for n in range(300)])
    parts = [{"resources": {"VCPU": n, "MEMORY_MB": 1}} for n in (4, 2)]
    answer = capacity(fleet, "x", order(fleet, resources={}, parts=parts))
    assert (answer.fits, answer.exact) == (300 * 21, True)


def test_a_search_that_gives_up_says_so():
    nodes = [{"name": f"n{n}", "resources": {"VCPU": n}} for n in (9, 5)]
    fleet = build(hosts=[host("h", resources={}, children=nodes)])
    request = {"resources": {}, "parts": [{"resources": {"VCPU": n}} for n in (4, 3)]}
    answer = capacity(fleet, "x", order(fleet, **request))
    assert (answer.fits, answer.exact) == (1, False)
    assert "gave up" in answer.message
    assert "Only" not in book(fleet, count=2, **request).decision.refusal.message
