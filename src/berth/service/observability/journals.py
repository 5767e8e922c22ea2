"""The logs of events and decisions. Entries hold real names; a Redactor hides them when read."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Literal

import msgspec

from berth.fleet.fleet import Fleet
from berth.fleet.transaction import Transaction
from berth.fleet.views import moment, server_view
from berth.model import records
from berth.model.errors import Conflict, NotFound, quoted
from berth.model.journal import AUDIT, DECISIONS, EVENTS, KEPT, Entry
from berth.model.records import Server
from berth.model.schema.decisions import Decision
from berth.model.schema.specs import Request
from berth.model.schema.views import AuditView, DecisionView, EventView
from berth.service.context.access import Caller
from berth.service.context.paging import Page, page_of
from berth.service.context.redactor import Redactor
from berth.service.context.service import Service
from berth.service.observability import decision_log

_encode = msgspec.json.Encoder().encode
_decode_decision = msgspec.json.Decoder(DecisionView).decode


class _StoredEvent(EventView, frozen=True):
    """`previous` is the number of the same project's event before this one."""

    previous: int = 0


def record_event(
    tx: Transaction,
    type_: Literal["booked", "moved", "deleted"],
    server: Server,
    former_host: str | None = None,
) -> None:
    number = tx.next_number(EVENTS)
    latest = _latest_event(tx.fleet, server.project)
    tx.put(records.Sequence(latest.id, number))
    shown = server_view(tx.fleet, server)
    view = _StoredEvent(number, moment(tx.now), type_, shown, former_host, latest.last)
    tx.entries.append(Entry(EVENTS, number, server.project, _encode(view).decode()))


def record_decision(
    tx: Transaction,
    action: Literal["place", "move"],
    project: str,
    name: str,
    strategy: str,
    decision: Decision,
    servers: Sequence[Server],
    request: Request | None = None,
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
        choices=list(decision.choices[: decision_log.MOST_CHOICES]),
        refusal=decision.refusal,
        external=decision.external,
        request=request,
    )
    view, body = decision_log.bounded(view)
    tx.entries.append(Entry(DECISIONS, number, project, body.decode()))
    return view


def list_events(service: Service, caller: Caller, after: int | None, limit: int) -> Page[EventView]:
    """Oldest first. A follower that has missed some is told so, never left to assume."""
    project = caller.visible_project()
    with service.store.read() as fleet:
        redactor, latest = Redactor(fleet, caller), _latest_event(fleet, caller.project).last
    found = service.store.entries(EVENTS, project, after=after or 0, limit=limit + 1)
    # Read second: whatever was pruned before the page was read is then sure to show.
    oldest = service.store.entries(EVENTS, None, limit=1)
    gone = oldest[0].number - 1 if oldest else 0
    if project is not None:
        # A quiet project has missed nothing when only the events of others were pruned.
        own = msgspec.json.decode(found[0].body, type=_StoredEvent).previous if found else latest
        gone = min(gone, own)
    if after is not None and after < gone:
        raise Conflict(
            f"Only the last {KEPT[EVENTS]:,} events are kept, and some after {after} are gone. "
            f"List the servers, then follow on with after={gone}."
        )
    return page_of(
        found, limit, lambda e: redactor.event(msgspec.json.decode(e.body, type=EventView))
    )


def list_decisions(
    service: Service,
    caller: Caller,
    before: int,
    limit: int,
    *,
    project: str | None = None,
    name: str | None = None,
    refused: bool = False,
) -> Page[DecisionView]:
    """Newest first. `name` is that of a request, or of a server that was moved."""
    project, redactor = caller.visible_project(project), _redactor(service, caller)
    # The database narrows the search by the text of the JSON, and the exact test follows.
    holding = ['"refusal":{'] * refused + [f'"name":{_encode(name).decode()}'] * (name is not None)

    def matching(before: int) -> Iterator[Entry]:
        while found := service.store.entries(
            DECISIONS, project, before=before, limit=limit + 1, newest_first=True, holding=holding
        ):
            for entry in found:
                view = _decode_decision(entry.body) if holding else None
                if view is None or (name in (None, view.name) and (view.refusal or not refused)):
                    yield entry
            before = found[-1].number

    return page_of(
        matching(before), limit, lambda e: redactor.decision(_decode_decision(e.body)), by="before"
    )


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


def _latest_event(fleet: Fleet, project: str) -> records.Sequence:
    id_ = _series_of_events(project)
    return fleet.all(records.Sequence).get(id_) or records.Sequence(id_, 0)


@lru_cache(maxsize=1024)
def _series_of_events(project: str) -> str:
    # A project's name may be as long as a whole key.
    return f"{EVENTS}:{hashlib.sha256(project.encode()).hexdigest()[:32]}"


def _redactor(service: Service, caller: Caller) -> Redactor:
    with service.store.read() as fleet:
        return Redactor(fleet, caller)
