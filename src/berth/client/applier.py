"""Carrying a plan out. All state is the server's, so another run can take over from this one."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import asdict

from berth.client.hooks import Errand, Hook, MoveFailed, MoveUncertain
from berth.client.plans import Plans
from berth.model.errors import Conflict, Invalid, NotFound
from berth.model.limits import MAX_NAME
from berth.model.plans import AbortSpec, BeginSpec, ConfirmSpec, Move, PlanSummary, PlanView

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
                    status = self._move(Errand(**dict(asdict(move), **where), resumed=resumed))
        return status

    def _move(self, errand: Errand) -> PlanSummary:
        try:
            if self.hook and not (errand.resumed and self._needs_no_hook(errand)):
                self.hook(errand)
            return self._confirm(errand)
        except (MoveFailed, MoveUncertain) as error:
            # A second call may fail just because the first one worked.
            if isinstance(error, MoveUncertain) or errand.resumed:
                raise MoveUncertain(f"{error} {how_to_go_on(self.view.id)}") from None
            reason = "".join(filter(str.isprintable, f"{error} {errand.name} has not moved."))
            status = self.plans.abort(self.view.id, AbortSpec(reason[:MAX_NAME]))
            raise MoveFailed(status.message) from None

    def _needs_no_hook(self, errand: Errand) -> bool:
        """Whether Nova has begun the move already, or the server is gone."""
        try:
            return self.plans.client.server(errand.server).host == errand.target
        except NotFound:
            return True

    def _confirm(self, errand: Errand) -> PlanSummary:
        deadline, spec = time.monotonic() + self.wait, ConfirmSpec(errand.step, errand.server)
        while errand.server in (status := self.plans.confirm(self.view.id, spec)).awaited:
            if time.monotonic() >= deadline:
                raise MoveUncertain(
                    f"After {self.wait:g} s, the allocations of {errand.name} "
                    f"are not yet on {errand.target} alone."
                )
            time.sleep(_POLL_SECONDS)
        return status


def how_to_go_on(plan: str) -> str:
    return (
        f"The step is still under way. Try it again with `berth plan apply {plan} --resume`, "
        f"or see where the machine is and run `berth plan confirm {plan} SERVER` if it moved, "
        f"`berth plan abort {plan}` if not."
    )
