"""The candidate search itself, without HTTP."""

import itertools
import random
from collections import Counter
from urllib.parse import urlencode

import numpy as np
import pytest

from berth.api.placement.queries import candidate_query
from berth.fleet.fleet import Fleet
from berth.fleet.transaction import Transaction
from berth.model.errors import Invalid
from berth.model.placement_dump import PlacementDump, ProviderEntry
from berth.model.records import Inventory
from berth.scheduler.candidates import solver
from berth.scheduler.candidates.explain import explain_query
from berth.scheduler.candidates.search import find_candidates
from berth.service.placement.takeover import adopt
from tests.placement.fleets import SHARES, random_fleet, random_query


def fleet_of(ledger):
    fleet = Fleet()
    with Transaction(fleet) as tx:
        adopt(tx, ledger, replacing=False)
    return fleet


def device_hosts(hosts, sizes):
    providers = {}
    for host in range(hosts):
        providers[f"h{host}"] = ProviderEntry(f"h{host}", inventories={"VCPU": Inventory(64)})
        for number, size in enumerate(sizes):
            name = f"h{host}-{number}"
            providers[name] = ProviderEntry(name, f"h{host}", inventories={"PGPU": Inventory(size)})
    return fleet_of(PlacementDump(providers=providers))


def devices(amounts, policy="none"):
    groups = (f"resources{n}=PGPU:{amount}" for n, amount in enumerate(amounts, 1))
    return "&".join([*groups, f"group_policy={policy}"])


def search(fleet, query, **more):
    return find_candidates(fleet.columns, candidate_query(query, 39), **more).rows


def hosts_in(fleet, rows):
    return fleet.columns.root[rows[:, 0]].tolist()


def by_brute_force(fleet, query):
    """Try every provider in every slot for every root, and apply the rules as they are written."""
    columns = fleet.columns
    everyone = list(fleet.providers.values())

    def lineage(provider):
        return [provider, *(lineage(fleet.providers[provider.parent]) if provider.parent else [])]

    def has_room(provider, name, amount):
        stock = provider.inventories.get(name)
        used = columns.used(columns.rows[provider.id], name)
        return stock and stock.allows(amount) and used + amount <= stock.capacity

    def may_fill(provider, group, resources, root):
        local = lineage(provider)[-1] is root
        tree = [p for p in everyone if lineage(p)[-1] is root]
        lent = SHARES in provider.traits and any(p.aggregates & provider.aggregates for p in tree)
        if not (local or lent) or not all(has_room(provider, *ask) for ask in resources.items()):
            return False
        if group.in_tree and resources:
            if lineage(fleet.providers[group.in_tree])[-1] is not lineage(provider)[-1]:
                return False
            if not (local or group.suffix):
                return False
        if group.suffix:
            return (
                group.traits.accepts(provider.traits)
                and group.member_of.accepts(provider.aggregates)
                and bool(resources or group.traits.wanted() or group.member_of.wanted())
            )
        spanning = [provider, root] if local else [provider]
        return (
            group.traits.forbidden.isdisjoint(provider.traits)
            and group.member_of.forbidden.isdisjoint(provider.aggregates | root.aggregates)
            and any(all(ids & p.aggregates for ids in group.member_of.any_of) for p in spanning)
        )

    slots = [
        (group, resources)
        for group in query.groups
        for resources in (
            [group.resources] if group.suffix else [dict([i]) for i in group.resources.items()]
        )
    ]

    def holds(picks):
        pairs = list(zip(slots, picks, strict=True))
        totals = Counter()
        for (_, resources), provider in pairs:
            totals.update({(provider.id, name): amount for name, amount in resources.items()})
        loose = frozenset().union(*(p.traits for (group, _), p in pairs if not group.suffix))
        named = {group.suffix: p for (group, _), p in pairs if group.suffix}
        used = {id_ for id_, _ in totals}
        return (
            all(has_room(fleet.providers[id_], name, n) for (id_, name), n in totals.items())
            and all(group.suffix or group.traits.accepts(loose) for group in query.groups)
            and (not query.isolate or len({p.id for p in named.values()}) == len(named))
            and all(
                any(all(named[top] in lineage(named[s]) for s in tied) for top in tied)
                for tied in query.same_subtree
            )
            and (not query.one_per_tree or len(set(map(columns.root_of, used))) == len(used))
        )

    return {
        tuple(columns.rows[provider.id] for provider in picks)
        for root in everyone
        if root.parent is None and query.root_traits.accepts(root.traits)
        for picks in itertools.product(
            *([p for p in everyone if may_fill(p, *s, root)] for s in slots)
        )
        if holds(picks)
    }


@pytest.mark.parametrize("seed", range(6))
def test_the_search_finds_what_brute_force_finds(seed):
    rng = random.Random(seed)
    ledger = random_fleet(rng, 7)
    fleet, fruitful = fleet_of(ledger), 0
    for _ in range(100):
        version = rng.choice([28, 39, 39, 39])
        text = urlencode(random_query(rng, ledger, version, pitfalls=True))
        query = candidate_query(text, version)
        expected = by_brute_force(fleet, query)
        found = find_candidates(fleet.columns, query).rows.tolist()
        assert sorted(map(tuple, found)) == sorted(expected), text
        limit = rng.randint(1, 6)
        limited = candidate_query(f"{text}&limit={limit}", version)
        shuffler = rng.choice([None, np.random.default_rng(seed)])
        some = find_candidates(fleet.columns, limited, rng.randrange(99), shuffler).rows.tolist()
        assert len(some) == len(expected & set(map(tuple, some))) == min(limit, len(expected)), text
        assert (explain_query(fleet.columns, query).cause is None) == bool(expected), text
        fruitful += bool(expected)
    assert fruitful > 15


