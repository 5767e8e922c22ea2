"""Routes for plans and for capacity."""

from berth.api.http.routing import Routes
from berth.api.native import first_release
from berth.api.native.operations import Call
from berth.model.schema.capacity import Capacity, CapacityQuery, FailureQuery, Failures
from berth.model.schema.plans import AbortSpec, BeginSpec, ConfirmSpec, Goal, PlanSummary, PlanView
from berth.model.schema.specs import Name
from berth.service.context.paging import Page, Paging
from berth.service.plans import applying, capacity, plans

routes = Routes()


class FlavorsQuery(Paging, frozen=True):
    by: Name | None = None


@routes.get("/capacity")
def list_capacity(call: Call, query: FlavorsQuery) -> Page[Capacity]:
    """Say how many more of each flavor fit, and what limits it; with `by`, in each domain."""
    return capacity.of_flavors(call.service, call.caller, query, query.by)


@routes.post("/capacity")
def show_capacity(call: Call, body: CapacityQuery) -> Capacity:
    """Say how many more servers like those of a request fit, under its group's rules."""
    return capacity.of_request(call.service, call.caller, body)


@routes.post("/capacity/failures")
def check_failures(call: Call, body: FailureQuery) -> Failures:
    """Say whether every server would still fit if any one domain were lost."""
    return capacity.after_failure(call.service, call.caller, body)


@routes.post("/plans", status=202)
def create_plan(call: Call, body: Goal) -> PlanSummary:
    """Start the search for a plan of any kind. Nothing is changed."""
    return plans.create_plan(call.service, call.caller, body)


@routes.get("/plans")
def list_plans(call: Call, query: Paging) -> Page[PlanSummary]:
    """List recent plans, oldest first."""
    return plans.list_plans(call.service, call.caller, query)


@routes.get("/plans/{plan}")
def show_plan(call: Call, plan: str) -> PlanView:
    """Show a plan, or the progress of its search."""
    if first_release.is_calling(call):
        return first_release.show_plan(call, plan)
    return plans.show_plan(call.service, call.caller, plan)


@routes.delete("/plans/{plan}")
def delete_plan(call: Call, plan: str) -> None:
    """Forget a plan. The steps that were applied stay."""
    plans.delete_plan(call.service, call.caller, plan)


@routes.post("/plans/{plan}/stop")
def stop_plan(call: Call, plan: str) -> PlanSummary:
    """End the search early, with its best plan so far."""
    return plans.stop_plan(call.service, call.caller, plan)


@routes.post("/plans/{plan}/begin")
def begin_step(call: Call, plan: str, body: BeginSpec) -> PlanSummary:
    """Check a step and book its targets. If it no longer holds, the state is `stale`."""
    if first_release.is_calling(call):
        first_release.check_can_apply(call, plan)
    return applying.begin_step(call.service, call.caller, plan, body)


@routes.post("/plans/{plan}/confirm")
def confirm_move(call: Call, plan: str, body: ConfirmSpec) -> PlanSummary:
    """Say that a server has moved. One of Nova's stays `awaited` until its allocations agree."""
    return applying.confirm_move(call.service, call.caller, plan, body)


@routes.post("/plans/{plan}/abort")
def abort_step(call: Call, plan: str, body: AbortSpec) -> PlanSummary:
    """Roll back the moves under way that were not confirmed."""
    return applying.abort_step(call.service, call.caller, plan, body)
