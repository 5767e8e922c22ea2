"""Pinned CPUs, huge pages and memory on NUMA nodes.

A plan names only a host, and oned then picks the nodes. So Berth's NUMA fit says which nodes can
take each guest node, and oned's habits say what is left afterwards. Unlike Nova, oned lets a
guest's nodes share a host's node, and puts each on the one with the most room.
"""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from msgspec.structs import replace

from berth.fleet.index.arrays import Mask
from berth.fleet.numa.fit import node_options
from berth.fleet.numa.nodes import FreeNode
from berth.integrations.opennebula.cloud import Core, GuestNode, GuestTopology, HostNode, Offer, Vm
from berth.integrations.opennebula.placing.snapshot import Snapshot
from berth.integrations.opennebula.placing.supplies.base import HostSupply, needing
from berth.model.numa import SMALL_PAGE_KB, GuestCell, NumaNode, Topology
from berth.scheduler.request import Restriction

Nodes = tuple[HostNode, ...]


class NumaNodes(HostSupply):
    def __init__(self, snapshot: Snapshot) -> None:
        self._hosts = snapshot.hosts
        self._nodes = [host.nodes for host in self._hosts]
        self._guests: dict[int, dict[int, GuestTopology]] = {}  # By row, and then by VM.
        self._masks: dict[GuestTopology, Mask] = {}

    def restrictions(self, vm: Vm, offer: Offer) -> Iterator[Restriction]:
        if topology := vm.topology:
            if topology not in self._masks:
                fits = [bool(nodes and _after(nodes, topology)) for nodes in self._nodes]
                self._masks[topology] = np.array(fits, np.bool_)
            yield needing(self._masks[topology], _needs(topology))

    def take(self, vm: Vm, offer: Offer, row: int) -> None:
        if vm.topology:
            self._guests.setdefault(row, {})[vm.id] = vm.topology
            self._recount(row)

    def give_back(self, vm: Vm, row: int) -> None:
        if vm.topology:
            del self._guests[row][vm.id]
            self._recount(row)

    def _recount(self, row: int) -> None:
        nodes = self._hosts[row].nodes
        for topology in self._guests[row].values():
            nodes = _after(nodes, topology)
        self._nodes[row] = nodes
        self._masks.clear()


@lru_cache(maxsize=8192)
def _after(nodes: Nodes, topology: GuestTopology) -> Nodes:
    """What is left of a host's nodes once they hold a guest. Nothing, if it does not fit."""
    left = {node.id: node for node in nodes}
    for guest in _guest_nodes(topology):
        cell = GuestCell(guest.memory, dedicated=tuple(range(guest.vcpus)))
        free = [_free(n, topology) for n in left.values() if topology.affinity in (None, n.id)]
        [fitting] = node_options(free, Topology((cell,), topology.page_size or SMALL_PAGE_KB))
        if not fitting:
            return ()
        node = max(map(left.__getitem__, fitting), key=lambda node: _room(node, topology))
        left[node.id] = _holding(node, guest, topology)
    return tuple(left.values())


def _guest_nodes(topology: GuestTopology) -> tuple[GuestNode, ...]:
    """A guest that is not pinned takes no CPU for itself, and has all its memory on one node."""
    if topology.pin_policy and topology.affinity is None:
        return topology.nodes
    return (GuestNode(0, sum(node.memory for node in topology.nodes)),)


def _usable(core: Core, topology: GuestTopology) -> int:
    """How many of a guest's CPUs a core can take."""
    if topology.pin_policy == "CORE":
        return int(core.idle)
    return core.free - core.free % (topology.threads or 1)


def _free(node: HostNode, topology: GuestTopology) -> FreeNode:
    memory = node.free_memory * 1024
    pages = {size: min(size * count, memory) for size, count in node.free_pages}
    cores = [[0] * _usable(core, topology) for core in node.cores]
    layout = NumaNode(node.id, node.free_memory, huge_pages=dict(node.free_pages))
    return FreeNode(layout, cores, {SMALL_PAGE_KB: memory, **pages}, 0, 0)


def _room(node: HostNode, topology: GuestTopology) -> tuple[int, int]:
    if topology.pin_policy:
        return sum(_usable(core, topology) for core in node.cores), node.id
    return dict(node.free_pages).get(topology.page_size, 0), -node.id


def _holding(node: HostNode, guest: GuestNode, topology: GuestTopology) -> HostNode:
    """Idle cores go first, which is the worst case for a later guest that needs whole ones."""
    cores, wanted = [], guest.vcpus
    for core in sorted(node.cores, key=lambda core: -core.free):
        taken = min(wanted, _usable(core, topology))
        wanted -= taken
        free = 0 if topology.pin_policy == "CORE" else core.free - taken
        cores.append(Core(free, idle=False) if taken else core)
    pages = tuple(
        (size, count - guest.memory * 1024 // size if size == topology.page_size else count)
        for size, count in node.free_pages
    )
    memory = node.free_memory - guest.memory
    return replace(node, cores=tuple(cores), free_memory=memory, free_pages=pages)


def _needs(topology: GuestTopology) -> str:
    memory = "huge pages" if topology.page_size else "memory"
    if topology.affinity is not None:
        return f"free {memory} on NUMA node {topology.affinity}"
    cpus = {"": "", "CORE": "whole cores and "}.get(topology.pin_policy, "CPU threads to pin and ")
    return f"NUMA nodes with free {cpus}{memory}"
