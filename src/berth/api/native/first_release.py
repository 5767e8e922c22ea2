"""Replies for the client of the first release, and the plans that it may apply.

That client skips an unknown field of a view, but refuses one in what users write: a fleet file or
a plan's goal. Its applier knows one kind of move, and takes one step at a time.
"""

from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from berth.api.native.operations import Call
from berth.model.errors import Conflict
from berth.model.schema.plans import (
    Batch,
    Drain,
    Evacuate,
    Goal,
    PlanView,
    Rebalance,
    Repair,
    Rolling,
)
from berth.model.schema.specs import (
    FlavorSpec,
    FleetSpec,
    GroupSpec,
    HostSpec,
    InventorySpec,
    PartSpec,
    ProviderSpec,
    Request,
    RuleSpec,
)
from berth.service.inventory import hosts
from berth.service.plans import plans

T = TypeVar("T")

_MAX_RATIO = 1e6
# The fields that it knows. Never add to them.
_FIELDS: dict[type, str] = {
    FleetSpec: "hosts scopes flavors groups",
    HostSpec: "name resources traits children labels",
    ProviderSpec: "name resources traits children",
    InventorySpec: "total reserved min_unit max_unit step_size allocation_ratio",
    FlavorSpec: "name resources traits labels parts isolate capabilities",
    PartSpec: "resources traits",
    GroupSpec: "name rules",
    RuleSpec: "policy scope max partitioned",
    Request: "name count flavor resources traits labels parts group partition metadata",
    Batch: "time_limit requests",
    Drain: "time_limit max_moves pinned names scope",
    Rebalance: "time_limit max_moves pinned aim resources",
    Repair: "time_limit max_moves pinned groups",
}


def is_calling(call: Call) -> bool:
    """Whether a request has that client's headers: HTTPX's own name, and a bearer token.

    Later clients name themselves. A script on bare HTTPX may look the same, so no read is refused.
    """
    request = call.request
    return (request.user_agent or "").startswith("python-httpx/") and request.auth is not None


def export_fleet(call: Call) -> FleetSpec:
    """The fleet, less what that client cannot read. Applying it leaves those things as they are."""
    return _known_part(hosts.export_fleet(call.service, call.caller, spell_out_specs=True))


def show_plan(call: Call, id_: str) -> PlanView:
    """A plan with the nearest goal that the client knows. The message says if that is not all."""
    view = plans.show_plan(call.service, call.caller, id_)
    goal, note = _known_part(_nearest(view.goal)), _refusal(call, view)
    if note is None and goal != view.goal:
        note = "Upgrade berth to see all of this plan's goal."
    # That client takes any message of a finished plan for a shortfall.
    if note is None or view.state == "done":
        return replace(view, goal=goal)
    return replace(view, goal=goal, message=f"{view.message} {note}".lstrip())


def check_can_apply(call: Call, id_: str) -> None:
    """Refuse every step of a plan that the client would get wrong, so that none is half applied."""
    call.caller.require("admin")
    if refusal := _refusal(call, plans.show_plan(call.service, call.caller, id_)):
        raise Conflict(f"{refusal} A script of your own must send its own User-Agent.")


def _refusal(call: Call, view: PlanView) -> str | None:
    reason = None if view.state == "done" else _unknown_work(call, view)
    return reason and f"Plan {view.id} {reason}. Upgrade berth to apply it."


def _unknown_work(call: Call, view: PlanView) -> str | None:
    if view.plan is None:
        return None
    if isinstance(view.goal, Rolling):
        return "empties hosts in waves"
    steps = view.plan.steps[view.done :]
    if view.ahead or view.plan.under_way(view.done, (), view.awaited) not in ([], [view.done + 1]):
        return "was begun several steps at a time"
    if any(step.planned for step in steps):
        return "has a move that was sent to another host than planned"
    moves = [move for step in steps for move in step.moves]
    if any(move.how == "cold" for move in moves):
        return "moves stopped servers"
    # That release drained a host whose agent was silent like any other, so its users expect that.
    dead = {move.source for move in moves if move.source and move.how == "restart"}
    if isinstance(view.goal, Evacuate) or hosts.any_marked_down(call.service, call.caller, dead):
        return "restarts the servers of dead hosts"
    return None


def _nearest(goal: Goal) -> Goal:
    """A goal of a kind that the client knows. The plan's own `kind` still tells the true one."""
    if isinstance(goal, Evacuate | Rolling):
        return Drain(
            goal.names or ["*"],
            goal.scope,
            time_limit=goal.time_limit,
            max_moves=goal.max_moves,
            pinned=goal.pinned,
        )
    if isinstance(goal, Rebalance) and goal.aim not in ("even", "pack"):
        return replace(goal, aim="pack")
    return goal


def _known_part(value: T) -> T:
    """A copy in which every later field has its default, and so is not sent."""
    known: Any = value
    if isinstance(value, Struct):
        names = _FIELDS[type(value)].split()
        known = type(value)(**{name: _known_part(getattr(value, name)) for name in names})
    elif isinstance(value, list):
        known = [_known_part(item) for item in value]
    elif isinstance(value, dict):
        known = {key: _known_part(item) for key, item in value.items() if _can_be_said(item)}
    return known  # type: ignore[no-any-return]


def _can_be_said(value: object) -> bool:
    """False for an inventory that Placement stores, but that release's fleet files refuse."""
    if not isinstance(value, InventorySpec):
        return True
    return not value.unchecked and 0 < value.allocation_ratio <= _MAX_RATIO
