"""Evening out booked load."""

from bisect import bisect_left
from typing import TYPE_CHECKING, Any

import numpy as np

from berth.fleet.index.arrays import Floats, Ints
from berth.model.schema.plans import Ending, Figure, Leftover
from berth.planner.moves.builder import PlanBuilder
from berth.planner.moves.evening import LoadEvener
from berth.planner.moves.loads import BookedLoads, Evenly
from berth.planner.moves.objective import Objective
from berth.planner.moves.relocation import relocate
from berth.planner.moves.search import SolvedObjective

if TYPE_CHECKING:
    from berth.planner.moves.neighbourhood import Neighbourhood

_MOST_LEFTOVERS = 20
_SPARE_FOR_THE_PEAK = 0.05  # Of the moves.
_TIGHT = 90  # Percent. Below it, single moves and swaps leave the solver little to find.


class BalanceLoad(SolvedObjective):
    """Lower the highest load, and even out every class. Disabled hosts do not count."""

    whole_up_to = 200

    def __init__(self, builder: PlanBuilder, classes: list[str], tolerance: float) -> None:
        super().__init__(builder)
        builder.keep_soft_rules, builder.strategy = True, Evenly(classes)
        self._loads, self._tolerance = BookedLoads(self.fleet, classes), tolerance
        self._before = self._measures()
        self._bound = self._lower_bound()

    def advance(self) -> None:
        builder, evener = self.builder, LoadEvener(self.builder, self._loads, self._tolerance)
        if not (evener.is_small or self._tolerance):
            # Among thousands of hosts, the last few at the top count for too little to be helped.
            evener.descend(spare=int(builder.moves_left * _SPARE_FOR_THE_PEAK))
            while not self.unbeatable() and self._lower_peak():
                pass
            evener = LoadEvener(builder, self._loads)
        evener.descend()

    def _lower_peak(self) -> bool:
        """Bring every host at the highest load below it, or else none."""
        builder, loads = self.builder, self._loads
        mark, peak = builder.mark(), loads.peak()
        rows = np.flatnonzero(loads.percents() == peak).tolist()
        if len(rows) <= builder.moves_left and all(self._relieve(row, peak) for row in rows):
            return True
        builder.undo(mark)
        return False

    def _relieve(self, row: int, peak: int) -> bool:
        builder, loads = self.builder, self._loads
        for server in sorted(builder.movable_on(row), key=builder.memory):
            mark, cooler = (
                builder.mark(),
                loads.shares(builder.need(server)).max(axis=0) <= peak - 1,
            )
            if builder.deadline.left and relocate(builder, server, cooler & loads.counted):
                percents = loads.percents()
                touched = [builder.host(s) for step in builder.steps()[mark:] for s in step]
                if percents[[row, *touched]].max() < peak:
                    return True
                builder.undo(mark)
        return False

    def improve(self) -> Ending:
        self._refine()
        if self._tolerance or self.builder.mobility.rules.overcommit:
            return Objective.improve(self)  # The solver's model has neither.
        peak = self._loads.peak()
        self.patience = 20 if peak >= _TIGHT else 0
        ended = super().improve()
        if self._loads.peak() < peak:
            self._refine()  # The solver sees only the highest load.
        return ended

    def _refine(self) -> None:
        with self.builder.kept_if_better(self.score):
            LoadEvener(self.builder, self._loads, self._tolerance).refine()

    def score(self) -> tuple[float, ...]:
        return self._loads.peak(), round(self._loads.deviations(), 6)

    def unbeatable(self) -> bool:
        return self._loads.peak() <= self._bound

    def focus(self) -> list[int]:
        builder, loads = self.builder, self._loads.percents()
        row = int((loads + self.rng.random(len(loads))).argmax())
        cooler = self._loads.counted & (loads < loads[row])
        relieved = (builder.host(s) for s in builder.moved if loads[builder.home(s)] <= loads[row])
        return [row, *self.roomy(cooler, 5), *self.some((r for r in relieved if cooler[r]), 3)]

    def cost(self, part: "Neighbourhood") -> tuple[Any, int]:
        now = int(self._loads.percents()[list(part.hosts)].max())
        peak = part.model.new_int_var(0, now, "")
        for row in part.hosts:
            capacities = self._loads.capacity[:, row].tolist()
            for name, capacity in zip(self._loads.classes, capacities, strict=True):
                if capacity:
                    part.model.add(100 * part.used(row, name) <= peak * capacity)
        return peak, now

    def figures(self) -> list[Figure]:
        peak, spread, deviations = zip(self._before, self._measures(), strict=True)
        return [
            Figure("highest load, %", *peak, self._bound),
            Figure("standard deviation of load, %", *spread),
            Figure("deviations of the classes added up, %", *deviations),
        ]

    def left(self) -> list[Leftover]:
        """The hosts at the highest load, if that is above the bound by more than the tolerance."""
        loads, builder = self._loads.percents(), self.builder
        if self._loads.peak() <= self._bound + self._tolerance:
            return []
        reason = builder.out_of_means() or "No move of its servers was found that lowers it."
        return [
            Leftover(self.fleet.columns.provider(row).name, f"It is at {loads[row]}%. {reason}")
            for row in np.flatnonzero(loads == loads.max())[:_MOST_LEFTOVERS].tolist()
        ]

    def _measures(self) -> tuple[float, float, float]:
        loads = self._loads
        spread = float(loads.percents()[loads.counted].std()) if loads.counted.any() else 0.0
        return loads.peak(), round(spread, 1), round(loads.deviations(), 1)

    def _lower_bound(self) -> int:
        """The lowest level to which enough could be moved, by few enough moves, to somewhere."""
        builder, loads = self.builder, self._loads
        used, capacity = loads.used(), loads.capacity
        movable = [server for server in self.fleet.servers if not builder.stays(server)]
        hosts = np.array([builder.host(server) for server in movable], np.intp)
        sizes = (
            np.array([loads.vector(builder.need(s)) for s in movable], np.int64)
            .reshape(-1, len(used))
            .T
        )
        shed = [_largest_first(hosts, size) for size in sizes]

        def reachable(level: int) -> bool:
            allowed = capacity * level // 100
            over, moves = used - allowed, np.zeros(used.shape[1], np.int64)
            for excess, size, (host, before), room in zip(over, sizes, shed, allowed, strict=True):
                held = size * loads.counted[hosts]
                if (np.bincount(hosts, size, len(excess)) < excess).any():
                    return False
                if excess.sum() > 0 or held.max(initial=0) > room.max():
                    return False
                moves = np.maximum(
                    moves, np.bincount(host[before < excess[host]], None, len(excess))
                )
            return bool(moves.sum() <= builder.max_moves)

        return bisect_left(range(loads.peak()), True, key=reachable)


def _largest_first(hosts: Ints, sizes: Ints) -> tuple[Ints, Floats]:
    """Each server's host, and the total of the servers on that host that are larger."""
    order = np.lexsort((-sizes, hosts))
    hosts, before = hosts[order], np.cumsum(sizes[order]) - sizes[order]
    return hosts, before - before[np.searchsorted(hosts, hosts)]
