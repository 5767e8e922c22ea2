"""How many like servers each host can take by itself, groups aside, and on which providers."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain, islice, repeat

import numpy as np

from berth.fleet.index.arrays import Floats, Ints, Mask, Rows
from berth.model.budget import checkpoint
from berth.scheduler.fit.bounds import need_room, slots
from berth.scheduler.fit.distinct import on_distinct
from berth.scheduler.fit.numa import countable_on_nodes, node_state, trial_bookings
from berth.scheduler.fit.tree import TreeSearch, allocations_of
from berth.scheduler.request import Evaluation, ProviderNeed

Picks = list[int]  # A provider's row for each need.
# Ways to fit one server, each with the times that it is used. A way has places in `reach`.
Pattern = list[tuple[list[int], int]]

_MOST_CAREFUL_SEARCHES = 20_000
_MOST_PINNED_TRIALS = 5_000


class HostRoom:
    """By row, `fits` servers are sure to fit, and no more than `at_most` can.

    Arithmetic gives both where the needs cannot get in each other's way. Elsewhere one host of
    each kind is filled on paper, which yields a pattern that fits every host of that kind.
    """

    def __init__(self, evaluation: Evaluation, passed: Mask) -> None:
        self._evaluation, self._columns = evaluation, evaluation.fleet.columns
        self._searches = 0
        self.at_most: Ints = slots(evaluation, passed).astype(np.int64)
        self.patterns: dict[int, Pattern] = {}
        self.fits = self.at_most
        if evaluation.plain:
            return
        self._tighten()
        self.fits = self.at_most.copy()
        kinds: dict[object, list[int]] = defaultdict(list)
        countable = self._countable() & countable_on_nodes(evaluation)
        for row in np.flatnonzero((self.at_most > 0) & ~countable).tolist():
            checkpoint()
            kinds[self._kind(row)].append(row)
        for rows in sorted(kinds.values(), key=len, reverse=True):
            pattern = self._best_pattern(rows[0])
            self.patterns.update(dict.fromkeys(rows, pattern))
            self.fits[rows] = _size(pattern)
            if not pattern:
                self.at_most[rows] = 0  # The search for one server is exact.

    def reach(self, host: int) -> list[int]:
        """The rows of a host's providers, and then those of its pools."""
        tree: list[int] = self._columns.tree(host).tolist()
        return tree + self._columns.pools_of(tree)

    def picks(self, host: int, count: int) -> Iterator[Picks]:
        """The providers of each of `count` servers on a host. Book each before taking the next."""
        if host in self.patterns:
            reach, pattern = self.reach(host), self.patterns[host]
            ways = chain.from_iterable(repeat(way, times) for way, times in pattern)
            yield from ([reach[place] for place in way] for way in islice(ways, count))
            return
        for _ in range(count):
            picks = self._search(host, Counter(), by_cost_alone=True)
            assert picks is not None
            yield picks

    def _tighten(self) -> None:
        evaluation, columns, size = self._evaluation, self._columns, len(self._columns)
        for name, total in evaluation.totals.items():
            free = np.maximum(columns.stock(name).free[:size], 0)
            room = np.bincount(columns.root, free, size) + (
                columns.pooled(free) if columns.pools else 0
            )
            np.minimum(self.at_most, (room // total).astype(np.int64), out=self.at_most)
        for part in evaluation.distinct_parts() if evaluation.request.demand.isolate else ():
            if (times := sum(need is part for need in evaluation.needs)) > 1:
                self.at_most = on_distinct(
                    columns.root, need_room(evaluation, part), times, self.at_most
                )

    def _countable(self) -> Mask:
        """The hosts on which any provider with room for a need will do."""
        evaluation, columns = self._evaluation, self._columns
        demand, parts = evaluation.request.demand, evaluation.distinct_parts()
        if (
            len(parts) > 1
            or any(demand.resources.keys() & part.resources.keys() for part in parts)
            or (len(demand.parts) > 1 and not demand.isolate)
        ):
            return columns.nothing()
        # Where a trait must come from a child or a pool, the choice of provider matters.
        countable = columns.matches(demand.traits)
        if columns.pools:
            # Pools may not serve a whole server, so some need must be one that no pool can serve.
            pools = list(columns.pools)
            countable &= not all(need.fits[pools].any() for need in evaluation.needs)
            # A pool inside a host's tree is both its own and shared.
            countable[columns.root[pools]] = False
        return countable

    def _kind(self, host: int) -> object:
        """Equal for hosts that differ in nothing that this request could notice."""
        evaluation, columns, most = self._evaluation, self._columns, int(self.at_most[host])
        asked = evaluation.request.demand.traits.names()
        return (
            most,
            node_state(evaluation, host),
            *(
                (
                    row == host,
                    row if row in columns.pools else None,
                    asked & columns.provider(row).traits,
                    *(bool(need.fits[row]) for need in evaluation.distinct_needs()),
                    *(min(columns.free(row, c), most * n) for c, n in evaluation.totals.items()),
                    *(
                        min(columns.stock(c).max_unit.item(row), n)
                        for c, n in evaluation.totals.items()
                    ),
                )
                for row in self.reach(host)
            ),
        )

    def _best_pattern(self, host: int) -> Pattern:
        if self._evaluation.request.demand.numa:
            return self._fill_nodes(host)
        pattern = self._fill(host, by_cost_alone=True)
        if (
            pattern
            and _size(pattern) < self.at_most[host]
            and self._searches < _MOST_CAREFUL_SEARCHES
        ):
            return max(pattern, self._fill(host, by_cost_alone=False), key=_size)
        return pattern

    def _fill(self, host: int, *, by_cost_alone: bool) -> Pattern:
        """Use each way that is found for half of what it could hold, and then look again.

        Once a fleet has used up the careful searches, each way is used for all that it can hold.
        """
        places = {row: place for place, row in enumerate(self.reach(host))}
        pattern: Pattern = []
        used: Counter[tuple[int, str]] = Counter()
        left = int(self.at_most[host])
        while left and (picks := self._search(host, used, by_cost_alone=by_cost_alone)):
            amounts = amounts_of(self._evaluation, picks)
            times = min((self._columns.free(*key) - used[key]) // n for key, n in amounts.items())
            self._searches += 1
            if self._searches < _MOST_CAREFUL_SEARCHES:
                times = max(times // 2, 1)
            times = min(times, left)
            used.update({key: n * times for key, n in amounts.items()})
            pattern.append(([places[row] for row in picks], times))
            left -= times
        return pattern

    def _fill_nodes(self, host: int) -> Pattern:
        """Pins depend on those before them, so each server is really booked, on trial."""
        places = {row: place for place, row in enumerate(self.reach(host))}
        pattern: Pattern = []
        most = self.at_most[host] if self._searches < _MOST_PINNED_TRIALS else 1
        with trial_bookings(self._evaluation) as book:
            while len(pattern) < most and (
                picks := self._search(host, Counter(), by_cost_alone=True)
            ):
                self._searches += 1
                pattern.append(([places[row] for row in picks], 1))
                book(allocations_of(self._evaluation, picks))
        return pattern

    def _search(
        self, host: int, used: Counter[tuple[int, str]], *, by_cost_alone: bool
    ) -> Picks | None:
        """The roomiest providers first, which strands the least. Pools come last, oldest first."""
        columns = self._columns

        def free(row: int, name: str) -> int:
            return columns.free(row, name) - used[row, name]

        def costs(_: Evaluation, need: ProviderNeed, rows: Rows) -> Floats:
            return np.array(
                [
                    0.0
                    if row in columns.pools
                    else -min(free(row, c) / n for c, n in need.resources.items())
                    for row in rows.tolist()
                ]
            )

        return TreeSearch(
            self._evaluation, host, costs, free=free, by_cost_alone=by_cost_alone
        ).run()


def amounts_of(evaluation: Evaluation, picks: Picks) -> Counter[tuple[int, str]]:
    """What one server takes, by provider's row and class."""
    amounts: Counter[tuple[int, str]] = Counter()
    for need, row in zip(evaluation.needs, picks, strict=True):
        for name, amount in need.resources.items():
            amounts[row, name] += amount
    return amounts


def _size(pattern: Pattern) -> int:
    return sum(times for _, times in pattern)
