"""The autopilot's state. It is all kept here, so that any autopilot can take over from another."""

import msgspec
from msgspec.structs import asdict

from berth.fleet.transaction import Transaction
from berth.fleet.views import moment
from berth.model.errors import Conflict, quoted
from berth.model.journal import AUTOPILOT_ACTIONS, AUTOPILOT_PAUSE, Entry
from berth.model.schema.autopilot import (
    ACTING,
    ActionSpec,
    ActionView,
    AutopilotView,
    Pause,
    TurnSpec,
)
from berth.service.context.access import Caller
from berth.service.context.paging import Page, page_of
from berth.service.context.service import Service
from berth.store.turns import Turns

_JOB = "autopilot"


def show_autopilot(service: Service, caller: Caller) -> AutopilotView:
    caller.require("service")
    return AutopilotView(_turns(service).holder(_JOB), _pause(service))


def take_turn(service: Service, caller: Caller, spec: TurnSpec) -> AutopilotView:
    """The reply's `holder` says whether it was granted."""
    caller.require("admin")
    if spec.seconds:
        holder = _turns(service).take(_JOB, spec.holder, spec.seconds)
        return AutopilotView(holder, _pause(service))
    _turns(service).give_up(_JOB, spec.holder)
    return show_autopilot(service, caller)


def set_pause(service: Service, caller: Caller, reason: str | None) -> AutopilotView:
    """Pause or, with no reason at all, resume."""
    caller.require("admin")

    def work(tx: Transaction) -> None:
        pause = None if reason is None else Pause(moment(tx.now), caller.user, reason)
        _append(tx, AUTOPILOT_PAUSE, tx.next_number(AUTOPILOT_PAUSE), pause)

    service.store.write(work)
    return show_autopilot(service, caller)


def record_action(service: Service, caller: Caller, spec: ActionSpec) -> ActionView:
    """An autopilot that has lost its turn cannot begin anything, since it logs that first."""
    caller.require("admin")
    if spec.stage in ACTING and _turns(service).holder(_JOB) != spec.holder:
        raise Conflict(f"It is not the turn of the autopilot {quoted(spec.holder)}.")

    def work(tx: Transaction) -> ActionView:
        number = tx.next_number(AUTOPILOT_ACTIONS)
        view = ActionView(**asdict(spec), number=number, at=moment(tx.now))
        _append(tx, AUTOPILOT_ACTIONS, number, view)
        return view

    return service.store.write(work)


def list_actions(service: Service, caller: Caller, before: int, limit: int) -> Page[ActionView]:
    """Newest first."""
    caller.require("service")
    found = service.store.entries(
        AUTOPILOT_ACTIONS, None, before=before, limit=limit + 1, newest_first=True
    )
    return page_of(found, limit, lambda e: msgspec.json.decode(e.body, type=ActionView), "before")


def _turns(service: Service) -> Turns:
    return Turns(service.store.database)


def _pause(service: Service) -> Pause | None:
    last = service.store.entries(AUTOPILOT_PAUSE, None, limit=1, newest_first=True)
    pause: Pause | None = msgspec.json.decode(last[0].body, type=Pause | None) if last else None
    return pause


def _append(tx: Transaction, journal: str, number: int, body: object) -> None:
    tx.entries.append(Entry(journal, number, "", msgspec.json.encode(body).decode()))
