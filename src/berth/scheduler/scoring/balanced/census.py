"""What this fleet is asked for: its booked servers, counted by shape."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
from sortedcontainers import SortedList

from berth.fleet.index.bookings import Bookings
from berth.model.demand import Demand
from berth.scheduler.scoring.balanced.shapes import Shape
from berth.scheduler.scoring.balanced.supply import Supply

MOST_SHAPES = 16
_MOST_BANDS_WEIGHED = 128  # Tenants choose their shapes, and odd ones must not slow everybody.

Rank = tuple[float, Shape]  # The lowest leads.


@dataclass(slots=True)
class Band:
    """Shapes of about one size. The commonest stands for all; of equals, the largest."""

    key: Shape
    shape: Shape
    shapes: Counter[Shape] = field(default_factory=Counter)
    servers: int = 0
    contested: bool = False  # `shape` has lost a server, so another may be commoner.
    share: float | None = None  # Of one server, once it has been worked out.
    leads: bool = False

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

    def is_steady(self) -> bool:
        """Whether it still has servers, and the shape for which its share was worked out."""
        self.settle()
        return self.servers > 0 and self.share is not None

    def rank(self) -> Rank:
        return -self.servers * (self.share or 0), self.key


class Census:
    """The booked servers by band. A write leaves a note, and `leading` adds the notes up."""

    def __init__(self, bookings: Bookings) -> None:
        self._booked = bookings.shapes
        self._bands: dict[Shape, Band] = {}
        self._by_servers: SortedList[tuple[int, Shape]] = SortedList()  # The most first.
        self._listed_with: dict[Shape, int] = {}  # The counts in that list that are out of date.
        self._notes = {key: (each.demand, each.count) for key, each in bookings.shapes.items()}
        self._shapes: dict[bytes, tuple[Shape, Shape]] = {}  # Each demand's shape and band.
        self._supply: Supply | None = None
        self._leading: list[Band] = []
        self._border: Rank | None = None  # The last that leads, if more bands would like to.
        bookings.shape_watchers.append(self._note)

    def leading(self, supply: Supply) -> list[Band]:
        """The bands that take the largest share of the hosts that could serve them, by key.

        It is the same list until they or their shapes may have changed.
        """
        same = supply is self._supply
        if not same:
            self._supply = supply
            for band in self._bands.values():
                band.share = None
        notes, self._notes = self._notes, {}
        for key, (demand, step) in notes.items():
            band = self._count(key, demand, step)
            same = same and self._keeps_its_side(band)
        if not same:
            self._rank(supply)
        return self._leading

    def _keeps_its_side(self, band: Band) -> bool:
        if len(self._bands) > _MOST_BANDS_WEIGHED or not band.is_steady():
            return False
        ahead = self._border is None or band.rank() <= self._border
        return band.leads == (ahead and bool(band.share))

    def _rank(self, supply: Supply) -> None:
        ranks = []
        for band in self._commonest():
            band.settle()
            if band.share is None:
                band.share = _share(band.shape, supply)
            if band.share:
                ranks.append(band.rank())
        ranks.sort()
        self._border = ranks[MOST_SHAPES - 1] if len(ranks) > MOST_SHAPES else None
        for band in self._leading:
            band.leads = False
        self._leading = [self._bands[key] for key in sorted(key for _, key in ranks[:MOST_SHAPES])]
        for band in self._leading:
            band.leads = True

    def _note(self, key: bytes, demand: Demand, step: int) -> None:
        if total := self._notes.pop(key, (demand, 0))[1] + step:
            self._notes[key] = demand, total

    def _count(self, key: bytes, demand: Demand, step: int) -> Band:
        if key not in self._shapes:
            self._shapes[key] = (shape := Shape.of(demand)), shape.band()
        shape, band_key = self._shapes[key] if key in self._booked else self._shapes.pop(key)
        band = self._bands.get(band_key) or self._bands.setdefault(band_key, Band(band_key, shape))
        self._listed_with.setdefault(band_key, band.servers)
        band.count(shape, step)
        if not band.servers:
            del self._bands[band_key]
        return band

    def _commonest(self) -> Iterator[Band]:
        listed_with, self._listed_with = self._listed_with, {}
        for key, servers in listed_with.items():
            self._by_servers.discard((-servers, key))
            if band := self._bands.get(key):
                self._by_servers.add((-band.servers, key))
        return (self._bands[key] for _, key in islice(self._by_servers, _MOST_BANDS_WEIGHED))


def _share(shape: Shape, supply: Supply) -> float:
    """In proportion to how much one server takes of the hosts that have its traits."""
    share = 0.0
    for name, amount in sorted(shape.totals().items()):
        if name in supply.offers:
            share += amount / supply.columns.stocks[name].total_capacity
    hosts = np.count_nonzero(supply.accepting(shape.trait_filter()))
    return share / int(hosts) if hosts else 0.0