@pytest.mark.parametrize("seed", range(40))
def test_pruning_loses_no_packing(seed):
    rng = random.Random(seed)
    fleet = device_hosts(1, [rng.randint(2, 6) for _ in range(4)])
    text = devices([rng.randint(1, 4) for _ in range(5)])
    expected = by_brute_force(fleet, candidate_query(text, 39))
    assert sorted(map(tuple, search(fleet, text).tolist())) == sorted(expected)


@pytest.mark.parametrize(
    ("sizes", "amounts", "policy"),
    [
        ([1] * 8, [1] * 10, "none"),
        ([9] * 8, [1] * 10, "isolate"),
        ([3] * 8, [2] * 9, "none"),
        ([1] * 32, [1] * 33, "none"),
        (range(20, 36), [19] * 17, "none"),
        (range(20, 36), range(1, 18), "isolate"),
        ([10] * 8, [6] * 8 + [5], "none"),
        ([10] * 16, [7, 6] * 8 + [5, 1], "none"),
    ],
)
def test_too_many_groups_come_back_empty_with_little_effort(monkeypatch, sizes, amounts, policy):
    monkeypatch.setattr(solver, "MAX_DEAD_ENDS", 10_000)
    assert len(search(device_hosts(50, sizes), devices(amounts, policy))) == 0


@pytest.mark.parametrize(("amount", "policy"), [(1, "isolate"), (5, "none")])
def test_unlike_hosts_with_too_few_devices_are_not_searched(monkeypatch, amount, policy):
    rng, providers = random.Random(0), {}
    for host in map(str, range(200)):
        providers[host] = ProviderEntry(host)
        for name in (f"{host}-{number}" for number in range(8)):
            stock = {"PGPU": Inventory(rng.randint(5, 9))}
            providers[name] = ProviderEntry(name, host, inventories=stock)
    monkeypatch.delattr(solver.Solver, "solutions")
    assert (
        len(search(fleet_of(PlacementDump(providers=providers)), devices([amount] * 10, policy)))
        == 0
    )


def test_a_search_that_gets_nowhere_is_stopped():
    # Even amounts cannot fill odd devices, which no count of room or seats shows.
    amounts = range(20, 76, 2)
    sizes = [*range(121, 141, 2), 31]
    assert sum(sizes) > sum(amounts)
    with pytest.raises(Invalid, match="search was stopped"):
        search(device_hosts(1, sizes), devices(amounts))


def test_eight_groups_on_eight_devices_give_every_order():
    rows = search(device_hosts(1, [1] * 8), devices([1] * 8))
    assert len(set(map(tuple, rows.tolist()))) == len(rows) == 40_320


def test_a_request_past_the_cap_is_refused_unless_it_has_a_limit():
    fleet = device_hosts(3, [1] * 8)
    with pytest.raises(Invalid, match=r"more than 100,000 candidates.*limit"):
        search(fleet, devices([1] * 8))
    assert len(search(fleet, devices([1] * 8) + "&limit=1000")) == 1000


def test_every_host_gets_a_candidate_before_any_gets_a_second():
    fleet = device_hosts(10, [1] * 8)
    hosts = hosts_in(fleet, search(fleet, devices([1] * 6) + "&limit=25"))
    assert len(set(hosts[:10])) == len(set(hosts[10:20])) == 10
    assert sorted(Counter(hosts).values()) == [2] * 5 + [3] * 5


@pytest.mark.parametrize("stride", [1, 2, 3, 10])
def test_a_limit_starves_no_host(stride):
    fleet = device_hosts(100, [])
    turns = range(0, 30 * stride, stride)
    replies = (search(fleet, "resources=VCPU:1&limit=10", turn=turn) for turn in turns)
    assert len({host for rows in replies for host in hosts_in(fleet, rows)}) == 100


def test_randomising_varies_hosts_and_devices():
    fleet, rng = device_hosts(5, [1] * 4), np.random.default_rng(0)
    firsts = {search(fleet, devices([1]) + "&limit=1", rng=rng)[0, 0] for _ in range(200)}
    assert len(firsts) == 20


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("resources=VCPU:1,PGPU:2", "resources=PGPU:2"),
        ("resources=VCPU:1&required=HW_CPU_X86_AVX2", "required=HW_CPU_X86_AVX2"),
        (
            "resources=VCPU:1&root_required=!HW_NUMA_ROOT,HW_CPU_X86_AVX",
            "root_required=HW_CPU_X86_AVX",
        ),
        (f"resources=VCPU:1&member_of={'a' * 32}", f"member_of={'a' * 32}"),
        (devices([1, 1, 1]), "resources3=PGPU:1"),
        ("resources1=VCPU:1&resources2=VCPU:1&group_policy=isolate", "group_policy=isolate"),
        (devices([1, 1]) + "&same_subtree=1,2", "same_subtree=1,2"),
        (devices([1, 1]), None),
    ],
)
def test_explain_names_the_condition_that_empties_the_list(query, cause):
    explanation = explain_query(device_hosts(3, [1, 1]).columns, candidate_query(query, 39))
    assert explanation.cause == cause
    *passed, last = explanation.steps
    assert {step.hosts for step in passed} == {3}
    assert last.hosts == (0 if cause else 3)
