"""A reading of a cloud, as Berth's records. Each keeps the id that it has in the cloud."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import to_builtins

from berth.fleet.nova.flavors import EXTRA_KEY
from berth.integrations.openstack.compute import ComputeService, Instance, InstanceTopology
from berth.integrations.openstack.needs import InstanceNeeds, flavor_demand, nova_flavor
from berth.integrations.openstack.reading import OpenStackReading
from berth.model.names import DISABLED, SHARED
from berth.model.nova_settings import NovaSettings
from berth.model.numa import SMALL_PAGE_KB, PinnedCell
from berth.model.records import (
    HOST_SCOPE,
    MIGRATION,
    ZONE,
    Aggregate,
    Allocations,
    Flavor,
    Group,
    HostFacts,
    Membership,
    Migration,
    Outage,
    Pinning,
    Power,
    Provider,
    Rule,
    Server,
    SourceFault,
)
from berth.model.schema.sources import Picture

_POWER: dict[str | None, Power] = {"paused": "paused", "stopped": "stopped"}
_MOVABLE_STATES = ("active", "paused", "stopped")
_NOVAS_CONSUMERS = (None, "INSTANCE", MIGRATION)
_UNKNOWN = "unknown"


def picture_of(reading: OpenStackReading, needs: InstanceNeeds, settings: NovaSettings) -> Picture:
    """The whole cloud. It makes no call: all that it needs is in the reading."""
    hosts, servers = _Hosts(reading), _Servers(reading, needs)
    providers, consumers = list(hosts.providers()), list(servers.consumers())
    flavors = list(_flavors(reading, settings))
    demands = [*(each.demand for each in flavors), *(each.demand for each in consumers)]
    present = {server.id for server in consumers}
    return Picture(
        aggregates=[
            Aggregate(each.uuid, 0, each.name, {k: v or "" for k, v in each.metadata.items()})
            for each in reading.aggregates
        ],
        providers=providers,
        outages=list(hosts.outages()),
        host_facts=list(hosts.facts()) if any(d and d.capabilities for d in demands) else [],
        flavors=flavors,
        groups=list(_groups(reading)),
        servers=consumers,
        memberships=[
            Membership(member, group.id)
            for group in reading.groups
            for member in group.members
            if member in present
        ],
        migrations=[Migration(*move) for move in reading.migrations.items() if move[0] in present],
        pinnings=list(servers.pinnings(consumers)),
        faults=(*hosts.faults(), *servers.faults),
    )


def _flavors(reading: OpenStackReading, settings: NovaSettings) -> Iterator[Flavor]:
    for flavor in reading.flavors:
        yield Flavor(
            flavor.id,
            0,
            flavor.name,
            flavor_demand(flavor, settings),
            {EXTRA_KEY: to_builtins(nova_flavor(flavor))},
            projects=None if flavor.public else reading.flavor_projects[flavor.id],
            disabled=flavor.disabled,
        )


def _groups(reading: OpenStackReading) -> Iterator[Group]:
    for group in reading.groups:
        limit = group.max_server_per_host if group.policy == "anti-affinity" else 1
        name, rules = _printable(group.name) or group.id, (Rule(group.policy, HOST_SCOPE, limit),)
        yield Group(group.id, 0, name, group.project_id, group.user_id, rules, origin="placement")


def _printable(text: str) -> str:
    """Nova is less strict about names than Berth."""
    return text if text.isprintable() else "".join(filter(str.isprintable, text))


class _Hosts:
    """Placement's providers, with what Nova knows of those that are its compute nodes."""

    def __init__(self, reading: OpenStackReading) -> None:
        self._reading = reading
        self._aggregates_of: defaultdict[str, set[str]] = defaultdict(set)
        for aggregate in reading.aggregates:
            for host in aggregate.hosts:
                self._aggregates_of[host].add(aggregate.uuid)

    def providers(self) -> Iterator[Provider]:
        novas = {aggregate.uuid for aggregate in self._reading.aggregates}
        for id_, entry in self._reading.holdings.providers.items():
            traits, aggregates, reason = entry.traits, entry.aggregates, None
            if service := self._service(id_):
                # Nova's filters go by its own lists, which it only tries to copy to Placement.
                aggregates = aggregates - novas | self._aggregates_of[service.host]
                if service.status != "enabled":
                    traits, reason = traits | {DISABLED}, service.disabled_reason
            elif entry.parent is None and SHARED not in traits:
                traits, reason = traits | {DISABLED}, "Nova has no compute node for this provider."
            yield Provider(
                id_, 0, entry.name, entry.parent, 0, entry.inventories, traits, aggregates, reason
            )

    def outages(self) -> Iterator[Outage]:
        for id_ in self._reading.holdings.providers:
            service = self._service(id_)
            if service and service.down and service.status != "UNKNOWN":
                yield Outage(id_, 0)

    def facts(self) -> Iterator[HostFacts]:
        """What `capabilities:` specs test. It replaces an agent's, so send it only for those."""
        for id_, node in self._reading.hypervisors.items():
            cpu_info = node.cpu_info if isinstance(node.cpu_info, dict) else {}
            yield HostFacts(id_, cpu_info, node.hypervisor_type, node.hypervisor_version)

    def faults(self) -> Iterator[SourceFault]:
        reading = self._reading
        for service in reading.services.values():
            if service.status == "UNKNOWN":
                problem = "Its cell does not answer, so nothing is moved to it or from it."
                yield SourceFault(service.host, problem, "nova-manage cell_v2 list_cells")
        zones = [each for each in reading.aggregates if each.metadata.get(ZONE)]
        for id_, entry in reading.holdings.providers.items():
            node = reading.hypervisors.get(id_)
            joined = self._aggregates_of[node.service.host] if node and not node.bare_metal else ()
            for zone in zones:
                if zone.uuid in joined and zone.uuid not in entry.aggregates:
                    problem = (
                        f"It is in the zone {zone.metadata[ZONE]} in Nova but not in Placement, "
                        "so Nova sends it no instance that names the zone."
                    )
                    yield SourceFault(entry.name, problem, "nova-manage placement sync_aggregates")

    def _service(self, provider_id: str) -> ComputeService | None:
        node = self._reading.hypervisors.get(provider_id)
        return self._reading.services.get(node.service.host) if node else None


