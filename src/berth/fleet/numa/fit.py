"""Putting a guest's cells on one host: a node for each, then its threads and pages."""

from collections.abc import Collection, Sequence
from itertools import islice, product

import numpy as np

from berth.fleet.fleet import Fleet
from berth.fleet.index.arrays import Floats, Ints
from berth.fleet.numa.devices import Near, nodes_near, policies_to_try
from berth.fleet.numa.nodes import FreeNode
from berth.fleet.numa.room import CellNeed, NodeRoom, cell_needs, page_sizes
from berth.model.errors import TooLarge
from berth.model.matching import match
from berth.model.numa import SMALL_PAGE_KB, DevicePolicy, GuestCell, NumaNode, PinnedCell, Topology
from berth.model.records import Allocations

MOST_NODE_SETS = 1_000

Options = list[list[int]]  # For each cell, the numbers of the nodes that it fits, best first.


def pin(
    fleet: Fleet, nodes: Sequence[FreeNode], topology: Topology, allocations: Allocations
) -> tuple[PinnedCell, ...] | None:
    """Where a guest with these allocations goes on a host's nodes. None if it does not fit."""
    layout = [node.layout for node in nodes]
    options, by_number = node_options(nodes, topology), {n.layout.node: n for n in nodes}
    for policy in policies_to_try(topology.device_policy):
        if chosen := choose_nodes(options, needed_nodes(fleet, layout, policy, allocations)):
            cells = zip(chosen, topology.cells, cell_needs(topology), strict=True)
            return tuple(_pin_cell(by_number[n], topology, cell, need) for n, cell, need in cells)
    return None


def needed_nodes(
    fleet: Fleet, layout: Sequence[NumaNode], policy: DevicePolicy, allocations: Allocations
) -> set[Near]:
    """What the devices among some allocations ask of a guest's nodes."""
    held = ((fleet.providers[id_].name, classes) for id_, classes in allocations.items())
    return {near for each in held if (near := nodes_near(layout, policy, *each)) is not None}


def node_options(nodes: Sequence[FreeNode], topology: Topology) -> Options:
    """A lone cell takes the tightest node. Several take the roomiest, which fits the most guests.

    For a lone cell, nodes with devices come last, so that they stay free for those devices.
    """
    room, needs, options = NodeRoom.of(nodes), cell_needs(topology), {}
    has_devices = np.array([bool(node.layout.devices) for node in nodes])
    for need in set(needs):
        times = room.times(topology, need)
        if len(needs) == 1:
            order = np.lexsort((leftover(room, topology, need, times), has_devices))
        else:
            order = np.lexsort((-room.threads, -times))
        options[need] = [nodes[index].layout.node for index in order.tolist() if times[index]]
    return [options[need] for need in needs]


def leftover(room: NodeRoom, topology: Topology, need: CellNeed, times: Ints) -> Floats:
    """How much of each node would be left beside a cell, from 0 to 1. Less is better.

    Floating vCPUs compete for their node's threads, so they take the emptiest node instead.
    """
    if topology.pinned:
        return (room.threads - need.threads) / np.maximum(room.all_threads, 1)
    return 1 / (1 + times)


def choose_nodes(options: Options, near: Collection[Near] = ()) -> list[int] | None:
    """A node of its own for each cell, with one of each set in `near` among them."""
    usable = frozenset[int]().union(*options)
    choices = product(*sorted(sorted(each & usable) for each in near))
    for anchors in islice(choices, MOST_NODE_SETS):
        if chosen := _match(options, set(anchors)):
            return chosen
    if next(choices, None):
        raise too_many_node_sets()
    return None


def too_many_node_sets() -> TooLarge:
    return TooLarge(
        f"Finding NUMA nodes near this request's devices took over {MOST_NODE_SETS:,} tries on one "
        "host. Ask for fewer devices, or set hw:pci_numa_affinity_policy to preferred."
    )


def _match(options: Options, anchors: set[int]) -> list[int] | None:
    """Give each anchor a cell, then each other cell a node. No later step frees a node."""
    takers = {n: [cell for cell, nodes in enumerate(options) if n in nodes] for n in anchors}
    node_of: dict[int, int] = {}
    if not match(takers, sorted(anchors), node_of):
        return None
    cell_on, by_cell = {node: cell for cell, node in node_of.items()}, dict(enumerate(options))
    if not match(by_cell, (cell for cell in by_cell if cell not in node_of), cell_on):
        return None
    return sorted(cell_on, key=cell_on.__getitem__)


def _pin_cell(node: FreeNode, topology: Topology, cell: GuestCell, need: CellNeed) -> PinnedCell:
    cores = [list(core) for core in node.cores]
    usable = [core for core in cores if len(core) > 1 or topology.thread_policy != "require"]
    pins = tuple(zip(cell.dedicated, _take_threads(usable, need.pinned), strict=True))
    reserved = tuple(_take_threads(cores, need.threads - need.pinned))
    sizes = page_sizes(topology, need, list(node.memory_kb))
    size = next((s for s in sizes if node.memory_kb[s] >= cell.memory_mb * 1024), SMALL_PAGE_KB)
    return PinnedCell(node.layout.node, cell.memory_mb, size, pins, cell.shared, reserved)


def _take_threads(cores: list[list[int]], count: int) -> list[int]:
    """Take whole cores, and the rest from the core that it best fills, so that few are split."""
    taken: list[int] = []
    while (wanted := count - len(taken)) > 0:
        enough = [core for core in cores if len(core) >= wanted]
        core = min(enough, key=len) if enough else max(cores, key=len)
        taken += core[:wanted]
        del core[:wanted]
    return taken
