"""The `servers` of a fleet file: recording them where they already run, and writing them out."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any, NamedTuple
from uuid import UUID, uuid4, uuid5

import msgspec
from msgspec.structs import replace

from berth.cpu.models import built_in_model
from berth.cpu.traits import is_cpu_trait, traits_for_flags
from berth.fleet.demands import as_written, read_demand
from berth.fleet.edits.found_allocations import found_allocations
from berth.fleet.edits.reconcile import Reconciler
from berth.fleet.edits.servers import delete_server, set_groups
from berth.fleet.edits.vocabulary import declare_custom_names, declare_trait
from berth.fleet.fleet import Fleet
from berth.fleet.index.bookings import demand_of
from berth.fleet.lookup import find, find_host, find_owned
from berth.fleet.numa.found import cell_specs, record_cells
from berth.fleet.references import named_in
from berth.fleet.views import by_provider_name
from berth.model.demand import Demand, Resources
from berth.model.errors import Conflict, Invalid, at, quoted
from berth.model.host_names import HostFinder
from berth.model.records import Allocations, Flavor, Group, OwnCpu, Pinning, Provider, Server
from berth.model.schema.specs import Request, ServerSpec

# The fields of an entry that say what its server needs.
_NEEDS = ("flavor", "resources", "traits", "labels", "parts", "prefer", "specs")
_needs_of = attrgetter(*_NEEDS)
_NO_NEEDS = msgspec.json.encode(_needs_of(ServerSpec("", "")))
_UNBOOKED = "unbooked"  # In `Server.extra`.
_PINS_GUESSED = (
    "Some servers have a NUMA topology but no `numa`, so their pins are guessed, and what else "
    "fits on their hosts is not known. Give each its real pins."
)
_NAMED_IDS = UUID("0b7c6f52-3d1e-4c88-a5b0-9e41d27f6a13")


class _Size(NamedTuple):
    """`unbooked` is what a server uses of classes that no provider has. `demand` leaves it out."""

    flavor: str | None
    demand: Demand | None
    unbooked: Resources


def record_servers(
    reconciler: Reconciler, entries: Sequence[ServerSpec], project: str, user: str
) -> set[str]:
    """Create or update each entry's server, and return their ids. What an entry omits stays."""
    recorder = _Recorder(reconciler, project, user)
    for index, entry in enumerate(entries):
        with at("servers", index):
            recorder.record(entry)
    return recorder.recorded


