"""An answer for one cycle of OpenNebula 6, decided on a snapshot.

A reply cannot say "wait", and OpenNebula places whatever the reply leaves out. So each strict VM
(one with a hard need that OpenNebula knows nothing of) that dispatch could reach must be named:
with a good host if there is one, or else with a host on which the deploy will fail.
"""

from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum
from itertools import chain

from msgspec.structs import replace

from berth.integrations.opennebula.cloud import Host, Offer, Vm
from berth.integrations.opennebula.external.dispatch import (
    DeployCounts,
    DispatchLimits,
    Proposal,
    Waiting,
)
from berth.integrations.opennebula.placing.companions import Companions
from berth.integrations.opennebula.placing.placer import Placer
from berth.integrations.opennebula.placing.snapshot import Snapshot
from berth.scheduler import wording
from berth.scheduler.request import Restriction
from berth.scheduler.scoring import Strategy, strategy_named

NO_ROOM_IN_REPLY = "The reply had no room for it. Lower MAX_VM in sched.conf."


class _Need(IntEnum):
    """How much an entry matters, for when the reply cannot hold them all."""

    GUARD = 0  # Without it, OpenNebula would place a strict VM by its own rank.
    CHOICE = 1
    SPARE = 2  # A guard only if some earlier deploy fails.


class _Offers(dict[int, Offer]):
    """Made on first use: most VMs of a long queue are never decided."""

    def __init__(self, waiting: Sequence[Waiting]) -> None:
        self._hosts = {entry.vm.id: entry.hosts for entry in waiting}

    def __missing__(self, vm: int) -> Offer:
        return self.setdefault(vm, Offer(frozenset(self._hosts[vm])))


