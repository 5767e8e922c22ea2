"""Which providers share an aggregate with which pools."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from berth.fleet.index.arrays import Floats, Ints, Mask, Rows


class Sharing:
    """Good until a provider joins or leaves an aggregate, or becomes or stops being a pool."""

    def __init__(self, pools: Mapping[int, Iterable[str]], members: Callable[[str], Rows]) -> None:
        self._pools: dict[str, list[int]] = {}
        for row, aggregate_ids in pools.items():
            for id_ in aggregate_ids:
                self._pools.setdefault(id_, []).append(row)
        self._givers = _pairs(list(self._pools.values()))
        self._takers = _pairs(list(map(members, self._pools)))

    def pools_in(self, aggregate_ids: Iterable[str]) -> set[int]:
        return {row for id_ in aggregate_ids for row in self._pools.get(id_, ())}

    def reached_from(self, providers: Mask) -> Mask:
        """The providers that share an aggregate with a pool among these."""
        (giving, pools), (taking, members) = self._givers, self._takers
        served = np.zeros(len(self._pools), np.bool_)
        served[giving.compress(providers.take(pools))] = True
        reached = np.zeros_like(providers)
        reached[members.compress(served.take(taking))] = True
        return reached

    def sums(self, amounts: Ints) -> Floats:
        """For each provider, the amounts of the pools in each of its aggregates, added up."""
        (giving, pools), (taking, members) = self._givers, self._takers
        by_aggregate = np.bincount(giving, amounts.take(pools), len(self._pools))
        return np.bincount(members, by_aggregate.take(taking), len(amounts)).astype(np.float64)


def _pairs(rows_by_aggregate: Sequence[ArrayLike]) -> tuple[Rows, Rows]:
    """Every row, with the index of the aggregate that lists it."""
    lists = [np.asarray(rows, np.intp) for rows in rows_by_aggregate]
    indexes = np.repeat(np.arange(len(lists)), np.fromiter(map(len, lists), np.intp))
    return indexes, np.concatenate([np.zeros(0, np.intp), *lists])
