"""Plans: what is asked for, and the steps that get there. Also a storage format, like records."""

from collections.abc import Collection, Iterator
from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from berth.model.limits import MAX_CLASSES
from berth.model.records import Origin, PlanState
from berth.model.schema.specs import Name, Positive, Request, Spec, Text
from berth.model.schema.views import View

MAX_SECONDS = 600
MAX_MOVES = 10_000
MAX_BATCH = 10_000  # Servers.

Seconds = Annotated[float, Meta(gt=0, le=MAX_SECONDS)]
Names = Annotated[list[Name], Meta(max_length=MAX_MOVES)]
SomeNames = Annotated[list[Name], Meta(min_length=1, max_length=MAX_MOVES)]
MoveCount = Annotated[int, Meta(ge=0, le=MAX_MOVES)]
Ending = Literal["optimal", "settled", "time_limit", "interrupted"]
How = Literal["live", "cold", "restart"]


class _Goal(Spec, frozen=True, kw_only=True, tag_field="kind"):
    time_limit: Seconds = 30.0

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)


class Batch(_Goal, frozen=True, tag="batch"):
    """Place these servers on as few hosts as possible: all of them, or none."""

    requests: Annotated[list[Request], Meta(min_length=1, max_length=MAX_BATCH)]


class _Moving(_Goal, frozen=True, kw_only=True):
    """A goal that moves servers.

    No move leaves its domain under a label key of `within`, which by default is the availability
    zone. Hosts in `avoid` take nothing. With `staging`, a server may move more than once.
    """

    max_moves: MoveCount = MAX_MOVES
    pinned: Names = field(default_factory=list)
    within: Annotated[list[Name], Meta(max_length=MAX_CLASSES)] | None = None
    avoid: Names = field(default_factory=list)
    staging: bool = False


class Drain(_Moving, frozen=True, tag="drain"):
    """Empty these hosts or, under another `scope`, these domains.

    The hard rules of the groups in `allow_breach` may be broken until a repair.
    """

    names: SomeNames
    scope: Name = "host"
    allow_breach: Names = field(default_factory=list)


class Evacuate(_Moving, frozen=True, tag="evacuate"):
    """Restart the servers of these dead hosts, or domains, elsewhere."""

    names: SomeNames
    scope: Name = "host"


class Rolling(_Moving, frozen=True, tag="rolling"):
    """Empty these hosts or domains, or else all hosts, in turn, in the fewest waves."""

    names: Names = field(default_factory=list)
    scope: Name = "host"


class Rebalance(_Moving, frozen=True, kw_only=True, tag="rebalance"):
    """`even` evens out the load of `resources`, `pack` frees hosts, `room` is for a `flavor`.

    `tolerance` is the points of load between hosts that are not worth a move. Under
    `allow_overcommit`, a host may go past its capacity in an overcommitted class, to relieve one
    that is further over. By measured load, only hosts expected to pass `above` percent give any.
    """

    aim: Literal["even", "pack", "room"] = "even"
    resources: Annotated[list[Name], Meta(max_length=MAX_CLASSES)] = field(default_factory=list)
    max_moves: MoveCount = 100
    tolerance: Annotated[float, Meta(ge=0, le=100)] = 0
    flavor: Name | None = None
    by: Literal["booked", "measured"] = "booked"
    allow_overcommit: bool = False
    above: Annotated[float, Meta(ge=0, le=1000)] = 0


class Repair(_Moving, frozen=True, tag="repair"):
    """Bring these groups, or all, back within their hard rules, and with `soft` their soft ones."""

    groups: Names = field(default_factory=list)
    soft: bool = False


MovingGoal = Drain | Evacuate | Rolling | Rebalance | Repair
Goal = Batch | MovingGoal


def disabled_reason(kind: str, plan: str) -> str:
    """What a host says when a plan of this kind has disabled it."""
    return f"{'Drained' if kind == 'drain' else 'Emptied for maintenance'} by plan {plan}."


class Move(Struct, frozen=True):
    """One server goes to the host `target`. A new one has no id or `source` yet.

    A running or paused guest moves `live`, a stopped one `cold`; that of a dead host `restart`s.
    """

    server: str
    name: str
    origin: Origin
    source: str | None
    target: str
    allocations: dict[str, dict[str, int]]
    how: How = "live"


