"""An OpenNebula as a source: its hosts, VMs and groups as records of a Berth's own fleet."""

import time
from collections.abc import Iterator
from fractions import Fraction
from uuid import UUID, uuid5

from msgspec.structs import replace

from berth.client import Client
from berth.client.follower import Follower
from berth.client.load import LoadClient
from berth.cpu.models import built_in_models
from berth.cpu.traits import traits_for_flags
from berth.fleet.edits.reconcile import reconcile
from berth.fleet.fleet import Fleet
from berth.fleet.transaction import Transaction
from berth.integrations.opennebula.cloud import Cloud, Host, MeasuredUse, Vm
from berth.integrations.opennebula.placing.groups import CloudGroups
from berth.integrations.opennebula.placing.snapshot import (
    CPU,
    MEMORY,
    hosts_of,
    inventory,
    traits_of,
)
from berth.integrations.opennebula.xml.rpc import Frontend
from berth.model.demand import ANY_TRAITS, Demand, LabelCondition, Resources
from berth.model.errors import Invalid, Unavailable
from berth.model.limits import MAX_NAME
from berth.model.names import DISABLED
from berth.model.records import (
    MIGRATION,
    ZONE,
    Aggregate,
    Group,
    Membership,
    Migration,
    Outage,
    Provider,
    Server,
    SourceFault,
)
from berth.model.schema.load import Measured, Series
from berth.model.schema.sources import Picture
from berth.model.schema.views import Applied

OPENNEBULA = "opennebula"  # The name of the source.

_IDS = UUID("0b6f7c52-3d1e-4a8b-b0a4-6e2f9c5d7a13")
_RACK, _PIN_POLICY = "RACK", "PIN_POLICY"
_CORE = 100


class OpenNebulaFollower:
    """Keeps a Berth server in step with an OpenNebula, one round at a time."""

    def __init__(self, frontend: Frontend, client: Client, interval: float | None) -> None:
        self._frontend, self._client = frontend, client
        self._follower = Follower(client, OPENNEBULA, interval)
        self._sent: set[tuple[str, float]] = set()

    def catch_up(self) -> Applied:
        began, cloud = time.monotonic(), self._frontend.read()
        applied = self._follower.hand_over(picture_of(cloud), began)
        warnings = [*cloud.faults, *applied.warnings]
        try:
            self._send_load(cloud)
        except (Invalid, Unavailable) as error:
            warnings.append(f"Measured load is left out. {error}")
        return replace(applied, warnings=tuple(warnings))

    def _send_load(self, cloud: Cloud) -> None:
        """OpenNebula takes readings less often than it is asked, so each is sent only once."""
        of_hosts, of_vms = self._frontend.readings()
        readings = [_series(use, host=_id("host", id_)) for id_, use in of_hosts.items()]
        running = (id_ for id_, vm in cloud.vms.items() if vm.running and id_ in of_vms)
        readings += [_series(of_vms[id_], server=_id("vm", id_)) for id_ in running]
        latest = {(one.host or one.server or "", one.end or 0): one for one in readings}
        LoadClient(self._client).send(one for key, one in latest.items() if key not in self._sent)
        self._sent = set(latest)


def read_fleet(frontend: Frontend) -> tuple[Fleet, tuple[str, ...]]:
    """An OpenNebula as a fleet in memory, and the warnings about what was left out."""
    cloud, fleet = frontend.read(), Fleet()
    with Transaction(fleet) as tx:
        applied = reconcile(tx, OPENNEBULA, picture_of(cloud))
    return fleet, (*cloud.faults, *applied.warnings)


def picture_of(cloud: Cloud) -> Picture:
    return _Translation(cloud).picture()