class _Recorder:
    def __init__(self, reconciler: Reconciler, project: str, user: str) -> None:
        self.reconciler, self.tx, self.fleet = reconciler, reconciler.tx, reconciler.fleet
        self.project, self.user = project, user
        self.recorded: set[str] = set()
        self._sizes: dict[bytes, _Size] = {}
        self._described = _Descriptions(self.fleet)
        self._groups: dict[tuple[str, str], str] = {}
        # Each of many projects may use one name, so the fleet's own index could take long.
        self._by_name: dict[tuple[str, str], list[Server]] | None = None
        self._hosts: HostFinder | None = None
        self._tracked = {c for c in self.fleet.columns.stocks if self.fleet.columns.offers(c).any()}

    def record(self, entry: ServerSpec) -> None:
        id_, old = self._identify(entry)
        if id_ in self.recorded:
            message = f"{quoted(entry.id or entry.name)} is listed twice."
            fix = "Remove one entry." if entry.id else "Remove one entry, or give each its id."
            raise Invalid(f"{message} {fix}", field=("id" if entry.id else "name",))
        self.recorded.add(id_)
        self.reconciler.count(Server, old is not None, lambda: self._write(entry, id_, old))

    def _identify(self, entry: ServerSpec) -> tuple[str, Server | None]:
        """A server without an id gets one from its name, and so the same in every database."""
        servers, project = self.fleet.servers, entry.project or self.project
        named_id = str(uuid5(_NAMED_IDS, f"{project}\n{entry.name}"))
        if entry.id is not None:
            # A server that an earlier file gave only by name is the same one.
            earlier = None if named_id in self.recorded else servers.get(named_id)
            return entry.id, servers.get(entry.id, earlier)
        if self._by_name is None:
            self._by_name = {}
            for server in servers.values():
                self._by_name.setdefault((server.project, server.name), []).append(server)
        match self._by_name.get((project, entry.name), []):
            case []:
                renamed = named_id in servers and named_id not in self.recorded
                return str(uuid4()) if renamed else named_id, None
            case [server]:
                return server.id, servers.get(server.id)
            case several:
                message = f"{len(several)} servers are named {quoted(entry.name)}. Give its id."
                raise Conflict(message, field=("name",))

    def _write(self, entry: ServerSpec, id_: str, old: Server | None) -> None:
        fleet = self.fleet
        with named_in("host"):
            host = self._host(entry.host)
        server = old or Server(id_, 0, self.project, self.user, {})
        size = self._size(entry, old)
        stays = old is not None and fleet.host_of(old) is host
        if entry.allocations is not None:
            with at("allocations"):
                allocations = _named_allocations(fleet, host, entry.allocations)
        elif stays and size.demand == server.demand:
            allocations = server.allocations
        else:
            with fleet.released(server.allocations):
                allocations = self._allocations(entry, host, size.demand or demand_of(server))
        if old and (allocations, id_) != (old.allocations, old.id) and fleet.is_moving(old):
            raise Conflict(f"Server {quoted(entry.name)} is being moved. Wait for that to end.")
        cpu_traits, own_cpu = self._cpu(entry, server, host, stays)
        server = replace(
            server,
            id=id_,
            name=server.name if old and entry.name == id_ else entry.name,
            project=entry.project or server.project,
            allocations=allocations,
            flavor=size.flavor,
            demand=size.demand,
            extra=_with_unbooked(server.extra or {}, size.unbooked) or None,
            metadata=server.metadata if entry.metadata is None else entry.metadata or None,
            power=entry.power or server.power,
            cpu_traits=cpu_traits,
            own_cpu=own_cpu,
            source=self.reconciler.source or server.source,
        )
        groups, partition = self._membership(entry, server.project, old)
        if old and old.id != id_:
            delete_server(self.tx, old)
        pinning = fleet.all(Pinning).get(id_)
        self.reconciler.put(server)
        set_groups(self.tx, id_, groups, partition)
        if (chosen := fleet.all(Pinning).get(id_)) and chosen is not pinning:
            self.tx.put(replace(chosen, guessed=True))
            if entry.numa is None:
                self.reconciler.warn(_PINS_GUESSED)
        if entry.numa is not None:
            with at("numa"):
                record_cells(self.tx, id_, entry.numa)

    def _host(self, name: str) -> Provider:
        """Inventories disagree on whether a host's name includes its domain."""
        if name not in self.fleet.names(Provider):
            self._hosts = self._hosts or HostFinder(host.name for host in self.fleet.hosts())
            if (index := self._hosts.find(name)) is not None:
                name = self._hosts.names[index]
        return find_host(self.fleet, name)

    def _size(self, entry: ServerSpec, old: Server | None) -> _Size:
        needs = msgspec.json.encode(_needs_of(entry))
        # A server keeps what no entry can say, such as the tests of a flavor that has since gone.
        if old and needs in (_NO_NEEDS, self._described.encoded(old)):
            return self._bookable(old.flavor, _whole_demand(old))
        if needs not in self._sizes:
            declare_custom_names(self.tx, entry)
            with named_in("flavor"):
                flavor = find(self.fleet, Flavor, entry.flavor) if entry.flavor else None
            request = Request(entry.name, **{name: getattr(entry, name) for name in _NEEDS})
            demand = read_demand(self.fleet, request, flavor.demand if flavor else None)
            self._sizes[needs] = self._bookable(flavor.id if flavor else None, demand)
        return self._sizes[needs]

    def _bookable(self, flavor: str | None, demand: Demand | None) -> _Size:
        """A class that the fleet does not track, as often disk, would bar every move."""
        resources = demand.resources if demand else {}
        unbooked = {name: n for name, n in resources.items() if name not in self._tracked}
        if demand is None or len(unbooked) in (0, len(demand.totals())):
            return _Size(flavor, demand, {})
        for name in unbooked:
            self.reconciler.warn(f"No host has {name}, so servers' use of it is not checked.")
        booked = {name: n for name, n in resources.items() if name in self._tracked}
        unverified = (*demand.unverified, *map(_untracked, unbooked))
        return _Size(flavor, replace(demand, resources=booked, unverified=unverified), unbooked)

    def _allocations(self, entry: ServerSpec, host: Provider, demand: Demand) -> Allocations:
        allocations = found_allocations(self.fleet, host, demand)
        lacking = sorted(set(demand.totals()).difference(*allocations.values()))
        if self.fleet.host_rows(allocations) != [self.fleet.columns.rows[host.id]]:
            raise Invalid(
                f"{host.name} has nothing of its own that {quoted(entry.name)} uses. "
                f"Give the host its {', '.join(lacking or demand.totals())} first.",
                field=("host",),
            )
        for name in lacking:
            self.reconciler.warn(
                f"{host.name} has no {name}, so what its servers use of that is not booked. "
                f"They can move only to a host that has {name}."
            )
        return allocations

    def _cpu(
        self, entry: ServerSpec, server: Server, host: Provider, stays: bool
    ) -> tuple[frozenset[str] | None, OwnCpu | None]:
        """The server's `cpu_traits` and `own_cpu`."""
        given, known = (entry.cpu_traits, entry.cpu_model), server.cpu_traits
        if given == (None, None) or (stays and given == _written_cpu(server)):
            still = known is not None and (stays or known <= host.traits)
            return known if still else None, server.own_cpu
        traits = self._declared_traits(entry, host)
        return traits, OwnCpu(traits, entry.cpu_model)

    def _declared_traits(self, entry: ServerSpec, host: Provider) -> frozenset[str]:
        traits = set(entry.cpu_traits or ())
        for index, name in enumerate(entry.cpu_traits or ()):
            with at("cpu_traits", index):
                declare_trait(self.tx, name)
                if not is_cpu_trait(name):
                    raise Invalid(f"{name} is not a CPU's trait. List it under `traits`.")
        if entry.cpu_model is not None:
            with named_in("cpu_model"):
                model = built_in_model(entry.cpu_model)
            # The guest runs there, so a trait that its host does not list is one that the fleet
            # does not track. To ask for it would bar every host.
            traits |= traits_for_flags(model.features, vendor=model.vendor) & host.traits
        return frozenset(traits)

    def _membership(
        self, entry: ServerSpec, project: str, old: Server | None
    ) -> tuple[list[str], str | None]:
        held = self.fleet.memberships.get(old.id) if old else None
        partition = None if entry.partition is None else str(entry.partition)
        if entry.group is None and entry.groups is None:
            groups = list(held.groups) if held else []
            partition = partition or (held.partition if held else None)
        else:
            with named_in("group"):
                groups = [self._group(entry.group, project)] if entry.group else []
            with named_in("groups"):
                groups += [self._group(name, project) for name in entry.groups or ()]
        if partition is not None and not groups:
            message = "A partition is a part of a group. Name the group too."
            raise Invalid(message, field=("partition",))
        return groups, partition

    def _group(self, name: str, project: str) -> str:
        """The server's own project's, or else that of whoever applies the file."""
        if (name, project) not in self._groups:
            has_own = any(group.project == project for group in self.fleet.named(Group, name))
            owner = project if has_own else self.project
            group = find_owned(self.fleet, Group, name, owner, anywhere=True)
            self._groups[name, project] = group.id
        return self._groups[name, project]


