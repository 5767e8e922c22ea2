"""Improving a heuristic's plan with CP-SAT, a few hosts at a time."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from berth.fleet.index.arrays import Mask
from berth.model.schema.plans import Ending
from berth.planner.moves.builder import PlanBuilder
from berth.planner.moves.objective import Objective
from berth.planner.moves.ordering import replay
from berth.planner.usage import capacity_of, free_of

if TYPE_CHECKING:
    from berth.planner.moves.neighbourhood import Neighbourhood

_MOST_SERVERS = 60
_MOST_PROPOSALS = 200  # In a row, that cannot be put in order.
_SECONDS_EACH = 1.0
_IMPORT_SECONDS = 0.7


class SolvedObjective(Objective):
    """An objective for CP-SAT, which stops after `patience` neighbourhoods in a row in vain."""

    patience = 100
    whole_up_to = 600  # Hosts x movable servers, for a fleet that is solved in one model.

    def __init__(self, builder: PlanBuilder) -> None:
        super().__init__(builder)
        self.rng = np.random.default_rng(0)

    def improve(self) -> Ending:
        builder, idle = self.builder, 0
        deadline = builder.deadline
        while not self.unbeatable():
            main = self.figures()[0]
            deadline.report(f"{main.name} {main.after:,g}, in {builder.moves_made:,} moves")
            if not builder.moves_made and _nothing_can_move(builder):
                return "optimal" if builder.plain else "settled"
            everything = _everything(builder, self.whole_up_to)
            if not everything and idle >= self.patience:
                return self.cut_short() or "settled"
            if deadline.left <= (0 if idle else _IMPORT_SECONDS):
                return "interrupted" if deadline.stopped else "time_limit"
            if everything:
                _, exhausted = _solve(self, *everything, deadline.left)
                if exhausted or deadline.left:
                    # The model has no provider trees or soft rules, and proves nothing about them.
                    return "optimal" if exhausted and builder.plain else "settled"
            else:
                gained, _ = _solve(self, *_around(self), _SECONDS_EACH)
                idle = 0 if gained else idle + 1
        return "optimal"

    @abstractmethod
    def focus(self) -> list[int]:
        """A few hosts among which something may be gained, the most important first."""

    @abstractmethod
    def cost(self, part: "Neighbourhood") -> tuple[Any, int]:
        """What to minimise in a neighbourhood, and its value now."""

    def some(self, rows: Mask | Iterable[int], count: int) -> list[int]:
        """A random few of these hosts."""
        pool = np.flatnonzero(rows) if isinstance(rows, np.ndarray) else sorted(set(rows))
        return [int(row) for row in self.rng.permutation(pool)[:count]]

    def roomy(self, among: Mask, count: int) -> list[int]:
        """A few of these hosts, mostly those with much room."""
        room = np.ones(len(among))
        for name in self.fleet.columns.stocks:
            capacity = capacity_of(self.fleet, name)
            room = np.minimum(
                room, np.where(capacity, free_of(self.fleet, name) / (capacity + 1), 1)
            )
        rows = np.flatnonzero(among)
        luck = self.rng.exponential(size=len(rows)) / (np.maximum(room[rows], 0) + 0.01) ** 2
        return [int(row) for row in rows[np.argsort(luck)[:count]]]


def _nothing_can_move(builder: PlanBuilder) -> bool:
    """The solver ignores the order of moves, and would propose swaps that cannot begin."""
    movable = filter(builder.may_move, builder.fleet.servers)
    return not any(
        builder.gang(s)[1:] or builder.open_to(s).any() for s in _unlike(builder, movable)
    )


def _unlike(builder: PlanBuilder, servers: Iterable[str]) -> Iterator[str]:
    """One server of each kind on each host."""
    seen = set()
    for server in servers:
        if (key := (builder.kind(server), builder.host(server))) not in seen:
            seen.add(key)
            yield server


def _everything(builder: PlanBuilder, most: int) -> tuple[list[int], list[str]] | None:
    hosts = np.flatnonzero(builder.fleet.columns.is_host).tolist()
    servers: list[str] = []
    for row in hosts:
        servers += builder.movable_on(row)
        if len(servers) * len(hosts) > most:
            return None
    return hosts, servers


def _around(objective: SolvedObjective) -> tuple[list[int], list[str]]:
    """The hosts in focus, and those that their newcomers left, so that a move can be taken back."""
    builder, hosts = objective.builder, list(dict.fromkeys(objective.focus()))
    share = max(4, _MOST_SERVERS // max(len(hosts), 1))
    servers: list[str] = []
    for place, row in enumerate(hosts):
        found = builder.movable_on(row)
        objective.rng.shuffle(found)
        servers += found[: _MOST_SERVERS if place == 0 else share]
    return list(dict.fromkeys([*hosts, *map(builder.home, servers)])), servers


def _solve(
    objective: SolvedObjective, hosts: list[int], servers: list[str], seconds: float
) -> tuple[bool, bool]:
    """Return whether the plan gained, and whether nothing more can be gained here."""
    from berth.planner.moves.neighbourhood import Neighbourhood

    builder = objective.builder
    if not servers:
        return False, True
    part = Neighbourhood(builder, hosts, servers)
    best, steps = (objective.score(), builder.moves_made), builder.steps()
    targets = builder.destinations()
    proposals = part.proposals(*objective.cost(part), seconds, builder.deadline)
    for proposal in islice(proposals, _MOST_PROPOSALS):
        builder.undo(0)
        wanted = {s: row for s, row in (targets | proposal).items() if row != builder.home(s)}
        ordered = replay(builder, wanted)
        if ordered:
            mark, proposed = builder.mark(), objective.score()
            objective.advance()  # The proposal may have left moves to spare.
            if objective.score() >= proposed:
                builder.undo(mark)
            if (objective.score(), builder.moves_made) < best:
                return True, part.exhausted
        builder.restore(steps)
        if ordered:
            return False, part.exhausted
        part.exhausted = False  # Its best could not be put in order, but a worse one might.
    return False, part.exhausted
