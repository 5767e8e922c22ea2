"""VMs that an affinity rule binds are placed together, so that the first leaves room for all."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from berth.fleet.index.arrays import Mask
from berth.integrations.opennebula.cloud import Vm
from berth.integrations.opennebula.placing.placer import Placer
from berth.integrations.opennebula.placing.snapshot import CPU, MEMORY
from berth.model.records import Rule
from berth.scheduler import wording
from berth.scheduler.fit.bounds import cells
from berth.scheduler.request import Restriction

AffinityKey = tuple[str, Rule]  # A group's id, and one of its hard affinity rules.

# Each set may try a few domains. Further tries come out of decisions that all sets share.
_DOMAINS_TRIED = 3
_SPARE_DECISIONS = 3_000
_TOGETHER = "It must be placed together with others."


class Companions:
    """Only a rule whose group has no host yet binds: after that, the domain is settled."""

    def __init__(self, placer: Placer, waiting: Iterable[Vm]) -> None:
        self._placer = placer
        self._spare = _SPARE_DECISIONS
        self._bound: dict[AffinityKey, list[Vm]] = {}
        for vm in waiting:
            if vm.id not in placer.snapshot.faults:
                for bond in self._bonds(vm):
                    self._bound.setdefault(bond, []).append(vm)

    def of(self, vm: Vm) -> list[Vm]:
        """The VM itself, then all that are bound to it, the largest first."""
        found, seen = {vm.id: vm}, set()
        bonds = list(self._bonds(vm)) if vm.id not in self._placer.snapshot.faults else []
        for bond in bonds:
            if bond not in seen:
                seen.add(bond)
                for other in self._bound.get(bond, ()):
                    if found.setdefault(other.id, other) is other:
                        bonds += self._bonds(other)
        first, *others = found.values()
        return [first, *sorted(others, key=lambda other: (-other.memory, -other.cpu))]

    def place(self, vms: Sequence[Vm], *for_first: Restriction) -> str | None:
        """Book all of these or, returning the reason, none."""
        placer, (first, *others) = self._placer, vms
        if not others:
            outcome = placer.place(first, *for_first)
            return outcome if isinstance(outcome, str) else None
        open_to = {vm.id: placer.open_to(vm) for vm in vms}
        for vm in vms:
            if placer.obstacle(vm) or not open_to[vm.id].any():
                return f"{_TOGETHER} VM {vm.id}: {placer.place(vm)}"
        bonds = list(self._bonds(first))
        untried: Mask = np.logical_and.reduce([self._roomy(bond, open_to) for bond in bonds])
        alike = cells(placer.snapshot.fleet, [rule for _, rule in bonds])
        phrase = wording.being(f"where the {len(vms):,} VMs that must stay together do not all fit")
        failures: list[str] = []
        while len(failures) < _DOMAINS_TRIED or self._spare > 0:
            spot = placer.place(first, *for_first, Restriction("group", untried, phrase))
            if isinstance(spot, str):
                failures.append(f"VM {first.id}: {spot}")
                break
            if (failure := self._place_all(others)) is None:
                return None
            placer.unbook(first)
            failures.append(failure)
            untried &= alike != alike[placer.snapshot.rows[spot.host]]
            self._spare -= len(vms)
        return f"{_TOGETHER} {failures[0]}"

    def _place_all(self, vms: Sequence[Vm]) -> str | None:
        for index, vm in enumerate(vms):
            if isinstance(outcome := self._placer.place(vm), str):
                for booked in vms[:index]:
                    self._placer.unbook(booked)
                return f"VM {vm.id}: {outcome}"
        return None

    def _bonds(self, vm: Vm) -> Iterator[AffinityKey]:
        for tie in self._placer.snapshot.ties(vm.id):
            for rule in tie.group.rules:
                if rule.policy == "affinity" and not self._placer.occupancy(tie, rule).seats:
                    yield tie.group.id, rule

    def _roomy(self, bond: AffinityKey, open_to: Mapping[int, Mask]) -> Mask:
        """The hosts whose domain is open to each member, and has in all what they ask for."""
        fleet, members = self._placer.snapshot.fleet, self._bound[bond]
        domains = fleet.labels.domains(bond[1].scope)
        masks = [open_to[vm.id] for vm in members]
        roomy = np.logical_and.reduce([np.bincount(domains, mask) > 0 for mask in masks])
        usable = np.logical_or.reduce(masks)
        totals = {CPU: sum(vm.cpu for vm in members), MEMORY: sum(vm.memory for vm in members)}
        for name, total in totals.items():
            free = np.maximum(fleet.columns.stock(name).free[: len(domains)], 0) * usable
            roomy &= np.bincount(domains, free) >= total
        hosts: Mask = roomy.take(domains)
        return hosts
