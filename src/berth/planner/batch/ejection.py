"""Local search for a batch: waiting servers push booked ones out, until nobody waits.

A server gains weight while it waits, so the ones that are hard to place come to displace the easy.
Every booking goes through the scheduler, which makes this the search for groups and provider trees.
"""

from functools import cache
from itertools import combinations

import numpy as np

from berth.fleet.index.arrays import Floats
from berth.planner.batch.packing import Packing
from berth.planner.deadline import Deadline

_WAYS = 24  # For each host, the sets of up to two servers that may be pushed out.
_CANDIDATES = 6
_WEIGHT_GAIN = 0.1
_LONGEST_REST = 10


@cache
def _ways(count: int) -> Floats:
    """A row for each set that may leave, with a 1 for its members."""
    singles = list(combinations(range(count), 1))[: _WAYS * 2 // 3]
    sets = [(), *singles, *combinations(range(min(count, _WAYS)), 2)][:_WAYS]
    ways = np.zeros((len(sets), count))
    for row, members in zip(ways, sets, strict=True):
        row[list(members)] = 1
    return ways


class Ejection:
    """The search over some hosts. A `place` is an index into them, and a `way` one into `_ways`.

    A host that has just changed rests for a few rounds, so that the change is not undone at once.
    """

    def __init__(self, packing: Packing, hosts: list[int], rng: np.random.Generator) -> None:
        self._packing, self._hosts, self._rng = packing, hosts, rng
        self._need = packing.need[packing.kind].astype(np.float64)
        self._base = packing.size[packing.kind]
        self._weight = self._base.copy()
        self._items: list[list[int]] = [[] for _ in hosts]
        self._room = np.zeros((len(packing.classes), len(hosts), _WAYS))
        self._loss = np.zeros((len(hosts), _WAYS))
        self._rests_until = np.zeros(len(hosts))
        for place in range(len(hosts)):
            self._refresh(place)

    def run(self, waiting: list[int], enough: int, rounds: int, deadline: Deadline) -> None:
        """Search until no more than `enough` wait."""
        rng = self._rng
        for round_ in range(1, rounds):
            if len(waiting) <= enough or not deadline.left:
                return
            if found := self._best(waiting, round_):
                entering, place, way = found
                items = self._items[place]
                leaving = [items[i] for i in np.flatnonzero(_ways(len(items))[way])]
                if self._swap(entering, leaving, self._hosts[place]):
                    waiting = [item for item in waiting if item not in entering] + leaving
                self._refresh(place)
                self._rests_until[place] = round_ + rng.integers(
                    min(_LONGEST_REST, len(self._hosts))
                )
            self._weight[waiting] += self._base[waiting] * rng.random(len(waiting)) * _WEIGHT_GAIN

    def _best(self, waiting: list[int], round_: int) -> tuple[tuple[int, ...], int, int] | None:
        if len(waiting) > _CANDIDATES:
            waiting = self._rng.choice(waiting, _CANDIDATES, replace=False).tolist()
        sets = [*combinations(range(len(waiting)), 1), *combinations(range(len(waiting)), 2)]
        chosen = np.zeros((len(sets), len(waiting)))
        for row, members in zip(chosen, sets, strict=True):
            row[list(members)] = 1
        barred = np.array([~self._packing.admitting(item)[self._hosts] for item in waiting])
        usable = (chosen @ barred == 0) & (self._rests_until < round_)
        fits = (self._room >= (chosen @ self._need[waiting])[:, :, None, None]).all(axis=1)
        gain = (chosen @ self._weight[waiting])[:, None, None] - self._loss
        gain[~(fits & usable[:, :, None])] = -np.inf
        index, place, way = np.unravel_index(gain.argmax(), gain.shape)
        if gain[index, place, way] == -np.inf:
            return None
        return tuple(waiting[i] for i in sets[index]), int(place), int(way)

    def _swap(self, entering: tuple[int, ...], leaving: list[int], row: int) -> bool:
        packing = self._packing
        held = {item: packing.allocations[item] for item in leaving}
        for item in leaving:
            packing.lift(item)
        if all(packing.put(item, row) for item in entering):
            return True
        for item in entering:
            packing.lift(item)
        for item, allocations in held.items():
            packing.book(item, allocations)
        return False

    def _refresh(self, place: int) -> None:
        row = self._hosts[place]
        items = self._items[place] = sorted(self._packing.on[row])
        self._rng.shuffle(items)
        ways = _ways(len(items))
        self._room[:, place, : len(ways)] = (ways @ self._need[items] + self._packing.room([row])).T
        self._loss[place] = np.inf
        self._loss[place, : len(ways)] = ways @ self._weight[items]
