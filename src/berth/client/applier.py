"""Carrying a plan out. All state is the server's, so another run can take over from this one."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import asdict

from berth.client.hooks import Hook
from berth.client.mover import MoveFailed, MoveRequest, MoveUncertain
from berth.client.plans import Plans
from berth.model.errors import Conflict, Invalid, NotFound
from berth.model.limits import MAX_NAME
from berth.model.schema.plans import AbortSpec, BeginSpec, ConfirmSpec, Move, PlanSummary, PlanView

_POLL_SECONDS = 1.0


@dataclass(frozen=True)
class Applier:
    """With no `hook`, only the bookings move. `wait` is for Nova's allocations to follow."""

    plans: Plans
    view: PlanView
    hook: Hook | None
    wait: float
    on_move: Callable[[int, Move], None]

    def run(self, *, resume: bool = False) -> PlanSummary:
        """Return once every step is done. Raise at the first that is not."""
        steps = self.view.plan.steps if self.view.plan else ()
        if self.hook is None and any(m.origin != "berth" for step in steps for m in step.moves):
            raise Invalid("Only Nova can move its servers' allocations. Give a command or webhook.")
        status: PlanSummary = self.view
        while status.state != "done":
            number, resumed = status.done + 1, bool(status.awaited)
            status = self.plans.begin(self.view.id, BeginSpec(number, resume and resumed))
            if status.state == "stale":
                raise Conflict(status.message)
            for move in steps[number - 1].moves if status.awaited else ():
                if move.server in status.awaited:
                    self.on_move(number, move)
                    where = {"plan": self.view.id, "step": number, "group": steps[number - 1].group}
                    status = self._move(MoveRequest(**dict(asdict(move), **where), resumed=resumed))
        return status

    def _move(self, move_request: MoveRequest) -> PlanSummary:
        try:
            if self.hook and not (move_request.resumed and self._needs_no_hook(move_request)):
                self.hook(move_request)
            return self._confirm(move_request)
        except (MoveFailed, MoveUncertain) as error:
            # A second call may fail just because the first one worked.
            if isinstance(error, MoveUncertain) or move_request.resumed:
                raise MoveUncertain(f"{error} {how_to_go_on(self.view.id)}") from None
            reason = "".join(filter(str.isprintable, f"{error} {move_request.name} has not moved."))
            status = self.plans.abort(self.view.id, AbortSpec(reason[:MAX_NAME]))
            raise MoveFailed(status.message) from None

    def _needs_no_hook(self, move_request: MoveRequest) -> bool:
        """Whether Nova has begun the move already, or the server is gone."""
        try:
            return self.plans.client.server(move_request.server).host == move_request.target
        except NotFound:
            return True

    def _confirm(self, move_request: MoveRequest) -> PlanSummary:
        deadline, spec = (
            time.monotonic() + self.wait,
            ConfirmSpec(move_request.step, move_request.server),
        )
        while move_request.server in (status := self.plans.confirm(self.view.id, spec)).awaited:
            if time.monotonic() >= deadline:
                raise MoveUncertain(
                    f"After {self.wait:g} s, the allocations of {move_request.name} "
                    f"are not yet on {move_request.target} alone."
                )
            time.sleep(_POLL_SECONDS)
        return status


def how_to_go_on(plan: str) -> str:
    return (
        f"The step is still under way. Try it again with `berth plan apply {plan} --resume`, "
        f"or see where the machine is and run `berth plan confirm {plan} SERVER` if it moved, "
        f"`berth plan abort {plan}` if not."
    )
