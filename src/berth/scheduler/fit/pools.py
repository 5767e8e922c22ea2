"""Sharing pools out among the hosts that use them. Each cell is counted as if it were alone."""

from collections import Counter, defaultdict

import numpy as np

from berth.fleet.index.arrays import Ints, Rows
from berth.model.budget import checkpoint
from berth.scheduler.fit.bounds import need_room
from berth.scheduler.fit.host_room import HostRoom, Pattern, amounts_of
from berth.scheduler.request import Evaluation

_Used = Counter[tuple[int, str]]  # By pool's row and class.


class PoolShares:
    """What the pools can give to some hosts. Arrays have an entry for each of `rows`."""

    def __init__(self, evaluation: Evaluation, room: HostRoom, rows: Rows) -> None:
        columns = evaluation.fleet.columns
        self._evaluation, self._room, self._rows = evaluation, room, rows
        pools = sorted(columns.pools)
        # For each class that a pool can serve: its amount, the pools' room and the hosts' own.
        self._classes: list[tuple[str, int, Ints, Ints]] = []
        for need in evaluation.needs if pools else ():
            times = need_room(evaluation, need)
            if times[pools].any():
                own = times.copy()
                own[pools] = 0
                own = np.bincount(columns.root, own, len(own)).astype(np.int64)[rows]
                self._classes.append((*next(iter(need.resources.items())), times, own))
        reaches = map(room.reach, rows.tolist()) if self._classes else ()
        self._pools = [tuple(row for row in each if row in columns.pools) for each in reaches]

    def supplied(self, counts: Ints, cell: Rows) -> Ints:
        """Cut the counts down to what the pools can serve, the oldest host first."""
        if not self._classes:
            return counts
        counts, used = counts.copy(), defaultdict[int, _Used](Counter)
        for index in np.flatnonzero(counts).tolist():
            checkpoint()
            row, taken, count = int(self._rows[index]), used[cell[index]], int(counts[index])
            if row in self._room.patterns:
                counts[index] = self._by_pattern(row, self._room.patterns[row], count, taken)
            else:
                counts[index] = self._oldest_pool_first(index, count, taken)
        return counts

    def at_most(self, counts: Ints, cell: Rows) -> Ints:
        """By cell, a bound on how many fit, if no host takes more than its count."""
        bound = np.bincount(cell, counts, len(cell)).astype(np.int64)
        users: dict[int, dict[tuple[int, ...], list[int]]] = defaultdict(lambda: defaultdict(list))
        for index, pools in enumerate(self._pools):
            users[cell[index]][pools].append(index)
        for _, _, times, own in self._classes:
            local = np.minimum(own, counts)
            for id_, by_pools in users.items():
                # Hosts with the same pools share them; and all the cell's hosts share them all.
                apart = sum(
                    min(counts[hosts].sum(), local[hosts].sum() + times[list(pools)].sum())
                    for pools, hosts in by_pools.items()
                )
                together = sum(local[hosts].sum() for hosts in by_pools.values())
                together += times[list(set().union(*by_pools))].sum()
                bound[id_] = min(bound[id_], apart, together)
        return bound

    def _left(self, pool: int, name: str, used: _Used) -> int:
        return self._evaluation.fleet.columns.free(pool, name) - used[pool, name]

    def _oldest_pool_first(self, index: int, count: int, used: _Used) -> int:
        offers = []
        for name, amount, times, own in self._classes:
            left = {p: self._left(p, name, used) // amount for p in self._pools[index] if times[p]}
            count = min(count, int(own[index]) + sum(left.values()))
            offers.append(left)
        for (name, amount, _, own), left in zip(self._classes, offers, strict=True):
            lacking = max(count - int(own[index]), 0)
            for pool, times_left in left.items():
                used[pool, name] += min(lacking, times_left) * amount
                lacking -= min(lacking, times_left)
        return count

    def _by_pattern(self, row: int, pattern: Pattern, count: int, used: _Used) -> int:
        reach, pools, served = self._room.reach(row), self._evaluation.fleet.columns.pools, 0
        for way, wanted in pattern:
            amounts = amounts_of(self._evaluation, [reach[place] for place in way])
            shared = {key: n for key, n in amounts.items() if key[0] in pools}
            room = (self._left(*key, used) // n for key, n in shared.items())
            times = min(wanted, count - served, *room)
            used.update({key: n * times for key, n in shared.items()})
            served += times
            if times < wanted:
                break
        return served
