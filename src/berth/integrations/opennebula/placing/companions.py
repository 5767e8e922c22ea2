"""VMs that an affinity rule binds are placed together, so that the first leaves room for all."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from berth.fleet.index.arrays import Mask
from berth.integrations.opennebula.cloud import Vm
from berth.integrations.opennebula.placing.placer import Placer
from berth.model.records import Rule, affinity_group
from berth.scheduler import wording
from berth.scheduler.fit.bounds import cells
from berth.scheduler.fit.domains import domain_room
from berth.scheduler.request import Restriction

# Each set may try a few domains. Further tries come out of decisions that all sets share.
_DOMAINS_TRIED = 3
_SPARE_DECISIONS = 3_000
_TOGETHER = "It must be placed together with others."


class AffinityKey(NamedTuple):
    """One hard affinity rule of one group."""

    group: str
    rule: Rule


class Companions:
    """Finds the waiting VMs that must be placed as a set, and places each set whole or not at all.

    A rule binds its members only while their domain is open: none has a host yet, or every one
    that has is being rescheduled, as when its host is flushed.
    """

    def __init__(self, placer: Placer, waiting: Iterable[Vm]) -> None:
        self._placer, self._fleet = placer, placer.snapshot.fleet
        self._spare = _SPARE_DECISIONS
        vms = [vm for vm in waiting if vm.id not in placer.snapshot.groups.faults]
        placer.relocating.update(self._leaving_whole(vms))
        self._bound: dict[AffinityKey, list[Vm]] = {}
        for vm in vms:
            for key in self._open_rules(vm):
                self._bound.setdefault(key, []).append(vm)

    def of(self, vm: Vm) -> list[Vm]:
        """The VM itself, then all that are bound to it, the largest first."""
        found, seen = {vm.id: vm}, set()
        keys = [] if vm.id in self._placer.snapshot.groups.faults else list(self._open_rules(vm))
        for key in keys:
            if key not in seen:
                seen.add(key)
                for other in self._bound.get(key, ()):
                    if other.id not in found and other.id not in self._placer.targets:
                        found[other.id] = other
                        keys += self._open_rules(other)
        first, *others = found.values()
        return [first, *sorted(others, key=lambda other: (-other.memory, -other.cpu))]

    def place(self, vms: Sequence[Vm], *for_first: Restriction) -> str | None:
        """Book all of these or, returning the reason, none."""
        placer, first = self._placer, vms[0]
        if len(vms) == 1:
            return placer.place(first, *for_first)
        keys = list(self._open_rules(first))
        roomy: Mask = np.logical_and.reduce([self._has_room(key, vms) for key in keys])
        for vm in vms:
            if placer.obstacle(vm) or not (roomy.any() or placer.open_to(vm).any()):
                return f"VM {vm.id}: {placer.place(vm)} {_TOGETHER}"
        domains = cells(self._fleet, [key.rule for key in keys])
        if first.host is not None:
            # Within its own rack, a group moves without ever being split.
            at_home = roomy & (domains == domains[placer.snapshot.rows[first.host]])
            if self._try_domains(vms, at_home, keys, for_first) is None:
                return None
        return self._try_domains(vms, roomy, keys, for_first)

    def place_again(self, vms: Sequence[Vm]) -> None:
        """Book all of these where an earlier plan sent them, or none."""
        self._place_all(vms, as_sent=True)

    def _try_domains(
        self, vms: Sequence[Vm], untried: Mask, keys: list[AffinityKey], more: Iterable[Restriction]
    ) -> str | None:
        placer, (first, *others) = self._placer, vms
        domains = cells(self._fleet, [key.rule for key in keys])
        phrase = wording.lacking(f"room for the {len(vms):,} VMs that must stay together")
        failures: list[str] = []
        while len(failures) < _DOMAINS_TRIED or self._spare > 0:
            if reason := placer.place(first, *more, Restriction("group", untried, phrase)):
                return failures[0] if failures else reason
            if (failure := self._place_all(others)) is None:
                return None
            untried = untried & (domains != domains[placer.snapshot.rows[placer.targets[first.id]]])
            placer.unbook(first)
            failures.append(failure)
            self._spare -= len(vms)
        return f"Berth gave up after {len(failures):,} domains. In the first, {failures[0]}"

    def _place_all(self, vms: Sequence[Vm], *, as_sent: bool = False) -> str | None:
        for index, vm in enumerate(vms):
            only = [self._placer.only(vm.sent_to)] if as_sent and vm.sent_to is not None else []
            if reason := self._placer.place(vm, *only):
                for booked in vms[:index]:
                    self._placer.unbook(booked)
                return f"VM {vm.id}: {reason} {_TOGETHER}"
        return None

    def _has_room(self, key: AffinityKey, vms: Sequence[Vm]) -> Mask:
        ids, alike = {vm.id for vm in vms}, defaultdict(list)
        for vm in self._bound[key]:
            if vm.id in ids:
                alike[self._placer.kind(vm)].append(vm)
        members = [replace(self._placer.request(one[0]), count=len(one)) for one in alike.values()]
        return domain_room(self._fleet, members, [key.rule]) >= 1

    def _open_rules(self, vm: Vm) -> Iterator[AffinityKey]:
        if vm.host is None and self._is_relocating(vm):
            return
        for group in self._placer.groups_of(vm):
            for rule in group.rules:
                if rule.policy == "affinity" and not self._fleet.occupancy(group.id, rule).seats:
                    yield AffinityKey(group.id, rule)

    def _is_relocating(self, vm: Vm) -> bool:
        return any(g.id in self._placer.relocating for g in self._placer.snapshot.groups.of(vm.id))

    def _leaving_whole(self, waiting: Sequence[Vm]) -> Iterator[str]:
        """The affinity groups in which every member that has a place is to be rescheduled."""
        snapshot = self._placer.snapshot
        leaving = {str(vm.id) for vm in waiting if vm.host is not None and not vm.other_hosts}
        on_their_way = {str(vm.id) for vm in waiting if vm.host is None and vm.sent_to is not None}
        for group in {group for id_ in leaving for group in snapshot.groups.of(int(id_))}:
            placed = {member.id for member in self._fleet.members(group.id)}
            settled = on_their_way.isdisjoint(self._fleet.in_group[group.id])
            if affinity_group([group]) and len(placed) > 1 and placed <= leaving and settled:
                yield group.id
