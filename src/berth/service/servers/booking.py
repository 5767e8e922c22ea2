"""Creating, moving and deleting servers: the one path that every API takes.

A refusal is logged like any decision, and raised as NoValidHost only after that is committed.
"""

from __future__ import annotations  # Or each call would evaluate those of its closures.

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from berth.fleet.edits.servers import delete_server
from berth.fleet.fleet import Fleet
from berth.fleet.transaction import Transaction
from berth.model.errors import NoValidHost
from berth.model.records import Server
from berth.model.schema.specs import Request
from berth.model.schema.views import DecisionView
from berth.planner.capacity.spare import keeping_spare
from berth.scheduler.book import Outcome, Rebooking, check_ours, place, rebook, request_for
from berth.scheduler.request import ResolvedRequest, Restriction
from berth.service.context.access import Caller
from berth.service.context.redactor import Redactor
from berth.service.context.service import Service
from berth.service.observability.decision_log import native_form
from berth.service.observability.journals import record_decision, record_event
from berth.service.servers.admission import admit
from berth.service.servers.consulting import ExternalAnswer, ExternalQuestion, offer_move, offer_new
from berth.service.servers.idempotency import IdempotencyKey

T = TypeVar("T")

# Builds an API's reply from the fleet, the servers and the decision's id, inside the transaction.
Present = Callable[[Fleet, Sequence[Server], str], T]


def create(
    service: Service,
    caller: Caller,
    make_request: Callable[[Fleet], ResolvedRequest],
    present: Present[T],
    idempotency: IdempotencyKey | None = None,
    written: Request | None = None,
) -> T:
    """Book a request's servers, all or none. `written` is the request, if sent in native form."""
    caller.require("member")

    def question(tx: Transaction) -> ExternalQuestion | None:
        if idempotency and idempotency.earlier(tx.fleet):
            return None
        return offer_new(service, tx, admit(tx.fleet, caller, make_request, written))

    answer = _consult(service, question)

    def work(tx: Transaction) -> T | NoValidHost:
        if earlier := idempotency and idempotency.earlier(tx.fleet):
            return present(tx.fleet, *earlier)
        request = admit(tx.fleet, caller, make_request, written)

        def decide(*more: Restriction) -> Outcome:
            asked = request.restricted(*more)
            return answer.place(tx, asked) if answer else place(tx, asked, service.strategy)

        outcome = keeping_spare(tx, decide)
        logged = record_decision(
            tx,
            "place",
            request.project,
            request.name,
            service.strategy.name,
            outcome.decision,
            outcome.servers,
            written or native_form(request),
        )
        if logged.refusal:
            return _refused(tx.fleet, caller, logged)
        for server in outcome.servers:
            record_event(tx, "booked", server)
        if idempotency:
            idempotency.remember(tx, outcome.servers, str(logged.id))
        return present(tx.fleet, outcome.servers, str(logged.id))

    return _raising(service.store.write(work))


def move(
    service: Service,
    caller: Caller,
    reference: str,
    make_rebooking: Callable[[Fleet, Server], Rebooking],
    present: Present[T],
) -> T:
    """Move or resize a server's booking."""
    caller.require("member")

    def read(fleet: Fleet) -> tuple[Server, Rebooking]:
        server = caller.find(fleet, Server, reference)
        check_ours(server, "move")
        return server, make_rebooking(fleet, server)

    def question(tx: Transaction) -> ExternalQuestion | None:
        server, rebooking = read(tx.fleet)
        return offer_move(service, tx.fleet, rebooking.asking(server), *rebooking.restrictions)

    answer = _consult(service, question)

    def work(tx: Transaction) -> T | NoValidHost:
        server, rebooking = read(tx.fleet)
        former = tx.fleet.host_of(server)

        def shift(*more: Restriction) -> Outcome:
            return rebook(tx, server, service.strategy, rebooking, *more)

        def decide(*more: Restriction) -> Outcome:
            return answer.move(tx, partial(shift, *more)) if answer else shift(*more)

        outcome = keeping_spare(tx, decide)
        logged = record_decision(
            tx,
            "move",
            server.project,
            server.name,
            service.strategy.name,
            outcome.decision,
            [server],
            _request_of(tx.fleet, rebooking.asking(server)),
        )
        if logged.refusal:
            return _refused(tx.fleet, caller, logged)
        record_event(tx, "moved", outcome.servers[0], former.name if former else None)
        return present(tx.fleet, outcome.servers, str(logged.id))

    return _raising(service.store.write(work))


def delete(service: Service, caller: Caller, reference: str) -> None:
    caller.require("member")

    def work(tx: Transaction) -> None:
        server = caller.find(tx.fleet, Server, reference)
        check_ours(server, "delete")
        record_event(tx, "deleted", server)
        delete_server(tx, server)

    service.store.write(work)


def _consult(
    service: Service, question: Callable[[Transaction], ExternalQuestion | None]
) -> ExternalAnswer | None:
    """The call is made between two writes, so that nothing waits for it but this request."""
    offer = service.store.write(question) if service.external else None
    return ExternalAnswer(service, offer) if offer else None


def _request_of(fleet: Fleet, server: Server) -> Request | None:
    """What would book a server like this one."""
    return native_form(request_for(fleet, server, check_ours(server, "move")))


def _refused(fleet: Fleet, caller: Caller, decision: DecisionView) -> NoValidHost:
    refusal = Redactor(fleet, caller).decision(decision).refusal
    assert refusal is not None
    return NoValidHost(refusal, decision.id)


def _raising(result: T | NoValidHost) -> T:
    if isinstance(result, NoValidHost):
        raise result
    return result
