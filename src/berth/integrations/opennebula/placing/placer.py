"""Putting VMs to Berth's scheduler, one after another, and booking them in a snapshot."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from berth.fleet.index.arrays import Mask
from berth.integrations.opennebula.cloud import Host, Offer, Vm
from berth.integrations.opennebula.placing.scorers import StrategyFor
from berth.integrations.opennebula.placing.snapshot import Snapshot, hosts_of
from berth.integrations.opennebula.placing.supplies.base import HostSupply
from berth.model.errors import quoted
from berth.model.prose import counted
from berth.model.records import HOST_SCOPE, Group
from berth.model.schema.decisions import Refusal
from berth.scheduler import wording
from berth.scheduler.filters.funnel import funnel_for, suitable
from berth.scheduler.request import Evaluation, ResolvedRequest, Restriction
from berth.scheduler.schedule import choose, feasible_hosts

LONGEST_MESSAGE = 100  # oned cuts a VM's SCHED_MESSAGE here.
LOOK_IT_UP = "Install Berth's driver with --opennebula-url."


class Placer:
    """Asks the scheduler for each VM's host, with OpenNebula's own needs as restrictions.

    `targets` has the host that is booked for each VM. A moving VM counts on both hosts.
    `relocating` has the ids of the affinity groups whose members are all to leave their domain.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        strategy_for: StrategyFor,
        offers: Mapping[int, Offer],
        supplies: Sequence[HostSupply] = (),
    ) -> None:
        self.snapshot, self.strategy_for, self.offers = snapshot, strategy_for, offers
        self.targets: dict[int, int] = {}
        self.relocating: set[str] = set()
        self._fleet, self._groups, self._supplies = snapshot.fleet, snapshot.groups, supplies
        self._masks: dict[object, Mask] = {}
        self._out_of_sight = {  # By group: a member on an unlisted host.
            group.id: vm
            for vm, group in self._groups.named.items()
            if not snapshot.unlisted.isdisjoint(hosts_of(snapshot.cloud.vms[vm]))
        }

    def place(self, vm: Vm, *more: Restriction) -> str | None:
        """Book the best host, or say why there is none."""
        if obstacle := self.obstacle(vm):
            return obstacle
        request = self.request(vm, *more)
        if self.book_best(vm, request):
            return None
        refusal = choose(self._fleet, request, self.strategy_for(vm))
        assert isinstance(refusal, Refusal)
        return _for_its_owner(refusal)

    def book_best(self, vm: Vm, request: ResolvedRequest) -> bool:
        """Book a VM on the best host for a request, if there is one."""
        row = next(feasible_hosts(self._fleet, request, self.strategy_for(vm)), None)
        if row is None:
            return False
        host = self.targets[vm.id] = self.snapshot.hosts[row].id
        arrival_groups = self._arrival_groups(vm) if vm.host is not None else []
        self.snapshot.book(vm, host, [group.id for group in arrival_groups])
        for supply in self._supplies:
            supply.take(vm, self.offers[vm.id], row)
        return True

    def unbook(self, vm: Vm) -> None:
        host = self.targets.pop(vm.id)
        self.snapshot.unbook(vm, host)
        for supply in self._supplies:
            supply.give_back(vm, self.snapshot.rows[host])

    def open_to(self, vm: Vm) -> Mask:
        """The hosts that would take a VM now, its own among them if that has room for another."""
        return funnel_for(Evaluation.of(self._fleet, self._anywhere(vm))).passed

    def kind(self, vm: Vm) -> object:
        """Equal for VMs to which the same hosts are open."""
        offer, groups, rules = self.offers[vm.id], self._groups, self._groups.rules.get(vm.id)
        # A member's own place counts against the others, and a guest may keep its host's CPU.
        if vm.host is not None and (groups.of(vm.id) or vm.sees_host_cpu):
            return vm.id
        return (
            (vm.host is None, vm.resuming, vm.cpu, vm.memory, vm.system_disk, vm.datastore),
            (vm.cpu_model, vm.cpu_features, vm.pci, vm.topology, rules and rules.traits),
            (offer.hosts, offer.datastores, tuple(offer.networks.items())),
            (groups.of(vm.id), groups.partition(vm.id), groups.roles.get(vm.id)),
        )

    def is_misplaced(self, vm: Vm) -> bool:
        """Whether its role or its traits rule out the enabled host that a VM is on."""
        demand, by_role = self.snapshot.demand(vm), tuple(self._role_restrictions(vm))
        if vm.host is None or not (demand.traits or by_role):
            return False
        row, request = self.snapshot.rows[vm.host], ResolvedRequest(demand, restrictions=by_role)
        suits = suitable(Evaluation.of(self._fleet, request))[row]
        return self.snapshot.hosts[row].enabled and not suits

    def bound_by_cpu(self, vm: Vm) -> str | None:
        """A sentence, if a VM is offered other hosts but none has the CPU that it needs."""
        for need in self._cpu_needs(vm):
            others = self._among(self.offers[vm.id].hosts) & ~self.snapshot.mask(hosts_of(vm))
            if others.any() and not (others & need.passes).any():
                return f"The other hosts {need.phrase.many}."
        return None

    def only(self, host: int) -> Restriction:
        return Restriction("labels", self.snapshot.mask([host]), wording.being("not its target"))

    def avoiding(self, hosts: Collection[int]) -> Restriction:
        return Restriction("capacity", ~self.snapshot.mask(hosts), wording.being("passed over"))

    def obstacle(self, vm: Vm) -> str | None:
        """A reason that holds on every host."""
        if fault := self._groups.faults.get(vm.id):
            return fault
        if vm.running and vm.sees_host_cpu and vm.host in self.snapshot.unlisted:
            return f"Its CPU is its host's, which oned did not send. {LOOK_IT_UP}"
        named = self._groups.named.get(vm.id)
        if named and (member := self._out_of_sight.get(named.id, vm.id)) != vm.id:
            for rule in named.rules:
                if rule.hard and rule.scope != HOST_SCOPE:
                    return f"oned did not send the {rule.scope} of fellow VM {member}. {LOOK_IT_UP}"
        for group in self._groups.of(vm.id) if vm.host is None else ():
            if group.id in self.relocating:
                return f"It waits for the members of group {quoted(group.name)} to be rescheduled."
        obstacles = (supply.obstacle(vm, self.offers[vm.id]) for supply in self._supplies)
        return next(filter(None, obstacles), None)

    def request(self, vm: Vm, *more: Restriction) -> ResolvedRequest:
        """What the scheduler is asked for a VM that needs a host, or another host."""
        if vm.host is not None:
            elsewhere, phrase = ~self.snapshot.mask([vm.host]), wording.being("its own host")
            more = (Restriction("labels", elsewhere, phrase, by_name=True), *more)
        return self._anywhere(vm, *more)

    def _anywhere(self, vm: Vm, *more: Restriction) -> ResolvedRequest:
        offer = self.offers[vm.id]
        barred = wording.being("ruled out by its requirements or access rights")
        restrictions = [Restriction("labels", self._among(offer.hosts), barred)]
        restrictions += [*self._role_restrictions(vm), *self._cpu_needs(vm)]
        for supply in self._supplies:
            restrictions += supply.restrictions(vm, offer)
        return ResolvedRequest(
            self.snapshot.demand(vm),
            self.groups_of(vm),
            self._groups.partition(vm.id),
            str(vm.id),
            (*restrictions, *more),
        )

    def groups_of(self, vm: Vm) -> tuple[Group, ...]:
        """The affinity rules of a relocating group bind only the targets, as a new group."""
        groups = self._groups.of(vm.id)
        if not self.relocating:
            return groups
        staying = (_with(g, affinity=False) if g.id in self.relocating else g for g in groups)
        return (*staying, *self._arrival_groups(vm))

    def _arrival_groups(self, vm: Vm) -> list[Group]:
        leaving = (group for group in self._groups.of(vm.id) if group.id in self.relocating)
        return [replace(_with(group, affinity=True), id=f"to/{group.id}") for group in leaving]

    def _role_restrictions(self, vm: Vm) -> Iterator[Restriction]:
        if role := self._groups.roles.get(vm.id):
            phrase = wording.being(f"ruled out for role {role.name}")
            if role.only_hosts:
                yield Restriction("labels", self._among(role.only_hosts), phrase)
            if role.never_hosts:
                yield Restriction("labels", ~self._among(role.never_hosts), phrase)

    def _cpu_needs(self, vm: Vm) -> Iterator[Restriction]:
        if features := vm.cpu_features:
            phrase = wording.lacking(f"the CPU features {', '.join(sorted(features))}")
            yield Restriction("traits", self._with_features(features), phrase)
        if (model := vm.cpu_model) and not vm.sees_host_cpu:
            runs = self._where(model, lambda host: model in (host.cpu_models or [model]))
            yield Restriction("traits", runs, wording.lacking(f"the CPU model {model}"))
        elif model and vm.host is not None and vm.running:
            started_with = self.snapshot.hosts[self.snapshot.rows[vm.host]].cpu_features
            phrase = wording.lacking("CPU features that the guest started with")
            yield Restriction("traits", self._with_features(started_with), phrase)

    def _among(self, hosts: frozenset[int]) -> Mask:
        if hosts not in self._masks:
            self._masks[hosts] = self.snapshot.mask(hosts)
        return self._masks[hosts]

    def _with_features(self, features: frozenset[str]) -> Mask:
        return self._where(("features", features), lambda host: features <= host.cpu_features)

    def _where(self, key: object, passes: Callable[[Host], bool]) -> Mask:
        if key not in self._masks:
            self._masks[key] = np.array(list(map(passes, self.snapshot.hosts)), np.bool_)
        return self._masks[key]


def _for_its_owner(refusal: Refusal) -> str:
    """A refusal without its nearest misses, which name hosts."""
    counts = [reason.message for reason in refusal.reasons]
    if not counts:
        return "No host is open to it."
    opening = f"No host fits. Of {counted(refusal.hosts, 'host')}"
    if len(message := f"{opening}, {', '.join(counts)}.") <= LONGEST_MESSAGE:
        return message
    # The last filter to remove a host is the cause to act on, so it must survive the cut.
    return f"{opening}, {', '.join(reversed(counts))}."


def _with(group: Group, *, affinity: bool) -> Group:
    """A group with only its hard affinity rules, or with only its others."""
    rules = tuple(rule for rule in group.rules if (rule.policy == "affinity") == affinity)
    return replace(group, rules=rules)