def _untracked(name: str) -> str:
    return f"It uses {name}, of which Berth knows no host's inventory."


def _with_unbooked(extra: dict[str, Any], unbooked: Resources) -> dict[str, Any]:
    rest = {key: value for key, value in extra.items() if key != _UNBOOKED}
    return rest | {_UNBOOKED: unbooked} if unbooked else rest


def _whole_demand(server: Server) -> Demand | None:
    """A server's demand as its entry gave it, with what could not be booked."""
    demand, unbooked = server.demand, (server.extra or {}).get(_UNBOOKED, {})
    notes = set(map(_untracked, unbooked))
    if demand is None or notes.isdisjoint(demand.unverified):
        return demand
    return replace(
        demand,
        resources=dict(sorted((demand.resources | unbooked).items())),
        unverified=tuple(note for note in demand.unverified if note not in notes),
    )


def _named_allocations(fleet: Fleet, host: Provider, named: Allocations) -> Allocations:
    allocations: Allocations = {}
    for name, amounts in named.items():
        with named_in(name):
            provider = find(fleet, Provider, name)
        for resource in amounts.keys() - provider.inventories.keys():
            raise Invalid(f"{provider.name} has no {quoted(resource)}.", field=(name, resource))
        if held := {resource: amount for resource, amount in amounts.items() if amount}:
            allocations[provider.id] = held
    if not any(fleet.columns.root_of(id_) == fleet.columns.rows[host.id] for id_ in allocations):
        raise Invalid(f"None of these providers is {host.name} or a part of it.")
    return allocations


