"""A plain, slow scheduler to compare with. It reads only the records, and tries everything."""

from collections import Counter
from itertools import product

from berth.model.records import Aggregate, Membership, Provider, Server


class Plain:
    def __init__(self, records):
        def of(kind):
            return {record.id: record for record in records if type(record) is kind}

        self.providers, self.aggregates = of(Provider), of(Aggregate)
        self.servers, self.memberships = of(Server), of(Membership)

    def root(self, provider):
        return self.root(self.providers[provider.parent]) if provider.parent else provider

    def label(self, host, key):
        if key == "host":
            return host.name
        values = (self.aggregates[id_].metadata.get(key) for id_ in host.aggregates)
        return next(filter(None, values), None)

    def feasible(self, ask):
        hosts = [p for p in self.providers.values() if not p.parent and not is_pool(p)]
        return {
            host.name
            for host in hosts
            if "COMPUTE_STATUS_DISABLED" not in host.traits
            and all((self.label(host, c.key) in c.values) != c.negated for c in ask.demand.labels)
            and all(self.keeps(*rule, ask, host) for rule in ask.rules(hard=True))
            and self.has_threads(ask.demand, host)
            and self.fits(ask, host)
        }

    def has_threads(self, demand, host):
        tree = [p for p in self.providers.values() if self.root(p) is host]
        threads = sum(p.inventories["VCPU"].total for p in tree if "VCPU" in p.inventories)
        return demand.totals().get("VCPU", 0) <= threads

    def domains(self, server_id, scope):
        server = self.servers.get(server_id)
        providers = [self.providers[id_] for id_ in server.allocations] if server else []
        return {self.label(self.root(p), scope) for p in providers if not is_pool(p)}

    def keeps(self, group, rule, ask, host):
        domain = self.label(host, rule.scope)
        if domain in self.domains(ask.member, rule.scope):
            return True
        members = [m for m in self.memberships.values() if group.id in m.groups]
        others = [m for m in members if m.id != ask.member and self.domains(m.id, rule.scope)]
        here = [m for m in others if domain in self.domains(m.id, rule.scope)]
        if not rule.apart:
            return bool(here) or not others
        units = {(rule.partitioned and m.partition) or m.id for m in here}
        return ask.partition in units or len(units) < rule.max

    def fits(self, ask, host):
        demand = ask.demand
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
                and self.has_room(zip(picks, wanted, strict=True), ask.member)
            ):
                return True
        return False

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
