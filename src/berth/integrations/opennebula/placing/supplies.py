"""What a VM takes besides CPU and memory: datastore space, leases, PCI devices, pinned threads."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from berth.fleet.index.arrays import Ints, Mask
from berth.integrations.opennebula.cloud import Offer, Pci, Vm
from berth.integrations.opennebula.placing.snapshot import Snapshot
from berth.scheduler import wording
from berth.scheduler.request import Restriction


class Share(NamedTuple):
    """What one VM took. `networks` is by NIC."""

    datastore: int
    networks: dict[int, int]
    devices: list[Pci]


class Supplies:
    """Nothing that a moving VM leaves behind is counted as free: the move may come last."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._cloud, self._hosts = snapshot.cloud, snapshot.hosts
        self._clusters: Ints = np.array([host.cluster for host in self._hosts], np.int64)
        self._reach: dict[frozenset[int], Mask] = {}
        self._space = {id_: store.free for id_, store in self._cloud.datastores.items()}
        self._local_space: dict[int, Ints] = {}
        self._leases = {id_: net.free_leases for id_, net in self._cloud.networks.items()}
        self._devices = [list(host.free_pci) for host in self._hosts]
        self._device_masks: dict[tuple[Pci, ...], Mask] = {}
        self._threads: Ints = np.array([host.free_threads for host in self._hosts], np.int64)
        self._pages: dict[int, Ints] = {}

    def obstacle(self, vm: Vm) -> str | None:
        """A reason that holds on every host."""
        for store, size in self._image_space(vm).items():
            if size > self._space[store]:
                lack = size - self._space[store]
                return f"Image datastore {store} is {lack:,} MB short for the copies of its disks."
        return None

    def restrictions(self, vm: Vm, offer: Offer) -> Iterator[Restriction]:
        def needs(passes: Mask, what: str) -> Restriction:
            return Restriction("capacity", passes, wording.lacking(what))

        nowhere = np.zeros(len(self._hosts), np.bool_)
        stores = [self._takes(vm, store) for store in self._datastores(vm, offer)]
        which = "a system datastore" if vm.host is None else f"its system datastore {vm.datastore}"
        yield needs(np.logical_or.reduce([nowhere, *stores]), f"{which} with room for its disks")
        if vm.host is None and offer.networks:
            served = nowhere.copy()
            for cluster in np.unique(self._clusters).tolist():
                if self._networks(offer, cluster) is not None:
                    served |= self._clusters == cluster
            yield needs(served, "a network with a free lease for each automatic NIC")
        if vm.pci:
            yield needs(self._with_devices(vm.pci), "the free PCI devices it asks for")
        if vm.pinned_threads:
            yield needs(self._threads >= vm.pinned_threads, "free CPU threads to pin")
        if vm.huge_page_size:
            yield needs(self._huge_pages(vm.huge_page_size) >= vm.memory, "free huge pages")

    def take(self, vm: Vm, offer: Offer, row: int) -> Share:
        """Use the emptiest datastore and networks of a host that passed the restrictions."""
        stores = [store for store in self._datastores(vm, offer) if self._takes(vm, store)[row]]
        former = vm.datastore if vm.resuming else None
        store = max(stores, key=lambda id_: (id_ == former, self._free(id_, row)))
        networks = self._networks(offer, self._hosts[row].cluster) if vm.host is None else None
        share = Share(store, networks or {}, _matched(vm.pci, self._devices[row]) or [])
        for device in share.devices:
            self._devices[row].remove(device)
        self._count(vm, row, share, -1)
        return share

    def give_back(self, vm: Vm, row: int, share: Share) -> None:
        order = self._hosts[row].free_pci.index
        self._devices[row] = sorted(self._devices[row] + share.devices, key=order)
        self._count(vm, row, share, +1)

    def _count(self, vm: Vm, row: int, share: Share, sign: int) -> None:
        if store := self._cloud.datastores.get(share.datastore):
            if not store.shared:
                self._local(store.id)[row] += sign * vm.system_disk
            elif not _is_on(vm, store.id):
                self._space[store.id] += sign * vm.system_disk
        for image_store, size in self._image_space(vm).items():
            self._space[image_store] += sign * size
        for network in share.networks.values():
            self._leases[network] += sign
        self._threads[row] += sign * vm.pinned_threads
        if vm.huge_page_size:
            self._huge_pages(vm.huge_page_size)[row] += sign * vm.memory
        if share.devices:
            for wanted, mask in self._device_masks.items():
                mask[row] = _matched(wanted, self._devices[row]) is not None

    # Datastores

    def _datastores(self, vm: Vm, offer: Offer) -> list[int]:
        """A migration keeps its datastore, even one that takes no new VMs."""
        if vm.host is not None and vm.datastore is not None:
            return [vm.datastore]
        known = self._cloud.datastores
        return sorted(id_ for id_ in offer.datastores if id_ in known and known[id_].takes_vms)

    def _takes(self, vm: Vm, id_: int) -> Mask:
        store = self._cloud.datastores.get(id_)
        if store is None:  # All that is known: its present host reaches it, so that cluster does.
            home = self._cloud.hosts.get(-1 if vm.host is None else vm.host)
            return self._in_clusters(frozenset([home.cluster] if home else []))
        reached = self._in_clusters(store.clusters)
        if not store.shared:
            return reached & (self._local(id_) >= vm.system_disk)
        return reached & (_is_on(vm, id_) or self._space[id_] >= vm.system_disk)

    def _free(self, id_: int, row: int) -> int:
        store = self._cloud.datastores.get(id_)
        return int(self._local(id_)[row]) if store and not store.shared else self._space.get(id_, 0)

    def _local(self, store: int) -> Ints:
        """A host reports no figure for a datastore that it has yet to use."""
        if store not in self._local_space:
            free = [host.free_by_datastore.get(store, host.free_disk) for host in self._hosts]
            self._local_space[store] = np.array(free, np.int64)
        return self._local_space[store]

    def _image_space(self, vm: Vm) -> dict[int, int]:
        needs = vm.image_disks.items() if _is_new(vm) else ()
        return {store: size for store, size in needs if store in self._space}

    def _in_clusters(self, clusters: frozenset[int]) -> Mask:
        if clusters not in self._reach:
            self._reach[clusters] = np.isin(self._clusters, list(clusters))
        return self._reach[clusters]

    # Networks and devices

    def _networks(self, offer: Offer, cluster: int) -> dict[int, int] | None:
        """A network for each automatic NIC. The NIC with the fewest options picks first."""
        known = self._cloud.networks
        options = {
            nic: sorted(id_ for id_ in ids if id_ in known and cluster in known[id_].clusters)
            for nic, ids in offer.networks.items()
        }
        left = {id_: self._leases[id_] for ids in options.values() for id_ in ids}
        chosen = {}
        for nic in sorted(options, key=lambda nic: len(options[nic])):
            best = max(options[nic], key=left.__getitem__, default=None)
            if best is None or left[best] < 1:
                return None
            chosen[nic] = best
            left[best] -= 1
        return chosen

    def _with_devices(self, wanted: tuple[Pci, ...]) -> Mask:
        if wanted not in self._device_masks:
            fits = [_matched(wanted, free) is not None for free in self._devices]
            self._device_masks[wanted] = np.array(fits, np.bool_)
        return self._device_masks[wanted]

    def _huge_pages(self, size: int) -> Ints:
        if size not in self._pages:
            free = [host.free_huge_pages.get(size, 0) for host in self._hosts]
            self._pages[size] = np.array(free, np.int64)
        return self._pages[size]


def _is_new(vm: Vm) -> bool:
    return vm.host is None and not vm.resuming


def _is_on(vm: Vm, datastore: int) -> bool:
    return not _is_new(vm) and vm.datastore == datastore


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
