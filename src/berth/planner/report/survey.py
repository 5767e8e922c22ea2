"""The whole report, as one function of a fleet."""

import time

from berth.fleet.fleet import Fleet
from berth.fleet.sources import source_views
from berth.fleet.views import moment
from berth.model.records import HOST_SCOPE
from berth.model.schema.report import FleetReport, ReportQuery
from berth.planner.deadline import Deadline
from berth.planner.report import bookkeeping, hardware, resilience
from berth.planner.usage import check_scope

_RACK_LABELS = ("affinity_zone", "rack")


def report(fleet: Fleet, query: ReportQuery, deadline: Deadline) -> FleetReport:
    """Needs a fleet that nothing else is using, and leaves it as found."""
    rack = query.scope or next(filter(fleet.labels.in_use, _RACK_LABELS), None)
    check_scope(fleet, rack or HOST_SCOPE)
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
    servers = sum(not (s.orphaned or fleet.is_stand_in(s)) for s in fleet.servers.values())
    hosts = int(fleet.columns.is_host.sum())
    return FleetReport(moment(now), hosts, servers, rack, source_views(fleet, now), sections, room)
