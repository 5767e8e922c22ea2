"""Routes for the autopilot, and for those who watch it."""

from berth.api.http.routing import Routes
from berth.api.native.operations import Call
from berth.model.schema.autopilot import ActionSpec, ActionView, AutopilotView, PauseSpec, TurnSpec
from berth.model.schema.specs import Spec
from berth.service.context.paging import Number, Page, PageSize
from berth.service.load import autopilot

routes = Routes()


class ActionQuery(Spec, frozen=True):
    before: Number = 2**62
    limit: PageSize = 100


@routes.get("/autopilot")
def show_autopilot(call: Call) -> AutopilotView:
    """Show which autopilot is acting, and whether it is paused."""
    return autopilot.show_autopilot(call.service, call.caller)


@routes.post("/autopilot/pause")
def pause_autopilot(call: Call, body: PauseSpec) -> AutopilotView:
    """Make every autopilot stand still, once the moves under way have ended."""
    return autopilot.set_pause(call.service, call.caller, body.reason)


@routes.post("/autopilot/resume")
def resume_autopilot(call: Call) -> AutopilotView:
    """End the pause."""
    return autopilot.set_pause(call.service, call.caller, None)


@routes.put("/autopilot/turn")
def take_turn(call: Call, body: TurnSpec) -> AutopilotView:
    """Take, extend or give up the turn to act, which one autopilot has at a time."""
    return autopilot.take_turn(call.service, call.caller, body)


@routes.get("/autopilot/actions")
def list_actions(call: Call, query: ActionQuery) -> Page[ActionView]:
    """List what the autopilot advised, did or held back from, and why, newest first."""
    return autopilot.list_actions(call.service, call.caller, query.before, query.limit)


@routes.post("/autopilot/actions", status=201)
def record_action(call: Call, body: ActionSpec) -> ActionView:
    """Add to the autopilot's log."""
    return autopilot.record_action(call.service, call.caller, body)
