"""Carrying a plan out. All state is the server's, so another run can take over from this one."""

from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from berth.client.mover import Mover
from berth.client.plan_run import Limits, Maintenance, PlanRun
from berth.client.plans import Plans
from berth.model.errors import Conflict, Invalid, NotFound
from berth.model.schema.plans import (
    Batch,
    Leftover,
    Move,
    MovingGoal,
    PlanSummary,
    PlanView,
    Rebalance,
    Repair,
    Rolling,
)

__all__ = ["Applier", "Limits", "RunResult"]


@dataclass(frozen=True)
class RunResult:
    """How a run ended. `status` is that of its last plan.

    If refusals kept it from finishing, `left` has all that remains, and why.
    """

    status: PlanSummary
    moved: list[Move]
    left: list[Leftover]


@dataclass(frozen=True)
class Applier:
    """Runs a plan through a mover, and plans the rest afresh when the mover refuses a server.

    With no `mover`, only the bookings move. `wait` is the seconds that Nova's allocations may take
    to follow a move. `tell` gets a line for each thing done. `maintain` is called for each host
    that a rolling plan has emptied.
    """

    plans: Plans
    mover: Mover | None
    limits: Limits = Limits()  # noqa: RUF009
    wait: float = 3600
    tell: Callable[[str], None] = lambda _: None
    maintain: Maintenance | None = None

    def run(self, plan: str, *, resume: bool = False) -> RunResult:
        """Raise a Conflict if the plan is stale, and MoveUncertain if a step is left under way."""
        view = self.plans.show(plan)
        moves = view.plan.moves if view.plan else []
        if self.mover is None and any(move.origin != "berth" for move in moves):
            raise Invalid("Only Nova can move its servers' allocations. Give a command or webhook.")
        runs = [self._run(view, resume=resume)]
        while len(runs) <= self.limits.replans and (goal := _rest_of(runs[-1])):
            runs.append(self._run(self._planned(goal, "The rest is planned afresh")))
        skipped = {id_: why for run in runs for id_, why in run.skipped.items()}
        last, moved = runs[-1], [move for run in runs for move in run.moved]
        left = [*skipped.values(), *last.not_reached()]
        left += _left_by_plans(runs, left) if left else []
        for group in dict.fromkeys(group for run in runs for group in run.split):
            if not self._reunite(group, list(skipped), moved, may_move=not last.gave_up):
                left.append(Leftover(group, "Only part of it has moved. Run `berth plan repair`."))
        return RunResult(self.plans.status(last.view.id), moved, left)

    def _run(self, view: PlanView, *, resume: bool = False) -> PlanRun:
        run = PlanRun(
            self.plans, view, self.mover, self.limits, self.wait, self.tell, self.maintain
        )
        run.carry_out(resume=resume)
        return run

    def _planned(self, goal: MovingGoal, why: str) -> PlanView:
        view = self.plans.wait(self.plans.create(goal).id)
        self.tell(f"{why}, as plan {view.id}.")
        return view

    def _reunite(self, group: str, pinned: list[str], moved: list[Move], *, may_move: bool) -> bool:
        """Bring an affinity group that half moved back to the member that could not."""
        if not (may_move and self.limits.replans):
            return False
        try:
            # The way back leaves any domain that the way out did.
            goal = Repair(groups=[group], pinned=pinned, within=[])
            view = self._planned(goal, f"Group {group} is brought together again")
        except (Conflict, NotFound):  # Its name is another project's too, or it is gone.
            return False
        run = self._run(view)
        moved += run.moved
        return not (run.unfinished() or view.plan is None or view.plan.left)


def _left_by_plans(runs: list[PlanRun], listed: list[Leftover]) -> list[Leftover]:
    """What the plans themselves could not empty. A new rolling plan has only the hosts to come."""
    kind, names = runs[0].view.kind, {each.name for each in listed}
    plans = {"rolling": runs, "drain": runs[-1:], "evacuate": runs[-1:]}.get(kind, [])
    found = (each for run in plans if run.view.plan for each in run.view.plan.left)
    return [each for each in found if each.name not in names]


def _rest_of(run: PlanRun) -> MovingGoal | None:
    """The goal for what a run could not do, if another plan might."""
    goal = run.view.goal
    if isinstance(goal, Batch) or run.gave_up:
        return None
    # A rebalance or a repair may get as far by moving other servers.
    if not (run.not_reached() or (run.skipped and isinstance(goal, Rebalance | Repair))):
        return None
    if isinstance(goal, Rolling):
        hosts = [step.emptied for step in run.unfinished().values() if step.emptied]
        goal = replace(goal, names=hosts, scope="host")
    made = sum(len(step.moves) for step in run.steps) - sum(
        len(step.moves) for step in run.unfinished().values()
    )
    return replace(goal, pinned=[*goal.pinned, *run.skipped], max_moves=goal.max_moves - made)
