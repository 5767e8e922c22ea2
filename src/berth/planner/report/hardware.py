"""Findings about the hosts themselves: room, capacity that no flavor can use, and CPU features."""

from operator import attrgetter

import numpy as np

from berth.cpu.baseline import BaselineHost, baseline
from berth.cpu.traits import is_cpu_trait
from berth.fleet.fleet import Fleet
from berth.model.prose import counted
from berth.model.records import Flavor
from berth.model.schema.capacity import Capacity
from berth.model.schema.report import ReportFinding, Section
from berth.planner.capacity.count import capacity
from berth.planner.report.wording import command, host_argument, section, some
from berth.planner.usage import capacity_of, free_of
from berth.scheduler.filters.funnel import funnel_for, suitable
from berth.scheduler.fit.host_room import HostRoom
from berth.scheduler.request import Evaluation, ResolvedRequest
from berth.scheduler.wording import amounts, resource_noun

_STRANDABLE = ("VCPU", "PCPU", "MEMORY_MB")
_WORTH_A_FINDING = 0.1  # Of a host's capacity in one class.


def _offered(fleet: Fleet) -> list[Flavor]:
    flavors = (flavor for flavor in fleet.all(Flavor).values() if not flavor.disabled)
    return sorted(flavors, key=attrgetter("name", "id"))


def _request(flavor: Flavor) -> ResolvedRequest:
    """As a project that may use the flavor and, if it is public, has no hosts of its own."""
    project = min(flavor.projects or (), default="")
    return ResolvedRequest(flavor.demand, project=project, flavor=flavor)


def room_by_flavor(fleet: Fleet) -> list[Capacity]:
    return [capacity(fleet, each.name, _request(each)) for each in _offered(fleet)]


def stranded_capacity(fleet: Fleet) -> Section:
    """What is free on a host in service, although no flavor that uses it has room there."""
    name, title, flavors = "stranded", "Stranded capacity", _offered(fleet)
    if not flavors:
        return Section(name, title, "unknown", "There are no flavors to judge it by.", [])
    columns = fleet.columns
    stranded = {
        each: np.maximum(free_of(fleet, each), 0) * columns.in_service() for each in _STRANDABLE
    }
    open_to_any = columns.nothing()  # The other hosts are kept for somebody, not stranded.
    for flavor in flavors:
        evaluation = Evaluation.of(fleet, _request(flavor))
        open_to_any |= suitable(evaluation)
        full = HostRoom(evaluation, funnel_for(evaluation).passed).at_most == 0
        for each in stranded.keys() & flavor.demand.totals():
            stranded[each] *= full
    for each, idle in stranded.items():
        idle *= open_to_any & (idle >= _WORTH_A_FINDING * capacity_of(fleet, each))
    findings = []
    for row in np.flatnonzero(np.any(list(stranded.values()), axis=0)).tolist():
        left = amounts({each: int(free[row]) for each, free in stranded.items() if free[row]})
        problem = f"It has {left} free, which no flavor can use. {_what_ran_out(fleet, row)}"
        findings.append(ReportFinding(columns.provider(row).name, problem, "berth plan rebalance"))
    totals = amounts({each: int(free.sum()) for each, free in stranded.items() if free.any()})
    return section(
        name,
        title,
        findings,
        ok="No host has a tenth of its CPUs or memory free but out of every flavor's reach.",
        problem=f"No flavor can use {totals}, on {counted(len(findings), 'host')}.",
    )


def _what_ran_out(fleet: Fleet, row: int) -> str:
    stocks = fleet.columns.stocks
    shares = {
        name: stock.tree_free[row] / stock.tree_capacity[row]
        for name, stock in stocks.items()
        if stock.tree_capacity[row]
    }
    scarcest = min(shares, key=shares.__getitem__)
    if shares[scarcest] >= _WORTH_A_FINDING:
        return "The host suits no flavor that is small enough."
    return f"It is short of {resource_noun(scarcest)}."


def cpu_holdbacks(fleet: Fleet) -> Section:
    """The few hosts without which all the rest would share more CPU features."""
    name, title = "cpu", "Hosts that hold the CPU baseline back"
    hosts = {host.name: host for host in fleet.hosts()}
    # Threads are a host's layout, and no feature that a guest's CPU model could have.
    features = {
        traits: frozenset(filter(is_cpu_trait, traits)) - {"HW_CPU_HYPERTHREADING"}
        for traits in {host.traits for host in hosts.values()}
    }
    members = [
        BaselineHost(h.name, features[h.traits]) for h in hosts.values() if features[h.traits]
    ]
    if not members:
        return Section(name, title, "unknown", "No host reports CPU traits.", [])
    found = baseline(members)
    findings = [
        ReportFinding(
            some(holdback.hosts),
            f"Every other host has {', '.join(holdback.traits)}.",
            command("berth plan drain", *(host_argument(hosts[each]) for each in holdback.hosts)),
        )
        for holdback in found.holdbacks
        if 2 * len(holdback.hosts) < len(members)
    ]
    shared = f"{counted(len(members), 'host')} with CPU traits share {len(found.traits):,} of them."
    return section(
        name,
        title,
        findings,
        ok=f"The {shared} No minority lacks one that all the rest have.",
        problem=f"The {shared} Without a few hosts, the rest would share more.",
    )
