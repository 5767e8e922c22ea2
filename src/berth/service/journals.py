"""The logs of events and decisions. Entries hold real names; the lens hides them when read."""

from collections.abc import Sequence
from typing import Literal

import msgspec

from berth.fleet.transaction import Transaction
from berth.fleet.views import moment, server_view
from berth.model.decisions import Decision
from berth.model.errors import Conflict, NotFound, quoted
from berth.model.journal import AUDIT, DECISIONS, EVENTS, KEPT, Entry
from berth.model.records import Server
from berth.model.views import AuditView, DecisionView, EventView
from berth.service.access import Caller
from berth.service.lens import Lens
from berth.service.paging import Page, page_of
from berth.service.service import Service

_MOST_CHOICES_LOGGED = 20


def record_event(
    tx: Transaction,
    type_: Literal["booked", "moved", "deleted"],
    server: Server,
    former_host: str | None = None,
) -> None:
    number = tx.next_number(EVENTS)
    view = EventView(number, moment(tx.now), type_, server_view(tx.fleet, server), former_host)
    tx.entries.append(Entry(EVENTS, number, server.project, msgspec.json.encode(view).decode()))


def record_decision(
    tx: Transaction,
    action: Literal["place", "move"],
    project: str,
    name: str,
    strategy: str,
    decision: Decision,
    servers: Sequence[Server],
) -> DecisionView:
    number = tx.next_number(DECISIONS)
    view = DecisionView(
        id=str(number),
        at=moment(tx.now),
        action=action,
        project=project,
        name=name,
        strategy=strategy,
        servers=[server.id for server in servers],
        choices=list(decision.choices[:_MOST_CHOICES_LOGGED]),
        refusal=decision.refusal,
        external=decision.external,
    )
    tx.entries.append(Entry(DECISIONS, number, project, msgspec.json.encode(view).decode()))
    return view


def list_events(service: Service, caller: Caller, after: int | None, limit: int) -> Page[EventView]:
    """Oldest first. A follower that has missed some is told so, never left to assume."""
    lens = _lens(service, caller)
    found = service.store.entries(
        EVENTS, caller.visible_project(), after=after or 0, limit=limit + 1
    )
    # Read second: whatever was pruned before the page was read is then sure to show.
    oldest = service.store.entries(EVENTS, None, limit=1)
    if after is not None and oldest and after < oldest[0].number - 1:
        raise Conflict(
            f"Only the last {KEPT[EVENTS]:,} events are kept, and some after {after} are gone. "
            f"List the servers, then follow on with after={oldest[0].number - 1}."
        )
    return page_of(found, limit, lambda e: lens.event(msgspec.json.decode(e.body, type=EventView)))


def list_decisions(service: Service, caller: Caller, before: int, limit: int) -> Page[DecisionView]:
    """Newest first."""
    lens = _lens(service, caller)
    found = service.store.entries(
        DECISIONS, caller.visible_project(), before=before, limit=limit + 1, newest_first=True
    )

    def view(entry: Entry) -> DecisionView:
        return lens.decision(msgspec.json.decode(entry.body, type=DecisionView))

    return page_of(found, limit, view, by="before")


def show_decision(service: Service, caller: Caller, id_: str) -> DecisionView:
    number = int(id_) if id_.isascii() and id_.isdigit() and len(id_) < 19 else 0
    for decision in list_decisions(service, caller, number + 1, 1).items:
        if decision.id == id_:
            return decision
    raise NotFound(f"There is no decision {quoted(id_)}. The last {KEPT[DECISIONS]:,} are kept.")


def list_audit(
    service: Service, caller: Caller, project: str | None, before: int, limit: int
) -> Page[AuditView]:
    """Newest first. `project` is that of whoever made the change."""
    caller.require("admin")
    found = service.store.entries(AUDIT, project, before=before, limit=limit + 1, newest_first=True)
    return page_of(found, limit, lambda e: msgspec.json.decode(e.body, type=AuditView), by="before")


def _lens(service: Service, caller: Caller) -> Lens:
    with service.store.read() as fleet:
        return Lens(fleet, caller)
