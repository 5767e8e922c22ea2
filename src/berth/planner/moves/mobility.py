"""Which servers may be moved, how, and what each then needs of a host.

Plans, the applier's checks, `server move` and `capacity --if-lost` all ask here.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, cast

import msgspec

from berth.fleet.fleet import Fleet
from berth.fleet.guest_cpu import needed_to_start
from berth.fleet.index.arrays import Mask
from berth.fleet.sources import CELL
from berth.model.demand import Demand, Part, Resources, TraitFilter
from berth.model.names import is_custom
from berth.model.records import HOST_SCOPE, ZONE, Allocations, Group, Policy, Server
from berth.model.schema.plans import How
from berth.planner.moves.hardware import (
    DeviceKinds,
    guest_architecture,
    started_with,
    with_architecture,
    with_cpu_traits,
)
from berth.planner.usage import capacity_of, local_classes
from berth.scheduler import wording
from berth.scheduler.book import request_for
from berth.scheduler.filters.funnel import excluding, funnel_for, only, suitable, unverified
from berth.scheduler.filters.refusals import refused_hosts
from berth.scheduler.request import Doubt, Evaluation, ResolvedRequest, Restriction

_CELLS_UNKNOWN = (
    "Nova moves nothing between cells, and its API does not show them. Label the hosts cell=NAME."
)

_encode = msgspec.json.Encoder(order="deterministic").encode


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
        held = [amounts for id_, amounts in fleet.held_by(server).items() if id_ not in pooled]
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
    """The hosts that might take a request if they were empty and it had no group."""
    passed = suitable(Evaluation.of(fleet, replace(request, groups=(), partition=None)))
    totals = request.demand.totals()
    for name in local_classes(fleet, totals):
        passed &= capacity_of(fleet, name) >= totals[name]
    return passed


@dataclass(frozen=True)
class MoveRules:
    """What the one who asks adds to the rules that every move keeps. Everything is by id.

    `allowed` gives, for some servers, the only hosts that they may go to. The servers in
    `may_change_zone` are not held to the availability zone by `within`. The hard rules of `waived`
    groups only rank hosts. Servers on the `lost` hosts restart, whatever pins them there. Those
    of any other host that is down restart too, unless `spare_down_hosts` leaves them alone. For
    `overcommit`, see `Mobility.overdraft`.
    """

    pinned: Collection[str] = frozenset()
    allowed: Mapping[str, Collection[str]] = field(default_factory=dict)
    within: Collection[str] = (ZONE,)
    may_change_zone: Collection[str] = frozenset()
    avoided: Collection[str] = frozenset()
    waived: Collection[str] = frozenset()
    lost: Collection[str] = frozenset()
    spare_down_hosts: bool = False
    overcommit: bool = False


class _Kind(NamedTuple):
    """All that a moving server asks of a host, groups aside."""

    demand: bytes
    architecture: str | None
    cpu_traits: frozenset[str]
    pools: tuple[str, ...]
    domains: tuple[tuple[str, int], ...]
    hosts: frozenset[str] | None
    nova_zone: int | None
    project: str
    flavor: str | None
    refused: frozenset[str]


class Mobility:
    """The rules of moving, for one fleet. Its answers stay true while only servers are moved."""

    def __init__(self, fleet: Fleet, rules: MoveRules | None = None) -> None:
        self.rules = rules or MoveRules()
        self._fleet = fleet
        self._devices = DeviceKinds(fleet)
        self._kinds: dict[tuple[str, How | None], _Kind] = {}
        self._demands: dict[bytes, Demand] = {}
        self._needs: dict[str, Resources] = {}
        self._requests: dict[_Kind, ResolvedRequest] = {}
        self._eligible: dict[_Kind, Mask] = {}
        self._architectures: dict[str, Restriction] = {}
        self._cpus: dict[tuple[str | None, frozenset[str]], Restriction] = {}

    def row(self, server: Server) -> int:
        """The host that a server is on."""
        return self._fleet.host_rows(self._fleet.held_by(server))[0]

    def how(self, server: Server) -> How:
        """The way in which a server would leave its host."""
        host = self._fleet.host_of(server)
        if host and (host.id in self.rules.lost or self._fleet.is_down(host.id)):
            return "restart"
        return "cold" if server.power == "stopped" or self._is_bare_metal(server) else "live"

    def stays(self, server: Server) -> str | None:
        """Why a plan cannot move a server, if it cannot."""
        fleet, metadata = self._fleet, server.metadata or {}
        if server.id in self.rules.pinned:
            return "It is pinned."
        if server.orphaned:
            return "It is an orphaned allocation, with no machine. See `berth report`."
        if fleet.is_moving(server):
            return "It is part of a move that is under way."
        rows = fleet.host_rows(fleet.held_by(server))
        if len(rows) != 1:
            return "It is not on exactly one host."
        host = fleet.columns.provider(rows[0])
        if host.id in self.rules.lost:
            return None
        if server.pinned:
            return server.pinned
        if metadata.get("pinned", "").lower() in ("true", "yes", "1"):
            return "It is pinned."
        if self.rules.spare_down_hosts and fleet.is_down(host.id):
            return f"Its host is down. Run `berth plan evacuate {host.name}`."
        return "It is a bare-metal server." if self._is_bare_metal(server) else None

    def request(self, server: Server, how: How | None = None) -> ResolvedRequest:
        """What to ask the scheduler for a server that moves in this way, or else in its own."""
        shared = self._shared_request(self.kind(server, how))
        request = request_for(self._fleet, server, shared.demand, shared.restrictions)
        if not self.rules.waived:
            return request
        groups = (softened(g) if g.id in self.rules.waived else g for g in request.groups)
        return replace(request, groups=tuple(groups))

    def kind(self, server: Server, how: How | None = None) -> _Kind:
        """Equal for servers that ask the same of a host, groups aside."""
        if (server.id, how) not in self._kinds:
            fleet, allowed = self._fleet, self.rules.allowed.get(server.id)
            demand = self._devices.kept(server, on_host(fleet, server))
            self._demands.setdefault(encoded := _encode(demand), demand)
            live = (how or self.how(server)) == "live"
            self._kinds[server.id, how] = _Kind(
                encoded,
                guest_architecture(fleet, server),
                started_with(fleet, server) if live else needed_to_start(server),
                tuple(sorted(in_pools(fleet, server))),
                tuple(self._domains(server)),
                None if allowed is None else frozenset(allowed),
                self._nova_zone(server),
                server.project,
                server.flavor,
                refused_hosts(fleet, server.id),
            )
        return self._kinds[server.id, how]

    def need(self, server: Server) -> Resources:
        """What a server takes of a host, added up by class."""
        if server.id not in self._needs:
            self._needs[server.id] = on_host(self._fleet, server).totals()
        return self._needs[server.id]

    def eligible(self, server: Server) -> Mask:
        """The hosts that could take a server if they had room and its groups allowed."""
        kind = self.kind(server)
        if kind not in self._eligible:
            self._eligible[kind] = could_hold(self._fleet, self.request(server))
        return self._eligible[kind]

    def overdraft(self, server: Server, row: int) -> Allocations:
        """How far a host may go past its capacity to take a server, which is usually not at all.

        Under `overcommit` it may in a class with an allocation ratio above 1, if the server's own
        host is over and would still have been the fuller of the two.
        """
        if not self.rules.overcommit:
            return {}
        columns, source = self._fleet.columns, self.row(server)
        target, allowed = columns.provider(row), {}
        for name, amount in self.need(server).items():
            inventory, stock = target.inventories.get(name), columns.stock(name)
            lack = amount - int(stock.free[row])
            if inventory and inventory.allocation_ratio > 1 and lack > 0:
                excess, capacity = -int(stock.tree_free[source]), int(stock.tree_capacity[source])
                if lack * capacity < excess * inventory.capacity:
                    allowed[name] = lack
        return {target.id: allowed} if allowed else {}

    def doubts(self, server: Server, row: int) -> tuple[str, ...]:
        """What Berth cannot check about a server on a host."""
        evaluation = Evaluation.of(self._fleet, self.request(server))
        return unverified(evaluation, funnel_for(evaluation), row)

    def _domains(self, server: Server) -> Iterator[tuple[str, int]]:
        """The label keys whose domain a server may not leave, each with that domain."""
        fleet = self._fleet
        may_change_zone = server.id in self.rules.may_change_zone
        keys = [key for key in self.rules.within if not (key == ZONE and may_change_zone)]
        if server.origin == "placement":
            keys.append(CELL)
            # Nova holds even the only member of an affinity group to where the group is.
            for group in fleet.groups_of(server.id):
                if len(fleet.in_group[group.id]) == 1:
                    keys += [rule.scope for rule in group.rules if rule.policy == "affinity"]
        for row in fleet.host_rows(fleet.held_by(server))[:1]:
            for key in dict.fromkeys(keys):
                if key == HOST_SCOPE or fleet.labels.has_key(key):
                    yield key, int(fleet.labels.domains(key)[row])

    def _nova_zone(self, server: Server) -> int | None:
        """The zone of a server of Nova's, if nothing tells whether another is in the same cell."""
        fleet = self._fleet
        if server.origin != "placement" or fleet.labels.has_key(CELL) or not fleet.host_of(server):
            return None
        return int(fleet.labels.domains(ZONE)[self.row(server)])

    def _shared_request(self, kind: _Kind) -> ResolvedRequest:
        kind = kind._replace(project="", flavor=None, refused=frozenset())  # Filters see to these.
        if kind not in self._requests:
            limits = (*self._hardware_limits(kind), *self._place_limits(kind))
            self._requests[kind] = ResolvedRequest(self._demands[kind.demand], restrictions=limits)
        return self._requests[kind]

    def _hardware_limits(self, kind: _Kind) -> Iterator[Restriction]:
        fleet, among = self._fleet, self._fleet.columns.is_host
        if architecture := kind.architecture:
            if architecture not in self._architectures:
                self._architectures[architecture] = with_architecture(fleet, architecture)
            yield self._architectures[architecture]
            among = self._architectures[architecture].passes
        if kind.cpu_traits:
            cpu = architecture, kind.cpu_traits
            if cpu not in self._cpus:
                self._cpus[cpu] = with_cpu_traits(fleet, kind.cpu_traits, among)
            yield self._cpus[cpu]

    def _place_limits(self, kind: _Kind) -> Iterator[Restriction]:
        columns = self._fleet.columns
        yield from pool_limits(self._fleet, kind.pools)
        for key, domain in kind.domains:
            inside = self._fleet.labels.domains(key) == domain
            where = "not where its group is" if key == HOST_SCOPE else f"in another {key}"
            yield Restriction("labels", inside, wording.being(where))
        if kind.nova_zone is not None and ZONE not in dict(kind.domains):
            doubt = Doubt(self._fleet.labels.domains(ZONE) != kind.nova_zone, _CELLS_UNKNOWN)
            yield Restriction("labels", columns.is_host, wording.being("no host"), doubt=doubt)
        if kind.hosts is not None:
            rows = [columns.rows[id_] for id_ in kind.hosts if id_ in columns.rows]
            yield only(columns, rows, "labels", wording.being("not allowed for it"))
        if self.rules.avoided:
            rows = [columns.rows[id_] for id_ in self.rules.avoided]
            yield excluding(columns, rows, "disabled", wording.being("to be avoided"))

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


def softened(group: Group) -> Group:
    """A group with its hard rules made soft, so that they rank hosts and refuse none."""
    rules = (
        msgspec.structs.replace(rule, policy=cast(Policy, f"soft-{rule.policy}"))
        if rule.hard
        else rule
        for rule in group.rules
    )
    return msgspec.structs.replace(group, rules=tuple(rules))
