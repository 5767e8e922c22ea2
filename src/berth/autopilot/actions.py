"""Turning a plan into advice or into moves, and writing each into the autopilot's log."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import takewhile

from berth.autopilot.metrics import AutopilotMetrics
from berth.autopilot.policy import StandingStill
from berth.autopilot.turn import NotOurTurn
from berth.client.applier import Applier
from berth.client.autopilot import AutopilotClient
from berth.client.plans import Plans
from berth.model.errors import BerthError, Unavailable
from berth.model.schema.autopilot import (
    ACTING,
    MAX_ACTION_MOVES,
    MAX_REASON,
    ActionMove,
    ActionSpec,
    ActionView,
    Stage,
    Task,
)
from berth.model.schema.plans import AbortSpec, BeginSpec, Move, PlanSummary, PlanView


@dataclass
class ActionLog:
    """`tell` gets each entry once the server has it."""

    server: AutopilotClient
    holder: str
    metrics: AutopilotMetrics
    tell: Callable[[ActionView], None]
    written: int = 0

    def write(
        self,
        task: Task | None,
        stage: Stage,
        reason: str,
        plan: str | None = None,
        moves: Sequence[Move] = (),
        hosts: Sequence[str] = (),
    ) -> ActionView:
        listed = [ActionMove(m.server, m.name, m.source or "", m.target) for m in moves]
        spec = ActionSpec(
            holder=self.holder,
            task=task,
            stage=stage,
            reason=reason[:MAX_REASON],
            plan=plan,
            hosts=list(hosts[:MAX_ACTION_MOVES]),
            moves=listed[:MAX_ACTION_MOVES],
        )
        entry = self.server.record(spec)
        self.metrics.actions.labels(task or "", stage).inc()
        self.written += 1
        self.tell(entry)
        return entry

    def since(self, then: datetime) -> list[ActionView]:
        return list(takewhile(lambda action: action.at > then, self.server.actions()))

    def unfinished(self) -> ActionView | None:
        """What an autopilot began, and was cut off from ending."""
        last = next((action for action in self.server.actions() if action.stage in ACTING), None)
        return last if last and last.stage == "began" else None


@dataclass(frozen=True)
class _GatedPlans(Plans):
    """Tells `gate` of each step, and whether it is a new one. If that raises, the run stops."""

    gate: Callable[[bool], None]

    def begin(self, plan: str, spec: BeginSpec) -> PlanSummary:
        self.gate(not spec.resume)
        return super().begin(plan, spec)


def carry_out(
    began: ActionView, applier: Applier, gate: Callable[[bool], None], log: ActionLog
) -> None:
    """Apply the plan of an action, from wherever it has got to, and log how that ended.

    If Berth cannot be reached or the turn is lost, the action stays open for the next round.
    """
    assert began.plan is not None
    plans = applier.plans
    # A plan's targets and size are what the log, the budget and the forecast allowed for.
    limits = replace(applier.limits, replans=0)
    limits = limits if began.task == "evacuate" else replace(limits, tries=1)
    gated = replace(applier, plans=_GatedPlans(plans.client, gate), limits=limits)
    stage: Stage
    try:
        left = gated.run(began.plan, resume=True).left
        stage = "failed" if left else "done"
        reason = " ".join(f"{each.name}: {each.reason}" for each in left) or "Every move was made."
    except (Unavailable, NotOurTurn):
        raise
    except StandingStill as held:
        stage, reason = "stopped", str(held)
    except BerthError as error:
        stage, reason = "failed", str(error)
    view = next((plans.show(plan.id) for plan in plans.all() if plan.id == began.plan), None)
    if view and view.state == "applying" and not view.awaited:
        plans.abort(view.id, AbortSpec("The autopilot stopped before its next step."))
    made = _moves_made(view) if view else []
    log.write(began.task, stage, reason, began.plan, made, began.hosts)
    log.metrics.moves.labels(began.task).inc(len(made))


def _moves_made(view: PlanView) -> list[Move]:
    steps = enumerate(view.plan.steps if view.plan else (), 1)
    return [move for n, step in steps if n <= view.done or n in view.ahead for move in step.moves]
