"""The rule for a cell on a node, over arrays: one host's nodes or a whole fleet's alike."""

from collections.abc import Sequence
from functools import lru_cache, reduce
from typing import Literal, NamedTuple

import numpy as np

from berth.fleet.index.arrays import Ints, Mask
from berth.fleet.numa.nodes import FreeNode
from berth.model.numa import SMALL_PAGE_KB, Topology

Limit = Literal["threads", "cores", "nothing to isolate", "memory", "shared", "overcommit"]

_NO_LIMIT = 1 << 31


class CellNeed(NamedTuple):
    """A cell as amounts. `threads` is `pinned` and, on the first cell, an isolated emulator's."""

    memory_mb: int
    pinned: int
    threads: int
    shared: int


@lru_cache(maxsize=1024)
def cell_needs(topology: Topology) -> tuple[CellNeed, ...]:
    emulator = topology.emulator == "isolate"
    return tuple(
        CellNeed(
            cell.memory_mb,
            len(cell.dedicated),
            len(cell.dedicated) + (emulator and index == 0),
            len(cell.shared),
        )
        for index, cell in enumerate(topology.cells)
    )


def page_sizes(topology: Topology, need: CellNeed, offered: Sequence[int]) -> list[int]:
    """The sizes that could back a cell, best first."""
    wanted = topology.page_size or SMALL_PAGE_KB
    return [
        size
        for size in sorted(offered, reverse=True)
        if wanted in (size, "any") or (wanted == "large" and size > SMALL_PAGE_KB)
        if need.memory_mb * 1024 % size == 0
    ]


class NodeRoom(NamedTuple):
    """`FreeNode` as columns, with an entry for each node. `memory_kb` is by page size.

    `paired` is the most threads that whole sets of free siblings give, which is what Nova counts
    for the thread policy `require`.
    """

    threads: Ints
    paired: Ints
    all_threads: Ints
    threads_per_core: Ints
    shared_threads: Ints
    vcpus: Ints
    overcommitted_mb: Ints
    all_small_kb: Ints
    memory_kb: dict[int, Ints]

    @classmethod
    def of(cls, nodes: Sequence[FreeNode]) -> "NodeRoom":
        sizes = {SMALL_PAGE_KB}.union(*(node.layout.huge_pages for node in nodes))
        memory = {
            size: np.array([max(node.memory_kb.get(size, 0), 0) for node in nodes], np.int64)
            for size in sizes
        }
        amounts = np.array(list(map(_amounts, nodes)), np.int64).reshape(-1, len(cls._fields) - 1)
        return cls._make([*amounts.T, memory])

    def times(self, topology: Topology, need: CellNeed) -> Ints:
        """At most how many such cells each node takes. It is above 0 exactly if one fits."""
        return reduce(np.minimum, self.limits(topology, need).values())

    def limits(self, topology: Topology, need: CellNeed) -> dict[Limit, Ints]:
        """How many such cells each node takes, by each thing that may run out."""
        limits: dict[Limit, Ints] = {}
        if need.threads:
            limits["threads"] = self.threads // need.threads
        if not need.pinned and (need.threads or topology.thread_policy == "isolate"):
            limits["nothing to isolate"] = np.zeros_like(self.threads)  # Nova fits it nowhere.
        elif topology.thread_policy == "isolate":
            limits["cores"] = _unless(self.threads_per_core > 1)
        elif topology.thread_policy == "require":
            limits["cores"] = self._on_siblings(need)
        limits["memory"] = self._in_memory(topology, need)
        if topology.floats:
            vcpus = self.vcpus // need.shared if need.shared else _unless(self.vcpus < 0)
            limits["shared"] = np.maximum(vcpus, 0) * (self.shared_threads >= need.shared)
            limits["overcommit"] = np.maximum(self.overcommitted_mb, 0) // max(need.memory_mb, 1)
        return limits

    def _on_siblings(self, need: CellNeed) -> Ints:
        if not need.pinned:
            return _unless(self.paired == 0)
        # An odd vCPU spoils a pair. What is left of a wider core may be counted again.
        in_pairs = self.paired // (need.pinned + need.pinned % 2)
        return np.where(self.threads_per_core > 2, _unless(self.paired < need.pinned), in_pairs)

    def _in_memory(self, topology: Topology, need: CellNeed) -> Ints:
        kb = max(need.memory_mb * 1024, 1)
        if topology.page_size is None and not topology.pinned:
            return _unless(self.all_small_kb < kb)  # It may overcommit, but not against itself.
        sizes = page_sizes(topology, need, list(self.memory_kb))
        return sum((self.memory_kb[size] // kb for size in sizes), np.zeros_like(self.threads))


def _unless(barred: Mask) -> Ints:
    return ~barred * np.int64(_NO_LIMIT)


def _amounts(node: FreeNode) -> tuple[int, ...]:
    """In the order of NodeRoom's fields."""
    layout, widths = node.layout, sorted(map(len, node.cores), reverse=True)
    return (
        sum(widths),
        max([0] + [width * cores for cores, width in enumerate(widths, 1) if width > 1]),
        sum(map(len, layout.dedicated)),
        max(map(len, layout.dedicated), default=0),
        len(layout.shared),
        node.vcpus,
        node.overcommitted_mb,
        layout.memory_kb()[SMALL_PAGE_KB],
    )
