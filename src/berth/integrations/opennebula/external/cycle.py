"""An answer for one cycle of OpenNebula 6, decided on a snapshot.

A reply cannot say "wait", and OpenNebula places whatever the reply leaves out. So each strict VM
(one with a hard need that OpenNebula knows nothing of) that dispatch could reach must be named:
with a good host if there is one, or else with a host on which the deploy will fail.
"""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum
from itertools import chain

from msgspec.structs import replace

from berth.integrations.opennebula.cloud import Host, Offer, Vm
from berth.integrations.opennebula.external.disks import DiskRoom
from berth.integrations.opennebula.external.dispatch import (
    DeployCounts,
    DispatchLimits,
    Proposal,
    Waiting,
)
from berth.integrations.opennebula.placing.companions import Companions
from berth.integrations.opennebula.placing.placer import Placer
from berth.integrations.opennebula.placing.scorers import has_own_rank, in_order
from berth.integrations.opennebula.placing.snapshot import Snapshot
from berth.model.demand import Demand
from berth.model.records import affinity_group
from berth.planner.moves.mobility import softened
from berth.scheduler.request import Restriction
from berth.scheduler.scoring import Strategy, strategy_named

NO_ROOM_IN_REPLY = "The reply had no room for it. Lower MAX_VM in sched.conf."


class _Importance(IntEnum):
    """How much an entry matters, for when the reply cannot hold them all."""

    GUARD = 0  # Without it, OpenNebula would place a strict VM by its own rank.
    CHOICE = 1
    SPARE = 2  # A guard only if some earlier deploy fails.


class _Offers(dict[int, Offer]):
    """Made on first use: most VMs of a long queue are never decided."""

    def __init__(self, candidates: Mapping[int, Sequence[int]]) -> None:
        self._candidates = candidates

    def __missing__(self, vm: int) -> Offer:
        return self.setdefault(vm, Offer(frozenset(self._candidates[vm])))


