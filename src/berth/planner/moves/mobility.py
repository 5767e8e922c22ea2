"""Which servers may be moved, and what each then needs of a host."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache

import msgspec

from berth.fleet.fleet import Fleet
from berth.fleet.index.arrays import Mask
from berth.model.demand import Demand, Part, Resources, TraitFilter
from berth.model.names import is_custom
from berth.model.records import ZONE, Allocations, Server
from berth.planner.usage import capacity_of, local_classes
from berth.scheduler import wording
from berth.scheduler.book import request_for
from berth.scheduler.filters.funnel import Funnel, only, restrictions_for
from berth.scheduler.request import Evaluation, ResolvedRequest, Restriction

_encode = msgspec.json.Encoder(order="deterministic").encode


@lru_cache(maxsize=4096)
def _cpu_traits(traits: frozenset[str]) -> frozenset[str]:
    # Threads are the host's layout, not something that a running guest's code can depend on.
    return frozenset(t for t in traits if t.startswith("HW_CPU_")) - {"HW_CPU_HYPERTHREADING"}


def started_with(fleet: Fleet, server: Server) -> frozenset[str]:
    """The CPU traits that the guest may be using: until it moves live, those of its host."""
    if server.cpu_traits is not None:
        return server.cpu_traits
    host = fleet.host_of(server)
    return _cpu_traits(host.traits) if host else frozenset()


def with_cpu_traits(fleet: Fleet, traits: frozenset[str]) -> Restriction:
    phrase = wording.lacking("a CPU trait that it started with")
    return Restriction("traits", fleet.columns.matches(TraitFilter(traits)), phrase)


def in_pools(fleet: Fleet, server: Server) -> Allocations:
    """What a server holds of shared pools. That stays where it is when the server moves."""
    columns = fleet.columns
    return {id_: a for id_, a in server.allocations.items() if columns.rows[id_] in columns.pools}


def pool_limits(fleet: Fleet, pools: Iterable[str]) -> Iterator[Restriction]:
    for pool in map(fleet.providers.__getitem__, pools):
        sharing = fleet.columns.roots_with(fleet.columns.in_any(pool.aggregates))
        yield Restriction("labels", sharing, wording.lacking(f"the pool {pool.name}"))


def on_host(fleet: Fleet, server: Server) -> Demand:
    """What a server needs of a host itself. One from Placement has only its allocations to tell."""
    pooled = in_pools(fleet, server)
    if server.demand is None:
        held = [amounts for id_, amounts in server.allocations.items() if id_ not in pooled]
        times = Counter(name for amounts in held for name in amounts)
        split = [amounts for amounts in held if any(times[name] > 1 for name in amounts)]
        whole = {name: n for amounts in held if amounts not in split for name, n in amounts.items()}
        return Demand(whole, parts=tuple(map(Part, split)))
    if not pooled:
        return server.demand
    classes = {name for amounts in pooled.values() for name in amounts}
    met = frozenset[str]().union(*(fleet.providers[id_].traits for id_ in pooled))
    traits = server.demand.traits
    return msgspec.structs.replace(
        server.demand,
        resources={n: a for n, a in server.demand.resources.items() if n not in classes},
        traits=TraitFilter(
            traits.required - met, traits.forbidden, tuple(o for o in traits.any_of if not o & met)
        ),
    )


def could_hold(fleet: Fleet, request: ResolvedRequest) -> Mask:
    """The hosts that might take an ask if they were empty and it had no group."""
    restrictions = restrictions_for(
        Evaluation.of(fleet, replace(request, groups=(), partition=None))
    )
    lasting = [step for step in restrictions if step.filter != "capacity"]
    passed, totals = Funnel.of(fleet.columns, lasting).passed, request.demand.totals()
    for name in local_classes(fleet, totals):
        passed &= capacity_of(fleet, name) >= totals[name]
    return passed


class Mobility:
    """Answers for servers as they are now. They stay true while only a plan's moves are made.

    `pinned` holds server ids. `allowed` gives, for some servers, the only hosts they may go to.
    """

    def __init__(
        self,
        fleet: Fleet,
        pinned: Collection[str] = (),
        allowed: Mapping[str, Collection[str]] | None = None,
    ) -> None:
        self._fleet = fleet
        self._pinned = frozenset(pinned)
        self._allowed = allowed or {}
        self._kinds: dict[str, object] = {}
        self._requests: dict[object, ResolvedRequest] = {}
        self._eligible: dict[object, Mask] = {}
        self._needs: dict[object, Resources] = {}
        self._with_cpu: dict[frozenset[str], Restriction] = {}

    def stays(self, server: Server) -> str | None:
        """Why a server cannot be moved, if it cannot."""
        fleet = self._fleet
        marked = (server.metadata or {}).get("pinned", "").lower() in ("true", "yes", "1")
        if marked or server.id in self._pinned:
            return "It is pinned."
        if fleet.is_moving(server):
            return "It is part of a move that is under way."
        if len(fleet.host_rows(server.allocations)) != 1:
            return "It is not on exactly one host."
        return "It is a bare-metal server." if self._is_bare_metal(server) else None

    def kind(self, server: Server) -> object:
        """Equal for servers that ask the same of a host, groups aside."""
        if server.id not in self._kinds:
            fleet, allowed = self._fleet, self._allowed.get(server.id)
            zone = None
            if server.origin == "placement":
                zone = int(fleet.labels.domains(ZONE)[fleet.host_rows(server.allocations)[0]])
            demand, cpu = on_host(fleet, server), started_with(fleet, server)
            pools = tuple(sorted(in_pools(fleet, server)))
            hosts = None if allowed is None else frozenset(allowed)
            kind = self._kinds[server.id] = (_encode(demand), cpu, pools, zone, hosts)
            if kind not in self._requests:
                self._requests[kind] = ResolvedRequest(
                    demand, restrictions=self._limits(cpu, pools, zone, hosts)
                )
                self._needs[kind] = demand.totals()
        return self._kinds[server.id]

    def request(self, server: Server) -> ResolvedRequest:
        request = self._requests[self.kind(server)]
        return request_for(self._fleet, server, request.demand, request.restrictions)

    def need(self, server: Server) -> Resources:
        return self._needs[self.kind(server)]

    def eligible(self, server: Server) -> Mask:
        kind = self.kind(server)
        if kind not in self._eligible:
            self._eligible[kind] = could_hold(self._fleet, self._requests[kind])
        return self._eligible[kind]

    def _limits(
        self,
        cpu: frozenset[str],
        pools: tuple[str, ...],
        zone: int | None,
        hosts: frozenset[str] | None,
    ) -> tuple[Restriction, ...]:
        columns = self._fleet.columns
        if cpu not in self._with_cpu:
            self._with_cpu[cpu] = with_cpu_traits(self._fleet, cpu)
        limits = [self._with_cpu[cpu], *pool_limits(self._fleet, pools)]
        if zone is not None:
            # Berth cannot see whether Nova ties an instance to its zone, so it assumes so.
            inside = self._fleet.labels.domains(ZONE) == zone
            limits.append(Restriction("labels", inside, wording.being("in another zone")))
        if hosts is not None:
            rows = [columns.rows[id_] for id_ in hosts if id_ in columns.rows]
            limits.append(only(columns, rows, "labels", wording.being("not allowed for it")))
        return tuple(limits)

    def _is_bare_metal(self, server: Server) -> bool:
        """It holds the single unit of a custom class of a host, and no share of its CPUs."""
        whole = False
        for id_, amounts in server.allocations.items():
            if "VCPU" in amounts or "PCPU" in amounts:
                return False
            provider = self._fleet.providers[id_]
            whole |= provider.parent is None and any(
                is_custom(name) and provider.inventories[name].total == 1
                for name in amounts.keys() & provider.inventories.keys()
            )
        return whole
