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
MoveCount = Annotated[int, Meta(ge=0, le=MAX_MOVES)]
Ending = Literal["optimal", "settled", "time_limit", "interrupted"]


class _Goal(Spec, frozen=True, kw_only=True, tag_field="kind"):
    time_limit: Seconds = 30.0

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)


class Batch(_Goal, frozen=True, tag="batch"):
    """Place these servers on as few hosts as possible: all of them, or none."""

    requests: Annotated[list[Request], Meta(min_length=1, max_length=MAX_BATCH)]


class _Moving(_Goal, frozen=True, kw_only=True):
    max_moves: MoveCount = MAX_MOVES
    pinned: Names = field(default_factory=list)


class Drain(_Moving, frozen=True, tag="drain"):
    """Empty these hosts or, under another `scope`, these domains."""

    names: Annotated[list[Name], Meta(min_length=1, max_length=MAX_MOVES)]
    scope: Name = "host"


class Rebalance(_Moving, frozen=True, kw_only=True, tag="rebalance"):
    """`even` lowers the highest loads, judged on `resources`. `pack` frees hosts."""

    aim: Literal["even", "pack"] = "even"
    resources: Annotated[list[Name], Meta(max_length=MAX_CLASSES)] = field(default_factory=list)
    max_moves: MoveCount = 100


class Repair(_Moving, frozen=True, tag="repair"):
    """Bring these groups, or all, back within their hard rules."""

    groups: Names = field(default_factory=list)


Goal = Batch | Drain | Rebalance | Repair


class Move(Struct, frozen=True):
    """One server goes to the host `target`. A new one has no id or `source` yet."""

    server: str
    name: str
    origin: Origin
    source: str | None
    target: str
    allocations: dict[str, dict[str, int]]


class Step(Struct, frozen=True):
    """Moves that are booked at once. `group` marks an affinity group that changes domain."""

    moves: tuple[Move, ...]
    group: str | None = None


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
