"""Booked load: the share of each class of each host that is in use."""

from dataclasses import dataclass

import numpy as np

from berth.fleet.fleet import Fleet
from berth.fleet.index.arrays import Floats, Ints, Mask, Rows
from berth.model.demand import Resources
from berth.planner.usage import capacity_of, enabled, used_of
from berth.scheduler.request import Evaluation, ProviderNeed
from berth.scheduler.scoring import strategy_named

_OTHER_CLASSES = 0.25  # How much all of a host's classes count beside its fullest.


class BookedLoads:
    """The loads of some `hosts`, by default the enabled ones, in tables of class by host."""

    def __init__(self, fleet: Fleet, classes: list[str], hosts: Mask | None = None) -> None:
        self.classes = classes
        self._fleet = fleet
        capacity = np.array([capacity_of(fleet, name) for name in classes], np.int64)
        self.counted = (enabled(fleet) if hosts is None else hosts) & (capacity > 0).any(axis=0)
        self.capacity: Ints = capacity * self.counted

    def vector(self, need: Resources) -> Ints:
        return np.array([need.get(name, 0) for name in self.classes], np.int64)

    def used(self) -> Ints:
        used: Ints = np.array([used_of(self._fleet, name) for name in self.classes], np.int64)
        return used * (self.capacity > 0)

    def shares(self, more: Resources | None = None) -> Floats:
        """In percent; with `more`, as each host would be if it took that."""
        used = self.used() + self.vector(more or {})[:, None]
        return np.where(self.capacity > 0, 100 * used / np.maximum(self.capacity, 1), 0)

    def percents(self) -> Ints:
        """Each host's load: the use of its fullest class, in whole percent, rounded up."""
        percents: Ints = (-(-100 * self.used() // np.maximum(self.capacity, 1))).max(axis=0)
        return percents

    def peak(self) -> int:
        return int(self.percents().max(initial=0))

    def deviations(self) -> float:
        """The standard deviations of the classes, in points, added up."""
        pairs = zip(self.shares(), self.capacity > 0, strict=True)
        return float(sum(shares[has].std() for shares, has in pairs if has.any()))


@dataclass(frozen=True)
class Evenly:
    """A strategy for moves: the host that is then the least loaded."""

    classes: list[str]
    name: str = "evenly"

    def host_costs(self, evaluation: Evaluation, hosts: Rows) -> Floats:
        totals, shares = evaluation.request.demand.totals(), []
        for name in self.classes:
            stock = evaluation.fleet.columns.stock(name)
            capacity = stock.tree_capacity.take(hosts)
            used = capacity - stock.tree_free.take(hosts) + totals.get(name, 0)
            shares.append(np.where(capacity > 0, used / np.maximum(capacity, 1), 0))
        costs: Floats = np.max(shares, axis=0) + _OTHER_CLASSES * np.mean(shares, axis=0)
        return costs

    def provider_costs(self, evaluation: Evaluation, need: ProviderNeed, providers: Rows) -> Floats:
        return strategy_named("spread").provider_costs(evaluation, need, providers)
