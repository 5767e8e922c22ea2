"""Slots: how many more servers of a shape a host could take, were no others to come."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from berth.fleet.index.arrays import Floats, Mask, Rows
from berth.scheduler.scoring.balanced.shapes import Amounts, Shape
from berth.scheduler.scoring.balanced.supply import Supply

Singles = NDArray[np.float32]

MOST_SLOTS = 30_000  # Fits 16 bits.
_CELLS_AT_ONCE = 1 << 16  # Providers times classes.
_MOST_CACHED = 256
# Added to a free amount, it saves an exact fit from rounding, and avoids zero times infinity.
_HALF = np.float32(0.5)


class Totals(NamedTuple):
    """Shapes as seen from hosts that have only some classes. Arrays have a column for each shape.

    `amounts` has a row for each of those classes. A shape is `served` if it needs no other, and
    `foreign` if it needs none of them.
    """

    amounts: Floats
    served: Floats
    foreign: Floats


class SlotCounter:
    """Counts the slots of some shapes in many hosts at once.

    Free amounts come as `whole[class, host]` and `each[class][provider, host]`.
    """

    def __init__(self, shapes: Sequence[Shape], supply: Supply) -> None:
        self.shapes, self._supply = shapes, supply
        self.has_parts = any(shape.part for shape in shapes)
        per_whole = _reciprocals([shape.whole for shape in shapes], supply)
        self.whole_classes = tuple(per_whole)
        self.per_whole = np.array([*per_whole.values()], np.float32)
        self.per_whole = self.per_whole.reshape(len(per_whole), len(shapes), 1)
        self._per_part = _reciprocals([shape.part for shape in shapes], supply)
        self.part_classes = tuple(self._per_part)
        times = np.array([max(shape.times, 1) for shape in shapes], np.float32)
        self._times = times[:, None]
        self._several = np.flatnonzero(times > 1)
        self._totals = _by_class([tuple(shape.totals().items()) for shape in shapes], supply)
        self._totals_in: dict[tuple[str, ...], Totals] = {}
        # Once a host's own resources run out, its GPUs or other devices are stranded.
        strands = np.array([bool(shape.whole and shape.part) for shape in shapes], np.bool_)
        self.strands = strands if strands.any() else None

    def totals_in(self, classes: tuple[str, ...]) -> Totals:
        if classes not in self._totals_in:
            if len(self._totals_in) >= _MOST_CACHED:
                self._totals_in.clear()
            amounts, served = np.zeros((len(classes), len(self.shapes))), np.ones(len(self.shapes))
            for name, by_shape in self._totals.items():
                if name in classes:
                    amounts[classes.index(name)] = by_shape
                else:
                    served *= by_shape == 0
            foreign = np.where(amounts.any(axis=0), 0.0, 1.0)
            self._totals_in[classes] = Totals(amounts, served, foreign)
        return self._totals_in[classes]

    def whole_free(self, hosts: Rows) -> Singles:
        return self._supply.free(self.whole_classes, hosts).astype(np.float32)

    def each_free(self, providers: Rows, real: Mask) -> dict[str, Singles]:
        stocks = self._supply.columns.stocks
        return {
            name: np.maximum(stocks[name].free.take(providers) * real, 0).astype(np.float32)
            for name in self._per_part
        }

    def count(self, whole: Singles, each: dict[str, Singles]) -> Singles:
        """By shape and host. Traits are not considered."""
        by_class = self.per_whole * (whole + _HALF)[:, None]
        slots: Singles = np.minimum.reduce(by_class, 0, initial=MOST_SLOTS)
        if each:
            np.minimum(slots, self._count_parts(each), out=slots)
        return np.floor(slots, out=slots)

    def measure(self, hosts: Rows) -> NDArray[np.int16]:
        """By shape and host, as the fleet is now."""
        width = self._supply.width(hosts) if self._per_part else 1
        step = _CELLS_AT_ONCE // (width + len(self.whole_classes)) + 1
        if len(hosts) > step:
            starts = range(0, len(hosts), step)
            return np.hstack([self.measure(hosts[start : start + step]) for start in starts])
        each = self.each_free(*self._supply.providers(hosts)) if self._per_part else {}
        slots = self.count(self.whole_free(hosts), each).astype(np.int16)
        slots *= self.accepting.take(hosts, 1)
        return slots

    @cached_property
    def accepting(self) -> Mask:
        """By shape and row, whether the host is in service and has the traits."""
        masks = [self._supply.accepting(shape.trait_filter()) for shape in self.shapes]
        return np.array(masks, np.bool_)

    def _count_parts(self, each: dict[str, Singles]) -> Singles:
        parts, *others = (r[:, None, None] * (each[n] + _HALF) for n, r in self._per_part.items())
        for other in others:
            np.minimum(parts, other, out=parts)
        np.floor(parts, out=parts)
        total = parts.sum(axis=1)
        slots: Singles = total / self._times
        if len(several := self._several):
            # The roomiest provider serves one part of each server, and the others all the rest.
            # Shapes whose parts all come from pools have no limit here.
            roomiest = np.minimum(parts[several].max(axis=1), np.finfo(np.float32).max)
            rest = (total[several] - roomiest) / (self._times[several] - 1)
            slots[several] = np.minimum(slots[several], rest)
        return slots


def _by_class(amounts: list[Amounts], supply: Supply) -> dict[str, Floats]:
    """Each shape's amount of each class."""
    table: dict[str, Floats] = {}
    for index, pairs in enumerate(amounts):
        for name, amount in pairs:
            if name in supply.offers and amount:
                table.setdefault(name, np.zeros(len(amounts)))[index] = amount
    return dict(sorted(table.items()))


def _reciprocals(amounts: list[Amounts], supply: Supply) -> dict[str, Singles]:
    """Infinite for a shape that needs none of a class."""
    with np.errstate(divide="ignore"):
        return {name: (1 / n).astype(np.float32) for name, n in _by_class(amounts, supply).items()}