class Cycle:
    """`waiting` is in dispatch order. `just_read` has the hosts, if read for this request."""

    def __init__(
        self,
        snapshot: Snapshot,
        strategy: Strategy,
        waiting: Sequence[Waiting],
        limits: DispatchLimits,
        remembered: Mapping[int, Proposal],
        just_read: Mapping[int, Host],
    ) -> None:
        self._snapshot, self._waiting, self._limits = snapshot, waiting, limits
        self._just_read = just_read
        self._former = {
            vm: old.host for vm, old in remembered.items() if not (old.held or old.spare)
        }
        self._placer = Placer(snapshot, strategy, _Offers(waiting))
        self._companions = Companions(self._placer, (entry.vm for entry in waiting))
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
            for need, proposal in entries
            if proposal.vm in kept or need == _Need.GUARD
        ]

    # First, hosts for the VMs that can be dispatched and for as many strict ones as can be named.

    def _decide(self) -> None:
        tally, start = DeployCounts(self._limits), 0
        room = {True: self._limits.entries, False: self._limits.entries}  # By strictness.
        while start < len(self._waiting) and room[True]:
            if not tally.left:
                # The rest are spares, decided anew in their own cycle, so rank them cheaply.
                self._placer.strategy = strategy_named("pack")
            # No more than can still be dispatched, so that their order takes nobody's turn.
            window = self._waiting[start : start + min(tally.left or room[True], room[True])]
            start += len(window)
            for entry in sorted(window, key=self._urgency):
                strict = self._snapshot.is_strict(entry.vm.id)
                if strict or (room[False] and tally.own_choice(entry.hosts) is not None):
                    self._choose(entry, tally, strict)
                    spot = self._placer.spots.get(entry.vm.id)
                    room[strict] -= strict or spot is not None
                    if spot is not None:
                        tally.deploy(spot.host)

    def _urgency(self, entry: Waiting) -> tuple[float, int, bool]:
        return -entry.vm.priority, len(entry.hosts), entry.vm.id not in self._former

    def _choose(self, entry: Waiting, tally: DeployCounts, strict: bool) -> None:
        vm, placer = entry.vm, self._placer
        kind = None if vm.attributes or self._snapshot.ties(vm.id) else _kind(entry)
        if vm.id in self._refused or kind in self._hopeless:
            return
        reserved = placer.spots.get(vm.id)  # By the first of its companions.
        if reserved:
            usable = reserved.host not in tally.busy and reserved.host not in entry.shunned
            if usable and self._former.get(vm.id) in (None, reserved.host):
                return
            placer.unbook(vm)
        together, reason = self._companions.of(vm), None
        for restrictions in self._attempts(entry, tally, waits=strict or bool(reserved)):
            if (reason := self._companions.place(together, *restrictions)) is None:
                return
        self._refused.update({member.id: reason or "" for member in together})
        self._hopeless |= {kind} - {None}

    def _attempts(
        self, entry: Waiting, tally: DeployCounts, *, waits: bool
    ) -> Iterator[tuple[Restriction, ...]]:
        """The host named last time; any within MAX_HOST; and one that it must then wait for."""
        former = self._former.get(entry.vm.id)
        if former is not None and former not in tally.busy:
            yield (self._placer.only(former),)
        for avoided in [tally.busy.union(entry.shunned)] * bool(entry.shunned) + [tally.busy]:
            if avoided and not avoided.issuperset(entry.hosts):
                others = ~self._snapshot.mask(avoided)
                yield (Restriction("capacity", others, wording.being("passed over")),)
        if waits or not tally.busy:
            yield ()

    # Then, follow OpenNebula through its dispatch, and guard each strict VM that has no host.

    def _entries(self) -> Iterator[tuple[_Need, Proposal]]:
        tally = DeployCounts(self._limits)
        for vm, hosts, *_ in self._waiting:
            own_choice, strict = tally.own_choice(hosts), self._snapshot.is_strict(vm.id)
            proposal = None
            if spot := self._placer.spots.get(vm.id):
                proposal = Proposal.of(vm, spot.host)
            elif strict and vm.id in self._refused:
                proposal = self._guard(vm, hosts, tally, reached=own_choice is not None)
            elif strict and own_choice is not None:
                proposal = replace(Proposal.of(vm, own_choice), sent=False)

            if proposal is None:
                if own_choice is not None:
                    tally.deploy(own_choice)
                continue
            deployed = not proposal.held and tally.deploy(proposal.host)
            if strict:
                need = _Need.SPARE if own_choice is None else _Need.GUARD
                yield need, replace(proposal, spare=not deployed)
            elif deployed:
                yield _Need.CHOICE, proposal

    def _guard(
        self, vm: Vm, hosts: Sequence[int], tally: DeployCounts, *, reached: bool
    ) -> Proposal | None:
        reason = self._refused[vm.id]
        if (host := self._failing_host(vm, hosts, tally)) is not None:
            return Proposal.of(vm, host, held=reason)
        if not reached:
            return None
        if spot := self._placer.place_regardless(vm):
            return Proposal.of(vm, spot.host, missed=reason)
        # The batch has filled every host, which holds it back, unless that is old news.
        if self._just_read:
            return Proposal.of(vm, hosts[-1], held=reason)
        return Proposal.of(vm, hosts[-1], missed=reason)

    def _failing_host(self, vm: Vm, hosts: Sequence[int], tally: DeployCounts) -> int | None:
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
        return next((host for host in reversed(hosts) if host in tally.busy), None)


def _is_short(cpu: int, memory: int, vm: Vm) -> bool:
    """By more than the rounding of units could explain."""
    return cpu < vm.cpu - 1 or memory < vm.memory - 2


def _is_full(host: Host | None, vm: Vm) -> bool:
    return bool(host and _is_short(host.cpu - host.cpu_used, host.memory - host.memory_used, vm))


def _kind(entry: Waiting) -> object:
    """Equal for VMs without groups that fit on the same hosts."""
    vm = entry.vm
    return vm.cpu, vm.memory, vm.cpu_model, vm.cpu_features, vm.host, entry.hosts
