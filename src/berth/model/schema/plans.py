"""Plans: what is asked for, and the steps that get there. Also a storage format, like records."""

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
    that is further over.
    """

    aim: Literal["even", "pack", "room"] = "even"
    resources: Annotated[list[Name], Meta(max_length=MAX_CLASSES)] = field(default_factory=list)
    max_moves: MoveCount = 100
    tolerance: Annotated[float, Meta(ge=0, le=100)] = 0
    flavor: Name | None = None
    by: Literal["booked", "measured"] = "booked"
    allow_overcommit: bool = False


class Repair(_Moving, frozen=True, tag="repair"):
    """Bring these groups, or all, back within their hard rules, and with `soft` their soft ones."""

    groups: Names = field(default_factory=list)
    soft: bool = False


MovingGoal = Drain | Evacuate | Rolling | Rebalance | Repair
Goal = Batch | Drain | Rebalance | Repair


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


class Plan(Struct, frozen=True):
    """`ended` says why the search did: nothing is better, or nothing better was found."""

    steps: tuple[Step, ...]
    figures: tuple[Figure, ...]
    left: tuple[Leftover, ...]
    ended: Ending
    seconds: float
    unverified: tuple[Leftover, ...] = ()

    @property
    def moves(self) -> list[Move]:
        return [move for step in self.steps for move in step.moves]


class Progress(Struct, frozen=True):
    """A search under way. `best` describes its best plan so far."""

    seconds: float
    time_limit: float
    best: str


class PlanSummary(View, frozen=True):
    """`done` counts whole steps. `awaited` has the ids of the servers that are being moved."""

    id: str
    kind: str
    state: PlanState
    message: str
    steps: int
    done: int
    awaited: list[str]
    created_at: datetime


class PlanView(PlanSummary, frozen=True):
    """`plan` is null until the search has ended."""

    goal: Goal
    plan: Plan | None


class BeginSpec(Spec, frozen=True):
    """Steps count from 1. `resume` takes over a step that another applier began."""

    step: Positive
    resume: bool = False


class ConfirmSpec(Spec, frozen=True):
    step: Positive
    server: Name


class AbortSpec(Spec, frozen=True):
    reason: Text = "It was called off."
