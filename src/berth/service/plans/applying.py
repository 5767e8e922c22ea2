"""The server's half of applying a plan: begin a step, then confirm each of its moves, or abort it.

Nothing here moves a machine or runs a command. The applier does that between these calls. Several
steps may be under way at once, and they may finish in any order that their `after` allows.
"""

from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from berth.fleet.edits.moves import hold, release
from berth.fleet.fleet import Fleet
from berth.fleet.transaction import Transaction
from berth.model.errors import Conflict, Invalid, NotFound, quoted
from berth.model.records import MIGRATION, Allocations, PlanStatus, PlanText
from berth.model.schema.plans import (
    AbortSpec,
    Batch,
    BeginSpec,
    ConfirmSpec,
    Goal,
    Move,
    MovingGoal,
    Plan,
    PlanSummary,
    Rebalance,
    Step,
)
from berth.planner.moves import steps
from berth.planner.moves.goal_names import move_rules
from berth.planner.moves.retarget import retargeted
from berth.service.context.access import Caller
from berth.service.context.service import Service
from berth.service.observability.journals import record_event
from berth.service.plans import emptied_hosts
from berth.service.plans.batches import book_batch
from berth.service.plans.plans import find_plan, read_text, summary, update


@dataclass(frozen=True)
class _StoredPlan:
    """A plan as a write finds it."""

    tx: Transaction
    status: PlanStatus
    goal: Goal
    plan: Plan

    def step(self, number: int) -> Step:
        """A step by its number. A plan with none still takes one call to be applied."""
        return self.plan.steps[number - 1] if number <= len(self.plan.steps) else Step(())

    def is_finished(self, number: int) -> bool:
        return number <= self.status.done or number in self.status.ahead

    def under_way(self) -> list[int]:
        return self.plan.under_way(self.status.done, self.status.ahead, self.status.awaited)


def begin_step(service: Service, caller: Caller, id_: str, spec: BeginSpec) -> PlanSummary:
    """Check the step against the fleet as it is, and book its targets. Or mark the plan stale."""
    caller.require("admin")

    def work(tx: Transaction) -> PlanStatus:
        stored = _load(tx, id_)
        _check_turn(stored, spec)
        if spec.step in stored.under_way():
            return stored.status
        mark = tx.mark()
        try:
            return _begin(stored, caller, spec)
        except (Conflict, NotFound, Invalid) as error:
            if spec.alongside or spec.not_on:
                # That says nothing against the plan itself.
                raise Conflict(str(error)) from None
            tx.rollback(mark)
            emptied_hosts.end_waves(tx, id_)
            message = f"Step {spec.step} no longer holds: {error} Ask for a new plan."
            return update(tx, stored.status, state="stale", message=message)

    return summary(service.store.write(work))


def confirm_move(service: Service, caller: Caller, id_: str, spec: ConfirmSpec) -> PlanSummary:
    """A server of Nova's stays awaited until its allocations show that it has moved."""
    caller.require("admin")

    def work(tx: Transaction) -> PlanStatus:
        stored = _load(tx, id_)
        status, step = stored.status, stored.step(spec.step)
        if spec.server not in step.subjects:
            raise Invalid(f"Step {spec.step} does not move the server {quoted(spec.server)}.")
        if stored.is_finished(spec.step):
            return status  # A repeat, after a lost reply.
        if spec.step not in stored.under_way():
            raise Conflict(f"Step {spec.step} of plan {id_} is not under way.")
        if spec.server not in status.awaited:
            return status
        move = next((move for move in step.moves if move.server == spec.server), None)
        if move is None:
            emptied_hosts.end_maintenance(tx, id_, spec.server)
        elif move.origin == "berth":
            _hand_over(tx, id_, move)
        elif not _has_moved(tx.fleet, status, move):
            return status
        awaited = {key: held for key, held in status.awaited.items() if key != spec.server}
        if awaited.keys() & step.subjects:
            return update(tx, status, awaited=awaited)
        return _end_step(stored, spec.step, awaited)

    return summary(service.store.write(work))


def abort_step(service: Service, caller: Caller, id_: str, spec: AbortSpec) -> PlanSummary:
    """Free the targets of the moves that were not confirmed. Their steps can be begun again."""
    caller.require("admin")

    def work(tx: Transaction) -> PlanStatus:
        stored = _load(tx, id_)
        status = stored.status
        numbers = [number for number in stored.under_way() if spec.step in (None, number)]
        if not numbers and (spec.step or status.state not in ("applying", "failed", "stale")):
            which = f"Step {spec.step} of plan {id_} is not" if spec.step else ""
            raise Conflict(f"{which or f'No step of plan {id_} is'} under way.")
        awaited = dict(status.awaited)
        for step in map(stored.step, numbers):
            if step.emptied:
                emptied_hosts.fail_maintenance(tx, id_, step.emptied)
            for key in step.subjects:
                if awaited.pop(key, None) is not None:
                    release(tx, key)
        if awaited:
            return update(tx, status, awaited=awaited)
        if spec.step is None:
            emptied_hosts.end_waves(tx, id_)
        message = "".join(f"Step {n} was rolled back. " for n in numbers[:10]) + spec.reason
        return update(tx, status, state="failed", message=message, awaited={}, begun_at=None)

    return summary(service.store.write(work))