class _Translation:
    """A cloud's records, under ids that are derived from OpenNebula's.

    OpenNebula limits CPU, which is booked in hundredths, and not VCPU. Measured load and most
    requests go by VCPU, so a host offers as many as the VM with the most for its CPU could fill.
    """

    def __init__(self, cloud: Cloud) -> None:
        self._cloud, self._groups = cloud, CloudGroups(cloud)
        self._flags = frozenset(flag for own in self._groups.rules.values() for flag in own.flags)
        scopes = {rule.scope for group in self._groups.named.values() for rule in group.rules}
        self._keys = {_RACK, _PIN_POLICY, *scopes}
        self._owners = {str(vm.owner): _name(vm.owner_name) for vm in cloud.vms.values()}
        self._owners |= {str(group.owner): _name(group.owner_name) for group in cloud.groups}
        self._placed = [vm for vm in cloud.vms.values() if vm.host in cloud.hosts]
        self._residents: dict[int, list[Vm]] = {id_: [] for id_ in cloud.hosts}
        for vm in self._placed:
            for host in self._hosts_of(vm):
                self._residents[host].append(vm)
        ratios = (Fraction(vm.vcpus, vm.cpu) for vm in self._placed if vm.cpu)
        self._vcpus_per_hundredth = max(ratios, default=Fraction(1, _CORE))
        self._has_pinned_hosts = any(map(_is_pinned, cloud.hosts.values()))

    def picture(self) -> Picture:
        hosts = self._cloud.hosts.values()
        labels = {label for host in hosts for label in self._labels(host).items()}
        groups = {g.id: g for vm in self._placed for g in self._groups.of(vm.id)}
        stand_ins = [(vm, host) for vm in self._placed for host in self._hosts_of(vm)[1:]]
        return Picture(
            aggregates=[
                Aggregate(_id("label", label), 0, _name("=".join(label)), dict([label]))
                for label in sorted(labels)
            ],
            scopes=sorted({key for key, _ in labels} - {_PIN_POLICY.lower()}),
            providers=list(map(self._provider, hosts)),
            outages=[Outage(_id("host", host.id), 0) for host in hosts if host.down],
            groups=list(map(self._group, groups.values())),
            servers=[*map(self._server, self._placed), *(self._stand_in(*s) for s in stand_ins)],
            memberships=list(filter(None, map(self._membership, self._placed))),
            migrations=[
                Migration(_id("move", (vm.id, h)), _id("vm", vm.id)) for vm, h in stand_ins
            ],
            faults=tuple(self._faults()),
        )

    def _labels(self, host: Host) -> dict[str, str]:
        """A cluster is a zone, so that plans keep VMs within theirs."""
        labels = {key.lower(): host.attributes[key] for key in self._keys & host.attributes.keys()}
        labels[ZONE] = host.attributes.get("CLUSTER", str(host.cluster))
        return {key: _name(value) for key, value in labels.items()}

    def _provider(self, host: Host) -> Provider:
        """What VMs out of sight hold is taken off the capacity."""
        vms = self._residents[host.id]
        cpu = host.cpu - max(0, host.cpu_used - sum(vm.cpu for vm in vms))
        memory = host.memory - max(0, host.memory_used - sum(vm.memory for vm in vms))
        inventories = {
            "VCPU": inventory(host.total_cpu // _CORE, int(cpu * self._vcpus_per_hundredth)),
            CPU: inventory(host.total_cpu, cpu),
            MEMORY: inventory(host.total_memory, memory),
        }
        traits = traits_of(host, self._flags) - ({DISABLED} if host.down else set())
        return Provider(
            _id("host", host.id),
            0,
            _name(host.name or f"host-{host.id}"),
            inventories=inventories,
            traits=traits,
            aggregates=frozenset(_id("label", label) for label in self._labels(host).items()),
            disabled_reason=host.fault or "It is not enabled in OpenNebula.",
        )

    def _group(self, group: Group) -> Group:
        owner = self._owners.get(group.user) or group.user
        rules = tuple(replace(rule, scope=rule.scope.lower()) for rule in group.rules)
        return Group(_id("group", group.id), 0, _name(group.name), owner, owner, rules)

    def _membership(self, vm: Vm) -> Membership | None:
        groups = [_id("group", group.id) for group in self._groups.of(vm.id)]
        partition = self._groups.partition(vm.id)
        return Membership.of(_id("vm", vm.id), groups, partition and _name(partition))

    def _server(self, vm: Vm) -> Server:
        host, rules = self._cloud.hosts[self._hosts_of(vm)[0]], self._groups.rules.get(vm.id)
        # oned keeps pinned VMs on the hosts that are set aside for them, and others off those.
        pinned = bool(vm.topology and vm.topology.pin_policy)
        set_aside = LabelCondition(_PIN_POLICY.lower(), frozenset(["PINNED"]), negated=not pinned)
        demand = Demand(
            _resources(vm),
            rules.traits if rules else ANY_TRAITS,
            (set_aside,) if self._has_pinned_hosts else (),
            unverified=tuple(self._unverified(vm)),
        )
        owner = self._owners[str(vm.owner)] or str(vm.owner)
        return Server(
            _id("vm", vm.id),
            0,
            owner,
            owner,
            {_id("host", host.id): demand.resources},
            name=_name(vm.name or f"one-{vm.id}"),
            demand=demand,
            metadata={"opennebula_id": str(vm.id)},
            cpu_traits=_guest_cpu_traits(vm, host),
            power=vm.power,
            pinned="It has ONEDRS_BLOCKED = YES." if vm.blocked else None,
        )

    def _stand_in(self, vm: Vm, host: int) -> Server:
        server = self._server(vm)
        return Server(
            _id("move", (vm.id, host)),
            0,
            server.project,
            server.user,
            {_id("host", host): _resources(vm)},
            name=_name(f"moving {server.name}"),
            consumer_type=MIGRATION,
        )

    def _unverified(self, vm: Vm) -> Iterator[str]:
        """The needs that only the driver judges, or only OpenNebula."""
        role, store = self._groups.roles.get(vm.id), self._cloud.datastores.get(vm.datastore or 0)
        needs = {
            "its SCHED_REQUIREMENTS": vm.has_requirements,
            "the hosts that its role allows": role and (role.only_hosts or role.never_hosts),
            "its PCI devices": vm.pci,
            "its NUMA topology": vm.topology,
            "room for its disks on a local datastore": vm.system_disk
            and store
            and not store.shared,
        }
        yield from (f"Berth does not check {need} here." for need, has in needs.items() if has)
        if fault := self._groups.faults.get(vm.id):
            yield f"Berth cannot read all that it asks for. {fault}"

    def _faults(self) -> Iterator[SourceFault]:
        for vm in self._placed:
            host, rules = self._cloud.hosts[self._hosts_of(vm)[0]], self._groups.rules.get(vm.id)
            if rules and rules.traits and not rules.traits.accepts(traits_of(host, self._flags)):
                problem = (
                    f"Its host {host.name} does not meet {', '.join(rules.traits.conditions())}."
                )
                yield SourceFault(_name(vm.name), problem, f"onevm resched {vm.id}")
        for host in self._cloud.hosts.values():
            if hidden := len(host.vms - self._cloud.vms.keys()):
                problem = f"Berth's user cannot see {hidden:,} of its VMs, or they have just come."
                yield SourceFault(_name(host.name), problem, f"onehost show {host.id}")

    def _hosts_of(self, vm: Vm) -> list[int]:
        return [host for host in hosts_of(vm) if host in self._cloud.hosts]


def _id(kind: str, key: object) -> str:
    return str(uuid5(_IDS, f"{kind}/{key!r}"))


def _name(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text[:MAX_NAME])


def _is_pinned(host: Host) -> bool:
    return host.attributes.get(_PIN_POLICY) == "PINNED"


def _resources(vm: Vm) -> Resources:
    amounts = {"VCPU": vm.vcpus if vm.cpu else 0, CPU: vm.cpu, MEMORY: max(vm.memory, 1)}
    return {name: count for name, count in amounts.items() if count}


def _guest_cpu_traits(vm: Vm, host: Host) -> frozenset[str]:
    """Those of its host's CPU traits that a guest sees. Without a model, it sees next to none."""
    model = built_in_models().get(vm.cpu_model)
    seen = vm.cpu_features.union(model.features if model else ())
    if vm.sees_host_cpu or (vm.cpu_model and not model):
        seen = host.cpu_features
    return traits_for_flags(seen & host.cpu_features, host.attributes.get("ARCH", "x86_64"))


def _series(use: MeasuredUse, **subject: str) -> Series:
    values: dict[Measured, list[float | None]] = {"VCPU": [use.cpu / _CORE], MEMORY: [use.memory]}
    return Series(values, subject.get("server"), subject.get("host"), end=use.at)
