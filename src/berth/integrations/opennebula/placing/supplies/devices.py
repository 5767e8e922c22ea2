"""PCI devices."""

from collections.abc import Iterator

import numpy as np

from berth.fleet.index.arrays import Mask
from berth.integrations.opennebula.cloud import Offer, Pci, Vm
from berth.integrations.opennebula.placing.snapshot import Snapshot
from berth.integrations.opennebula.placing.supplies.base import HostSupply, needing
from berth.scheduler.request import Restriction


class Devices(HostSupply):
    def __init__(self, snapshot: Snapshot) -> None:
        self._hosts = snapshot.hosts
        self._free = [list(host.free_pci) for host in self._hosts]
        self._taken: dict[int, list[Pci]] = {}
        self._masks: dict[tuple[Pci, ...], Mask] = {}

    def restrictions(self, vm: Vm, offer: Offer) -> Iterator[Restriction]:
        if vm.pci:
            if vm.pci not in self._masks:
                fits = [_matched(vm.pci, free) is not None for free in self._free]
                self._masks[vm.pci] = np.array(fits, np.bool_)
            yield needing(self._masks[vm.pci], "the free PCI devices it asks for")

    def take(self, vm: Vm, offer: Offer, row: int) -> None:
        if vm.pci:
            self._taken[vm.id] = _matched(vm.pci, self._free[row]) or []
            for device in self._taken[vm.id]:
                self._free[row].remove(device)
            self._refresh(row)

    def give_back(self, vm: Vm, row: int) -> None:
        if vm.pci:
            order = self._hosts[row].free_pci.index
            self._free[row] = sorted(self._free[row] + self._taken.pop(vm.id), key=order)
            self._refresh(row)

    def _refresh(self, row: int) -> None:
        for wanted, mask in self._masks.items():
            mask[row] = _matched(wanted, self._free[row]) is not None


def _matched(wanted: tuple[Pci, ...], free: list[Pci]) -> list[Pci] | None:
    """First fit, devices asked for by address first: oned picks the devices, not the plan."""
    left, taken = list(free), []
    for need in sorted(wanted, key=lambda need: not need[3]):
        for device in left:
            if all(asked in ("", has) for asked, has in zip(need, device, strict=True)):
                left.remove(device)
                taken.append(device)
                break
        else:
            return None
    return taken