def _load(tx: Transaction, id_: str) -> _StoredPlan:
    status = find_plan(tx.fleet, id_)
    goal, plan = read_text(tx.fleet.all(PlanText)[id_])
    if plan is None:
        shown = summary(status)
        why = shown.message if shown.state == "failed" else "It is still being made."
        raise Conflict(f"Plan {id_} has no steps to apply. {why}")
    if isinstance(goal, Batch) and plan.left:
        raise Conflict(f"Plan {id_} found no room for the whole batch, so it books nothing.")
    return _StoredPlan(tx, status, goal, plan)


def _check_turn(stored: _StoredPlan, spec: BeginSpec) -> None:
    status, id_ = stored.status, stored.status.id
    if status.state == "done":
        raise Conflict(f"Plan {id_} has been applied already.")
    if not stored.plan.may_begin(spec.step, status.done, status.ahead):
        raise Conflict(
            f"The next step of plan {id_} is {status.done + 1}, not {spec.step}. "
            "Is another applier at work?"
        )
    under_way = stored.under_way()
    if under_way and not (spec.resume if spec.step in under_way else spec.alongside):
        raise Conflict(
            f"Step {under_way[0]} of plan {id_} is under way. If its applier has stopped, "
            f"run `berth plan apply {id_} --resume`, or `berth plan abort {id_}`."
        )


def _begin(stored: _StoredPlan, caller: Caller, spec: BeginSpec) -> PlanStatus:
    tx, status, goal = stored.tx, stored.status, stored.goal
    if isinstance(goal, Batch):
        book_batch(tx, caller, status, goal, stored.step(spec.step))
        return _end_step(stored, spec.step, {})
    step = _step_to_take(stored, goal, spec)
    rules = move_rules(tx.fleet, goal)
    targets = steps.check_step(tx.fleet, step, rules)
    if isinstance(goal, Rebalance):
        steps.check_spare(tx.fleet, targets)
    emptied_hosts.prepare(tx, status, goal, stored.plan, step)
    # check_step has judged all that the commit would, and allowed for what the goal permits.
    tx.trusted = step.group is not None or bool(rules.waived) or rules.overcommit
    awaited: dict[str, Allocations] = {step.emptied: {}} if step.emptied else {}
    for id_, allocations in targets.items():
        server = tx.fleet.servers[id_]
        awaited[id_] = server.allocations
        if server.origin == "berth":
            hold(tx, server, allocations)
    if not awaited:
        return _end_step(stored, spec.step, status.awaited)
    begun_at = status.begun_at or tx.now
    awaited = status.awaited | awaited
    return update(tx, status, state="applying", message="", awaited=awaited, begun_at=begun_at)


def _step_to_take(stored: _StoredPlan, goal: MovingGoal, spec: BeginSpec) -> Step:
    """The step as planned or, with `not_on`, its stand-in. The stored plan says which it is."""
    tx, plan = stored.tx, stored.plan
    written = stored.step(spec.step)
    step = replace(written, moves=written.planned or written.moves, planned=())
    if spec.not_on:
        step = retargeted(tx.fleet, goal, plan, step, spec.not_on)
    if step != written:
        changed = (*plan.steps[: spec.step - 1], step, *plan.steps[spec.step :])
        text = msgspec.json.encode(replace(plan, steps=changed)).decode()
        tx.put(replace(tx.fleet.all(PlanText)[stored.status.id], plan=text))
    return step


def _hand_over(tx: Transaction, plan: str, move: Move) -> None:
    if server := steps.confirm(tx, move.server, move.how):
        record_event(tx, "moved", server, move.source)
    elif move.server in tx.fleet.servers and not steps.is_there(tx.fleet, move):
        raise Conflict(
            f"The booking for {quoted(move.name)} on {move.target} has been deleted. "
            f"Run `berth plan abort {plan}`, and apply the plan again."
        )


def _has_moved(fleet: Fleet, status: PlanStatus, move: Move) -> bool:
    """Nova hands the source to a migration record, and only then claims the target.

    The move is over when that record is gone and the instance is on the target, or deleted.
    """
    held = status.awaited[move.server]
    others = (
        fleet.servers[id_] for provider in held for id_ in fleet.bookings.on_provider[provider]
    )
    if fleet.stand_ins[move.server] or any(
        (other.origin, other.consumer_type, other.allocations) == ("placement", MIGRATION, held)
        and other.created_at >= (status.begun_at or 0)
        for other in others
    ):
        return False
    return move.server not in fleet.servers or steps.is_there(fleet, move)


def _end_step(stored: _StoredPlan, number: int, awaited: dict[str, Allocations]) -> PlanStatus:
    status = stored.status
    done, ahead = status.done, {*status.ahead, number}
    while done < status.steps and done + 1 in ahead:
        done += 1
    over = done == status.steps
    return update(
        stored.tx,
        status,
        state="done" if over else "applying",
        message=emptied_hosts.shortfall(stored.tx.fleet, stored.goal, stored.plan) if over else "",
        done=done,
        ahead=() if over else tuple(sorted(n for n in ahead if n > done)),
        awaited=awaited,
        begun_at=status.begun_at if awaited else None,
    )
