"""Every way of asking what fits where gives one answer, and it is the plain scheduler's.

The fleets have trees, pools, crossing rules, down hosts and agents' facts. All goes through the
native API, with real searches and the real applier.
"""

import random
from collections import Counter

import msgspec
import pytest
from msgspec.structs import replace

import berth
from berth.client.applier import Applier
from berth.client.plans import Plans
from berth.fleet.fleet import Fleet
from berth.model.records import Provider, Server
from berth.model.schema.plans import Drain
from berth.scheduler.book import read_request, request_for
from tests.scheduler.plain import Plain, is_pool
from tests.support.fleets import TRAITS, group, random_fleet, random_request
from tests.support.server import InProcess

VENDORS = ["Intel", "AMD"]


class Cloud:
    """A random fleet behind the API."""

    def __init__(self, served, rng):
        self.store, self.rng = served.service.store, rng
        self.client = berth.Client("http://berth.test", "admin")
        self.client._http = served.http()
        sections = random_fleet(rng)
        sections["groups"][0] = group("g0", ("anti-affinity", "rack"), ("anti-affinity", "feed"))
        sections["flavors"] += [
            {"name": name, "resources": {"VCPU": 1}, "capabilities": {"cpu_info:vendor": name}}
            for name in VENDORS
        ]
        self.post("fleet", sections)
        self.hosts = [each["name"] for each in sections["hosts"] if each["name"] != "pool"]
        for name in self.hosts:
            if rng.random() < 0.8:
                facts = {"cpu_info": {"arch": "x86_64", "vendor": rng.choice(VENDORS)}}
                self.client.request("PUT", f"hosts/{name}/facts", facts, into=object)
            if rng.random() < 0.15:
                self.post(f"hosts/{name}/down", {})

    def post(self, path, body):
        return self.client.request("POST", path, body, into=object)

    def fleet(self):
        with self.store.read() as fleet:
            return Fleet(fleet.records())

    def random_request(self, name):
        flavor = {"flavor": self.rng.choice(VENDORS)} if self.rng.random() < 0.3 else {}
        return random_request(self.rng) | flavor | {"name": name}

    def oracle(self, request):
        fleet = self.fleet()
        resolved = read_request(fleet, msgspec.convert(request, berth.Request), "admin", "admin")
        return Plain(fleet.records()), resolved


def check_explain_capacity_and_booking(cloud, request):
    plain, resolved = cloud.oracle(request)
    feasible = plain.feasible(resolved)
    for name in cloud.hosts:
        refusal = cloud.post("explain", request | {"host": name})["refusal"]
        assert (refusal is None) == (name in feasible)
    answer = cloud.post("capacity", {"request": request, "by": "host"})
    assert {domain["name"] for domain in answer["domains"] if domain["fits"]} == feasible
    if answer["exact"] and answer["fits"] <= 2:
        assert plain.most(resolved, answer["fits"] + 1) == answer["fits"]
    if answer["exact"]:
        with pytest.raises(berth.NoValidHost) as refused:
            cloud.client.place(request | {"count": answer["fits"] + 1})
        assert refused.value.refusal.fitted == answer["fits"]
    if feasible:
        servers = cloud.client.place(request | {"count": answer["fits"]})
        assert {server.host for server in servers} <= feasible
        for server in servers[1:]:
            cloud.client.delete(server.id)


def check_host_list(cloud):
    plain, _ = cloud.oracle({"name": "x", "resources": {"VCPU": 1}})
    for trait in TRAITS:
        listed = cloud.client.request("GET", "hosts", params={"trait": trait}, into=object)
        having = {plain.root(p).name for p in plain.providers.values() if trait in p.traits}
        assert {each["name"] for each in listed["hosts"]} == having
        for name in cloud.hosts:
            request = {"name": "x", "resources": {"VCPU": 1}, "traits": [trait], "host": name}
            refusal = cloud.post("explain", request)["refusal"]
            lacks = bool(refusal) and f"lacks {trait}" in refusal["nearest"][0]["message"]
            assert lacks == (name not in having)


