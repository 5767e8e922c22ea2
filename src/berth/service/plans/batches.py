"""Booking the servers of a batch plan where it put them."""

from itertools import islice

from berth.fleet.fleet import Fleet
from berth.fleet.transaction import Transaction
from berth.model.errors import Conflict, at
from berth.model.records import PlanStatus
from berth.model.schema.plans import Batch, Step
from berth.planner.batch.pack import book_packed, booking_order, read_batch
from berth.planner.capacity.spare import spare_check
from berth.planner.moves import steps
from berth.scheduler.request import ResolvedRequest
from berth.service.context.access import Caller
from berth.service.observability.journals import record_event


def checked_requests(
    fleet: Fleet, caller: Caller, goal: Batch, project: str, user: str
) -> list[ResolvedRequest]:
    """A batch's requests, each checked as one that is booked alone would be."""
    requests = read_batch(fleet, goal, project, user)
    for index, request in enumerate(requests):
        if request.flavor is not None:
            with at("requests", index):
                caller.check_may_book(request.flavor)
    return requests


def book_batch(
    tx: Transaction, caller: Caller, status: PlanStatus, goal: Batch, step: Step
) -> None:
    requests = checked_requests(tx.fleet, caller, goal, status.project, status.user)
    moves = iter(step.moves)
    moves_of = [list(islice(moves, request.count)) for request in requests]
    check, rows = spare_check(tx.fleet), []
    for place in booking_order(requests):
        for index, move in enumerate(moves_of[place]):
            with steps.about(move):
                allocations = steps.check_target(tx.fleet, requests[place], move)
            record_event(tx, "booked", book_packed(tx, requests[place], index, allocations))
            rows += tx.fleet.host_rows(allocations)
    tx.verify()
    if harm := check(rows):
        raise Conflict(harm)
