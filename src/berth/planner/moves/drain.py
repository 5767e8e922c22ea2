"""Emptying hosts: a drain, or the evacuation of dead ones."""

from typing import TYPE_CHECKING, Any

import numpy as np

from berth.fleet.edits.hosts import set_enabled
from berth.fleet.index.arrays import Mask
from berth.fleet.transaction import Transaction
from berth.model.records import HOST_SCOPE, Group
from berth.model.schema.plans import Ending, Figure, Leftover
from berth.planner.capacity.failure import survey
from berth.planner.deadline import Deadline
from berth.planner.moves.builder import PlanBuilder
from berth.planner.moves.evening import LoadEvener
from berth.planner.moves.loads import BookedLoads, Evenly
from berth.planner.moves.relocation import relocate
from berth.planner.moves.repair import excess
from berth.planner.moves.search import SolvedObjective
from berth.planner.usage import enabled, running_on
from berth.scheduler.scoring import strategy_named

if TYPE_CHECKING:
    from berth.planner.moves.neighbourhood import Neighbourhood

_SMALL_FLEET = 500  # Hosts.
_SURVEY_SECONDS = 3.0
_SURVEY_SECONDS_IF_LARGE = 0.2  # Enough for the fullest hosts, which are looked at first.


class EmptyHosts(SolvedObjective):
    """Leave the fewest servers on some hosts, by the fewest moves, and the rest even."""

    noun = "emptied"

    def __init__(self, builder: PlanBuilder, hosts: Mask, classes: list[str]) -> None:
        super().__init__(builder)
        builder.closed, builder.strategy = hosts, Evenly(classes)
        self._hosts = list(map(self.fleet.columns.provider, np.flatnonzero(hosts).tolist()))
        self._loads = BookedLoads(self.fleet, classes, enabled(self.fleet) & ~hosts)
        self._peak_before = self._loads.peak()
        rows = np.flatnonzero(hosts).tolist()
        self._servers = list({s.id: s for row in rows for s in running_on(self.fleet, row)})
        choices = {s: int(builder.eligible(s).sum()) for s in self._servers if not builder.stays(s)}
        # Those with the fewest hosts to choose from go first, and among them the largest.
        self._movable = sorted(
            (server for server, count in choices.items() if count),
            key=lambda server: (choices[server].bit_length(), -builder.size(server)),
        )
        self._most = min(len(self._movable), builder.max_moves)

    def advance(self) -> None:
        builder, evenly = self.builder, self.builder.strategy
        is_first = not builder.moves_made
        self._move_out()
        if is_first and not self.unbeatable() and builder.deadline.left:
            # Spreading can leave no gap that is large enough, where packing would.
            with builder.kept_if_better(self.score):
                builder.undo(0)
                builder.strategy = strategy_named("pack")
                self._move_out()
                builder.strategy = evenly

    def improve(self) -> Ending:
        ended = super().improve()
        LoadEvener(self.builder, self._loads).redirect()
        return ended

    def score(self) -> tuple[float, ...]:
        return (sum(server not in self.builder.moved for server in self._servers),)

    def unbeatable(self) -> bool:
        gone = len(self._movable) - len(self._waiting())
        return gone == self._most and self.builder.moves_made == gone

    def focus(self) -> list[int]:
        builder = self.builder
        detours = [s for s in builder.moved if not builder.closed[builder.home(s)]]
        candidates = self._waiting() + detours or self._movable
        server = candidates[self.rng.integers(len(candidates))]
        near = [builder.host(member) for member in builder.gang(server)[:8]]
        options = builder.open_to(server, given_room=True)
        return [
            builder.host(server),
            builder.home(server),
            *near,
            *self.some(options if options.any() else builder.eligible(server), 4),
            *self.some(map(builder.host, builder.moved), 2),
            *self.roomy(builder.eligible(server), 4),
        ]

    def cost(self, part: "Neighbourhood") -> tuple[Any, int]:
        closed = [row for row in part.hosts if self.builder.closed[row]]
        staying = {s: there for row in closed for s, there in part.servers_on(row).items()}
        return sum(staying.values()), sum(server not in self.builder.moved for server in staying)

    def figures(self) -> list[Figure]:
        count = len(self._servers)
        return [
            Figure(f"servers on the {self.noun} hosts", count, self.score()[0], count - self._most),
            Figure("highest load of the others, %", self._peak_before, self._loads.peak()),
        ]

    def left(self) -> list[Leftover]:
        builder = self.builder
        return [
            Leftover(builder.name(server), builder.why_not_moved(server))
            for server in self._servers
            if server not in builder.moved
        ]

    def _move_out(self) -> None:
        builder, anywhere = self.builder, self.fleet.columns.is_host
        # Straight moves come first: under a limit, each of them gets a server out.
        for server in self._waiting():
            if builder.deadline.left:
                builder.move({server: anywhere})
        failed: set[object] = set()
        for server in self._waiting():
            kind = builder.kind(server)
            if (
                builder.deadline.left
                and kind not in failed
                and server not in builder.moved
                and not relocate(builder, server, anywhere)
            ):
                failed.update([kind], builder.gang(server))

    def _waiting(self) -> list[str]:
        return [server for server in self._movable if server not in self.builder.moved]


class DrainHosts(EmptyHosts):
    noun = "drained"

    def disables(self) -> list[str]:
        return [host.name for host in self._hosts]

    def warnings(self) -> list[str]:
        return [*self._breaches(), *self._lost_resilience()]

    def _breaches(self) -> list[str]:
        groups = (self.fleet.all(Group)[id_] for id_ in self.builder.mobility.rules.waived)
        return sorted(
            f"Group {group.name} will be in breach until you run `berth plan repair`."
            for group in groups
            if any(excess(self.fleet.occupancy(group.id, r)) for r in group.rules if r.hard)
        )

    def _lost_resilience(self) -> list[str]:
        builder, trial = self.builder, Transaction(self.fleet)
        try:
            for host in self._hosts:
                set_enabled(trial, self.fleet.providers[host.id], False)
            after = self._cannot_be_lost()
        finally:
            trial.rollback()
        if not after:
            return []
        steps = builder.steps()
        builder.undo(0)
        before = self._cannot_be_lost()
        builder.restore(steps)
        newly = [name for name in after if name not in before]
        if not newly:
            return []
        hosts = newly[0] + (f" or {len(newly) - 1:,} more" if newly[1:] else "")
        return [
            f"After this drain, the fleet has no room for the loss of {hosts}. "
            "`berth capacity --if-lost host` then gives the details."
        ]

    def _cannot_be_lost(self) -> list[str]:
        is_small = len(self.fleet.columns) <= _SMALL_FLEET
        seconds = _SURVEY_SECONDS if is_small else _SURVEY_SECONDS_IF_LARGE
        # Running out of time here can only cost the warning.
        deadline = Deadline(min(seconds, self.builder.deadline.seconds / 4))
        losses = survey(self.fleet, HOST_SCOPE, deadline).domains
        return [loss.name or "" for loss in losses if loss.verdict == "short"]


class EvacuateHosts(EmptyHosts):
    noun = "evacuated"

    def warnings(self) -> list[str]:
        return [
            f"{host.name} is not down. Nothing restarts before `berth host down {host.name}`."
            for host in self._hosts
            if not self.fleet.is_down(host.id)
        ]
