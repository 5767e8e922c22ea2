"""Finding room for one host's servers on hosts that are full, by having those trade servers.

The search works on counts of like servers, lets hosts overflow meanwhile, and knows nothing of the
order of moves. It only proposes where servers end up.
"""

from collections import defaultdict

import numpy as np

from berth.fleet.index.arrays import Floats, Ints, Mask
from berth.planner.moves.builder import PlanBuilder
from berth.planner.usage import capacity_of, free_of

_MOST_TRADES = 6_000
_GROWTH = 1.3  # Of the weight of an overflow that no trade reduces.
_FADING = 0.995
_MOST_WEIGHT = 1e100  # An overflow that never ends would take its weight to infinity.
_MOVE_COST = 1e-4  # Beside an overflow of one whole host.


class Squeeze:
    """The servers of `source` are to go to `hosts`. Tables are by kind or class, and by place."""

    def __init__(
        self, builder: PlanBuilder, source: int, hosts: list[int], classes: list[str]
    ) -> None:
        self._builder, self._rows = builder, [*hosts, source]
        self._servers: defaultdict[tuple[int, int], list[str]] = defaultdict(list)
        kinds: dict[object, tuple[int, str]] = {}
        for place, row in enumerate(self._rows):
            for server in filter(builder.may_move, builder.movable_on(row)):
                # Members of groups get in each other's way, so only those that must move may.
                if row == source or server not in builder.fleet.memberships:
                    kind, _ = kinds.setdefault(builder.kind(server), (len(kinds), server))
                    self._servers[kind, place].append(server)
        examples = [server for _, server in kinds.values()]
        self._start = np.zeros((len(kinds), len(self._rows)), np.int64)
        for cell, servers in self._servers.items():
            self._start[cell] = len(servers)
        self._counts = self._start.copy()
        self._open: Mask = np.array([self._hosts_for(server)[hosts] for server in examples])
        self._open |= self._start[:, :-1] > 0
        self._needs: Ints = np.array(
            [[builder.need(server).get(name, 0) for server in examples] for name in classes]
        )
        self._free: Ints = np.array([free_of(builder.fleet, c)[hosts].clip(0) for c in classes])
        largest = [max(capacity_of(builder.fleet, name).max(), 1) for name in classes]
        self._weights: Floats = np.ones(self._free.shape) / np.array(largest)[:, None]
        self._unit = self._weights[:, :1].copy()

    def solve(self, rng: np.random.Generator) -> dict[str, int] | None:
        """The new host of each server that changes host, or None if no way was found."""
        leaving = self._start[:, -1]
        if (self._needs @ leaving > self._free.sum(axis=1)).any() or not self._open.any(1).all():
            return None
        self._scatter()
        for _ in range(_MOST_TRADES):
            overflowing = np.flatnonzero((self._free < 0).any(axis=0))
            if not len(overflowing):
                return self._destinations()
            if not self._builder.deadline.left:
                break
            place = int(rng.choice(overflowing))
            if not self._trade(place):
                self._weights[self._free[:, place] < 0, place] *= _GROWTH
                faded = self._unit + (self._weights - self._unit) * _FADING
                self._weights = np.minimum(faded, _MOST_WEIGHT)
        return None

    def _hosts_for(self, server: str) -> Mask:
        builder = self._builder
        grouped = server in builder.fleet.memberships
        return builder.open_to(server, given_room=True) if grouped else builder.eligible(server)

    def _scatter(self) -> None:
        """Put each of the source's servers, largest first, where it overflows the least."""
        for kind in np.argsort(-(self._needs * self._unit).sum(axis=0)).tolist():
            need = self._needs[:, kind, None]
            for _ in range(self._counts[kind, -1]):
                added = self._overflow(self._free - need) - self._overflow(self._free)
                place = int(np.where(self._open[kind], added, np.inf).argmin())
                self._counts[kind, [place, -1]] += 1, -1
                self._free[:, place] -= need[:, 0]

    def _overflow(self, free: Ints) -> Floats:
        overflow: Floats = (self._weights * np.maximum(-free, 0)).sum(axis=0)
        return overflow

    def _trade(self, place: int) -> bool:
        """Send one server away from a host, for one in return or for none, if that helps."""
        counts, start, width = self._counts[:, :-1], self._start[:, :-1], len(self._rows) - 1
        ours = np.flatnonzero(counts[:, place])
        theirs, others = np.nonzero(counts * self._open[:, place, None])
        # One more column for each host, which gives nothing in return.
        places = np.concatenate([others, np.arange(width)])
        returned = np.pad(self._needs[:, theirs], ((0, 0), (0, width)))
        is_first_move = counts <= start
        change = _MOVE_COST * np.add.outer(
            is_first_move[ours, place] * 1.0, np.pad(is_first_move[theirs, others], (0, width))
        )
        for free, weights, needs, back in zip(
            self._free, self._weights, self._needs, returned, strict=True
        ):
            sent = needs[ours, None] - back
            for at, after in (place, free[place] + sent), (places, free[places] - sent):
                change += weights[at] * (np.maximum(-after, 0) - np.maximum(-free[at], 0))
        change[~self._open[ours][:, places] | (places == place)] = np.inf
        if not change.size or change.min() >= 0:
            return False
        index, option = divmod(int(change.argmin()), len(places))
        self._shift(int(ours[index]), place, int(places[option]))
        if option < len(theirs):
            self._shift(int(theirs[option]), int(places[option]), place)
        return True

    def _shift(self, kind: int, source: int, target: int) -> None:
        self._counts[kind, [source, target]] += -1, 1
        self._free[:, source] += self._needs[:, kind]
        self._free[:, target] -= self._needs[:, kind]

    def _destinations(self) -> dict[str, int]:
        destinations: dict[str, int] = {}
        for kind, changes in enumerate(self._counts - self._start):
            leaving = [
                server
                for place in np.flatnonzero(changes < 0).tolist()
                for server in self._moved_first(self._servers[kind, place])[: -changes[place]]
            ]
            rows = np.repeat(self._rows, changes.clip(0)).tolist()
            destinations.update(zip(leaving, rows, strict=True))
        return destinations

    def _moved_first(self, servers: list[str]) -> list[str]:
        return sorted(servers, key=lambda server: not self._builder.is_away(server))
