"""A cloud as a fleet of its own, with overcommit and breaches taken as found."""

import math
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import Final

import numpy as np

from berth.cpu.traits import traits_for_flags
from berth.fleet.fleet import Fleet
from berth.fleet.index.arrays import Ints, Mask, Rows
from berth.integrations.opennebula.cloud import Cloud, Host, Vm, amount
from berth.integrations.opennebula.placing import vm_rules
from berth.integrations.opennebula.placing.groups import CloudGroups
from berth.integrations.opennebula.xml.documents import words
from berth.model.demand import ANY_TRAITS, Demand, Resources
from berth.model.names import DISABLED, is_custom
from berth.model.records import (
    Aggregate,
    Inventory,
    Membership,
    Migration,
    Provider,
    Record,
    Server,
)

CPU: Final = "CUSTOM_CPU_HUNDREDTHS"
MEMORY: Final = "MEMORY_MB"


class Snapshot:
    """A `Cloud` as a `Fleet`, in which providers and servers have OpenNebula's ids.

    `hosts` is in the order of the fleet's rows. A driver's input can leave out the host of a VM
    that it names: such `unlisted` hosts are in the fleet too, disabled and without attributes.
    `arrivals` counts, by row, the VMs booked there that the host does not list yet.
    """

    def __init__(self, cloud: Cloud) -> None:
        self.cloud, self.groups = cloud, CloudGroups(cloud)
        occupied = {host for vm in cloud.vms.values() for host in hosts_of(vm)}
        self.unlisted = occupied - cloud.hosts.keys()
        every = {**cloud.hosts, **{id_: Host(id_, str(id_)) for id_ in self.unlisted}}
        self.hosts = [every[id_] for id_ in sorted(every)]
        self.rows = {host.id: row for row, host in enumerate(self.hosts)}
        self.arrivals: Ints = np.zeros(len(self.hosts), np.int64)
        self.fleet = Fleet([*self._providers(), *self.groups.all(), *self._bookings()])

    def rows_of(self, hosts: Collection[int]) -> Rows:
        """The row of each host, or -1 for one that the snapshot lacks."""
        return np.fromiter(map(self.rows.get, hosts, [-1] * len(hosts)), np.intp, len(hosts))

    def mask(self, hosts: Collection[int]) -> Mask:
        """Which rows are these hosts. Ids that the snapshot lacks are passed over."""
        mask = np.zeros(len(self.hosts) + 1, np.bool_)
        mask[self.rows_of(hosts)] = True
        return mask[:-1]

    def demand(self, vm: Vm) -> Demand:
        rules = self.groups.rules.get(vm.id)
        return Demand(_resources(vm.cpu, max(vm.memory, 1)), rules.traits if rules else ANY_TRAITS)

    def book(self, vm: Vm, host: int, arrival_groups: list[str]) -> None:
        """Count a VM on a host. One that moves stays on its present host too.

        The new booking alone, and not the VM, is a member of `arrival_groups`.
        """
        id_ = _booking_id(vm)
        if vm.host is not None:
            self.fleet.set(Migration, id_, Migration(id_, str(vm.id)))
        self.fleet.set(Server, id_, self._server(vm, host, id_))
        if arrival_groups:
            self.fleet.set(Membership, id_, Membership.of(id_, arrival_groups))
        self.arrivals[self.rows[host]] += 1

    def unbook(self, vm: Vm, host: int) -> None:
        for kind in (Server,) if vm.host is None else (Membership, Server, Migration):
            self.fleet.set(kind, _booking_id(vm), None)
        self.arrivals[self.rows[host]] -= 1

    def _server(self, vm: Vm, host: int, id_: str) -> Server:
        demand, owner = self.demand(vm), str(vm.owner)
        allocations = {str(host): demand.resources}
        return Server(id_, vm.id, owner, owner, allocations, name=str(vm.id), demand=demand)

    def _providers(self) -> Iterator[Record]:
        """Of a host's many attributes and CPU flags, only those that a rule uses are needed."""
        scopes = {rule.scope for group in self.groups.named.values() for rule in group.rules}
        flags = frozenset(flag for rules in self.groups.rules.values() for flag in rules.flags)
        aggregates: dict[str, Aggregate] = {}
        for host in self.hosts:
            labels = {key: host.attributes[key] for key in scopes & host.attributes.keys()}
            names = [f"{key}={value}" for key, value in labels.items()]
            for name, (key, value) in zip(names, labels.items(), strict=True):
                aggregates.setdefault(name, Aggregate(name, len(aggregates), name, {key: value}))
            yield Provider(
                str(host.id),
                host.id,
                host.name or str(host.id),
                inventories={
                    CPU: inventory(host.total_cpu, host.cpu),
                    MEMORY: inventory(host.total_memory, host.memory),
                },
                traits=traits_of(host, flags),
                aggregates=frozenset(names),
            )
        yield from aggregates.values()

    def _bookings(self) -> Iterator[Record]:
        unseen = {host.id: [host.cpu_used, host.memory_used] for host in self.hosts}
        for vm in self.cloud.vms.values():
            for host in hosts_of(vm):
                id_ = str(vm.id) if host == vm.host else f"{vm.id}/on/{host}"
                yield self._server(vm, host, id_)
                if host != vm.host:
                    yield Migration(id_, str(vm.id))
                if vm.id in self.hosts[self.rows[host]].vms:
                    unseen[host][0] -= vm.cpu
                    unseen[host][1] -= vm.memory
                else:
                    self.arrivals[self.rows[host]] += 1
            if membership := self.groups.membership(vm.id):
                yield membership
        # What a host counts as used beyond the VMs in sight is one server that cannot be moved.
        # Its demand is that of their average, since a strategy learns sizes from what is booked.
        for listed in self.hosts:
            if rest := _resources(*unseen[listed.id]):
                count = max(1, sum(vm not in self.cloud.vms for vm in listed.vms))
                mean = Demand({name: -(-total // count) for name, total in rest.items()})
                yield Server(
                    f"rest/{listed.id}", listed.id, "", "", {str(listed.id): rest}, demand=mean
                )


def hosts_of(vm: Vm) -> list[int]:
    """Every host on which a VM counts."""
    return [*(() if vm.host is None else [vm.host]), *sorted(vm.other_hosts - {vm.host})]


def traits_of(host: Host, flags: frozenset[str]) -> frozenset[str]:
    """A host's traits, with a custom one for each of `flags` that its CPU has."""
    own = filter(is_custom, words(host.attributes.get(vm_rules.TRAITS, "").upper()))
    return _cpu_traits(host.cpu_features, host.attributes.get("ARCH", "x86_64")).union(
        own,
        map(vm_rules.trait_of_flag, flags & host.cpu_features),
        [] if host.enabled else [DISABLED],
    )


def inventory(hardware: int, capacity: int) -> Inventory:
    """Some hardware, with the reservation or the ratio that leaves exactly this capacity."""
    capacity = amount(capacity)
    total = hardware or max(capacity, 1)
    if capacity <= total:
        return Inventory(total, reserved=total - capacity)
    ratio = capacity / total
    exact = ratio if int(total * ratio) == capacity else math.nextafter(ratio, math.inf)
    return Inventory(total, allocation_ratio=exact)


def _booking_id(vm: Vm) -> str:
    return str(vm.id) if vm.host is None else f"{vm.id}/target"


def _resources(cpu: int, memory: int) -> Resources:
    return {name: amount for name, amount in ((CPU, cpu), (MEMORY, memory)) if amount > 0}


_cpu_traits = lru_cache(maxsize=1024)(traits_for_flags)
