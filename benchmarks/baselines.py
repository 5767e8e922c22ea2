"""The usual heuristics, as strategies, so that they run on the same filters as `balanced`."""

from dataclasses import dataclass

import numpy as np

NAMES = ("spread", "first-fit", "best-fit", "dot-product")


@dataclass(frozen=True)
class Baseline:
    """`spread` is Nova's default CPU and RAM weighers, rewritten; it is not Nova itself.

    Amounts are scaled by the mean host's. On a GPU fleet they are scaled by the largest host's
    instead, `spread` ignores GPUs, and every heuristic takes the fullest devices that fit.
    """

    name: str
    gpu_class: str | None = None

    def host_costs(self, case, hosts):
        columns, asked = case.fleet.columns, case.request.demand.totals()
        costs = np.zeros(len(hosts))
        for name, stock in sorted(columns.stocks.items()):
            free = stock.tree_free.take(hosts)
            if self.name == "spread" and name not in (self.gpu_class, "DISK_GB"):
                costs -= free / max(free.max(), 1)
            elif self.name == "best-fit":
                costs += free / self._scale(columns, stock)
            elif self.name == "dot-product":
                costs -= asked.get(name, 0) * free / self._scale(columns, stock) ** 2
        return costs

    def provider_costs(self, case, need, providers):
        columns = case.fleet.columns
        stocks = map(columns.stock, sorted(need.resources))
        free = sum(stock.free.take(providers) / self._scale(columns, stock) for stock in stocks)
        direction = 1 if self.gpu_class else {"spread": -1, "first-fit": 0}.get(self.name, 1)
        return direction * free

    def _scale(self, columns, stock):
        if self.gpu_class:
            return stock.tree_capacity.max()
        return stock.total_capacity / np.count_nonzero(columns.is_host)
