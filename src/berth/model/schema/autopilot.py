"""What the autopilot keeps on the server: whose turn it is, the pause switch, and its log."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from berth.model.schema.specs import Name, Spec, Text
from berth.model.schema.views import View

MAX_ACTION_MOVES = 200
MAX_REASON = 2_000

Task = Literal["evacuate", "repair", "rebalance"]
# `began` is followed by `done`, `stopped` or `failed`, from this autopilot or from the next.
Stage = Literal["advised", "held", "began", "done", "stopped", "failed"]
ACTING: tuple[Stage, ...] = ("began", "done", "stopped", "failed")


class TurnSpec(Spec, frozen=True):
    """An autopilot's claim to be the one that acts, for some `seconds`. 0 gives the turn up."""

    holder: Name
    seconds: Annotated[float, Meta(ge=0, le=3600)]


class PauseSpec(Spec, frozen=True):
    reason: Text = ""


class Pause(View, frozen=True):
    at: datetime
    user: str
    reason: str


class AutopilotView(View, frozen=True):
    """`holder` names the autopilot whose turn it is."""

    holder: str | None
    paused: Pause | None


class ActionMove(Struct, frozen=True, forbid_unknown_fields=True):
    server: Name
    name: Name
    source: Name
    target: Name


class ActionSpec(Spec, frozen=True, kw_only=True, omit_defaults=False):
    """One entry of the log. `moves` are those planned or, once it has ended, those made."""

    holder: Name
    task: Task | None  # None if it held back from every task.
    stage: Stage
    reason: Annotated[str, Meta(max_length=MAX_REASON)]
    plan: Name | None = None
    hosts: Annotated[list[Name], Meta(max_length=MAX_ACTION_MOVES)] = field(default_factory=list)
    moves: Annotated[list[ActionMove], Meta(max_length=MAX_ACTION_MOVES)] = field(
        default_factory=list
    )


class ActionView(ActionSpec, frozen=True, kw_only=True, forbid_unknown_fields=False):
    number: int
    at: datetime
