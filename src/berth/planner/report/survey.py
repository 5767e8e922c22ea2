"""The whole report, as one function of a fleet."""

import time

from berth.fleet.fleet import Fleet
from berth.fleet.sources import source_views
from berth.fleet.views import moment
from berth.model.records import HOST_SCOPE
from berth.model.schema.report import FleetReport, ReportQuery
from berth.planner.capacity.loss import is_machine
from berth.planner.deadline import Deadline
from berth.planner.report import bookkeeping, hardware, resilience

_RACK_LABELS = ("affinity_zone", "rack")


def report(fleet: Fleet, query: ReportQuery, deadline: Deadline) -> FleetReport:
    """Needs a fleet that nothing else is using, and leaves it as found."""
    rack = query.scope or next(filter(fleet.labels.in_use, _RACK_LABELS), None)
    fleet.labels.check_in_use(rack or HOST_SCOPE)
    now, room = time.time(), hardware.room_by_flavor(fleet)
    sections = [
        resilience.down_hosts(fleet),
        resilience.crowded_groups(fleet, rack),
        *resilience.losses(fleet, rack, deadline),
        hardware.stranded_capacity(fleet),
        hardware.cpu_holdbacks(fleet),
        bookkeeping.wrong_allocations(fleet),
        bookkeeping.unchecked_needs(fleet),
    ]
    servers = sum(is_machine(fleet, server) for server in fleet.servers.values())
    hosts = int(fleet.columns.is_host.sum())
    return FleetReport(moment(now), hosts, servers, rack, source_views(fleet, now), sections, room)
