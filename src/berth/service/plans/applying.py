"""The server's half of applying a plan: begin a step, then confirm each of its moves, or abort it.

Nothing here moves a machine or runs a command. The applier does that between these calls.
"""

import numpy as np

from berth.fleet.edits.hosts import set_enabled
from berth.fleet.edits.moves import hold, release
from berth.fleet.fleet import Fleet
from berth.fleet.transaction import Transaction
from berth.model.errors import Conflict, Invalid, NotFound, quoted
from berth.model.names import DISABLED
from berth.model.records import MIGRATION, PlanStatus, PlanText
from berth.model.schema.plans import (
    AbortSpec,
    Batch,
    BeginSpec,
    ConfirmSpec,
    Drain,
    Goal,
    Move,
    Plan,
    PlanSummary,
    Step,
)
from berth.planner.batch.pack import book_packed, read_batch
from berth.planner.moves import steps
from berth.planner.moves.goals import drained_hosts
from berth.scheduler import wording
from berth.service.context.access import Caller
from berth.service.context.service import Service
from berth.service.observability.journals import record_event
from berth.service.plans.plans import find_plan, read_text, summary, update


def begin_step(service: Service, caller: Caller, id_: str, spec: BeginSpec) -> PlanSummary:
    """Check the step against the fleet as it is, and book its targets. Or mark the plan stale."""
    caller.require("admin")
    goal, plan = _load(service, id_)

    def work(tx: Transaction) -> PlanStatus:
        status = find_plan(tx.fleet, id_)
        _check_turn(status, spec.step)
        if status.awaited:
            if spec.resume:
                return status
            raise Conflict(
                f"Step {spec.step} of plan {id_} is under way. If its applier has stopped, "
                f"run `berth plan apply {id_} --resume`, or `berth plan abort {id_}`."
            )
        mark = tx.mark()
        try:
            return _begin(tx, status, goal, plan.steps[status.done] if plan.steps else Step(()))
        except (Conflict, NotFound, Invalid) as error:
            tx.rollback(mark)
            message = f"Step {spec.step} no longer holds: {error} Ask for a new plan."
            return update(tx, status, state="stale", message=message)

    return summary(service.store.write(work))


def confirm_move(service: Service, caller: Caller, id_: str, spec: ConfirmSpec) -> PlanSummary:
    """A server of Nova's stays awaited until its allocations show that it has moved."""
    caller.require("admin")
    goal, plan = _load(service, id_)

    def work(tx: Transaction) -> PlanStatus:
        status = find_plan(tx.fleet, id_)
        moves = plan.steps[spec.step - 1].moves if spec.step <= len(plan.steps) else ()
        move = next((move for move in moves if move.server == spec.server), None)
        if move is None:
            raise Invalid(f"Step {spec.step} does not move the server {quoted(spec.server)}.")
        if spec.step <= status.done:
            return status  # A repeat, after a lost reply.
        if spec.step > status.done + 1 or not status.awaited:
            raise Conflict(f"Step {spec.step} of plan {id_} is not under way.")
        if move.server not in status.awaited:
            return status
        if move.origin == "berth":
            _hand_over(tx, id_, move)
        elif not _has_moved(tx.fleet, status, move):
            return status
        awaited = {server: held for server, held in status.awaited.items() if server != move.server}
        return update(tx, status, awaited=awaited) if awaited else _end_step(tx, status, goal)

    return summary(service.store.write(work))


def abort_step(service: Service, caller: Caller, id_: str, spec: AbortSpec) -> PlanSummary:
    """Free the targets of the moves that were not confirmed. The step can be begun again."""
    caller.require("admin")

    def work(tx: Transaction) -> PlanStatus:
        status = find_plan(tx.fleet, id_)
        if not status.awaited:
            raise Conflict(f"No step of plan {id_} is under way.")
        for server in status.awaited:
            release(tx, server)
        message = f"Step {status.done + 1} was rolled back. {spec.reason}"
        return update(tx, status, state="failed", message=message, awaited={}, begun_at=None)

    return summary(service.store.write(work))


def _load(service: Service, id_: str) -> tuple[Goal, Plan]:
    with service.store.read() as fleet:
        status, text = summary(find_plan(fleet, id_)), fleet.all(PlanText)[id_]
    goal, plan = read_text(text)
    if plan is None:
        why = status.message if status.state == "failed" else "It is still being made."
        raise Conflict(f"Plan {id_} has no steps to apply. {why}")
    if isinstance(goal, Batch) and plan.left:
        raise Conflict(f"Plan {id_} found no room for the whole batch, so it books nothing.")
    return goal, plan


def _check_turn(status: PlanStatus, step: int) -> None:
    if status.state == "done":
        raise Conflict(f"Plan {status.id} has been applied already.")
    if step != status.done + 1:
        raise Conflict(
            f"The next step of plan {status.id} is {status.done + 1}, not {step}. "
            "Is another applier at work?"
        )


def _begin(tx: Transaction, status: PlanStatus, goal: Goal, step: Step) -> PlanStatus:
    fleet = tx.fleet
    if isinstance(goal, Batch):
        _book_batch(tx, status, goal, step)
        return _end_step(tx, status, goal)
    targets = steps.check_step(fleet, step)
    if isinstance(goal, Drain):
        for row in np.flatnonzero(drained_hosts(fleet, goal)).tolist():
            if DISABLED not in (host := fleet.columns.provider(row)).traits:
                set_enabled(tx, host, False, f"Drained by plan {status.id}.")
    if not targets:
        return _end_step(tx, status, goal)
    # A group that changes domain is in two for a while, which check_step has allowed for.
    tx.trusted = step.group is not None
    for server, allocations in targets.items():
        if fleet.servers[server].origin == "berth":
            hold(tx, fleet.servers[server], allocations)
    awaited = {server: fleet.servers[server].allocations for server in targets}
    return update(tx, status, state="applying", message="", awaited=awaited, begun_at=tx.now)


def _book_batch(tx: Transaction, status: PlanStatus, goal: Batch, step: Step) -> None:
    orders = read_batch(tx.fleet, goal, status.project, status.user)
    servers = ((order, index) for order in orders for index in range(order.count))
    for (order, index), move in zip(servers, step.moves, strict=True):
        with steps.about(move):
            allocations = steps.check_target(tx.fleet, order, move)
        record_event(tx, "booked", book_packed(tx, order, index, allocations))
    tx.verify()


def _hand_over(tx: Transaction, plan: str, move: Move) -> None:
    if server := steps.confirm(tx, move.server):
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


def _end_step(tx: Transaction, status: PlanStatus, goal: Goal) -> PlanStatus:
    done = min(status.done + 1, status.steps)
    state, message = "done" if done == status.steps else "applying", ""
    if state == "done" and isinstance(goal, Drain):
        message = _still_there(tx.fleet, goal)
    return update(tx, status, state=state, message=message, done=done, awaited={}, begun_at=None)


def _still_there(fleet: Fleet, goal: Drain) -> str:
    """Servers may have arrived between the making of a drain and its first step."""
    try:
        rows = np.flatnonzero(drained_hosts(fleet, goal)).tolist()
    except (NotFound, Invalid) as error:
        return f"The drained hosts could not be checked. {error}"
    count = sum(len(fleet.servers_on(row)) for row in rows)
    return f"The drained hosts still hold {wording.counted(count, 'server')}." if count else ""