class _Servers:
    """Placement's consumers, with what Nova knows of those that are its instances."""

    def __init__(self, reading: OpenStackReading, needs: InstanceNeeds) -> None:
        self._reading, self._needs, self._holdings = reading, needs, reading.holdings
        self._flavor_ids = {flavor.name: flavor.id for flavor in reading.flavors}
        self._host_ids = {entry.name: id_ for id_, entry in self._holdings.providers.items()}
        self._moving = set(reading.migrations.values())
        self.faults: list[SourceFault] = []

    def consumers(self) -> Iterator[Server]:
        """Oldest instance first, as Berth numbers servers."""
        instances, held = self._reading.instances, dict(self._holdings.allocations)
        for migration, id_ in self._reading.migrations.items():
            # Until Nova has a target, the migration holds all. The server must not vanish.
            if id_ in instances and id_ not in held and migration in held:
                held[id_] = held.pop(migration)
        for instance in reversed(instances.values()):
            if allocations := held.get(instance.id):
                yield self._instance(instance, allocations, _why_it_stays(instance))
            elif server := self._unallocated(instance):
                yield server
        for id_, allocations in held.items():
            if id_ not in instances:
                yield self._other(id_, allocations)

    def pinnings(self, servers: list[Server]) -> Iterator[Pinning]:
        """During a move, Nova shows neither end's threads for certain."""
        pinned = {server.id for server in servers if server.demand and server.demand.numa}
        for server in servers:
            hosts = self._holdings.hosts(server.allocations) if pinned else ()
            if hosts and self._reading.migrations.get(server.id, server.id) in pinned:
                topology = self._reading.topologies.get(server.id)
                cells = _cells(topology) if topology and server.id not in self._moving else ()
                yield Pinning(server.id, server.runs_on or min(hosts), cells)

    def _instance(self, instance: Instance, allocations: Allocations, pinned: str | None) -> Server:
        held, runs_on = allocations, None
        hosts, home = self._holdings.hosts(allocations), self._host_ids.get(instance.node or "")
        # While an evacuation is under way, both hosts rightly count.
        if len(hosts) > 1 and home in hosts and not instance.task_state:
            runs_on, others = home, hosts - {home}
            held = {p: a for p, a in allocations.items() if self._holdings.root(p) not in others}
        flavor = self._needs.flavor(instance)
        return Server(
            instance.id,
            0,
            instance.tenant_id or _UNKNOWN,
            instance.user_id or _UNKNOWN,
            allocations,
            origin="placement",
            name=_printable(instance.name),
            demand=self._needs.demand(instance, held),
            flavor=self._flavor_ids.get(flavor.original_name) if flavor else None,
            metadata={"pinned": mark} if (mark := instance.metadata.get("pinned")) else None,
            created_at=instance.created.timestamp() if instance.created else 0,
            # Berth as Placement drops a consumer in every move, so any change must send it anew.
            updated_at=instance.updated.timestamp() if instance.updated else 0,
            power=_POWER.get(instance.vm_state, "running"),
            pinned=pinned,
            runs_on=runs_on,
        )

    def _unallocated(self, instance: Instance) -> Server | None:
        """An instance that runs although Placement has nothing for it still takes up room."""
        home, demand = self._host_ids.get(instance.node or ""), self._needs.demand(instance, {})
        if not (home and demand) or instance.task_state or instance.id in self._moving:
            return None
        mend = f"nova-manage placement heal_allocations --instance {instance.id}"
        problem = f"It runs on {instance.node} but has no allocations, so Nova cannot move it."
        self.faults.append(SourceFault(_printable(instance.name) or instance.id, problem, mend))
        offered = self._holdings.providers[home].inventories
        amounts = {name: n for name, n in demand.totals().items() if name in offered}
        return self._instance(instance, {home: amounts}, problem) if amounts else None

    def _other(self, id_: str, allocations: Allocations) -> Server:
        """The source of a migration, an orphan, or another service's consumer."""
        entry = self._holdings.consumers.get(id_)
        project, user = (entry.project, entry.user) if entry else (_UNKNOWN, _UNKNOWN)
        kind, moves = entry and entry.consumer_type, id_ in self._reading.migrations
        return Server(
            id_,
            0,
            project,
            user,
            allocations,
            origin="placement",
            consumer_type=MIGRATION if moves else kind or None,
            pinned=None if moves else "Nova has no such instance.",
            orphaned=not moves and kind in _NOVAS_CONSUMERS,
        )


def _why_it_stays(instance: Instance) -> str | None:
    """Nova lets an admin move a locked instance, but whoever locked it meant otherwise."""
    if instance.vm_state is None:
        return "Its cell does not answer."
    if instance.task_state:
        return f"Nova is busy with it: its task state is {instance.task_state}."
    if instance.vm_state not in _MOVABLE_STATES:
        return f"Nova does not migrate an instance whose status is {instance.status}."
    return "It is locked in Nova." if instance.locked else None


def _cells(topology: InstanceTopology) -> tuple[PinnedCell, ...]:
    return tuple(
        PinnedCell(
            node.host_node or 0,
            node.memory_mb,
            topology.pagesize_kb or SMALL_PAGE_KB,
            tuple(sorted((node.cpu_pinning or {}).items())),
            tuple(sorted(set(node.vcpu_set) - (node.cpu_pinning or {}).keys())),
        )
        for node in topology.nodes
    )
