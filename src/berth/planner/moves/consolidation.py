"""Freeing as many hosts as a number of moves can."""

from typing import TYPE_CHECKING, Any

import numpy as np

from berth.fleet.index.arrays import Floats, Mask
from berth.model.schema.plans import Ending, Figure, Leftover
from berth.planner.moves.builder import PlanBuilder
from berth.planner.moves.ordering import replay, shortest_routes
from berth.planner.moves.relocation import move_gang
from berth.planner.moves.search import SolvedObjective
from berth.planner.moves.squeezing import Squeeze
from berth.planner.usage import (
    capacity_of,
    enabled,
    fewest_hosts,
    free_of,
    in_use,
    local_classes,
    used_of,
)

if TYPE_CHECKING:
    from berth.planner.moves.neighbourhood import Neighbourhood

_FAILURES_IN_A_ROW = 50
_FAILED_SQUEEZES = 4
_TRADING_HOSTS = 64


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


class FreeHostsByStaging(FreeHosts):
    """Where straight moves end, have full hosts trade servers by way of any room there is."""

    patience = 0  # The solver's neighbourhoods know no detours.

    def improve(self) -> Ending:
        builder, failed = self.builder, list[int]()
        while self.score()[0] > self._bound and len(failed) < _FAILED_SQUEEZES:
            builder.deadline.report(
                f"hosts in use {self.score()[0]:,}, in {builder.moves_made:,} moves"
            )
            rows = set(np.flatnonzero(in_use(self.fleet) & self._freeable).tolist()) - set(failed)
            if not (rows and builder.deadline.left and builder.moves_left):
                break
            used = self._shares(used_of)
            row = min(rows, key=lambda row: (used[row], row))
            if not self._squeeze_out(row):
                failed.append(row)
        self._cut_detours()
        return super().improve()

    def _squeeze_out(self, row: int) -> bool:
        builder = self.builder
        servers = builder.movable_on(row)
        if len(servers) > builder.moves_left or not all(map(builder.may_move, servers)):
            return False
        hosts = self._trading_hosts(row, servers)
        destinations = (
            Squeeze(builder, row, hosts, self._classes).solve(self.rng) if hosts else None
        )
        return destinations is not None and replay(builder, destinations)

    def _trading_hosts(self, row: int, servers: list[str]) -> list[int]:
        """Hosts in use that could serve a host's servers: in turn, the roomiest in each class."""
        among = in_use(self.fleet) & np.any([self.builder.eligible(s) for s in servers], axis=0)
        among[row] = False
        rows = np.flatnonzero(among)
        roomiest = [rows[np.argsort(-free_of(self.fleet, name)[rows])] for name in self._classes]
        return list(dict.fromkeys(np.ravel(roomiest, order="F").tolist()))[:_TRADING_HOSTS]

    def _cut_detours(self) -> None:
        """Freeing hosts one by one moves some servers again that could have gone straight."""
        builder = self.builder
        destinations = shortest_routes(builder)
        if len(destinations) < builder.moves_made and builder.deadline.left:
            with builder.kept_if_better(self.score):
                builder.undo(0)
                replay(builder, destinations)
