"""Evening out load. A host's load is the use of its fullest class, in whole percent, rounded up."""

from bisect import bisect_left
from typing import TYPE_CHECKING, Any

import numpy as np

from berth.fleet.index.arrays import Floats, Ints
from berth.model.schema.plans import Figure, Leftover
from berth.planner.moves.builder import PlanBuilder
from berth.planner.moves.search import Objective
from berth.planner.usage import capacity_of, enabled, used_of

if TYPE_CHECKING:
    from berth.planner.moves.neighbourhood import Neighbourhood

_MOST_LEFTOVERS = 20
_HOSTS_TRIED = 5


class BalanceLoad(Objective):
    """Lower the highest load, then the next highest, and so on. Disabled hosts do not count."""

    def __init__(self, builder: PlanBuilder, classes: list[str]) -> None:
        super().__init__(builder)
        builder.keep_soft_rules = True
        self._classes = classes
        capacity = self._table(capacity_of)
        self._counted = enabled(self.fleet) & (capacity > 0).any(axis=0)
        self._capacity = capacity * self._counted
        self._before = self._loads()
        self._spread_before = self._spread()
        self._bound = self._lower_bound()

    def advance(self) -> None:
        builder, stuck = self.builder, ~self._counted
        used = self._used()
        mean = _percent(used.sum(axis=1), self._capacity.sum(axis=1)).max(initial=0)
        while builder.moves_left and builder.deadline.left and not stuck.all():
            loads = np.where(stuck, -1, self._loads())
            row = int(loads.argmax())
            if loads[row] <= mean:
                break
            stuck[row] = not self._relieve(row, int(loads[row]))

    def score(self) -> tuple[float, ...]:
        return tuple(np.sort(self._loads())[::-1].tolist())

    def unbeatable(self) -> bool:
        return bool(self._loads().max(initial=0) <= self._bound)

    def focus(self) -> list[int]:
        builder, loads = self.builder, self._loads()
        hottest = np.argsort(-loads - self.rng.random(len(loads)))
        row = int(hottest[min(self.rng.geometric(0.3) - 1, len(loads) - 1)])
        cooler = self._counted & (loads < loads[row])
        relieved = (builder.host(s) for s in builder.moved if loads[builder.home(s)] <= loads[row])
        return [row, *self.roomy(cooler, 5), *self.some((r for r in relieved if cooler[r]), 3)]

    def cost(self, part: "Neighbourhood") -> tuple[Any, int]:
        now = int(self._loads()[list(part.hosts)].max())
        peak = part.model.new_int_var(0, now, "")
        for row in part.hosts:
            for name, capacity in zip(self._classes, self._capacity[:, row].tolist(), strict=True):
                if capacity:
                    part.model.add(100 * part.used(row, name) <= peak * capacity)
        return peak, now

    def figures(self) -> list[Figure]:
        before, after = int(self._before.max(initial=0)), int(self._loads().max(initial=0))
        return [
            Figure("highest load, %", before, after, self._bound),
            Figure("standard deviation of load, %", self._spread_before, self._spread()),
        ]

    def left(self) -> list[Leftover]:
        """The hosts at the highest load, if that is above the bound."""
        loads, builder = self._loads(), self.builder
        if self.unbeatable():
            return []
        reason = builder.out_of_means() or "No move of its servers was found that lowers it."
        return [
            Leftover(self.fleet.columns.provider(row).name, f"It is at {loads[row]}%. {reason}")
            for row in np.flatnonzero(loads == loads.max())[:_MOST_LEFTOVERS].tolist()
        ]

    def _table(self, measure: Any) -> Ints:
        rows = [measure(self.fleet, name) for name in self._classes]
        return np.array(rows, np.int64).reshape(len(rows), len(self.fleet.columns))

    def _used(self) -> Ints:
        return self._table(used_of) * (self._capacity > 0)

    def _loads(self) -> Ints:
        loads: Ints = _percent(self._used(), self._capacity).max(axis=0, initial=0)
        return loads

    def _spread(self) -> float:
        return round(float(self._loads()[self._counted].std()), 1) if self._counted.any() else 0.0

    def _vector(self, server: str) -> Ints:
        need = self.builder.need(server)
        return np.array([need.get(name, 0) for name in self._classes], np.int64)

    def _relieve(self, row: int, load: int) -> bool:
        """Make the move that leaves the fuller of its two hosts the least full."""
        builder, used = self.builder, self._used()
        movable = filter(builder.may_move, builder.movable_on(row))
        options = []
        for server in {builder.kind(server): server for server in movable}.values():
            need = self._vector(server)
            here = int(_percent(used[:, row] - need, self._capacity[:, row]).max())
            if here >= load:
                continue
            hosts = np.flatnonzero(builder.open_to(server) & self._counted)
            there = _percent(used[:, hosts] + need[:, None], self._capacity[:, hosts]).max(axis=0)
            for index in np.argsort(there, kind="stable")[:_HOSTS_TRIED].tolist():
                if there[index] < load:
                    options.append(
                        (max(here, there[index]), there[index], int(hosts[index]), server)
                    )
        options.sort(key=lambda option: option[:3])
        return any(builder.move({server: host}) for _, _, host, server in options)

    def _lower_bound(self) -> int:
        """The lowest level to which enough could be moved, by few enough moves, to somewhere."""
        builder, used, capacity = self.builder, self._used(), self._capacity
        movable = [server for server in self.fleet.servers if not builder.stays(server)]
        hosts = np.array([builder.host(server) for server in movable], np.intp)
        sizes = np.array([self._vector(s) for s in movable], np.int64).reshape(-1, len(used)).T
        shed = [_largest_first(hosts, size) for size in sizes]

        def reachable(level: int) -> bool:
            allowed = capacity * level // 100
            over, moves = used - allowed, np.zeros(used.shape[1], np.int64)
            for excess, size, (host, before), room in zip(over, sizes, shed, allowed, strict=True):
                held = size * self._counted[hosts]
                if (np.bincount(hosts, size, len(excess)) < excess).any():
                    return False
                if excess.sum() > 0 or held.max(initial=0) > room.max():
                    return False
                moves = np.maximum(
                    moves, np.bincount(host[before < excess[host]], None, len(excess))
                )
            return bool(moves.sum() <= builder.max_moves)

        return bisect_left(range(int(self._before.max(initial=0))), True, key=reachable)


def _percent(used: Ints, capacity: Ints) -> Ints:
    return np.where(capacity > 0, -(-100 * used // np.maximum(capacity, 1)), 0)


def _largest_first(hosts: Ints, sizes: Ints) -> tuple[Ints, Floats]:
    """Each server's host, and the total of the servers on that host that are larger."""
    order = np.lexsort((-sizes, hosts))
    hosts, before = hosts[order], np.cumsum(sizes[order]) - sizes[order]
    return hosts, before - before[np.searchsorted(hosts, hosts)]
