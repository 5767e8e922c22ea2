"""The most like servers that fit together, and where.

Capacity reports this count, and a request for several servers falls back on this arrangement. So
whatever capacity promises can be booked.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from berth.fleet.index.arrays import Ints, Mask, Rows
from berth.model.records import Allocations
from berth.scheduler.fit.bounds import cells, pairs, seats, undecided
from berth.scheduler.fit.host_room import HostRoom
from berth.scheduler.fit.pools import PoolShares
from berth.scheduler.fit.seats import SeatsLeft, within
from berth.scheduler.fit.tree import allocations_of
from berth.scheduler.request import Evaluation

_PLENTY = 2**42  # More than any host has room for, yet safe to add up.


class Arrangement:
    """`counts[row]` servers on each host fit together: `fits` in all. No more than `at_most` can.

    The two differ only where a search gave up.
    """

    def __init__(self, evaluation: Evaluation, passed: Mask) -> None:
        self._evaluation = evaluation
        self._room = HostRoom(evaluation, passed)
        self._rows = np.flatnonzero(self._room.at_most)
        self._pools = PoolShares(evaluation, self._room, self._rows)
        cell = self._cells(np.zeros(len(passed), np.intp))
        taken, self.at_most = self._solve(cell)
        # Of equal cells, that of the oldest host: domain ids differ between replicas.
        by_cell = _sums(taken, cell)[cell]
        self.counts: Ints = np.zeros(len(passed), np.int64)
        if len(cell):
            self.counts[self._rows] = taken * (cell == cell[by_cell.argmax()])
        self.fits = int(self.counts.sum())

    def by_domain(self, domains: Rows, count: int) -> Ints:
        """How many fit if all go to one domain, for each of them."""
        cell = self._cells(domains)
        most = np.zeros(count, np.int64)
        np.maximum.at(most, domains[self._rows], _sums(self._solve(cell)[0], cell)[cell])
        return most

    def places(self, hosts: Sequence[int], count: int) -> Iterator[tuple[int, Allocations]]:
        """The hosts and allocations of `count` servers. Book each before taking the next.

        The earlier `hosts` are used most. They are then gone through oldest first, which is the
        order in which the pools were shared out.
        """
        room = self.counts[list(hosts)]
        taken = np.clip(count - (np.cumsum(room) - room), 0, room)
        for host, times in sorted(zip(hosts, taken.tolist(), strict=True)):
            for picks in self._room.picks(host, times) if times else ():
                yield host, allocations_of(self._evaluation, picks)

    def _cells(self, parts: Rows) -> Rows:
        """All must go to one cell: a part of the fleet, and one domain of each affinity rule."""
        together = cells(self._evaluation.fleet, undecided(self._evaluation))
        return _oldest_first(pairs(parts[self._rows], together[self._rows]))

    def _solve(self, cell: Rows) -> tuple[Ints, int]:
        """Counts that fit in each cell taken alone, and a bound on the best cell's."""
        fits, at_most = self._room.fits[self._rows], self._room.at_most[self._rows]
        limits = list(self._limits(cell))
        taken, hoped = within(fits, limits)
        settled = taken is hoped
        if (fits != at_most).any():
            found, hoped = within(at_most, limits)
            settled = found is hoped
        bound = _sums(hoped, cell)
        if not settled and cell.any():
            bound = _sums(at_most, cell)  # That bound was on all cells together.
        bound = np.minimum(bound, self._pools.at_most(at_most, cell))
        return self._pools.supplied(taken, cell), int(bound.max(initial=0))

    def _limits(self, cell: Rows) -> Iterator[SeatsLeft]:
        evaluation = self._evaluation
        for group, rule in evaluation.request.rules(hard=True):
            if rule.apart:
                domain = evaluation.fleet.labels.domains(rule.scope)[self._rows]
                key, left = _oldest_first(pairs(cell, domain)), np.zeros(len(cell), np.int64)
                left[key] = np.minimum(seats(evaluation, group, rule), _PLENTY)[domain]
                yield SeatsLeft(key, left)


def _sums(counts: Ints, cell: Rows) -> Ints:
    sums = np.zeros(len(cell), np.int64)
    np.add.at(sums, cell, counts)
    return sums


def _oldest_first(ids: Rows) -> Rows:
    """Number ids by their first host, so that every replica gives a solver the same problem."""
    firsts = np.unique(ids, return_index=True)[1]
    numbers: Rows = firsts.argsort().argsort()[ids]
    return numbers