def other_hosts(fleet, server):
    """Where the plain scheduler would restart a server, or None if the move has more rules.

    Those are that a server keeps its pool, its kinds of device and its affinity group.
    """
    home, request = fleet.host_of(server), request_for(fleet, server, server.demand)
    simple = list(server.allocations) == [home.id] and not server.demand.parts
    if not simple or any(not rule.apart for _, rule in request.rules(hard=True)):
        return None
    records = [r for r in fleet.records() if not (isinstance(r, Provider) and is_pool(r))]
    others = [r for r in records if not (isinstance(r, Server) and r.id == server.id)]
    plain = Plain(
        replace(r, allocations=own(fleet, r)) if isinstance(r, Server) else r for r in others
    )
    return plain.feasible(request) - {home.name}


def own(fleet, server):
    return {id_: a for id_, a in server.allocations.items() if not is_pool(fleet.providers[id_])}


def check_lost_hosts(cloud, seen):
    fleet = cloud.fleet()
    for loss in cloud.post("capacity/failures", {"scope": "host"})["domains"]:
        servers = fleet.servers_on(fleet.columns.rows[fleet.named(Provider, loss["name"])[0].id])
        targets = [other_hosts(fleet, server) for server in servers]
        if set() in targets:
            assert loss["verdict"] == "short"
        elif len(targets) == 1 and targets[0]:
            assert loss["verdict"] == "fits"
        assert loss["verdict"] != "unchecked" or "gave up" in loss["unverified"][0]["reason"]
        seen[loss["verdict"]] += bool(servers)


def cpu_traits(host):
    return {trait for trait in host.traits if trait.startswith("HW_CPU_")}


def live_targets(fleet, server):
    targets = (fleet.named(Provider, name)[0] for name in other_hosts(fleet, server) or ())
    return [each for each in targets if cpu_traits(fleet.host_of(server)) <= cpu_traits(each)]


def check_drain(cloud, seen):
    before, plans = cloud.fleet(), Plans(cloud.client)
    servers = list(before.bookings.in_order())
    movable = [server for server in servers if live_targets(before, server)]
    source = before.host_of(cloud.rng.choice(movable or servers))
    view = plans.wait(plans.create(Drain([source.name], time_limit=5)).id)
    assert Applier(plans, None).run(view.id).status.state == "done"
    after = cloud.fleet()
    for move in view.plan.moves:
        server = after.servers[move.server]
        plain, request = Plain(after.records()), request_for(after, server, server.demand)
        target = after.host_of(server)
        assert target.name == move.target
        assert target.name in plain.feasible(request)
        assert server.allocations in list(plain.ways(request, target))
        assert cpu_traits(before.host_of(before.servers[server.id])) <= cpu_traits(target)
        seen["moved"] += 1
    stayed = after.servers_on(after.columns.rows[source.id])
    assert {server.name for server in stayed} == {left.name for left in view.plan.left}
    for server in stayed:
        assert not live_targets(after, server)
        seen["left"] += 1


@pytest.mark.parametrize(
    "seeds",
    [range(4), pytest.param(range(4, 120), marks=[pytest.mark.release, pytest.mark.timeout(3600)])],
    ids=["quick", "long"],
)
def test_all_agree(seeds, tmp_path_factory):
    seen = Counter()
    for seed in seeds:
        print("seed", seed)
        with InProcess(tmp_path_factory.mktemp("judge")) as served:
            cloud = Cloud(served, random.Random(seed))
            check_host_list(cloud)
            for number in range(7):
                check_explain_capacity_and_booking(cloud, cloud.random_request(f"s{number}"))
            for number in range(2):  # Small ones, which have somewhere to go.
                small = {"name": f"small{number}", "resources": {"VCPU": 1}}
                check_explain_capacity_and_booking(cloud, small)
            if cloud.fleet().servers:
                check_lost_hosts(cloud, seen)
                check_drain(cloud, seen)
    assert all(seen[outcome] for outcome in ("fits", "short", "moved", "left")), seen
