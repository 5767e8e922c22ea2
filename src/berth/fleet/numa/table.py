"""Every NUMA node of the fleet as columns, so that a filter is a few array operations."""

from collections import defaultdict

import numpy as np
from boltons.iterutils import chunked_iter

from berth.fleet.fleet import Fleet
from berth.fleet.index.arrays import Floats, Ints, Mask, Rows, widened
from berth.fleet.numa.nodes import FreeNode, PinningsByHost, free_nodes
from berth.fleet.numa.room import CellNeed, NodeRoom
from berth.model.numa import MAX_NODES, Topology
from berth.model.records import NumaLayout, Pinning, Provider, Record

_PAGE = 32
_UNKNOWN, _GUESSED = -1, -2  # In place of a count of threads.


class NodeTable:
    """A host's nodes are a run of entries in `room`; `rows` has the host's row for each.

    A host is worked out afresh from its records when it has changed, so the table cannot drift.
    Spare entries are all zero, which fits nothing.
    """

    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self.room = NodeRoom.of([])
        self.rows: Rows = np.zeros(0, np.intp)
        self._runs: dict[str, range] = {}  # By host id.
        self._spare_runs: defaultdict[int, list[range]] = defaultdict(list)  # By length.
        self._end = 0
        self._node_counts: Ints = np.zeros(0, np.int64)
        self._accounted: Ints = np.zeros(0, np.int64)  # Threads held, by row.
        self._stale = set(fleet.all(NumaLayout))
        self._without = ""
        self._times: dict[tuple[Topology, CellNeed], Ints] = {}
        fleet.watch(self._changed, NumaLayout, Pinning, Provider)

    @classmethod
    def of(cls, fleet: Fleet, without: str = "") -> "NodeTable":
        """The fleet's table, up to date, as if the consumer `without` held nothing."""
        table = fleet.derived(cls)
        table._refresh(without)
        return table

    @property
    def node_counts(self) -> Ints:
        return self._node_counts[: len(self._fleet.columns)]

    @property
    def laid_out(self) -> Mask:
        """The hosts whose layout is known."""
        return self.node_counts > 0

    @property
    def guessed(self) -> Mask:
        """The hosts on which Berth has guessed some guest's pins."""
        guessed: Mask = self._accounted[: len(self._fleet.columns)] == _GUESSED
        return self.laid_out & guessed

    def known(self) -> Mask:
        """The hosts whose layout is known, and where every guest's pins are too."""
        size, stock = len(self._fleet.columns), self._fleet.columns.stock("PCPU")
        booked = stock.tree_capacity[:size] - stock.tree_free[:size]
        return self.laid_out & (self._accounted[:size] >= booked)

    def times(self, topology: Topology, need: CellNeed) -> Ints:
        """`room.times`, remembered until the table changes: the filter and the scorer both ask."""
        if (topology, need) not in self._times:
            if len(self._times) >= MAX_NODES:
                self._times.clear()
            self._times[topology, need] = self.room.times(topology, need)
        return self._times[topology, need]

    def by_host(self, amounts: Floats | Ints | Mask) -> Floats:
        """Add up an amount for each node into one for each row."""
        size = len(self._fleet.columns)
        return np.bincount(self.rows, amounts, size)[:size].astype(np.float64, copy=False)

    def _changed(self, old: Record | None, new: Record | None) -> None:
        if type(old) is Provider is type(new) and _same_tree(old, new):
            return
        for record in old, new:
            if type(record) is Pinning:
                self._stale.add(record.host)
            elif type(record) is NumaLayout:
                self._stale.add(record.id)
            elif type(record) is Provider:
                self._stale.update(filter(None, (record.id, record.parent)))

    def _refresh(self, without: str) -> None:
        fleet, columns = self._fleet, self._fleet.columns
        if without != self._without:
            pinnings = map(fleet.all(Pinning).get, (without, self._without))
            self._stale.update(pinning.host for pinning in pinnings if pinning)
            self._without = without
        if len(self._node_counts) < len(columns):
            self._node_counts = widened(self._node_counts, len(columns) * 3 // 2)
            self._accounted = widened(self._accounted, len(self._node_counts))
        if not self._stale:
            return
        present = (id_ for id_ in self._stale if id_ in columns.rows)
        roots = {columns.provider(columns.root_of(id_)).id for id_ in present}
        for host_id in (self._stale | roots) & self._runs.keys():
            self._vacate(self._runs.pop(host_id))
        # A few at a time: a whole fleet's lists would keep the garbage collector busy.
        for page in chunked_iter(roots & fleet.all(NumaLayout).keys(), _PAGE):
            self._enter({id_: free_nodes(fleet, id_, without) for id_ in page})
        self._stale.clear()
        self._times.clear()

    def _vacate(self, run: range) -> None:
        self._node_counts[self.rows[run.start]] = 0
        self.rows[run.start : run.stop] = 0  # The host's row may be gone.
        for column in (*self.room[:-1], *self.room.memory_kb.values()):
            column[run.start : run.stop] = 0
        self._spare_runs[len(run)].append(run)

    def _enter(self, hosts: dict[str, list[FreeNode]]) -> None:
        entries: list[int] = []
        for host_id, nodes in hosts.items():
            run = self._runs[host_id] = self._take_run(len(nodes))
            row = self._fleet.columns.rows[host_id]
            self.rows[run.start : run.stop] = row
            self._node_counts[row] = len(nodes)
            self._accounted[row] = self._threads_held(host_id, nodes)
            entries += run
        fresh = NodeRoom.of([node for nodes in hosts.values() for node in nodes])
        index = np.array(entries, np.intp)
        for column, values in zip(self.room[:-1], fresh[:-1], strict=True):
            column[index] = values
        for size, values in fresh.memory_kb.items():
            if size not in self.room.memory_kb:
                self.room.memory_kb[size] = np.zeros_like(self.room.threads)
            self.room.memory_kb[size][index] = values

    def _take_run(self, length: int) -> range:
        if self._spare_runs[length]:
            return self._spare_runs[length].pop()
        self._end += length
        if self._end > len(self.rows):
            width = self._end * 9 // 8
            memory = {size: widened(kb, width) for size, kb in self.room.memory_kb.items()}
            self.room = NodeRoom._make([*(widened(c, width) for c in self.room[:-1]), memory])
            self.rows = widened(self.rows, width)
        return range(self._end - length, self._end)

    def _threads_held(self, host_id: str, nodes: list[FreeNode]) -> int:
        numbers, held = {node.layout.node for node in nodes}, 0
        pinnings = self._fleet.derived(PinningsByHost)[host_id]
        if any(pinning.guessed and pinning.cells for pinning in pinnings):
            return _GUESSED
        for pinning in pinnings:
            if not pinning.cells or any(cell.node not in numbers for cell in pinning.cells):
                return _UNKNOWN
            held += sum(len(cell.pins) + len(cell.reserved) for cell in pinning.cells)
        return held


def _same_tree(old: Provider, new: Provider) -> bool:
    return old.parent == new.parent and old.inventories == new.inventories