def server_entries(fleet: Fleet, project: str) -> list[ServerSpec]:
    """Every project's servers, oldest first. One that is being moved is on its source."""
    described, entries = _Descriptions(fleet), []
    for server in fleet.bookings.in_order():
        if fleet.is_stand_in(server):
            continue
        host = fleet.host_of(server) or fleet.providers[next(iter(server.allocations))]
        membership = fleet.memberships.get(server.id)
        plain = _host_says_it_all(fleet, server, host)
        cpu_traits, cpu_model = _written_cpu(server)
        entries.append(
            ServerSpec(
                server.name or server.id,
                host.name,
                server.id,
                None if server.project == project else server.project,
                **described.fields(server),
                groups=[group.name for group in fleet.groups_of(server.id)] or None,
                partition=membership.partition if membership else None,
                metadata=server.metadata,
                power=None if server.power == "running" else server.power,
                cpu_traits=cpu_traits,
                cpu_model=cpu_model,
                allocations=None if plain else by_provider_name(fleet, server.allocations),
                numa=cell_specs(fleet, server.id),
            )
        )
    return entries


def _written_cpu(server: Server) -> tuple[list[str] | None, str | None]:
    """The `cpu_traits` and `cpu_model` of a server's entry."""
    if own := server.own_cpu:
        return sorted(own.traits), own.model
    return None if server.cpu_traits is None else sorted(server.cpu_traits), None


def _host_says_it_all(fleet: Fleet, server: Server, host: Provider) -> bool:
    """Whether the host itself serves the whole server, and no device or pool could instead."""
    columns, totals = fleet.columns, demand_of(server).totals()
    tree = columns.subtree(columns.rows[host.id])
    others = (columns.provider(row) for row in tree + columns.pools_of(tree))
    return server.allocations == {host.id: totals} and all(
        other.id == host.id or totals.keys().isdisjoint(other.inventories) for other in others
    )


class _Descriptions:
    """What servers need, as the fields of an entry. Like servers are described once."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._known: dict[bytes, dict[str, Any]] = {}

    def fields(self, server: Server) -> dict[str, Any]:
        demand = _whole_demand(server)
        if demand is None:
            return {"resources": demand_of(server).totals()}
        key = msgspec.json.encode((server.flavor, demand))
        if key not in self._known:
            self._known[key] = self._describe(server.flavor, demand)
        return self._known[key]

    def encoded(self, server: Server) -> bytes:
        return msgspec.json.encode(_needs_of(ServerSpec("", "", **self.fields(server))))

    def _describe(self, flavor_id: str | None, demand: Demand) -> dict[str, Any]:
        flavor = self._fleet.all(Flavor).get(flavor_id or "")
        if flavor and flavor.demand == demand:
            return {"flavor": flavor.name}
        spec = as_written(self._fleet, "", demand)
        fields = {name: value for name in _NEEDS[1:] if (value := getattr(spec, name))}
        if flavor is None:
            return fields
        dropped = dict.fromkeys(flavor.demand.resources, 0)
        over: dict[str, Any] = {**fields, "flavor": flavor.name}
        over["resources"] = dropped | (spec.resources or {})
        try:
            same = read_demand(self._fleet, Request("-", **over), flavor.demand) == demand
        except Invalid:
            same = False
        return over if same else fields
