"""How a fleet fills during a replay, sampled for a plot."""

from collections.abc import Sequence

import numpy as np

from berth.fleet.fleet import Fleet
from berth.scheduler.request import ResolvedRequest
from berth.simulation.replay import Step

_SAMPLES = 400


class Course:
    """Call `advance` after each step. The lists then hold one entry a sample."""

    def __init__(self, fleet: Fleet, steps: Sequence[Step]) -> None:
        self.asked: list[int] = []
        self.hosts_used: list[int] = []
        self.fullness: dict[str, list[float]] = {}
        self._fleet, self._steps = fleet, steps
        self._done = self._asked = 0
        self._sample()

    def advance(self) -> None:
        step = self._steps[self._done]
        self._done += 1
        self._asked += step.count if isinstance(step, ResolvedRequest) else 0
        if (len(self._steps) - self._done) % (len(self._steps) // _SAMPLES + 1) == 0:
            self._sample()

    def _sample(self) -> None:
        columns = self._fleet.columns
        busy = columns.nothing()
        for name, stock in columns.stocks.items():
            if stock.total_capacity:
                if stock.total_used:
                    busy |= (stock.tree_free < stock.tree_capacity)[: len(columns)]
                self.fullness.setdefault(name, []).append(stock.total_used / stock.total_capacity)
        self.asked.append(self._asked)
        self.hosts_used.append(int(np.count_nonzero(busy & columns.is_host)))
