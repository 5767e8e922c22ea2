"""Slots: how many more servers of a shape a host could take, were no others to come."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from berth.fleet.index.arrays import Floats, Mask, Rows
from berth.scheduler.scoring.balanced.shapes import Amounts, Shape
from berth.scheduler.scoring.balanced.supply import Supply

Singles = NDArray[np.float32]

MOST_SLOTS = 30_000  # Fits 16 bits.
_PROVIDERS_AT_ONCE = 1 << 15


class Free(NamedTuple):
    """Free amounts by class: `whole[name][host]`, and `each[name][provider, host]`."""

    whole: dict[str, Singles]
    each: dict[str, Singles]


class SlotCounter:
    """Counts the slots of some shapes in many hosts at once."""

    def __init__(self, shapes: Sequence[Shape], supply: Supply) -> None:
        self.shapes, self._supply = shapes, supply
        self._per_whole = _reciprocals([shape.whole for shape in shapes], supply)
        self._per_part = _reciprocals([shape.part for shape in shapes], supply)
        times = np.array([max(shape.times, 1) for shape in shapes], np.float32)
        self._times = times[:, None]
        self._several = np.flatnonzero(times > 1)
        filters = {shape.traits: shape.trait_filter() for shape in shapes}
        self._accepting = [supply.accepting(traits) for traits in filters.values()]
        self._filter_of = [list(filters).index(shape.traits) for shape in shapes]
        self.totals = _by_class([tuple(shape.totals().items()) for shape in shapes], supply)
        # Once a host's own resources run out, its GPUs or other devices are stranded.
        self.strands = np.array([bool(shape.whole and shape.part) for shape in shapes], np.bool_)
        self.part_classes = tuple(self._per_part)

    def whole_free(self, hosts: Rows) -> dict[str, Singles]:
        stocks = self._supply.columns.stocks
        return {name: _usable(stocks[name].tree_free.take(hosts)) for name in self._per_whole}

    def each_free(self, providers: Rows, real: Mask) -> dict[str, Singles]:
        stocks = self._supply.columns.stocks
        return {name: _usable(stocks[name].free.take(providers) * real) for name in self._per_part}

    def count(self, free: Free, hosts: int) -> Singles:
        """By shape and host. Traits are not considered."""
        slots = np.full((len(self.shapes), hosts), MOST_SLOTS, np.float32)
        # The half keeps rounding from losing an exact fit, and nothing times infinity out.
        for name, reciprocals in self._per_whole.items():
            np.minimum(slots, reciprocals[:, None] * (free.whole[name] + 0.5), out=slots)
        if self._per_part:
            np.minimum(slots, self._count_parts(free.each), out=slots)
        return np.floor(slots, out=slots)

    def measure(self, hosts: Rows) -> NDArray[np.int16]:
        """By shape and host, as the fleet is now."""
        slots = np.empty((len(self.shapes), len(hosts)), np.int16)
        step = max(_PROVIDERS_AT_ONCE // self._supply.width(hosts), 1)
        for start in range(0, len(hosts), step):
            some = hosts[start : start + step]
            each = self.each_free(*self._supply.providers(some)) if self._per_part else {}
            counts = self.count(Free(self.whole_free(some), each), len(some))
            slots[:, start : start + step] = counts * self.accepts(some)
        return slots

    def accepts(self, hosts: Rows) -> Mask:
        """By shape and host, whether the host is enabled and has the traits."""
        return np.array([mask.take(hosts) for mask in self._accepting]).take(self._filter_of, 0)

    def _count_parts(self, each: dict[str, Singles]) -> Singles:
        parts, *others = (r[:, None, None] * (each[n] + 0.5) for n, r in self._per_part.items())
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


def _usable(free: NDArray[np.int64]) -> Singles:
    return np.maximum(free, 0).astype(np.float32)
