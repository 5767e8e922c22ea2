"""Findings about the records: allocations that are wrong, and needs that Berth cannot check."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from berth.fleet.fleet import Fleet
from berth.fleet.nova.settings import nova_settings
from berth.fleet.sources import CELL, OPENSTACK
from berth.model.prose import counted
from berth.model.records import Flavor, Source
from berth.model.schema.report import ReportFinding, Section
from berth.planner.report.wording import command, name_of, section, some
from berth.scheduler.wording import amounts


def wrong_allocations(fleet: Fleet) -> Section:
    findings = [*leftovers(fleet), *source_faults(fleet), *overcommitted(fleet)]
    found = section(
        "allocations",
        "Orphaned and doubled allocations, and other faults",
        findings,
        ok="Every allocation is a server's, on its own host, and within that host's capacity.",
        problem=f"{counted(len(findings), 'finding')}.",
    )
    from_nova = any(server.origin == "placement" for server in fleet.servers.values())
    if from_nova and not findings and OPENSTACK not in fleet.all(Source):
        summary = "Only Nova can tell which are orphans. Run `berth follow openstack`."
        return replace(found, verdict="unknown", summary=summary)
    return found


def leftovers(fleet: Fleet) -> Iterator[ReportFinding]:
    """Consumers that their cloud has forgotten, and what evacuations have left behind."""
    odd = [server for server in fleet.servers.values() if server.orphaned or server.runs_on]
    for server in sorted(odd, key=name_of):
        left = server.allocations
        if not server.orphaned:
            left = {id_: left[id_] for id_ in left.keys() - fleet.held_by(server)}
        held = "; ".join(
            sorted(f"{amounts(a)} on {fleet.providers[p].name}" for p, a in left.items())
        )
        if server.orphaned:
            problem = f"Orphaned: Nova has no such instance or migration, yet it holds {held}."
            mend = command("openstack resource provider allocation delete", server.id)
            yield ReportFinding(server.id, problem, mend)
        elif left and (host := fleet.host_of(server)):
            problem = f"Doubled: it runs on {host.name}, yet also holds {held}."
            providers = [word for id_ in sorted(left) for word in ("--provider", id_)]
            mend = command("openstack resource provider allocation unset", *providers, server.id)
            yield ReportFinding(name_of(server), problem, mend)


def source_faults(fleet: Fleet) -> Iterator[ReportFinding]:
    for _, source in sorted(fleet.all(Source).items()):
        yield from (ReportFinding(f.subject, f.problem, f.command) for f in source.faults)


def overcommitted(fleet: Fleet) -> Iterator[ReportFinding]:
    columns = fleet.columns
    for name, stock in sorted(columns.stocks.items()):
        for row in np.flatnonzero(stock.free < 0).tolist():
            problem = f"{columns.used(row, name):,} {name} used of {stock.capacity[row]:,}"
            mend = command("berth plan rebalance --resource", name)
            yield ReportFinding(columns.provider(row).name, problem, mend)


def unchecked_needs(fleet: Fleet) -> Section:
    findings = list(blind_spots(fleet))
    found = section(
        "unverified",
        "What Berth cannot check",
        findings,
        ok="Berth models every need that it can see.",
        problem="Where these matter, Berth's advice may be wrong.",
    )
    return replace(found, verdict="unknown") if findings else found


def blind_spots(fleet: Fleet) -> Iterator[ReportFinding]:
    """Each need that Berth cannot check, once, with the flavors and servers that have it."""
    needy: defaultdict[str, list[str]] = defaultdict(list)
    for flavor in fleet.all(Flavor).values():
        for sentence in flavor.demand.unverified:
            needy[sentence].append(f"flavor {flavor.name}")
    for server in fleet.servers.values():
        for sentence in server.demand.unverified if server.demand else ():
            needy[sentence].append(name_of(server))
    for sentence, names in sorted(needy.items(), key=lambda item: (-len(item[1]), item[0])):
        yield ReportFinding(some(names), sentence, None)
    if OPENSTACK in fleet.all(Source):
        yield from _hidden_by_nova(fleet)


def _hidden_by_nova(fleet: Fleet) -> Iterator[ReportFinding]:
    if nova_settings(fleet).enabled_filters is None:
        problem = (
            "Nova's API does not show which filters it runs, so Berth takes aggregates and specs "
            "to mean what they say. Give it nova.conf with --nova-conf."
        )
        yield ReportFinding("Filters", problem, "berth nova configure /etc/nova/nova.conf")
    if not fleet.labels.in_use(CELL):
        problem = (
            "Nova moves nothing between cells, and its API does not show them. If a zone has "
            f"several, put each cell's hosts in an aggregate with the property {CELL}=NAME."
        )
        yield ReportFinding("Cells", problem, "nova-manage cell_v2 list_hosts")
    for refusal in fleet.all(Source)[OPENSTACK].refusals:
        server, host = fleet.servers.get(refusal.server), fleet.providers.get(refusal.host)
        if server and host:
            problem = f"Nova refused to move it to {host.name}, so plans avoid that for a day."
            mend = command("openstack server event list", server.id)
            yield ReportFinding(name_of(server), problem, mend)
