"""Berth and the real Placement, given the same random fleets and asked the same questions."""

import json
import random

import pytest

from berth.model.placement_dump import PlacementDump, ProviderEntry
from berth.model.records import Inventory
from tests.placement import upstream
from tests.placement.fleets import SHARES, new_id, random_conditions, random_fleet, random_query
from tests.support.server import Server

VERSIONS = (10, 12, 17, 22, 25, 27, 28, 29, 32, 34, 36, 36, 39, 39, 39, 39)


@pytest.fixture(scope="module")
def berth(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("berth")) as server, server.http(prefix="") as http:
        yield http


def fill_both(real, berth, ledger):
    for api in real, berth:
        upstream.fill(api.base_url, ledger)


def unordered(value):
    """No list in these replies has a promised order."""
    if isinstance(value, dict):
        return {key: unordered(item) for key, item in sorted(value.items())}
    if isinstance(value, list):
        return sorted(map(unordered, value), key=json.dumps)
    return value


def ask(api, path, fields, version=39):
    headers = {"OpenStack-API-Version": f"placement 1.{version}"}
    reply = api.get(path, params=fields, headers=headers)
    assert reply.status_code == 200, reply.text
    return unordered(reply.json())


def without_pool_only_loose_groups(reply, ledger):
    """Placement keeps an arbitrary few of these: see the test of pools below."""
    pools = {key for key, provider in ledger.providers.items() if SHARES in provider.traits}
    requests = reply["allocation_requests"]
    return [r for r in requests if not pools.issuperset(r["mappings"].get("", ["none"]))]


def compare_candidates(real, berth, ledger, fields, version):
    """Return the number of candidates on which they agree."""
    theirs, ours = (ask(api, "/allocation_candidates", fields, version) for api in (real, berth))
    keys = {key for key, _ in fields}
    if theirs != ours and {"resources", "group_policy"} <= keys and version >= 34:
        assert all(
            request in ours["allocation_requests"] for request in theirs["allocation_requests"]
        )
        for key, summary in theirs["provider_summaries"].items():
            assert ours["provider_summaries"][key] == summary
        assert len(ours["allocation_requests"]) > len(theirs["allocation_requests"])
        theirs, ours = (without_pool_only_loose_groups(reply, ledger) for reply in (theirs, ours))
        assert ours == theirs, (version, fields)
        return len(ours)
    assert ours == theirs, (version, fields)
    return len(ours["allocation_requests"])


def pools_could_serve_loose_group(fields):
    given = dict(fields)
    loose = {entry.partition(":")[0] for entry in given.get("resources", "none").split(",")}
    return "group_policy" in given and loose <= {"DISK_GB", "CUSTOM_CARD"}


FLEETS = [(0, True, 2), (1, True, 3), (2, False, 2), (3, True, 0), (4, False, 0)]
MORE_FLEETS = [pytest.param(n, True, n % 4, marks=pytest.mark.release) for n in range(5, 30)]


@pytest.mark.parametrize(("seed", "nested", "pools"), FLEETS + MORE_FLEETS)
def test_random_queries_get_the_same_answers(real, berth, seed, nested, pools):
    rng = random.Random(seed)
    ledger = random_fleet(rng, 8 if nested else 12, children=4 * nested, pools=pools)
    fill_both(real, berth, ledger)
    fruitful = 0
    for _ in range(100):
        version = rng.choice(VERSIONS)
        fields = random_query(rng, ledger, version)
        if version < 34 and pools and pools_could_serve_loose_group(fields):
            continue  # Without mappings, the known difference cannot be told from a new one.
        fruitful += bool(compare_candidates(real, berth, ledger, fields, version))
    assert fruitful >= 20

    for _ in range(15):
        fields = random_conditions(rng, ledger, 39, "", 0.4)
        fields += [("resources", f"VCPU:{rng.randint(1, 5)}")] * rng.randrange(2)
        theirs, ours = (
            sorted(p["uuid"] for p in ask(api, "/resource_providers", fields)["resource_providers"])
            for api in (real, berth)
        )
        assert ours == theirs, fields
    for kind in None, "all", "unknown", "MIGRATION":
        for owner in {"project_id": "project-0"}, {"project_id": "project-1", "user_id": "user-1"}:
            fields = owner | ({"consumer_type": kind} if kind else {})
            assert ask(berth, "/usages", fields) == ask(real, "/usages", fields), fields


# The deliberate differences, which docs/placement.md lists. Each is a fault of Placement's.


def count_candidates(api, query):
    return len(ask(api, f"/allocation_candidates?{query}", None)["allocation_requests"])


def test_a_pool_that_serves_the_loose_group_goes_with_every_host(real, berth):
    rng = random.Random(0)
    shared = {"aggregates": frozenset([new_id(rng)])}
    hosts = [
        ProviderEntry(f"host{n}", inventories={"VCPU": Inventory(8)}, **shared) for n in range(3)
    ]
    disk = {"DISK_GB": Inventory(100)}
    pool = ProviderEntry("pool", inventories=disk, traits=frozenset([SHARES]), **shared)
    fill_both(
        real, berth, PlacementDump(providers={new_id(rng): entry for entry in (*hosts, pool)})
    )
    query = "resources=DISK_GB:1&resources1=VCPU:1"
    assert count_candidates(berth, query) == 3
    assert count_candidates(real, query) < 3


def test_a_class_in_loose_and_isolated_groups_is_added_up_once(real, berth):
    rng = random.Random(0)
    root, cpus = new_id(rng), {"VCPU": Inventory(100)}
    nodes = {new_id(rng): ProviderEntry(f"node{n}", root, inventories=cpus) for n in range(3)}
    fill_both(real, berth, PlacementDump(providers={root: ProviderEntry("host"), **nodes}))
    query = "resources=VCPU:1&resources1=VCPU:2&resources2=VCPU:4&group_policy=isolate"

    def totals(api):
        requests = ask(api, f"/allocation_candidates?{query}", None)["allocation_requests"]
        return {
            sum(held["resources"]["VCPU"] for held in r["allocations"].values()) for r in requests
        }

    assert totals(berth) == {7}
    assert totals(real) != {7}
