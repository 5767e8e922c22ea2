"""Asking for plans and looking at them. Their state is stored, so any replica can answer."""

import logging
import threading
import time
from functools import lru_cache
from operator import attrgetter
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from berth.fleet.fleet import Fleet
from berth.fleet.snapshot import Snapshot, snapshot
from berth.fleet.transaction import Transaction
from berth.fleet.views import moment
from berth.load.layout import Layout
from berth.model.errors import BerthError, Conflict, NotFound, quoted
from berth.model.records import PlanStatus, PlanText
from berth.model.schema.plans import Batch, Goal, Plan, PlanSummary, PlanView, Progress, Rebalance
from berth.planner.moves.goal_names import check_goal
from berth.planner.moves.measured import goes_by_load
from berth.service.context.access import Caller
from berth.service.context.paging import Page, Paging, paginate
from berth.service.context.service import Service
from berth.service.plans import emptied_hosts, search_process
from berth.service.plans.batches import checked_requests
from berth.service.plans.search_process import SearchJob, SearchUpdate

KEPT = 100
MOST_SEARCHES = 2
_HEARTBEAT = 1.0
# A search that has not reported for so long died with its server.
_DEAD_AFTER = 30.0
# Much sooner, it no longer holds up new ones. At worst, it was only slow and three run at once.
_OVERDUE_AFTER = 2.5

_log = logging.getLogger(__name__)


def create_plan(service: Service, caller: Caller, goal: Goal) -> PlanSummary:
    """Start the search, and return at once."""
    caller.require("admin")
    job = SearchJob(goal, project=caller.project, strategy=service.strategy.name)
    is_measured = isinstance(goal, Rebalance) and goes_by_load(goal)

    def work(tx: Transaction) -> PlanStatus:
        if isinstance(goal, Batch):
            checked_requests(tx.fleet, caller, goal, caller.project, caller.user)
        else:
            check_goal(tx.fleet, goal)
        _make_way(tx)
        number = tx.next_number(PlanStatus)
        status = PlanStatus(
            str(number),
            number,
            goal.kind,
            caller.project,
            caller.user,
            "planning",
            created_at=tx.now,
        )
        tx.put(PlanText(status.id, msgspec.json.encode(goal).decode()))
        return update(tx, status)

    status = service.store.write(work)
    with service.store.read() as fleet:
        records, layout = snapshot(fleet), Layout.of(fleet) if is_measured else None
    arguments = service, status.id, job, records, layout
    threading.Thread(target=_search, args=arguments, daemon=True).start()
    return summary(status)


def list_plans(service: Service, caller: Caller, paging: Paging) -> Page[PlanSummary]:
    caller.require("service")
    with service.store.read() as fleet:
        return paginate(fleet.all(PlanStatus).values(), paging, summary)


def show_plan(service: Service, caller: Caller, id_: str) -> PlanView:
    caller.require("service")
    with service.store.read() as fleet:
        status, text = find_plan(fleet, id_), fleet.all(PlanText)[id_]
    goal, plan = read_text(text)
    return PlanView(**asdict(summary(status)), goal=goal, plan=plan)


def stop_plan(service: Service, caller: Caller, id_: str) -> PlanSummary:
    """Ask the search for its best plan so far."""
    caller.require("admin")
    return summary(service.store.write(lambda tx: update(tx, find_plan(tx.fleet, id_), stop=True)))


def delete_plan(service: Service, caller: Caller, id_: str) -> None:
    caller.require("admin")

    def work(tx: Transaction) -> None:
        status = find_plan(tx.fleet, id_)
        if status.awaited:
            raise Conflict(f"A step of plan {id_} is under way. Finish or abort it first.")
        _delete(tx, status)

    service.store.write(work)


def find_plan(fleet: Fleet, id_: str) -> PlanStatus:
    if id_ not in fleet.all(PlanStatus):
        raise NotFound(f"There is no plan {quoted(id_)}. The last {KEPT} are kept.")
    return fleet.all(PlanStatus)[id_]


@lru_cache(maxsize=2)  # An applier needs the same plan for each of its calls.
def read_text(text: PlanText) -> tuple[Goal, Plan | None]:
    goal: Goal = msgspec.json.decode(text.goal, type=Goal)
    return goal, msgspec.json.decode(text.plan, type=Plan) if text.plan else None


def update(tx: Transaction, status: PlanStatus, **changes: Any) -> PlanStatus:
    status = replace(status, updated_at=tx.now, **changes)
    tx.put(status)
    return status


def summary(status: PlanStatus) -> PlanSummary:
    state, message = status.state, status.message
    if state == "planning" and not _is_searching(status):
        state, message = "failed", "The server stopped during the search. Ask for the plan again."
    progress = status.steps, status.done, list(status.awaited)
    created = moment(status.created_at)
    return PlanSummary(status.id, status.kind, state, message, *progress, created, status.ahead)


def _is_searching(status: PlanStatus, silent_for: float = _DEAD_AFTER) -> bool:
    return status.state == "planning" and time.time() < status.updated_at + silent_for


def _delete(tx: Transaction, status: PlanStatus) -> None:
    if status.kind == "rolling":
        emptied_hosts.end_waves(tx, status.id)
    tx.delete(tx.fleet.all(PlanText)[status.id])
    tx.delete(status)


def _make_way(tx: Transaction) -> None:
    plans = sorted(tx.fleet.all(PlanStatus).values(), key=attrgetter("number"))
    searching = [plan.id for plan in plans if _is_searching(plan, _OVERDUE_AFTER)]
    if len(searching) >= MOST_SEARCHES:
        raise Conflict(
            f"Plans {' and '.join(searching)} are still being made. "
            "Wait for one, or end it with `berth plan stop`."
        )
    for plan in plans[: -KEPT + 1]:
        if not (plan.state == "applying" or plan.awaited or _is_searching(plan)):
            _delete(tx, plan)


def _search(
    service: Service, id_: str, job: SearchJob, records: Snapshot, layout: Layout | None
) -> None:
    def go_on(progress: Progress | None) -> bool:
        with service.store.read() as fleet:
            status = fleet.all(PlanStatus).get(id_)
        if status and time.time() > status.updated_at + _HEARTBEAT:
            service.store.write(lambda tx: _note(tx, id_, SearchUpdate(progress)))
        return status is not None and not status.stop

    try:
        try:
            job.load = service.load.expected(layout) if layout else None
            report = search_process.run(job, records, go_on)
        except (BerthError, OSError) as error:
            report = SearchUpdate(error=str(error))
        service.store.write(lambda tx: _note(tx, id_, report))
    except Exception:
        _log.exception("Plan %s could not be stored", id_)


def _note(tx: Transaction, id_: str, report: SearchUpdate) -> None:
    status = tx.fleet.all(PlanStatus).get(id_)
    if status is None:
        return
    if report.plan is not None:
        text = msgspec.json.encode(report.plan).decode()
        tx.put(replace(tx.fleet.all(PlanText)[id_], plan=text))
        update(tx, status, state="ready", message="", steps=len(report.plan.steps))
    elif report.error is not None:
        update(tx, status, state="failed", message=report.error)
    else:
        update(tx, status, message=report.progress.best if report.progress else "")
