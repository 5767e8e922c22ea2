"""What room is worth now, to a server of one shape looking for a host."""

from collections.abc import Mapping

import numpy as np

from berth.fleet.fleet import Fleet
from berth.fleet.index.arrays import Floats
from berth.model.records import Sequence, Server
from berth.scheduler.scoring.balanced.shapes import Shape
from berth.scheduler.scoring.balanced.slot_cache import SlotCache


class Outlook:
    """The prices of classes and slots for one decision.

    Sizes and worths are in typical servers. Arrays have an entry for each leading band.

    Only the hosts that have the shape's classes count: full bare metal says nothing about VMs.
    """

    def __init__(self, cache: SlotCache, shape: Shape) -> None:
        supply, stocks = cache.supply, cache.fleet.columns.stocks
        self.shape = shape
        self.asked = {
            n: amount for n, amount in sorted(shape.totals().items()) if n in supply.offers
        }
        # Until servers say otherwise, suppose that they will be shaped like the mean host.
        used = {
            name: stocks[name].total_used + stocks[name].total_capacity / len(supply.hosts)
            for name in sorted(supply.beside(tuple(self.asked)))
        }
        fullness = {name: n / stocks[name].total_capacity for name, n in used.items()}
        fullest = max(fullness.values(), default=1.0)
        # A class is priced by how soon it will run out.
        urgency = {name: share / fullest for name, share in fullness.items()}
        prices = {name: share / stocks[name].total_capacity for name, share in urgency.items()}

        sizes = np.zeros(len(cache.bands))
        servers = np.array([band.servers for band in cache.bands], np.float64)
        for name, amounts in cache.counter.totals.items():
            if name in prices:
                sizes += amounts * prices[name]
            else:
                servers *= amounts == 0
        sizes[sizes == 0] = 1
        size = _priced(self.asked, prices) or 1.0
        typical = (float((sizes * servers).sum()) + size) / (float(servers.sum()) + 1)
        self.prices = {name: price / typical for name, price in prices.items()}
        self.sizes: Floats = sizes / typical
        self.size = size / typical
        self.per_host = typical * max(map(supply.host_counts.__getitem__, self.asked), default=1)

        # Weight of a band: its booked servers divided by its free slots.
        weights = servers * (cache.room > 0) / (cache.room + 1)
        self.slot_worth: Floats = _shares(weights) * self.sizes
        # Sparing last slots opens more hosts. That pays in a fleet that only fills; where servers
        # leave, a stranded device soon comes back into use but a whole host does not.
        stay = _share_still_here(cache.fleet)
        last_slots = _shares(np.sqrt(servers)) * cache.counter.strands
        self.last_slot_worth: Floats = last_slots * (stay * stay * stay * stay)
        # A typical server's amounts, less of any class that is in no danger of running out.
        booked = _priced(used, self.prices)
        self.mix = {name: used[name] / booked * u * u * u for name, u in urgency.items()}


def _share_still_here(fleet: Fleet) -> float:
    """Of all the servers ever booked."""
    booked = fleet.all(Sequence).get(Server.__name__)
    return min((len(fleet.servers) + 1) / (booked.last + 1), 1.0) if booked else 1.0


def _priced(amounts: Mapping[str, float], prices: dict[str, float]) -> float:
    # Not `sum`, whose rounding differs between versions of Python.
    total = 0.0
    for name, amount in amounts.items():
        total += amount * prices.get(name, 0.0)
    return total


def _shares(weights: Floats) -> Floats:
    return weights / (float(weights.sum()) or 1.0)
