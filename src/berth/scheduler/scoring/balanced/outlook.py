"""What room is worth now, to a server of one shape looking for a host."""

import numpy as np

from berth.fleet.fleet import Fleet
from berth.fleet.index.arrays import Floats, add_up
from berth.model.records import Server
from berth.scheduler.scoring.balanced.shapes import Shape
from berth.scheduler.scoring.balanced.slot_cache import SlotCache


class Outlook:
    """The prices of classes and slots for one decision.

    Sizes and worths are in typical servers, and have an entry for each leading band. `prices` and
    `mix` have a row for each of `classes`.

    Only the hosts that have the shape's classes count: full bare metal says nothing about VMs.
    """

    def __init__(self, cache: SlotCache, shape: Shape) -> None:
        supply, stocks = cache.supply, cache.fleet.columns.stocks
        self.shape = shape
        self.asked, self.classes, hosts = supply.serving(shape)
        used, fullness = [], []
        for name in self.classes:
            stock = stocks[name]
            capacity = float(stock.total_capacity)
            # Until servers say otherwise, suppose that they will be shaped like the mean host.
            used.append(stock.total_used + capacity / len(supply.hosts))
            fullness.append(used[-1] / capacity)
        # A class is priced by how soon it will run out.
        fullest, prices, size = max(fullness, default=1.0), [], 0.0
        for name, share in zip(self.classes, fullness, strict=True):
            prices.append(share / fullest / stocks[name].total_capacity)
            size += self.asked.get(name, 0) * prices[-1]
        size = size or 1.0

        totals, by_class = cache.counter.totals_in(self.classes), np.array(prices)[:, None]
        sizes = add_up(totals.amounts * by_class) + totals.foreign
        servers = totals.served * [band.servers for band in cache.bands]
        typical = (_sum(sizes * servers) + size) / (_sum(servers) + 1)
        self.prices: Floats = by_class / typical
        self.sizes: Floats = sizes / typical
        self.size = size / typical
        self.per_host = typical * hosts

        # Weight of a band: its booked servers divided by its free slots.
        weights = servers * (cache.room > 0) / (cache.room + 1)
        self.slot_worth: Floats = _shares(weights) * self.sizes
        self.last_slot_worth = _last_slot_worth(cache, servers)

        # A typical server's amounts, less of any class that is in no danger of running out.
        booked, mix = 0.0, []
        for amount, price in zip(used, prices, strict=True):
            booked += amount * (price / typical)
        for amount, share in zip(used, fullness, strict=True):
            urgency = share / fullest
            mix.append(amount / booked * urgency * urgency * urgency)
        self.mix: Floats = np.array(mix)[:, None]

    def price(self, name: str) -> float:
        return self.prices.item(self.classes.index(name)) if name in self.classes else 0.0

    def asked_of(self, classes: tuple[str, ...], kind: type[np.floating]) -> Floats:
        """The shape's amounts, with a row for each of these classes."""
        return np.array([self.asked.get(name, 0) for name in classes], kind)[:, None]


def _last_slot_worth(cache: SlotCache, servers: Floats) -> Floats | None:
    """Sparing last slots opens more hosts. That pays in a fleet that only fills; where servers
    leave, a stranded device soon comes back into use but a whole host does not."""
    if cache.counter.strands is None:
        return None
    stay = _share_still_here(cache.fleet)
    worth: Floats = _shares(np.sqrt(servers)) * cache.counter.strands
    return worth * (stay * stay * stay * stay)


def _share_still_here(fleet: Fleet) -> float:
    """Of all the servers ever booked."""
    booked = fleet.sequences.get(Server.__name__)
    return min((len(fleet.servers) + 1) / (booked.last + 1), 1.0) if booked else 1.0


def _sum(values: Floats) -> float:
    return add_up(values[:, None]).item()


def _shares(weights: Floats) -> Floats:
    return weights / (_sum(weights) or 1.0)
