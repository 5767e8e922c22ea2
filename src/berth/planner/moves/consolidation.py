"""Freeing as many hosts as a number of moves can."""

from typing import TYPE_CHECKING, Any

import numpy as np

from berth.fleet.index.arrays import Floats, Mask
from berth.model.schema.plans import Figure, Leftover
from berth.planner.moves.builder import PlanBuilder
from berth.planner.moves.relocation import move_gang
from berth.planner.moves.search import SolvedObjective
from berth.planner.usage import capacity_of, enabled, fewest_hosts, in_use, local_classes, used_of

if TYPE_CHECKING:
    from berth.planner.moves.neighbourhood import Neighbourhood

_FAILURES_IN_A_ROW = 50


class FreeHosts(SolvedObjective):
    """The fewest hosts in use, by the fewest moves."""

    def __init__(self, builder: PlanBuilder) -> None:
        super().__init__(builder)
        builder.keep_soft_rules = True
        fleet, self._busy = self.fleet, in_use(self.fleet)
        self._counts = np.zeros(len(self._busy), np.int64)
        self._stuck: dict[int, str] = {}
        for server in fleet.servers.values():
            for row in fleet.host_rows(server.allocations):
                self._counts[row] += 1
                if builder.stays(server.id):
                    self._stuck[row] = server.id
        self._freeable = self._busy.copy()
        self._freeable[list(self._stuck)] = False
        self._classes = local_classes(fleet, fleet.columns.stocks)
        totals = {name: int(used_of(fleet, name).sum()) for name in self._classes}
        kept, usable = self._busy & ~self._freeable, self._busy | enabled(fleet)
        self._cheapest = np.cumsum([0, *np.sort(self._counts[self._freeable])])
        affordable = int(np.searchsorted(self._cheapest, builder.max_moves, "right")) - 1
        self._bound = max(
            fewest_hosts(fleet, totals, kept, usable), int(self._busy.sum()) - affordable
        )
        self._started = False

    def advance(self) -> None:
        builder, size = self.builder, self._shares(capacity_of)
        by_count = np.lexsort(
            (self._shares(used_of), used_of(self.fleet, "MEMORY_MB"), self._counts)
        )
        self._empty_in_turn(by_count.tolist())
        if not self._started and not self.unbeatable() and len(np.unique(size[self._busy])) > 1:
            # When moves are plenty it is room that runs out, and small hosts cost the least of it.
            with builder.kept_if_better(self.score):
                builder.undo(0)
                self._empty_in_turn(np.lexsort((self._counts, size)).tolist())
        self._started = True

    def score(self) -> tuple[float, ...]:
        return (int(in_use(self.fleet).sum()),)

    def unbeatable(self) -> bool:
        freed = int(self._busy.sum()) - self._bound
        return self.score()[0] <= self._bound and self.builder.moves_made <= self._cheapest[freed]

    def focus(self) -> list[int]:
        busy = in_use(self.fleet)
        rows = np.flatnonzero(busy & self._freeable)
        lightest = rows[np.argsort(self._shares(used_of)[rows], kind="stable")[:30]].tolist()
        return [
            *self.some(lightest, 2),
            *self.roomy(busy, 6),
            *self.some(map(self.builder.host, self.builder.moved), 2),
            *self.some(enabled(self.fleet) & ~busy, 1),
        ]

    def cost(self, part: "Neighbourhood") -> tuple[Any, int]:
        cost: Any = 0
        now = 0
        for row in part.hosts:
            options, present = part.servers_on(row), self.fleet.servers_on(row)
            if all(server.id in options for server in present):
                cost += part.largest(list(options.values()), 1)
                now += bool(present)
        return cost, now

    def figures(self) -> list[Figure]:
        return [Figure("hosts in use", int(self._busy.sum()), self.score()[0], self._bound)]

    def left(self) -> list[Leftover]:
        """Hosts that only their immovable servers keep in use."""
        builder = self.builder
        return [
            Leftover(
                self.fleet.columns.provider(row).name,
                f"{builder.name(s)} stays: {builder.stays(s)}",
            )
            for row, s in sorted(self._stuck.items())
        ]

    def _shares(self, measure: Any) -> Floats:
        """For each host, as a share of the largest, added up over classes."""
        total = np.zeros(len(self._busy))
        for name in self._classes:
            total += measure(self.fleet, name) / max(capacity_of(self.fleet, name).max(), 1)
        return total

    def _empty_in_turn(self, order: list[int]) -> None:
        builder, busy = self.builder, in_use(self.fleet)
        order = [row for row in order if self._freeable[row]]
        # A host that takes a server can no longer be freed, so spare those that are next in line.
        next_in_line = self.fleet.columns.nothing()
        next_in_line[order[: int(self._busy.sum()) - self._bound]] = True
        failures = 0
        for row in order:
            if (
                failures == _FAILURES_IN_A_ROW
                or not builder.deadline.left
                or not builder.moves_left
            ):
                break
            if not busy[row] or self._counts[row] > builder.moves_left:
                continue
            servers = sorted(builder.movable_on(row), key=builder.size, reverse=True)
            if all(map(builder.may_move, servers)):
                busy[row] = False
                busy[row] = not self._empty(row, servers, busy & ~next_in_line, busy)
                failures = failures + 1 if busy[row] else 0
                next_in_line[row] = False
                if any(len(builder.gang(server)) > 1 for server in servers):
                    busy = in_use(self.fleet)

    def _empty(self, row: int, servers: list[str], best: Mask, others: Mask) -> bool:
        builder, mark = self.builder, self.builder.mark()
        for server in servers:
            if (
                builder.host(server) != row  # It has left with its group.
                or builder.move({server: best})
                or builder.move({server: others})
            ):
                continue
            if not move_gang(builder, server, others):
                builder.undo(mark)
                return False
        return True
