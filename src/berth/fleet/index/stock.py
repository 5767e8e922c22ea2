"""The columns of one resource class."""

import mmap
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from berth.fleet.index.arrays import Ints, Rows
from berth.model.limits import MAX_AMOUNT
from berth.model.records import Inventory

# An allocation ratio may be huge. This leaves room to add up a whole fleet in 64 bits.
_MAX_CAPACITY = 2**42
_FEW_ROWS = 512


class Stock:
    """The amounts of one class, by provider. A root also holds the sums over its tree.

    Arrays may be longer than the fleet.
    Only the pages that are written take memory, so a class for each host is no burden.
    """

    def __init__(self, length: int) -> None:
        self._allocate(length)
        self.has_steps = False
        self.least_max_unit = MAX_AMOUNT  # No provider with inventory has a smaller one.
        self.overcommits = False  # Whether some provider's capacity may be above its total.
        self.total_capacity = 0
        self.total_used = 0
        self._start, self._stop = sys.maxsize, 0  # Every row outside is still zero.

    def widen(self, length: int) -> None:
        old, written = vars(self).copy(), slice(self._start, self._stop)
        self._allocate(length)
        for name, array in old.items():
            if isinstance(array, np.ndarray):
                getattr(self, name)[written] = array[written]

    def set(self, row: int | Rows, root: int | Rows, inventory: Inventory | None) -> None:
        self._note(row, root)
        if inventory is not None:
            self.least_max_unit = min(self.least_max_unit, inventory.max_unit)
        inventory = inventory or Inventory(total=0, max_unit=0)
        growth = min(inventory.capacity, _MAX_CAPACITY) - self.capacity[row]
        self.total_capacity += int(growth.sum())
        self.capacity[row] += growth
        self.free[row] += growth
        self.tree_capacity[root] += growth
        self.tree_free[root] += growth
        self.tree_total[root] += inventory.total - self.total[row]
        self.total[row] = inventory.total
        self.overcommits |= inventory.allocation_ratio > 1
        self.max_unit[row] = inventory.max_unit
        self.min_unit[row] = inventory.min_unit
        self.step_size[row] = inventory.step_size
        self.has_steps |= inventory.min_unit > 1 or inventory.step_size > 1

    def use(self, row: int, root: int, amount: int) -> None:
        if not (self._start <= row < self._stop and self._start <= root < self._stop):
            self._note(row, root)
        self.total_used += amount
        self._free_items[row] -= amount
        self._tree_free_items[root] -= amount

    def use_many(self, rows: Rows, roots: Rows, amount: int) -> None:
        self._note(rows, roots)
        self.total_used += amount * len(rows)
        np.subtract.at(self.free, rows, amount)
        np.subtract.at(self.tree_free, roots, amount)

    def regraft(self, row: int, old_root: int, new_root: int) -> None:
        self._note(old_root, new_root)
        for total, own in (
            (self.tree_capacity, self.capacity),
            (self.tree_free, self.free),
            (self.tree_total, self.total),
        ):
            total[old_root] -= own[row]
            total[new_root] += own[row]

    def _allocate(self, length: int) -> None:
        wide, narrow = _zeros(5, length, np.int64), _zeros(4, length, np.int32)
        self.capacity: Ints = wide[0]
        self.free: Ints = wide[1]  # Negative where overcommitted.
        self.tree_capacity: Ints = wide[2]
        self.tree_free: Ints = wide[3]
        self.tree_total: Ints = wide[4]
        self.total: NDArray[np.int32] = narrow[3]  # Before reservations and overcommit.
        self.max_unit: NDArray[np.int32] = narrow[0]  # 0 without inventory.
        self.min_unit: NDArray[np.int32] = narrow[1]
        self.step_size: NDArray[np.int32] = narrow[2]
        # For one item at a time, these are several times as fast as the arrays.
        self._free_items, self._tree_free_items = self.free.data, self.tree_free.data

    def _note(self, *written: int | Rows) -> None:
        for rows in written:
            low, high = (rows.min(), rows.max()) if isinstance(rows, np.ndarray) else (rows, rows)
            self._start, self._stop = min(self._start, int(low)), max(self._stop, int(high) + 1)


def _zeros(count: int, length: int, kind: type[np.integer]) -> NDArray[Any]:
    """Straight from the system, since the allocator may reuse memory and so have to clear it."""
    if length <= _FEW_ROWS:
        return np.zeros((count, length), kind)
    pages = mmap.mmap(-1, count * length * np.dtype(kind).itemsize, access=mmap.ACCESS_COPY)
    return np.frombuffer(pages, kind).reshape(count, length)
