"""Space on system and image datastores."""

from collections.abc import Iterator, Mapping

import numpy as np

from berth.fleet.index.arrays import Ints, Mask
from berth.integrations.opennebula.cloud import Datastore, Offer, Vm, amount
from berth.integrations.opennebula.placing.ranks import RankConf, figure_in, rank_or
from berth.integrations.opennebula.placing.snapshot import Snapshot
from berth.integrations.opennebula.placing.supplies.base import HostSupply, needing
from berth.scheduler.request import Restriction


class Storage(HostSupply):
    """`chosen` has the system datastore of each VM that was supplied."""

    def __init__(self, snapshot: Snapshot, stores: Mapping[int, Datastore], conf: RankConf) -> None:
        self.chosen: dict[int, int] = {}
        self._cloud, self._hosts = snapshot.cloud, snapshot.hosts
        self._stores, self._conf = stores, conf
        self._clusters: Ints = np.array([host.cluster for host in self._hosts], np.int64)
        self._reach: dict[frozenset[int], Mask] = {}
        self._space = {id_: store.free for id_, store in self._stores.items()}
        self._local_space: dict[int, Ints] = {}
        for vm in self._cloud.vms.values():
            for host in vm.other_hosts:
                if vm.id not in self._hosts[snapshot.rows[host]].vms and vm.datastore is not None:
                    self._local(vm.datastore)[snapshot.rows[host]] -= self._size(vm)

    def obstacle(self, vm: Vm, offer: Offer) -> str | None:
        known = self._stores
        for id_, size in self._image_space(vm).items():
            if known[id_].fault:
                return _unreadable(known[id_])
            if size > self._space[id_]:
                lack = size - self._space[id_]
                return f"Image datastore {id_} is {lack:,} MB short for the copies of its disks."
        if not self._options(vm, offer):
            offered = (known[id_] for id_ in sorted(offer.datastores) if id_ in known)
            return next((_unreadable(store) for store in offered if store.fault), None)
        return None

    def restrictions(self, vm: Vm, offer: Offer) -> Iterator[Restriction]:
        roomy = np.zeros(len(self._hosts), np.bool_)
        for store in self._options(vm, offer):
            roomy |= self._takes(vm, store)
        which = "a system datastore" if vm.host is None else f"its system datastore {vm.datastore}"
        yield needing(roomy, f"{which} with room for its disks")

    def take(self, vm: Vm, offer: Offer, row: int) -> None:
        """A VM that resumes goes back to its datastore if it can. Otherwise the rank decides."""
        stores = self._options(vm, offer)
        if len(stores) > 1:
            stores = [store for store in stores if self._takes(vm, store)[row]]
            former = vm.datastore if vm.resuming else None
            stores.sort(key=lambda id_: (id_ != former, -self._rank(vm, id_, row)))
        self.chosen[vm.id] = stores[0]
        self._count(vm, row, stores[0], -1)

    def give_back(self, vm: Vm, row: int) -> None:
        self._count(vm, row, self.chosen.pop(vm.id), +1)

    def _count(self, vm: Vm, row: int, id_: int, sign: int) -> None:
        if store := self._stores.get(id_):
            if not store.shared:
                self._local(id_)[row] += sign * self._size(vm)
            elif not _is_on(vm, id_):
                self._space[id_] += sign * self._size(vm)
        for image_store, size in self._image_space(vm).items():
            self._space[image_store] += sign * size

    def _options(self, vm: Vm, offer: Offer) -> list[int]:
        """A migration keeps its datastore, even one that takes no new VMs."""
        if vm.host is not None and vm.datastore is not None:
            return [vm.datastore]
        known = self._stores
        return sorted(id_ for id_ in offer.datastores if id_ in known and known[id_].takes_vms)

    def _takes(self, vm: Vm, id_: int) -> Mask:
        store = self._stores.get(id_)
        if store is None:  # All that is known: its present host reaches it, so that cluster does.
            home = self._cloud.hosts.get(-1 if vm.host is None else vm.host)
            return self._in_clusters(frozenset([home.cluster] if home else []))
        reached = self._in_clusters(store.clusters)
        if not store.shared:
            return reached & (self._local(id_) >= self._size(vm))
        return reached & (_is_on(vm, id_) or self._space[id_] >= self._size(vm))

    def _rank(self, vm: Vm, id_: int, row: int) -> float:
        store = self._stores[id_]
        free = float(self._space[id_] if store.shared else self._local(id_)[row])
        rank = rank_or(vm.datastore_rank, self._conf.datastores)
        return float(rank.of(lambda n: free if n == "FREE_MB" else figure_in(store.figures, n)))

    def _size(self, vm: Vm) -> int:
        return amount(vm.system_disk + self._conf.memory_scale * vm.memory)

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


def _unreadable(store: Datastore) -> str:
    return f"The room on datastore {store.id} is not known. {store.fault}"


def _is_new(vm: Vm) -> bool:
    return vm.host is None and not vm.resuming


def _is_on(vm: Vm, datastore: int) -> bool:
    return not _is_new(vm) and vm.datastore == datastore
