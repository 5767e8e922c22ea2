"""A cloud as a fleet of its own, with overcommit and breaches taken as found."""

from collections.abc import Collection, Iterator
from functools import cache

import numpy as np

from berth.cpu.traits import traits_for_flags
from berth.fleet.fleet import Fleet
from berth.fleet.index.arrays import Mask
from berth.integrations.opennebula.cloud import Cloud, Host, Vm
from berth.integrations.opennebula.placing import vm_rules as wishes
from berth.integrations.opennebula.placing.roles import GroupMembership, ties_by_vm
from berth.integrations.opennebula.placing.vm_rules import VmRules
from berth.integrations.opennebula.xml.documents import words
from berth.model.demand import ANY_TRAITS, Demand, Resources
from berth.model.errors import Invalid, did_you_mean, quoted
from berth.model.names import DISABLED, is_custom
from berth.model.records import (
    HOST_SCOPE,
    Aggregate,
    Group,
    Inventory,
    Membership,
    Provider,
    Record,
    Rule,
    Server,
)

CPU, MEMORY = "CUSTOM_CPU_HUNDREDTHS", "MEMORY_MB"


class Snapshot:
    """Providers and servers have OpenNebula's ids. `hosts` is in the order of the fleet's rows.

    `faults` says, by VM, why Berth cannot tell what it asks for.
    """

    def __init__(self, cloud: Cloud) -> None:
        self.cloud = cloud
        # A driver's input can leave out the host of a group's member.
        self.unlisted = {vm.host for vm in cloud.vms.values() if vm.host is not None}
        self.unlisted -= cloud.hosts.keys()
        every = {**cloud.hosts, **{id_: Host(id_, str(id_)) for id_ in self.unlisted}}
        self.hosts = [every[id_] for id_ in sorted(every)]
        self.rows = {host.id: row for row, host in enumerate(self.hosts)}
        self.native_ties = ties_by_vm(cloud.groups)
        self.roles = {vm: role for g in cloud.groups for role in g.roles for vm in role.vms}
        self.wishes: dict[int, VmRules] = {}
        self.faults = {vm: role.fault for vm, role in self.roles.items() if role.fault}
        self.named_ties: dict[int, GroupMembership] = {}
        self._keys = {key for host in self.hosts for key in host.attributes}
        self._read_wishes()
        self.fleet = Fleet([*self._providers(), *self._bookings()])

    def ties(self, vm: int) -> list[GroupMembership]:
        named = self.named_ties.get(vm)
        return self.native_ties.get(vm, []) + ([named] if named else [])

    def is_strict(self, vm: int) -> bool:
        """Whether a VM has a hard need that OpenNebula knows nothing of."""
        tie, wish = self.named_ties.get(vm), self.wishes.get(vm)
        ruled = tie is not None and any(rule.hard for rule in tie.group.rules)
        return ruled or vm in self.faults or bool(wish and wish.traits)

    def mask(self, hosts: Collection[int]) -> Mask:
        """Which rows are these hosts. Ids that the snapshot lacks are passed over."""
        rows = np.fromiter(map(self.rows.get, hosts, [-1] * len(hosts)), np.intp, len(hosts))
        mask = np.zeros(len(self.hosts) + 1, np.bool_)
        mask[rows] = True
        return mask[:-1]

    def demand(self, vm: Vm) -> Demand:
        wish = self.wishes.get(vm.id)
        return Demand(_resources(vm.cpu, max(vm.memory, 1)), wish.traits if wish else ANY_TRAITS)

    def server(self, vm: Vm, host: int, id_: str) -> Server:
        demand = self.demand(vm)
        owner, allocations = str(vm.owner), {str(host): demand.resources}
        return Server(id_, vm.id, owner, owner, allocations, name=str(vm.id), demand=demand)

    def _read_wishes(self) -> None:
        """A group follows its oldest member with rules, one that has a host before any other."""
        vms = [vm for vm in self.cloud.vms.values() if vm.attributes or vm.fault]
        rules: dict[str, tuple[tuple[Rule, ...], int]] = {}
        for vm in sorted(vms, key=lambda vm: (vm.host is None, vm.id)):
            try:
                wish = self.wishes[vm.id] = self._wish(vm)
            except Invalid as error:
                self.faults[vm.id] = str(error)
                continue
            if wish.rules:
                first, author = rules.setdefault(_group_id(vm), (wish.rules, vm.id))
                if first != wish.rules:
                    self.faults[vm.id] = (
                        f"VM {author} gives group {quoted(wish.group or '')} other rules."
                        " Give all members the same policy, scope and max."
                    )
        # A member counts for the others even when its own attributes are at fault.
        for vm in vms:
            if name := vm.attributes.get(wishes.GROUP):
                if (id_ := _group_id(vm)) in rules:
                    group = Group(id_, 0, name, str(vm.owner), str(vm.owner), rules[id_][0])
                    self.named_ties[vm.id] = GroupMembership(
                        group, vm.attributes.get(wishes.PARTITION)
                    )
                else:
                    lack = f"No member of group {quoted(name)} has a {wishes.POLICY}."
                    self.faults.setdefault(vm.id, lack)

    def _wish(self, vm: Vm) -> VmRules:
        if vm.fault:
            raise Invalid(vm.fault)
        wish = wishes.read_wish(vm.attributes)
        if wish.group and vm.owner is None:
            raise Invalid('Its owner is unknown. Add VM_ATTRIBUTE = "/VM/UID" to sched.conf.')
        for rule in wish.rules:
            if rule.scope != HOST_SCOPE and rule.scope not in self._keys:
                raise Invalid(
                    f"No host has the attribute {quoted(rule.scope)} that {wishes.SCOPE} names."
                    f"{did_you_mean(rule.scope, self._keys)}"
                )
        return wish

    def _providers(self) -> Iterator[Record]:
        """Of a host's many attributes, only those that a rule uses need to be labels."""
        groups = {tie.group for tie in self.named_ties.values()}
        scopes = {rule.scope for group in groups for rule in group.rules}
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
                inventories={CPU: Inventory(host.cpu), MEMORY: Inventory(host.memory)},
                traits=_traits(host),
                aggregates=frozenset(names),
            )
        yield from aggregates.values()
        yield from groups

    def _bookings(self) -> Iterator[Record]:
        unseen = {host.id: [host.cpu_used, host.memory_used] for host in self.hosts}
        for vm in self.cloud.vms.values():
            if vm.host is not None:
                unseen[vm.host][0] -= vm.cpu
                unseen[vm.host][1] -= vm.memory
                yield self.server(vm, vm.host, str(vm.id))
            if tie := self.named_ties.get(vm.id):
                yield Membership(str(vm.id), tie.group.id, tie.partition)
        # What a host counts as used beyond the VMs in sight is one server that cannot be moved.
        # Its demand is that of their average, since a strategy learns sizes from what is booked.
        for host in self.hosts:
            cpu, memory = unseen[host.id]
            if rest := _resources(cpu, memory):
                count = max(1, sum(vm not in self.cloud.vms for vm in host.vms))
                mean = Demand({name: -(-total // count) for name, total in rest.items()})
                yield Server(f"rest/{host.id}", host.id, "", "", {str(host.id): rest}, demand=mean)


def _group_id(vm: Vm) -> str:
    """Each owner has its own names, so nobody can join or disturb another's group."""
    return f"named/{vm.owner}/{vm.attributes[wishes.GROUP]}"


def _resources(cpu: int, memory: int) -> Resources:
    return {name: amount for name, amount in ((CPU, cpu), (MEMORY, memory)) if amount > 0}


def _traits(host: Host) -> frozenset[str]:
    own = words(host.attributes.get(wishes.TRAITS, "").upper())
    traits = _cpu_traits(host.cpu_features, host.attributes.get("ARCH", "x86_64"))
    return traits.union(filter(is_custom, own), [] if host.enabled else [DISABLED])


@cache
def _cpu_traits(features: frozenset[str], arch: str) -> frozenset[str]:
    return traits_for_flags(features, arch)