class Cycle:
    """The answer to one request.

    Without a `strategy`, OpenNebula's own rank orders the hosts that Berth's rules leave.
    `waiting` is in dispatch order. `just_read` has the hosts, if read for this request.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        strategy: Strategy | None,
        waiting: Sequence[Waiting],
        limits: DispatchLimits,
        remembered: Mapping[int, Proposal],
        just_read: Mapping[int, Host],
    ) -> None:
        self._snapshot, self._waiting, self._limits = snapshot, waiting, limits
        self._strategy, self._just_read = strategy, just_read
        self._former = {
            vm: old.host for vm, old in remembered.items() if not (old.held or old.spare)
        }
        self._candidates = {entry.vm.id: entry.hosts for entry in waiting}
        leaders = dict(_leaders(snapshot, waiting))
        self._candidates |= {vm: self._candidates[leader] for vm, leader in leaders.items()}
        # The first of an affined set chooses the host of all, so it answers for their needs.
        self._strict = {
            leaders.get(vm, vm) for vm in self._candidates if snapshot.groups.is_strict(vm)
        }
        self._disks = DiskRoom(snapshot)
        self._placer = Placer(snapshot, self._strategy_for, _Offers(self._candidates))
        self._companions = Companions(
            self._placer, map(snapshot.cloud.vms.__getitem__, self._candidates)
        )
        self._refused: dict[int, str] = {}
        self._hopeless: set[object] = set()

    def answer(self) -> list[Proposal]:
        """One that is not `sent` is where OpenNebula is expected to put a strict VM by itself."""
        self._decide()
        entries = list(self._entries())
        sendable = [entry for entry in entries if entry[1].sent]
        kept = {p.vm for _, p in sorted(sendable, key=lambda e: e[0])[: self._limits.entries]}
        return [
            proposal
            if proposal.vm in kept
            else replace(proposal, sent=False, held="", missed=NO_ROOM_IN_REPLY)
            for importance, proposal in entries
            if proposal.vm in kept or importance == _Importance.GUARD
        ]

    # First, hosts for the VMs that can be dispatched and for as many strict ones as can be named.

    def _decide(self) -> None:
        deploys, start = DeployCounts(self._limits), 0
        room = {True: self._limits.entries, False: self._limits.entries}  # By strictness.
        while start < len(self._waiting) and room[True]:
            if self._strategy and not deploys.left:
                # The rest are spares, decided anew in their own cycle, so rank them cheaply.
                self._strategy = strategy_named("pack")
            # No more than can still be dispatched, so that their order takes nobody's turn.
            window = self._waiting[start : start + min(deploys.left or room[True], room[True])]
            start += len(window)
            for entry in sorted(window, key=self._urgency):
                strict = entry.vm.id in self._strict
                if strict or (room[False] and deploys.own_choice(entry.hosts) is not None):
                    self._choose(entry, deploys, strict)
                    target = self._placer.targets.get(entry.vm.id)
                    room[strict] -= strict or target is not None
                    if target is not None:
                        deploys.deploy(target)

    def _strategy_for(self, vm: Vm) -> Strategy:
        if self._strategy and not has_own_rank(vm):
            return self._strategy
        return in_order(self._snapshot, self._candidates[vm.id])

    def _urgency(self, entry: Waiting) -> tuple[float, int, bool]:
        return -entry.vm.priority, len(entry.hosts), entry.vm.id not in self._former

    def _choose(self, entry: Waiting, deploys: DeployCounts, strict: bool) -> None:
        vm, placer = entry.vm, self._placer
        kind = None if strict or self._snapshot.groups.of(vm.id) else (placer.kind(vm), vm.host)
        if vm.id in self._refused or kind in self._hopeless:
            return
        reserved = placer.targets.get(vm.id)  # By the first of its companions.
        roomy = self._disks.preference(vm)
        if reserved is not None:
            usable = reserved not in deploys.busy and reserved not in entry.shunned
            usable &= all(step.passes[self._snapshot.rows[reserved]] for step in roomy)
            if usable and self._former.get(vm.id) in (None, reserved):
                return
            placer.unbook(vm)
        together, reason = self._companions.of(vm), None
        for preferred in (roomy, ()) if roomy else ((),):
            for attempt in self._attempts(entry, deploys, waits=strict or reserved is not None):
                if (reason := self._companions.place(together, *attempt, *preferred)) is None:
                    return
        self._refused.update({member.id: reason or "" for member in together})
        self._hopeless |= {kind} - {None}

    def _attempts(
        self, entry: Waiting, deploys: DeployCounts, *, waits: bool
    ) -> Iterator[tuple[Restriction, ...]]:
        """The host named last time; any within MAX_HOST; and one that it must then wait for."""
        former = self._former.get(entry.vm.id)
        if former is not None and former not in deploys.busy:
            yield (self._placer.only(former),)
        for avoided in [deploys.busy.union(entry.shunned)] * bool(entry.shunned) + [deploys.busy]:
            if avoided and not avoided.issuperset(entry.hosts):
                yield (self._placer.avoiding(avoided),)
        if waits or not deploys.busy:
            yield ()

    # Then, follow OpenNebula through its dispatch, and guard each strict VM that has no host.

    def _entries(self) -> Iterator[tuple[_Importance, Proposal]]:
        deploys = DeployCounts(self._limits)
        for vm, hosts, *_ in self._waiting:
            own_choice, strict = deploys.own_choice(hosts), vm.id in self._strict
            proposal = None
            if vm.id in self._placer.targets:
                proposal = Proposal.of(vm, self._placer.targets[vm.id])
            elif strict and vm.id in self._refused:
                proposal = self._guard(vm, hosts, deploys, reached=own_choice is not None)
            elif strict and own_choice is not None:
                proposal = replace(Proposal.of(vm, own_choice), sent=False)

            if proposal is None:
                if own_choice is not None:
                    deploys.deploy(own_choice)
                continue
            deployed = not proposal.held and deploys.deploy(proposal.host)
            if strict:
                importance = _Importance.SPARE if own_choice is None else _Importance.GUARD
                yield importance, replace(proposal, spare=not deployed)
            elif deployed:
                yield _Importance.CHOICE, proposal

    def _guard(
        self, vm: Vm, hosts: Sequence[int], deploys: DeployCounts, *, reached: bool
    ) -> Proposal | None:
        reason = self._refused[vm.id]
        if (host := self._failing_host(vm, hosts, deploys)) is not None:
            return Proposal.of(vm, host, held=reason)
        if not reached:
            return None
        if self._place_regardless(vm):
            return Proposal.of(vm, self._placer.targets[vm.id], missed=reason)
        # The batch has filled every host, which holds it back, unless that is old news.
        if self._just_read:
            return Proposal.of(vm, hosts[-1], held=reason)
        return Proposal.of(vm, hosts[-1], missed=reason)

    def _place_regardless(self, vm: Vm) -> bool:
        """Book the least bad host: what its attributes require is only preferred."""
        request, named = self._placer.request(vm), self._snapshot.groups.named.get(vm.id)
        groups = tuple(softened(group) if group is named else group for group in request.groups)
        return any(
            self._placer.book_best(vm, dataclasses.replace(request, demand=demand, groups=groups))
            for demand in (request.demand, Demand(request.demand.resources))
        )

    def _failing_host(self, vm: Vm, hosts: Sequence[int], deploys: DeployCounts) -> int | None:
        """A host on which OpenNebula's own checks will stop the deploy, the surest kind first."""
        offered = self._placer.offers[vm.id].hosts
        # To name a disabled host is to say nothing.
        others = [host for host in self._snapshot.hosts if host.enabled and host.id not in offered]
        certain = chain(
            (host for host in others if _is_short(host.cpu, host.memory, vm)),
            (host for host in others if host.id == vm.host),
            (host for host in others if _is_full(self._just_read.get(host.id), vm)),
        )
        if (found := next(certain, None)) is not None:
            return found.id
        # This fails only if the earlier deploy succeeds, so it must be a host that was offered.
        return next((host for host in reversed(hosts) if host in deploys.busy), None)


def _leaders(snapshot: Snapshot, waiting: Sequence[Waiting]) -> Iterator[tuple[int, int]]:
    """Each follower in an affined set that is yet to start, with the VM that is offered hosts."""
    asked, vms, seen = {entry.vm.id for entry in waiting}, snapshot.cloud.vms, set()
    for leader in sorted(asked & snapshot.groups.roles.keys()):
        named = snapshot.groups.named.get(leader)
        group = affinity_group(g for g in snapshot.groups.of(leader) if g is not named)
        if group and group.id not in seen and not snapshot.fleet.members(group.id):
            seen.add(group.id)
            members = map(int, snapshot.fleet.in_group[group.id])
            yield from ((id_, leader) for id_ in members if id_ not in asked and vms[id_].pending)


def _is_short(cpu: int, memory: int, vm: Vm) -> bool:
    """By more than the rounding of units could explain."""
    return cpu < vm.cpu - 1 or memory < vm.memory - 2


def _is_full(host: Host | None, vm: Vm) -> bool:
    return bool(host and _is_short(host.cpu - host.cpu_used, host.memory - host.memory_used, vm))
