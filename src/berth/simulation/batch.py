"""Placing all the requests of a file at once."""

from collections.abc import Sequence

from berth.fleet.fleet import Fleet
from berth.fleet.transaction import Transaction
from berth.model.records import Server
from berth.model.schema.decisions import Refusal
from berth.model.schema.plans import Figure
from berth.planner.batch.pack import book_packed, booking_order, pack
from berth.planner.deadline import Deadline
from berth.scheduler.request import ResolvedRequest
from berth.simulation.results import Result, result


def place_together(
    fleet: Fleet, requests: Sequence[ResolvedRequest], deadline: Deadline
) -> tuple[list[Result], Figure]:
    """Return a result for each server asked for, and the hosts in use with their lower bound."""
    packed = pack(fleet, requests, deadline)
    booked: dict[tuple[int, int], Server] = {}
    with Transaction(fleet) as tx:
        for place in booking_order(requests):
            if isinstance(outcome := packed.outcomes[place], list):
                for index, allocations in enumerate(outcome):
                    booked[place, index] = book_packed(tx, requests[place], index, allocations)
    results: list[Result] = []
    for place, (request, outcome) in enumerate(zip(requests, packed.outcomes, strict=True)):
        for index in range(request.count):
            end = outcome if isinstance(outcome, Refusal) else booked[place, index]
            results.append(result(fleet, len(results) + 1, request, index, end))
    return results, packed.hosts
