"""Questions about capacity. The answers speak of the whole fleet, so they are for operators."""

import threading

from berth.fleet.snapshot import snapshot
from berth.model.errors import Conflict, Unavailable, at
from berth.model.records import HOST_SCOPE, Flavor
from berth.model.schema.capacity import Capacity, CapacityQuery, FailureQuery, Failures
from berth.model.schema.report import FleetReport, ReportQuery
from berth.planner.capacity.count import capacity
from berth.scheduler.book import read_request
from berth.scheduler.request import ResolvedRequest
from berth.service.context.access import Caller
from berth.service.context.paging import Page, Paging, paginate
from berth.service.context.service import Service
from berth.service.plans import search_process

_surveys = threading.BoundedSemaphore(2)


def of_request(service: Service, caller: Caller, query: CapacityQuery) -> Capacity:
    caller.require("service")
    with service.store.read() as fleet:
        with at("request"):
            request = read_request(fleet, query.request, caller.project, caller.user)
        return capacity(fleet, request.name, request, query.by)


def of_flavors(service: Service, caller: Caller, paging: Paging, by: str | None) -> Page[Capacity]:
    caller.require("service")
    with service.store.read() as fleet:
        flavors = paginate(fleet.all(Flavor).values(), paging, lambda flavor: flavor)
    answers = []
    for flavor in flavors.items:
        # One flavor at a time, so that bookings get their turn in between.
        with service.store.read() as fleet:
            answers.append(
                capacity(
                    fleet,
                    flavor.name,
                    ResolvedRequest(flavor.demand, project=caller.project, flavor=flavor),
                    by,
                )
            )
    return Page(answers, flavors.resume)


def after_failure(service: Service, caller: Caller, query: FailureQuery) -> Failures:
    caller.require("service")
    result = _survey(service, search_process.SearchJob(failures=query), query.scope)
    if result.failures is None:
        raise Conflict(str(result.error))
    return result.failures


def report(service: Service, caller: Caller, query: ReportQuery) -> FleetReport:
    caller.require("service")
    result = _survey(service, search_process.SearchJob(report=query), query.scope or HOST_SCOPE)
    if result.report is None:
        raise Conflict(str(result.error))
    return result.report


def _survey(
    service: Service, job: search_process.SearchJob, scope: str
) -> search_process.SearchUpdate:
    with service.store.read() as fleet, at("scope"):
        fleet.labels.check_in_use(scope)
        records = snapshot(fleet)
    if not _surveys.acquire(blocking=False):
        raise Unavailable("Two such checks are running already. Try again when one has ended.")
    try:
        return search_process.run(job, records, lambda _: True)
    finally:
        _surveys.release()
