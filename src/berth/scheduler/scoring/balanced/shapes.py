"""What this fleet is asked for: its booked servers, counted by shape."""

from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np
from sortedcontainers import SortedList

from berth.fleet.index.bookings import Bookings
from berth.model.demand import Demand, TraitFilter
from berth.scheduler.scoring.balanced.supply import Supply

Amounts = tuple[tuple[str, int], ...]

MOST_SHAPES = 16


class Shape(NamedTuple):
    """A demand made simple: `whole` from anywhere in a host, and `times` like parts, kept apart."""

    whole: Amounts
    part: Amounts
    times: int
    traits: tuple[str, ...]

    @classmethod
    def of(cls, demand: Demand) -> "Shape":
        whole, traits = demand.resources, demand.traits
        parts = [tuple(sorted(part.resources.items())) for part in demand.parts]
        # Of unlike parts the commonest stands as the part, and the others join the whole.
        part = max(parts, key=lambda amounts: (parts.count(amounts), amounts), default=())
        times = parts.count(part) if demand.isolate else min(len(parts), 1)
        if times < len(parts):
            whole = Counter(demand.totals()) - Counter({name: n * times for name, n in part})
        for each in demand.parts:
            if each.traits:
                traits &= TraitFilter(each.traits.required, any_of=each.traits.any_of)
        conditions = tuple(sorted(traits.conditions())) if traits else ()
        return cls(tuple(sorted(whole.items())), part, times, conditions)

    def totals(self) -> dict[str, int]:
        totals = dict(self.whole)
        for name, amount in self.part:
            totals[name] = totals.get(name, 0) + amount * self.times
        return totals

    def trait_filter(self) -> TraitFilter:
        return _parsed(self.traits)

    def band(self) -> "Shape":
        """Equal for shapes whose amounts lie between the same powers of two."""
        whole = tuple((name, amount.bit_length()) for name, amount in self.whole)
        part = tuple((name, amount.bit_length()) for name, amount in self.part)
        return Shape(whole, part, self.times, self.traits)


_parsed = lru_cache(maxsize=1024)(TraitFilter.parse)


@dataclass(slots=True)
class Band:
    """Shapes of about one size. The commonest stands for all; of equals, the largest."""

    key: Shape
    shape: Shape
    shapes: Counter[Shape] = field(default_factory=Counter)
    servers: int = 0
    contested: bool = False  # `shape` has lost a server, so another may be commoner.
    rank: tuple[float, Shape] | None = None

    def count(self, shape: Shape, step: int) -> None:
        shapes = self.shapes
        self.servers += step
        shapes[shape] += step
        if step < 0:
            self.contested |= shape == self.shape
        elif (shapes[shape], shape) > (shapes[self.shape], self.shape):
            self.shape = shape
        if not shapes[shape]:
            del shapes[shape]

    def settle(self) -> None:
        if self.contested:
            _, self.shape = max(zip(self.shapes.values(), self.shapes, strict=True))
            self.contested = False


class Census:
    """Counting takes constant time. The bands are put in order when someone asks."""

    def __init__(self, bookings: Bookings) -> None:
        self._bands: dict[Shape, Band] = {}
        self._stale: set[Shape] = set()
        self._ranks: SortedList[tuple[float, Shape]] = SortedList()
        self._supply: Supply | None = None
        for booked in bookings.shapes.values():
            self.count(booked.demand, booked.count)

    def count(self, demand: Demand, step: int) -> None:
        shape = Shape.of(demand)
        key = shape.band()
        band = self._bands.get(key) or self._bands.setdefault(key, Band(key, shape))
        band.count(shape, step)
        self._stale.add(key)
        if not band.servers:
            self._unrank(self._bands.pop(key))
            self._stale.remove(key)

    def leading(self, supply: Supply) -> list[Band]:
        """The bands that take the largest share of the hosts that could serve them, by key."""
        if supply is not self._supply:
            self._supply, self._stale = supply, set(self._bands)
        while self._stale:
            band = self._bands[self._stale.pop()]
            band.settle()
            self._unrank(band)
            if share := _share(band.shape, supply):
                band.rank = -band.servers * share, band.key
                self._ranks.add(band.rank)
        keys = sorted(key for _, key in islice(self._ranks, MOST_SHAPES))
        return [self._bands[key] for key in keys]

    def _unrank(self, band: Band) -> None:
        if band.rank is not None:
            self._ranks.remove(band.rank)
            band.rank = None


def _share(shape: Shape, supply: Supply) -> float:
    """In proportion to how much one server takes of the hosts that have its traits."""
    share = 0.0
    for name, amount in sorted(shape.totals().items()):
        if name in supply.offers:
            share += amount / supply.columns.stocks[name].total_capacity
    hosts = np.count_nonzero(supply.accepting(shape.trait_filter()))
    return share / int(hosts) if hosts else 0.0
