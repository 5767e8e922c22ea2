"""VMs that an affinity rule binds are placed together, so that the first leaves room for all."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from berth.fleet.arrays import Mask
from berth.integrations.opennebula.cloud import Vm
from berth.integrations.opennebula.placer import Placer
from berth.integrations.opennebula.snapshot import CPU, MEMORY
from berth.model.records import HOST_SCOPE, Rule
from berth.scheduler import wording
from berth.scheduler.ask import Restriction
from berth.scheduler.room import cells

Bond = tuple[str, Rule]  # A group's id, and one of its hard affinity rules.

# Decisions that may go to trying other domains, for one set of companions.
_SPARE_DECISIONS = 1_000


class Companions:
    """Only a rule whose group has no host yet binds: after that, the domain is settled."""

    def __init__(self, placer: Placer, waiting: Iterable[Vm]) -> None:
        self._placer = placer
        self._bound: dict[Bond, list[Vm]] = {}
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
        bonds = list(self._bonds(first))
        untried: Mask = np.logical_and.reduce([self._roomy(bond) for bond in bonds])
        alike = cells(placer.snapshot.fleet, [rule for _, rule in bonds])
        phrase = wording.being(f"where the {len(vms):,} VMs that must stay together do not all fit")
        reason = None
        for _ in range(1 + _SPARE_DECISIONS // len(vms)):
            spot = placer.place(first, *for_first, Restriction("group", untried, phrase))
            if isinstance(spot, str):
                return reason or f"It must be placed together with others. VM {first.id}: {spot}"
            failure = self._place_all(others)
            if failure is None:
                return None
            placer.unbook(first)
            untried &= alike != alike[placer.snapshot.rows[spot.host]]
            reason = reason or f"It must be placed together with others. {failure}"
        return reason

    def _place_all(self, vms: Sequence[Vm]) -> str | None:
        for index, vm in enumerate(vms):
            if isinstance(outcome := self._placer.place(vm), str):
                for booked in vms[:index]:
                    self._placer.unbook(booked)
                return f"VM {vm.id}: {outcome}"
        return None

    def _bonds(self, vm: Vm) -> Iterator[Bond]:
        for tie in self._placer.snapshot.ties(vm.id):
            for rule in tie.group.rules:
                if rule.policy == "affinity" and not self._placer.occupancy(tie, rule).seats:
                    yield tie.group.id, rule

    def _roomy(self, bond: Bond) -> Mask:
        """The hosts whose domain has, in all, as much free as the members ask for."""
        fleet, members, scope = self._placer.snapshot.fleet, self._bound[bond], bond[1].scope
        domains = fleet.labels.domains(scope)
        offered = [self._placer.offered(vm) for vm in members]
        usable = (np.logical_and if scope == HOST_SCOPE else np.logical_or).reduce(offered)
        roomy: Mask = usable.copy()
        for name, sizes in (
            (CPU, [vm.cpu for vm in members]),
            (MEMORY, [vm.memory for vm in members]),
        ):
            free = np.maximum(fleet.columns.stock(name).free[: len(domains)], 0) * usable
            roomy &= np.bincount(domains, free).take(domains) >= sum(sizes)
        return roomy
