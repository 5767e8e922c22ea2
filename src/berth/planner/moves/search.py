"""The search behind drains, rebalances and repairs: a heuristic, then CP-SAT part by part."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from berth.fleet.index.arrays import Mask
from berth.model.schema.plans import Ending, Figure, Leftover, Plan
from berth.planner.moves.builder import PlanBuilder
from berth.planner.moves.ordering import replay
from berth.planner.usage import capacity_of, free_of

if TYPE_CHECKING:
    from berth.planner.moves.neighbourhood import Neighbourhood

_WHOLE_UP_TO = 600  # Hosts x movable servers.
_MOST_SERVERS = 60
_SECONDS_EACH = 1.0
_PATIENCE = 100  # Neighbourhoods in a row that may bring nothing.
_IMPORT_SECONDS = 0.7
_HEURISTIC_SECONDS = 1.0


class Objective(ABC):
    """What a plan is for. Methods speak of the draft as it stands."""

    def __init__(self, builder: PlanBuilder) -> None:
        self.builder = builder
        self.fleet = builder.fleet
        self.rng = np.random.default_rng(0)

    @abstractmethod
    def advance(self) -> None:
        """Add what steps the heuristic can."""

    @abstractmethod
    def score(self) -> tuple[float, ...]:
        """Lower is better. Between equal scores, fewer moves are."""

    @abstractmethod
    def unbeatable(self) -> bool:
        """Whether a lower bound has been reached."""

    @abstractmethod
    def focus(self) -> list[int]:
        """A few hosts among which something may be gained, the most important first."""

    @abstractmethod
    def cost(self, part: "Neighbourhood") -> tuple[Any, int]:
        """What to minimise in a neighbourhood, and its value now."""

    @abstractmethod
    def figures(self) -> list[Figure]:
        """The main figure comes first."""

    @abstractmethod
    def left(self) -> list[Leftover]: ...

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


def search(objective: Objective) -> Plan:
    """Leaves the fleet as it was found."""
    builder = objective.builder
    try:
        builder.deadline.allow(_HEURISTIC_SECONDS)
        started = builder.deadline.spent
        objective.advance()
        builder.deadline.set_aside((builder.deadline.spent - started) / 4)
        ended = _improve(objective)
        steps, figures, left = builder.written(), objective.figures(), objective.left()
        return Plan(steps, tuple(figures), tuple(left), ended, round(builder.deadline.spent, 2))
    finally:
        builder.undo(0)


def _improve(objective: Objective) -> Ending:
    deadline, idle = objective.builder.deadline, 0
    while not objective.unbeatable():
        main = objective.figures()[0]
        deadline.report(f"{main.name} {main.after:,g}, in {len(objective.builder.moved):,} moves")
        if deadline.left <= (0 if idle else _IMPORT_SECONDS):
            return "interrupted" if deadline.stopped else "time_limit"
        if idle == _PATIENCE:
            return "settled"
        if everything := _everything(objective.builder):
            _, exhausted = _solve(objective, *everything, deadline.left)
            if exhausted or deadline.left:
                # The model has no provider trees or soft rules, so it proves nothing about them.
                return "optimal" if exhausted and objective.builder.plain else "settled"
        else:
            gained, _ = _solve(objective, *_around(objective), _SECONDS_EACH)
            idle = 0 if gained else idle + 1
    return "optimal"


def _everything(builder: PlanBuilder) -> tuple[list[int], list[str]] | None:
    hosts = np.flatnonzero(builder.fleet.columns.is_host).tolist()
    servers: list[str] = []
    for row in hosts:
        servers += builder.movable_on(row)
        if len(servers) * len(hosts) > _WHOLE_UP_TO:
            return None
    return hosts, servers


def _around(objective: Objective) -> tuple[list[int], list[str]]:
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
    objective: Objective, hosts: list[int], servers: list[str], seconds: float
) -> tuple[bool, bool]:
    """Return whether the draft gained, and whether nothing more can be gained here."""
    from berth.planner.moves.neighbourhood import Neighbourhood

    builder = objective.builder
    if not servers:
        return False, True
    part = Neighbourhood(builder, hosts, servers)
    best, steps = (objective.score(), len(builder.moved)), builder.steps()
    targets = {server: builder.host(server) for server in builder.moved}
    for proposal in part.proposals(*objective.cost(part), seconds, builder.deadline):
        builder.undo(0)
        wanted = {s: row for s, row in (targets | proposal).items() if row != builder.home(s)}
        ordered = replay(builder, wanted)
        if ordered:
            mark, proposed = builder.mark(), objective.score()
            objective.advance()  # The proposal may have left moves to spare.
            if objective.score() >= proposed:
                builder.undo(mark)
            if (objective.score(), len(builder.moved)) < best:
                return True, part.exhausted
        builder.restore(steps)
        if ordered:
            return False, part.exhausted
    return False, part.exhausted
