"""Metrics read from the fleet, which are the same on every worker and replica."""

import time
from collections.abc import Iterator

import numpy as np
from prometheus_client.core import GaugeMetricFamily as Gauge

from berth.fleet.fleet import Fleet
from berth.fleet.sources import source_views
from berth.model.journal import OPENNEBULA_MISSES
from berth.model.names import DISABLED
from berth.model.records import HOST_SCOPE, Group, Sequence
from berth.service.context.service import Service
from berth.service.observability.breaches import broken_rules


class FleetGauges:
    def __init__(self, service: Service) -> None:
        self._service = service

    def collect(self) -> Iterator[Gauge]:
        with self._service.store.read() as fleet:
            gauges = [_hosts(fleet), *_resources(fleet), _source_ages(fleet)]
            gauges.append(Gauge("berth_servers", "Servers booked.", len(fleet.servers)))
            gauges.append(Gauge("berth_groups", "Server groups.", len(fleet.all(Group))))
            misses = fleet.all(Sequence).get(OPENNEBULA_MISSES)
        yield from gauges
        yield Gauge(
            "berth_opennebula_rules_missed",
            "Times that a hard rule of an OpenNebula VM could not be honoured.",
            misses.last if misses else 0,
        )
        in_breach = {group.id for group, _ in broken_rules(self._service)}
        yield Gauge("berth_groups_in_breach", "Groups with a hard rule broken.", len(in_breach))


def _hosts(fleet: Fleet) -> Gauge:
    gauge = Gauge(
        "berth_hosts", "Hosts. One that is disabled is neither up nor down.", labels=["state"]
    )
    hosts, disabled = fleet.columns.is_host, fleet.columns.has_any([DISABLED])
    down = fleet.columns.down
    gauge.add_metric(["up"], int((hosts & ~disabled & ~down).sum()))
    gauge.add_metric(["down"], int((hosts & ~disabled & down).sum()))
    gauge.add_metric(["disabled"], int((hosts & disabled).sum()))
    return gauge


def _source_ages(fleet: Fleet) -> Gauge:
    about = "Seconds since a followed cloud was last read."
    gauge = Gauge("berth_source_age_seconds", about, labels=["source"])
    for source in source_views(fleet, time.time()):
        gauge.add_metric([source.name], source.age)
    return gauge


def _resources(fleet: Fleet) -> tuple[Gauge, Gauge]:
    """Scope "" is the whole fleet, pools included. Domain "" is a scope's default domain."""
    labels = ["scope", "domain", "resource"]
    capacity = Gauge("berth_capacity", "Capacity after reservations and overcommit.", labels=labels)
    used = Gauge("berth_used", "Amount booked.", labels=labels)
    columns, size = fleet.columns, len(fleet.columns)
    hosts = np.flatnonzero(columns.is_host)
    scopes = [s for s in fleet.scopes() if s != HOST_SCOPE and fleet.labels.in_use(s)]
    for name, stock in sorted(columns.stocks.items()):
        if not columns.offers(name).any():
            continue
        total = int(stock.capacity[:size].sum())
        capacity.add_metric(["", "", name], total)
        used.add_metric(["", "", name], total - int(stock.free[:size].sum()))
        for scope in scopes:
            domains = fleet.labels.domains(scope).take(hosts)
            totals = np.bincount(domains, stock.tree_capacity.take(hosts))
            free = np.bincount(domains, stock.tree_free.take(hosts))
            for domain in np.flatnonzero(totals).tolist():
                series = [scope, fleet.labels.domain_name(scope, domain) or "", name]
                capacity.add_metric(series, totals[domain])
                used.add_metric(series, totals[domain] - free[domain])
    return capacity, used