class Step(Struct, frozen=True):
    """Moves that are booked at once. `group` marks an affinity group that changes domain.

    `after` has the numbers of the steps that must be done first; null means all before it. In a
    rolling plan each step belongs to a `wave`, and one with no moves is the maintenance of the
    host `emptied`. If the mover refused the planned target, `planned` keeps the original moves.
    """

    moves: tuple[Move, ...]
    group: str | None = None
    after: tuple[int, ...] | None = None
    wave: int | None = None
    emptied: str | None = None
    planned: tuple[Move, ...] = ()

    @property
    def subjects(self) -> list[str]:
        """What is awaited while the step runs: its servers' ids, or its host's name."""
        return [self.emptied] if self.emptied else [move.server for move in self.moves]


class Figure(Struct, frozen=True):
    """A measure of the fleet. No plan within the limits can get below `bound`."""

    name: str
    before: float
    after: float
    bound: float | None = None


class Leftover(Struct, frozen=True):
    """A server, host or group that the plan could not deal with, and why."""

    name: str
    reason: str


class LoadChange(Struct, frozen=True):
    """The booked share of a host's fullest class, in percent."""

    name: str
    before: int
    after: int


class Plan(Struct, frozen=True):
    """Steps, and what they achieve. `ended` says why the search did.

    `unverified` has the servers that move with a need that Berth could not check. `loads` has the
    hosts whose load changes. Applying the plan disables the hosts in `disables`.

    Methods take progress as a plan's status gives it: the first `done` steps, and those `ahead`.
    """

    steps: tuple[Step, ...]
    figures: tuple[Figure, ...]
    left: tuple[Leftover, ...]
    ended: Ending
    seconds: float
    unverified: tuple[Leftover, ...] = ()
    warnings: tuple[str, ...] = ()
    loads: tuple[LoadChange, ...] = ()
    disables: tuple[str, ...] = ()

    @property
    def moves(self) -> list[Move]:
        return [move for step in self.steps for move in step.moves]

    def may_begin(self, number: int, done: int, ahead: Collection[int]) -> bool:
        """Whether a step is unfinished, and all that it waits for is finished."""
        if number == done + 1:
            return True
        if not done < number <= len(self.steps) or number in ahead:
            return False
        step = self.steps[number - 1]
        return (
            step.after is not None
            and step.wave == self.steps[done].wave
            and all(other <= done or other in ahead for other in step.after)
        )

    def under_way(self, done: int, ahead: Collection[int], awaited: Collection[str]) -> list[int]:
        """The numbers of the steps that these servers and hosts are awaited for."""
        waiting, numbers = set(awaited), []
        for number, step in self._unfinished(done, ahead):
            if not waiting:
                break
            if not waiting.isdisjoint(step.subjects):
                numbers.append(number)
                waiting.difference_update(step.subjects)
        return numbers

    def hosts_of_wave(self, wave: int, done: int = 0, ahead: Collection[int] = ()) -> list[str]:
        """The hosts of a wave whose maintenance is not finished."""
        steps = (step for _, step in self._unfinished(done, ahead))
        return [step.emptied for step in steps if step.wave == wave and step.emptied]

    def _unfinished(self, done: int, ahead: Collection[int]) -> Iterator[tuple[int, Step]]:
        finished = set(ahead)
        return (pair for pair in enumerate(self.steps[done:], done + 1) if pair[0] not in finished)


class Progress(Struct, frozen=True):
    """A search under way. `best` describes its best plan so far."""

    seconds: float
    time_limit: float
    best: str


class PlanSummary(View, frozen=True):
    """How far a plan has got. The first `done` steps are finished, and so are those `ahead`.

    `awaited` has the ids of the servers being moved, and the names of the hosts in maintenance.
    """

    id: str
    kind: str
    state: PlanState
    message: str
    steps: int
    done: int
    awaited: list[str]
    created_at: datetime
    ahead: tuple[int, ...] = ()


class PlanView(PlanSummary, frozen=True, kw_only=True):
    """`plan` is null until the search has ended."""

    goal: Goal
    plan: Plan | None


class BeginSpec(Spec, frozen=True):
    """Steps count from 1. `resume` takes over a step that another applier began.

    A step begun `alongside` runs while others are under way. With `not_on`, the step's one server
    goes to the best host that is not among those. If either cannot be, the answer is 409.
    """

    step: Positive
    resume: bool = False
    alongside: bool = False
    not_on: Names = field(default_factory=list)


class ConfirmSpec(Spec, frozen=True):
    """`server` is the id of one that has moved, or the name of a host whose maintenance is over."""

    step: Positive
    server: Name


class AbortSpec(Spec, frozen=True):
    """Roll back one `step`, or else all that are under way and call the plan off."""

    reason: Text = "It was called off."
    step: Positive | None = None
