"""The way into _kernel.c, which is compiled only if the installer finds a compiler."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from berth.fleet.index.arrays import Floats, Ints, Mask, Rows
from berth.fleet.index.stock import Stock
from berth.scheduler.scoring.balanced import weights
from berth.scheduler.scoring.balanced.census import Band
from berth.scheduler.scoring.balanced.shapes import Shape
from berth.scheduler.scoring.balanced.slots import Singles, SlotCounter
from berth.scheduler.scoring.balanced.states import Appraisal, States
from berth.scheduler.scoring.balanced.supply import Supply

try:
    from berth.scheduler.scoring.balanced import _kernel
except ImportError:
    COMPILED = False
else:
    COMPILED = True

_MOST_CACHED = 256


class SlotArrays(NamedTuple):
    """The slots of a SlotCache, and what they are counted from. Classes are the counter's."""

    bands: int
    rows: int
    free: tuple[Ints, ...]  # By class and row.
    per_amount: Singles  # By class and band.
    accepting: Mask  # By band and row.
    slots: NDArray[np.int16]
    room: Ints


class ShapeFacts(NamedTuple):
    """What bookings do not change about the decisions for one shape. Classes are the outlook's."""

    fleet_hosts: int
    serving_hosts: int
    half: int  # Of the most hosts that are tried.
    free: tuple[Ints, ...]
    offered: tuple[Mask, ...] | None
    asked: Floats
    capacity: Floats
    amounts: Floats  # This and the next two are Totals.
    served: Floats
    foreign: Floats
    taken: Singles  # The shape's amounts of the counter's classes.
    roomy_host: float
    mix: float
    left_over: float


class Kernel:
    """Counts and tries hosts, for as long as the supply and the leading shapes stay the same."""

    def __init__(
        self, supply: Supply, counter: SlotCounter, slots: NDArray[np.int16], room: Ints
    ) -> None:
        self._supply, self._counter = supply, counter
        free = tuple(supply.columns.stocks[name].tree_free for name in counter.whole_classes)
        bands, rows = slots.shape
        self._slots = SlotArrays(
            bands, rows, free, counter.per_whole, counter.accepting, slots, room
        )
        self._facts: dict[Shape, tuple[ShapeFacts, list[Stock]]] = {}

    def recount(self, hosts: list[int]) -> None:
        _kernel.recount(self._slots, hosts)

    def try_states(self, shape: Shape, bands: list[Band], states: States, hosts: Rows) -> Appraisal:
        facts, stocks = self._facts.get(shape) or self._learn(shape)
        count = len(hosts)
        costs, stand_in = np.empty(count), np.empty(count, np.intp)
        lost = np.empty((len(bands), 2 * facts.half), np.float32)
        size = _kernel.try_states(
            self._slots,
            facts,
            [stock.total_used for stock in stocks],
            [band.servers for band in bands],
            states.of_row,
            len(states),
            np.ascontiguousarray(hosts, np.intp),
            count,
            costs,
            lost,
            stand_in,
        )
        return Appraisal(costs, lost, stand_in, size)

    def _learn(self, shape: Shape) -> tuple[ShapeFacts, list[Stock]]:
        supply, counter = self._supply, self._counter
        asked, classes, hosts = supply.serving(shape)
        stocks = [supply.columns.stocks[name] for name in classes]
        facts = ShapeFacts(
            len(supply.hosts),
            hosts,
            weights.MOST_HOSTS_TRIED // 2,
            tuple(stock.tree_free for stock in stocks),
            None if supply.everywhere(classes) else tuple(map(supply.offers.__getitem__, classes)),
            np.array([asked.get(name, 0) for name in classes], np.float64),
            np.array([stock.total_capacity for stock in stocks], np.float64),
            *counter.totals_in(classes),
            np.array([asked.get(name, 0) for name in counter.whole_classes], np.float32),
            weights.ROOMY_HOST,
            weights.MIX,
            weights.LEFT_OVER,
        )
        if len(self._facts) >= _MOST_CACHED:
            self._facts.clear()
        return self._facts.setdefault(shape, (facts, stocks))
