"""A guest with a NUMA topology needs a node of its own for each cell, with room for that cell."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

import numpy as np

from berth.fleet.index.arrays import Mask
from berth.fleet.numa.devices import device_classes
from berth.fleet.numa.nodes import FreeNode, free_nodes
from berth.fleet.numa.room import CellNeed, Limit, NodeRoom, cell_needs, page_sizes
from berth.fleet.numa.table import NodeTable
from berth.model.numa import SMALL_PAGE_KB, Topology, format_page_size
from berth.model.prose import counted
from berth.scheduler import wording
from berth.scheduler.request import Doubt, Evaluation, Restriction

_NO_LAYOUT = (
    "Whether it fits the host's NUMA nodes is not known, as the host has no layout. Run "
    "`berth agent` there, or give its `numa` in a fleet file."
)
_UNKNOWN_PINS = (
    "Whether it fits the host's NUMA nodes is not known, as Berth has not been told which threads "
    "and pages some servers there hold. Give their `numa` in a fleet file, or follow their Nova."
)


def numa(evaluation: Evaluation) -> Iterator[Restriction]:
    """Exact for cells of up to two sizes. With more, the fit matches cells to nodes."""
    topology = evaluation.request.demand.numa
    if topology is None:
        return
    table = NodeTable.of(evaluation.fleet, without=evaluation.request.member)
    unknown = ~table.laid_out
    fitting = {need: table.times(topology, need) > 0 for need in set(cell_needs(topology))}
    passes = table.by_host(np.logical_or.reduce(list(fitting.values()))) >= len(topology.cells)
    for need, count in Counter(cell_needs(topology)).items() if len(fitting) > 1 else ():
        passes &= table.by_host(fitting[need]) >= count
    room = "a NUMA node" if len(topology.cells) == 1 else f"{len(topology.cells)} NUMA nodes"
    yield Restriction(
        "capacity",
        passes | unknown,
        wording.lacking(f"{room} with room"),
        doubt=Doubt(unknown, _NO_LAYOUT),
        detail=partial(_shortfall, evaluation, topology),
    )
    yield Restriction(
        "capacity",
        _devices_located(evaluation, topology) | unknown,
        wording.having("devices on no known NUMA node"),
        lasting=True,
        doubt=Doubt(~(table.known() | unknown), _UNKNOWN_PINS),
    )


def _devices_located(evaluation: Evaluation, topology: Topology) -> Mask:
    """A strict policy takes only devices that a layout puts on a node, and those are children."""
    columns = evaluation.fleet.columns
    located = ~columns.nothing()
    if topology.device_policy in ("required", "socket"):
        for name in device_classes(evaluation.totals):
            located &= columns.roots_with(columns.offers(name) & ~columns.is_host)
    return located


def _shortfall(evaluation: Evaluation, topology: Topology, row: int) -> str:
    """Why a host's nodes do not take the guest."""
    fleet, needs = evaluation.fleet, cell_needs(topology)
    nodes = free_nodes(fleet, fleet.columns.provider(row).id, evaluation.request.member)
    if len(nodes) < len(needs):
        return f"has {counted(len(nodes), 'NUMA node')}, not the {len(needs)} needed"
    room = NodeRoom.of(nodes)
    for need, count in Counter(needs).items():
        for limit, times in room.limits(topology, need).items():
            if (enough := int(np.count_nonzero(times))) < count:
                if limit == "threads":
                    free = room.threads.tolist()
                    return _scattered(free, "free dedicated threads", need.threads, enough)
                if limit == "memory":
                    return _lack_of_memory(nodes, topology, need, enough)
                return _lack_of(limit, topology, need, enough)
    return "has the threads and the memory, but not together on enough NUMA nodes"


def _scattered(free: list[int], what: str, needed: int, enough: int) -> str:
    if enough:
        return f"has {sum(free):,} {what}, but {needed:,} on only {counted(enough, 'node')}"
    if sum(free) == max(free):
        return f"has {sum(free):,} {what}, not {needed:,}"
    return f"has {sum(free):,} {what}, but only {max(free):,} on one node"


def _lack_of_memory(nodes: list[FreeNode], topology: Topology, need: CellNeed, enough: int) -> str:
    wanted = topology.page_size or SMALL_PAGE_KB
    names = {SMALL_PAGE_KB: "small", "large": "huge", "any": "like"}
    pages = f"{names.get(wanted) or format_page_size(int(wanted))} pages"
    if isinstance(wanted, int) and need.memory_mb * 1024 % wanted:
        return f"cannot make {need.memory_mb:,} MB out of whole {pages}"
    if topology.page_size is None and not topology.pinned:
        return f"has {_few(enough)} with {need.memory_mb:,} MB in {pages}"
    usable = (page_sizes(topology, need, list(node.memory_kb)) for node in nodes)
    free = [
        max([0, *(node.memory_kb[size] // 1024 for size in sizes)])
        for node, sizes in zip(nodes, usable, strict=True)
    ]
    return _scattered(free, f"MB free in {pages}", need.memory_mb, enough)


def _lack_of(limit: Limit, topology: Topology, need: CellNeed, enough: int) -> str:
    if limit == "nothing to isolate":
        return "cannot isolate threads on a node where hw:cpu_dedicated_mask pins no vCPU"
    if limit == "shared":
        return f"has {_few(enough)} whose shared threads can take {need.shared:,} more vCPUs"
    if limit == "overcommit":
        return f"has {_few(enough)} that can take {need.memory_mb:,} MB more"
    if topology.thread_policy == "isolate":
        return "has cores with several threads, which hw:cpu_thread_policy=isolate rules out"
    return f"has {_few(enough)} with {need.pinned:,} free threads on whole cores"


def _few(count: int) -> str:
    return f"only {counted(count, 'NUMA node')}" if count else "no NUMA node"
