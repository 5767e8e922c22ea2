"""What is left of one host's NUMA nodes, worked out from its layout and pinnings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from berth.fleet.fleet import Fleet
from berth.fleet.index.multimap import Index
from berth.model.limits import MAX_AMOUNT
from berth.model.numa import NumaNode
from berth.model.records import NumaLayout, Pinning, Record


@dataclass(slots=True)
class FreeNode:
    """A node, less what guests with a topology hold. As in Nova, other guests count on no node.

    `cores` has the free dedicated threads of each core that has any, and `memory_kb` the free
    memory by page size. `vcpus` and `overcommitted_mb` are what floating guests may still take,
    at the host's allocation ratios. An amount is below 0 if the node was found overfull.
    """

    layout: NumaNode
    cores: Sequence[Sequence[int]]
    memory_kb: dict[int, int]
    vcpus: int
    overcommitted_mb: int

    @property
    def threads(self) -> list[int]:
        return sorted(thread for core in self.cores for thread in core)


class PinningsByHost:
    """The fleet's pinnings by host id. Get it from `fleet.derived`."""

    def __init__(self, fleet: Fleet) -> None:
        self._pinnings, self._ids = fleet.all(Pinning), Index()
        for pinning in self._pinnings.values():
            self._ids.add(pinning.host, pinning.id)
        fleet.watch(self._changed, Pinning)

    def __getitem__(self, host_id: str) -> list[Pinning]:
        return [self._pinnings[id_] for id_ in self._ids[host_id]]

    def _changed(self, old: Record | None, new: Record | None) -> None:
        if type(old) is Pinning:
            self._ids.remove(old.host, old.id)
        if type(new) is Pinning:
            self._ids.add(new.host, new.id)


def free_nodes(fleet: Fleet, host_id: str, without: str = "") -> list[FreeNode]:
    """A host's nodes, as if the consumer `without` held nothing. None, if they are unknown."""
    layout = fleet.all(NumaLayout).get(host_id)
    if layout is None:
        return []
    ratios = _allocation_ratios(fleet, host_id)
    nodes = {
        node.node: FreeNode(
            node,
            [],
            node.memory_kb(),
            min(int(len(node.shared) * ratios.get("VCPU", 1)), MAX_AMOUNT),
            min(int(node.memory_mb * ratios.get("MEMORY_MB", 1)), MAX_AMOUNT),
        )
        for node in layout.nodes
    }
    taken: set[int] = set()
    pinnings = (each for each in fleet.derived(PinningsByHost)[host_id] if each.id != without)
    for cell in (cell for pinning in pinnings for cell in pinning.cells):
        taken.update(cell.threads)
        if free := nodes.get(cell.node):
            size = cell.page_size_kb
            free.memory_kb[size] = free.memory_kb.get(size, 0) - cell.memory_mb * 1024
            free.vcpus -= len(cell.shared)
            free.overcommitted_mb -= cell.memory_mb
    for free in nodes.values():
        cores = (core for core in free.layout.dedicated if not taken.issuperset(core))
        free.cores = [
            c if taken.isdisjoint(c) else tuple(t for t in c if t not in taken) for c in cores
        ]
    return list(nodes.values())


def _allocation_ratios(fleet: Fleet, host_id: str) -> Mapping[str, float]:
    """By class, from the provider nearest to the host's root that has it."""
    tree = map(fleet.columns.provider, reversed(fleet.columns.subtree(fleet.columns.rows[host_id])))
    return {name: own.allocation_ratio for each in tree for name, own in each.inventories.items()}
