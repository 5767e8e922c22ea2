"""Making room for more servers of one flavor."""

from typing import TYPE_CHECKING, Any

import numpy as np

from berth.fleet.index.arrays import Ints, Mask
from berth.model.records import Flavor
from berth.model.schema.plans import Figure, Leftover
from berth.planner.capacity.count import capacity
from berth.planner.moves.builder import PlanBuilder
from berth.planner.moves.search import SolvedObjective
from berth.planner.usage import capacity_of, free_of, local_classes
from berth.scheduler.filters.funnel import funnel_for, suitable
from berth.scheduler.fit.host_room import HostRoom
from berth.scheduler.request import Evaluation, ResolvedRequest

if TYPE_CHECKING:
    from berth.planner.moves.neighbourhood import Neighbourhood

_FAILURES_IN_A_ROW = 50
_NEVER = 1 << 30  # Moves.


class MakeRoom(SolvedObjective):
    """The most further servers of a flavor, by the fewest moves. The cheapest room comes first."""

    patience = 20

    def __init__(self, builder: PlanBuilder, flavor: Flavor) -> None:
        super().__init__(builder)
        builder.keep_soft_rules = True
        self._flavor, self._request = flavor, ResolvedRequest(flavor.demand, flavor=flavor)
        totals = flavor.demand.totals()
        self._need = {name: totals[name] for name in local_classes(self.fleet, totals)}
        self._suitable = suitable(Evaluation.of(self.fleet, self._request))
        for name, amount in self._need.items():
            self._suitable &= capacity_of(self.fleet, name) >= amount
        self._before = capacity(self.fleet, flavor.name, self._request)

    def advance(self) -> None:
        builder, failures = self.builder, 0
        costs = np.full(len(self._suitable), _NEVER)
        for row in np.flatnonzero(self._suitable).tolist():
            costs[row] = self._cost_of_one_more(row)
        while failures < _FAILURES_IN_A_ROW and builder.deadline.left and len(costs):
            row, mark = int(costs.argmin()), builder.mark()
            if costs[row] > builder.moves_left:
                return
            if self._clear(row):
                failures = 0
                targets = {builder.host(s) for step in builder.steps()[mark:] for s in step}
                for changed in {row, *targets}:
                    if costs[changed] < _NEVER:
                        costs[changed] = self._cost_of_one_more(changed)
            else:
                failures, costs[row] = failures + 1, _NEVER

    def score(self) -> tuple[float, ...]:
        return (-capacity(self.fleet, self._flavor.name, self._request).fits,)

    def unbeatable(self) -> bool:
        """Whether the free room, were it all in one place, would hold no more than at the start."""
        if not self._suitable.any():
            return True
        free = self.builder.free_at_start
        bounds = (np.maximum(free[name], 0).sum() // n for name, n in self._need.items())
        return bool(min(bounds, default=0) <= self._before.fits)

    def focus(self) -> list[int]:
        builder = self.builder
        return [
            *self.roomy(self._suitable, 3),
            *self.roomy(self.fleet.columns.is_host, 4),
            *self.some(map(builder.host, builder.moved), 2),
        ]

    def cost(self, part: "Neighbourhood") -> tuple[Any, int]:
        total: Any = 0
        rows = [row for row in part.all_hosts if self._suitable[row] and self._need]
        for row in rows:
            whole = {name: int(capacity_of(self.fleet, name)[row]) for name in self._need}
            slots = part.model.new_int_var(0, min(whole[c] // n for c, n in self._need.items()), "")
            has_any = part.model.new_bool_var("")
            part.model.add(slots == 0).only_enforce_if(~has_any)
            for name, amount in self._need.items():
                fits = part.used(row, name) + slots * amount <= whole[name]
                part.model.add(fits).only_enforce_if(has_any)
            total -= slots
        return total, -int(self._slots()[rows].sum())

    def figures(self) -> list[Figure]:
        return [Figure(f"room for {self._flavor.name}", self._before.fits, -self.score()[0])]

    def left(self) -> list[Leftover]:
        if self.builder.moves_made:
            return []
        reason = self.builder.out_of_means() or "No moves were found that make more room."
        return [Leftover(self._flavor.name, f"{reason} {self._before.message}")]

    def warnings(self) -> list[str]:
        return list(capacity(self.fleet, self._flavor.name, self._request).unverified)

    def _slots(self, taken: dict[str, int] | None = None) -> Ints:
        """By host, how many fit by its totals alone; with `taken`, once it has given that too."""
        slots = self._suitable * _NEVER
        for name, amount in self._need.items():
            free = free_of(self.fleet, name) - (taken or {}).get(name, 0)
            slots = np.minimum(slots, np.maximum(free, 0) // amount)
        return slots

    def _fits(self, rows: list[int]) -> int:
        """How many really fit on these hosts."""
        evaluation = Evaluation.of(self.fleet, self._request)
        among = self.fleet.columns.nothing()
        among[rows] = True
        return int(HostRoom(evaluation, funnel_for(evaluation).passed & among).fits.sum())

    def _shortage(self, row: int, wanted: int) -> dict[str, int]:
        free = {name: int(self.fleet.columns.stock(name).tree_free[row]) for name in self._need}
        return {c: lack for c, n in self._need.items() if (lack := wanted * n - free[c]) > 0}

    def _most_useful(self, servers: list[str], shortage: dict[str, int]) -> str:
        """The server that covers most of a shortage and, among equals, has the least memory."""
        builder = self.builder

        def usefulness(server: str) -> tuple[float, int, float]:
            need = builder.need(server)
            covered = sum(min(need.get(name, 0) / lack, 1) for name, lack in shortage.items())
            return covered, -builder.memory(server), -builder.size(server)

        return max(servers, key=usefulness)

    def _candidates(self, row: int) -> list[str]:
        """The servers on a host that may leave."""
        builder = self.builder
        return [s for s in builder.movable_on(row) if builder.may_move(s)]

    def _cost_of_one_more(self, row: int) -> int:
        """The moves that would free enough of a host, if its servers had somewhere to go."""
        free = [self.fleet.columns.stock(c).tree_free[row] // n for c, n in self._need.items()]
        shortage = self._shortage(row, max(int(min(free, default=0)), 0) + 1)
        servers, moves = self._candidates(row), 0
        while shortage:
            if not servers:
                return _NEVER
            server = self._most_useful(servers, shortage)
            servers.remove(server)
            need, moves = self.builder.need(server), moves + 1
            shortage = {c: n for c, lack in shortage.items() if (n := lack - need.get(c, 0)) > 0}
        return max(moves, 1)

    def _clear(self, row: int) -> bool:
        """Move servers off a host until one more fits there, at no other host's cost."""
        builder, mark, servers = self.builder, self.builder.mark(), self._candidates(row)
        wanted = self._fits([row]) + 1
        while servers and builder.moves_left:
            server = self._most_useful(servers, self._shortage(row, wanted) or self._need)
            servers.remove(server)
            if not self._move_harmlessly(server):
                servers = [s for s in servers if builder.kind(s) != builder.kind(server)]
            elif self._fits([row]) >= wanted:
                return True
        builder.undo(mark)
        return False

    def _move_harmlessly(self, server: str) -> bool:
        builder, mark = self.builder, self.builder.mark()
        harmless: Mask = self._slots(builder.need(server)) == self._slots()
        if not builder.move({server: harmless}):
            return False
        if self.fleet.columns.flat and self._flavor.demand.numa is None:
            return True
        # In a tree, totals do not tell: the server may have taken the wrong node or device.
        steps, target = builder.steps()[mark:], builder.host(server)
        after = self._fits([target])
        builder.undo(mark)
        if after < self._fits([target]):
            return False
        builder.extend(steps)
        return True
