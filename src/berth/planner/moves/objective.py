"""What a plan of moves is for, and how its search becomes a plan."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from berth.model.schema.plans import Ending, Figure, Leftover, LoadChange, Plan, Step
from berth.planner.moves.builder import PlanBuilder
from berth.planner.moves.loads import BookedLoads

_HEURISTIC_SECONDS = 1.0


class Objective(ABC):
    """The aim of a plan. Its methods speak of the builder's steps as they stand."""

    def __init__(self, builder: PlanBuilder) -> None:
        self.builder = builder
        self.fleet = builder.fleet

    @abstractmethod
    def advance(self) -> None:
        """Add what steps the heuristic can."""

    @abstractmethod
    def score(self) -> tuple[float, ...]:
        """Lower is better. Between equal scores, fewer moves are."""

    @abstractmethod
    def figures(self) -> list[Figure]:
        """The main figure comes first."""

    @abstractmethod
    def left(self) -> list[Leftover]:
        """What the plan does not achieve, and why."""

    def unbeatable(self) -> bool:
        """Whether a lower bound has been reached."""
        return False

    def improve(self) -> Ending:
        """Better the heuristic's plan, and say why that ended."""
        return "optimal" if self.unbeatable() else self.cut_short() or "settled"

    def cut_short(self) -> Ending | None:
        """Why the search may not go on, if it may not."""
        deadline = self.builder.deadline
        return None if deadline.left else "interrupted" if deadline.stopped else "time_limit"

    def written(self) -> tuple[Step, ...]:
        return self.builder.written()

    def warnings(self) -> list[str]:
        """What an operator should know before applying the plan."""
        return []

    def disables(self) -> list[str]:
        """The names of the hosts that applying the plan disables."""
        return []


def search(objective: Objective, classes: list[str]) -> Plan:
    """Make the plan, with the loads of these classes. The fleet is left as it was found."""
    builder = objective.builder
    loads = BookedLoads(builder.fleet, classes, builder.fleet.columns.is_host)
    before = loads.percents()
    try:
        builder.deadline.allow(_HEURISTIC_SECONDS)
        started = builder.deadline.spent
        objective.advance()
        builder.deadline.set_aside((builder.deadline.spent - started) / 4)
        ended = objective.improve()
        steps, figures, left = objective.written(), objective.figures(), objective.left()
        unverified, after = tuple(_unverified(builder)), loads.percents()
        changed = tuple(
            LoadChange(builder.fleet.columns.provider(row).name, int(before[row]), int(after[row]))
            for row in np.flatnonzero(before != after).tolist()
        )
        warnings = tuple(objective.warnings())
    finally:
        builder.undo(0)
    return Plan(
        steps,
        tuple(figures),
        tuple(left),
        # What rests on a need that was not checked is not known to be the best.
        "settled" if unverified and ended == "optimal" else ended,
        round(builder.deadline.spent, 2),
        unverified,
        warnings,
        changed,
        tuple(objective.disables()),
    )


def _unverified(builder: PlanBuilder) -> Iterator[Leftover]:
    reasons = ((server, why) for server, found in builder.doubts() for why in found)
    for server, reason in dict.fromkeys(reasons):
        yield Leftover(builder.name(server), reason)
