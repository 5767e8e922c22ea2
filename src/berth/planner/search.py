"""The search behind drains, rebalances and repairs: a heuristic, then CP-SAT part by part."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from berth.fleet.arrays import Mask
from berth.model.plans import Ending, Figure, Leftover, Plan
from berth.planner.draft import Draft
from berth.planner.ordering import replay
from berth.planner.usage import capacity_of, free_of

if TYPE_CHECKING:
    from berth.planner.neighbourhood import Neighbourhood

_WHOLE_UP_TO = 600  # Hosts x movable servers.
_MOST_SERVERS = 60
_SECONDS_EACH = 1.0
_PATIENCE = 100  # Neighbourhoods in a row that may bring nothing.
_IMPORT_SECONDS = 0.7
_HEURISTIC_SECONDS = 1.0


class Aim(ABC):
    """What a plan is for. Methods speak of the draft as it stands."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.fleet = draft.fleet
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


def search(aim: Aim) -> Plan:
    """Leaves the fleet as it was found."""
    draft = aim.draft
    try:
        draft.effort.allow(_HEURISTIC_SECONDS)
        started = draft.effort.spent
        aim.advance()
        draft.effort.set_aside((draft.effort.spent - started) / 4)
        ended = _improve(aim)
        steps, figures, left = draft.written(), aim.figures(), aim.left()
        return Plan(steps, tuple(figures), tuple(left), ended, round(draft.effort.spent, 2))
    finally:
        draft.undo(0)


def _improve(aim: Aim) -> Ending:
    effort, idle = aim.draft.effort, 0
    while not aim.unbeatable():
        main = aim.figures()[0]
        effort.report(f"{main.name} {main.after:,g}, in {len(aim.draft.moved):,} moves")
        if effort.left <= (0 if idle else _IMPORT_SECONDS):
            return "interrupted" if effort.stopped else "time_limit"
        if idle == _PATIENCE:
            return "settled"
        if everything := _everything(aim.draft):
            _, exhausted = _solve(aim, *everything, effort.left)
            if exhausted or effort.left:
                # The model has no provider trees or soft rules, so it proves nothing about them.
                return "optimal" if exhausted and aim.draft.plain else "settled"
        else:
            gained, _ = _solve(aim, *_around(aim), _SECONDS_EACH)
            idle = 0 if gained else idle + 1
    return "optimal"


def _everything(draft: Draft) -> tuple[list[int], list[str]] | None:
    hosts = np.flatnonzero(draft.fleet.columns.is_host).tolist()
    servers: list[str] = []
    for row in hosts:
        servers += draft.movable_on(row)
        if len(servers) * len(hosts) > _WHOLE_UP_TO:
            return None
    return hosts, servers


def _around(aim: Aim) -> tuple[list[int], list[str]]:
    """The hosts in focus, and those that their newcomers left, so that a move can be taken back."""
    draft, hosts = aim.draft, list(dict.fromkeys(aim.focus()))
    share = max(4, _MOST_SERVERS // max(len(hosts), 1))
    servers: list[str] = []
    for place, row in enumerate(hosts):
        found = draft.movable_on(row)
        aim.rng.shuffle(found)
        servers += found[: _MOST_SERVERS if place == 0 else share]
    return list(dict.fromkeys([*hosts, *map(draft.home, servers)])), servers


def _solve(aim: Aim, hosts: list[int], servers: list[str], seconds: float) -> tuple[bool, bool]:
    """Return whether the draft gained, and whether nothing more can be gained here."""
    from berth.planner.neighbourhood import Neighbourhood

    draft = aim.draft
    if not servers:
        return False, True
    part = Neighbourhood(draft, hosts, servers)
    best, steps = (aim.score(), len(draft.moved)), draft.steps()
    targets = {server: draft.host(server) for server in draft.moved}
    for proposal in part.proposals(*aim.cost(part), seconds, draft.effort):
        draft.undo(0)
        wanted = {s: row for s, row in (targets | proposal).items() if row != draft.home(s)}
        ordered = replay(draft, wanted)
        if ordered:
            mark, proposed = draft.mark(), aim.score()
            aim.advance()  # The proposal may have left moves to spare.
            if aim.score() >= proposed:
                draft.undo(mark)
            if (aim.score(), len(draft.moved)) < best:
                return True, part.exhausted
        draft.restore(steps)
        if ordered:
            return False, part.exhausted
    return False, part.exhausted
