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
# Tenants choose their shapes, so these bound what odd ones can cost everybody else.
_MOST_BANDS_WEIGHED = 128
_MOST_CONDITIONS = 8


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
        conditions = tuple(sorted(traits.conditions())[:_MOST_CONDITIONS]) if traits else ()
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
    share: float | None = None  # Of one server, once it has been worked out.

    def count(self, shape: Shape, step: int) -> None:
        shapes = self.shapes
        self.servers += step
        shapes[shape] += step
        if step < 0:
            self.contested |= shape == self.shape
        elif (shapes[shape], shape) > (shapes[self.shape], self.shape):
            self.shape, self.share = shape, None
        if not shapes[shape]:
            del shapes[shape]

    def settle(self) -> None:
        if self.contested and len(self.shapes) > (self.shape in self.shapes):
            _, self.shape = max(zip(self.shapes.values(), self.shapes, strict=True))
            self.share = None
        self.contested = False


class Census:
    """The booked servers by band. A write leaves a note, and `leading` adds the notes up."""

    def __init__(self, bookings: Bookings) -> None:
        self._booked = bookings.shapes
        self._bands: dict[Shape, Band] = {}
        self._by_servers: SortedList[tuple[int, Shape]] = SortedList()  # The most first.
        self._notes = {key: (each.demand, each.count) for key, each in bookings.shapes.items()}
        self._shapes: dict[bytes, tuple[Shape, Shape]] = {}  # Each demand's shape and band.
        self._supply: Supply | None = None
        self._leading: list[Band] = []
        bookings.shape_watchers.append(self._note)

    def leading(self, supply: Supply) -> list[Band]:
        """The bands that take the largest share of the hosts that could serve them, by key."""
        if supply is self._supply and not self._notes:
            return self._leading
        if supply is not self._supply:
            self._supply = supply
            for band in self._bands.values():
                band.share = None
        notes, self._notes = self._notes, {}
        for key, (demand, step) in notes.items():
            self._count(key, demand, step)
        ranks = []
        for _, band_key in islice(self._by_servers, _MOST_BANDS_WEIGHED):
            band = self._bands[band_key]
            band.settle()
            if band.share is None:
                band.share = _share(band.shape, supply)
            if band.share:
                ranks.append((-band.servers * band.share, band_key))
        keys = sorted(key for _, key in sorted(ranks)[:MOST_SHAPES])
        self._leading = [self._bands[key] for key in keys]
        return self._leading

    def _note(self, key: bytes, demand: Demand, step: int) -> None:
        if total := self._notes.pop(key, (demand, 0))[1] + step:
            self._notes[key] = demand, total

    def _count(self, key: bytes, demand: Demand, step: int) -> None:
        if key not in self._shapes:
            self._shapes[key] = (shape := Shape.of(demand)), shape.band()
        shape, band_key = self._shapes[key] if key in self._booked else self._shapes.pop(key)
        band = self._bands.pop(band_key, None) or Band(band_key, shape)
        self._by_servers.discard((-band.servers, band_key))
        band.count(shape, step)
        if band.servers:
            self._bands[band_key] = band
            self._by_servers.add((-band.servers, band_key))


def _share(shape: Shape, supply: Supply) -> float:
    """In proportion to how much one server takes of the hosts that have its traits."""
    share = 0.0
    for name, amount in sorted(shape.totals().items()):
        if name in supply.offers:
            share += amount / supply.columns.stocks[name].total_capacity
    hosts = np.count_nonzero(supply.accepting(shape.trait_filter()))
    return share / int(hosts) if hosts else 0.0
