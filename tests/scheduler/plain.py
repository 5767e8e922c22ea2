"""A plain, slow scheduler to compare with. It reads only the records, and tries everything."""

from collections import Counter, defaultdict
from itertools import product

from berth.model.records import Aggregate, HostFacts, Membership, Outage, Provider, Server


class Plain:
    def __init__(self, records):
        records = list(records)

        def of(kind):
            return {record.id: record for record in records if type(record) is kind}

        self.providers, self.aggregates = of(Provider), of(Aggregate)
        self.servers, self.memberships = of(Server), of(Membership)
        self.outages, self.facts = of(Outage), of(HostFacts)

    def root(self, provider):
        return self.root(self.providers[provider.parent]) if provider.parent else provider

    def label(self, host, key):
        if key == "host":
            return host.name
        values = (self.aggregates[id_].metadata.get(key) for id_ in host.aggregates)
        return next(filter(None, values), None)

    def fact(self, host, path):
        """Only `cpu_info:NAME` is known here, and only tests for equality."""
        facts = self.facts.get(host.id)
        return facts and facts.cpu_info.get(path.removeprefix("cpu_info:"))

    def feasible(self, request):
        hosts = [p for p in self.providers.values() if not p.parent and not is_pool(p)]
        return {
            host.name
            for host in hosts
            if "COMPUTE_STATUS_DISABLED" not in host.traits
            and host.id not in self.outages
            and all(self.fact(host, path) == value for path, value in request.demand.capabilities)
            and all(
                (self.label(host, c.key) in c.values) != c.negated for c in request.demand.labels
            )
            and all(self.keeps(*rule, request, host) for rule in request.rules(hard=True))
            and self.has_threads(request.demand, host)
            and self.fits(request, host)
        }

    def has_threads(self, demand, host):
        tree = [p for p in self.providers.values() if self.root(p) is host]
        threads = sum(p.inventories["VCPU"].total for p in tree if "VCPU" in p.inventories)
        return demand.totals().get("VCPU", 0) <= threads

    def domains(self, server_id, scope):
        server = self.servers.get(server_id)
        providers = [self.providers[id_] for id_ in server.allocations] if server else []
        return {self.label(self.root(p), scope) for p in providers if not is_pool(p)}

    def keeps(self, group, rule, request, host):
        domain = self.label(host, rule.scope)
        if domain in self.domains(request.member, rule.scope):
            return True
        members = [m for m in self.memberships.values() if group.id in m.groups]
        others = [m for m in members if m.id != request.member and self.domains(m.id, rule.scope)]
        here = [m for m in others if domain in self.domains(m.id, rule.scope)]
        if not rule.apart:
            return bool(here) or not others
        units = {(rule.partitioned and m.partition) or m.id for m in here}
        return request.partition in units or len(units) < rule.max

    def fits(self, request, host):
        return any(self.ways(request, host))

    def ways(self, request, host):
        """Every set of allocations with which the host could serve the request."""
        demand = request.demand
        tree = [p for p in self.providers.values() if self.root(p) is host]
        joined = {id_ for provider in tree for id_ in provider.aggregates}
        pools = [p for p in self.providers.values() if is_pool(p) and joined & p.aggregates]
        wanted = [{name: amount} for name, amount in demand.resources.items()]
        wanted += [part.resources for part in demand.parts]
        pools = [p for p in pools if "COMPUTE_STATUS_DISABLED" not in p.traits]
        options = [tree + pools] * len(demand.resources)
        options += [[p for p in tree if part.traits.accepts(p.traits)] for part in demand.parts]
        for picks in product(*options):
            loose, parts = picks[: len(demand.resources)], picks[len(demand.resources) :]
            if (
                (not demand.isolate or len({p.id for p in parts}) == len(parts))
                and not all(map(is_pool, picks))
                and demand.traits.accepts(host.traits.union(*(p.traits for p in loose)))
                and self.has_room(zip(picks, wanted, strict=True), request.member)
            ):
                allocations = defaultdict(Counter)
                for provider, amounts in zip(picks, wanted, strict=True):
                    allocations[provider.id].update(amounts)
                yield {id_: dict(amounts) for id_, amounts in allocations.items()}

    def most(self, request, limit):
        """How many fit together, up to a limit, by trying every multiset of ways."""
        names = self.feasible(request)
        hosts = [p for p in self.providers.values() if p.name in names]
        ways = [(host, way) for host in hosts for way in self.ways(request, host)]
        ways = [each for index, each in enumerate(ways) if each not in ways[:index]]

        def extend(start, left):
            best = 0
            for index, (host, way) in list(enumerate(ways))[start:] if left else ():
                picks = ((self.providers[id_], amounts) for id_, amounts in way.items())
                rules = (self.keeps(*rule, request, host) for rule in request.rules(hard=True))
                if self.has_room(picks, "") and all(rules):
                    id_ = f"tried-{left}"
                    self.servers[id_] = Server(id_, 0, "", "", way)
                    if membership := request.membership(id_):
                        self.memberships[id_] = membership
                    best = max(best, 1 + extend(index, left - 1))
                    del self.servers[id_]
                    self.memberships.pop(id_, None)
                    if best == left:
                        break
            return best

        return extend(0, limit)

    def has_room(self, picks, moving):
        total = Counter()
        for provider, amounts in picks:
            for name, amount in amounts.items():
                inventory = provider.inventories.get(name)
                if not inventory or amount < inventory.min_unit or amount % inventory.step_size:
                    return False
                total[provider.id, name] += amount
        for (id_, name), amount in total.items():
            inventory = self.providers[id_].inventories[name]
            others = [server for server in self.servers.values() if server.id != moving]
            used = sum(server.allocations.get(id_, {}).get(name, 0) for server in others)
            capacity = (inventory.total - inventory.reserved) * inventory.allocation_ratio
            if amount > inventory.max_unit or used + amount > capacity:
                return False
        return True


def is_pool(provider):
    return "MISC_SHARES_VIA_AGGREGATE" in provider.traits
