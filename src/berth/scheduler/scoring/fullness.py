"""`spread` and `pack`: the emptiest host first, or the fullest."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from berth.fleet.index.arrays import Floats, Ints, Rows
from berth.scheduler.request import Evaluation, ProviderNeed


@dataclass(frozen=True)
class Spread:
    """The most room in the classes asked for, each as a share of the roomiest candidate's."""

    name: str = "spread"

    def host_costs(self, evaluation: Evaluation, hosts: Rows) -> Floats:
        stocks = map(evaluation.fleet.columns.stock, sorted(evaluation.request.demand.totals()))
        return -_room(stock.tree_free.take(hosts) for stock in stocks)

    def provider_costs(self, evaluation: Evaluation, need: ProviderNeed, providers: Rows) -> Floats:
        stocks = map(evaluation.fleet.columns.stock, sorted(need.resources))
        return -_room(stock.free.take(providers) for stock in stocks)


@dataclass(frozen=True)
class Pack:
    """The least room, and an empty host only when none in use fits."""

    name: str = "pack"

    def host_costs(self, evaluation: Evaluation, hosts: Rows) -> Floats:
        empty = np.ones(len(hosts), np.bool_)
        for stock in map(evaluation.fleet.columns.stock, evaluation.request.demand.totals()):
            empty &= stock.tree_free.take(hosts) == stock.tree_capacity.take(hosts)
        return empty - Spread().host_costs(evaluation, hosts)

    def provider_costs(self, evaluation: Evaluation, need: ProviderNeed, providers: Rows) -> Floats:
        return -Spread().provider_costs(evaluation, need, providers)


def _room(free_by_class: Iterable[Ints]) -> Floats:
    """From 0 to 1."""
    first, *others = (np.maximum(free, 0) / max(free.max(), 1) for free in free_by_class)
    room: Floats = sum(others, first) / (1 + len(others))
    return room
