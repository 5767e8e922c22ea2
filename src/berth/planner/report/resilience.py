"""Findings about failures: hosts that are down, crowded groups, and what cannot be lost."""

from collections.abc import Iterator
from operator import attrgetter

from msgspec.structs import replace

from berth.fleet.fleet import Fleet
from berth.fleet.index.arrays import Mask
from berth.model.prose import counted
from berth.model.records import HOST_SCOPE, Flavor, Group, Rule, Server, affinity_group
from berth.model.schema.capacity import Loss
from berth.model.schema.plans import Leftover
from berth.model.schema.report import ReportFinding, Section
from berth.planner.capacity.failure import survey
from berth.planner.capacity.loss import has_somewhere_to_go, is_machine, lost, restart_rules
from berth.planner.deadline import Deadline
from berth.planner.moves.mobility import Mobility, could_hold
from berth.planner.report.wording import command, host_argument, name_of, section, some
from berth.planner.usage import enabled

_NO_RACKS = (
    "No host has the label affinity_zone or rack. Put each rack's hosts in an aggregate with the "
    "property affinity_zone=NAME, or name the label with --scope."
)
_TIED = " No host outside could take it even if empty, so moving other servers will not help."


def down_hosts(fleet: Fleet) -> Section:
    findings = []
    for host in filter(lambda host: fleet.is_down(host.id), fleet.hosts()):
        there = fleet.servers_on(fleet.columns.rows[host.id])
        if names := [
            name_of(s) for s in there if is_machine(fleet, s) and fleet.host_of(s) == host
        ]:
            problem = f"It is down, with {counted(len(names), 'server')} on it: {some(names)}."
            mend = command("berth plan evacuate", host_argument(host))
            findings.append(ReportFinding(host.name, problem, mend))
    ok = "No server is on a host that is down."
    problem = f"Servers wait on {counted(len(findings), 'host')}."
    return section("down", "Hosts that are down", findings, ok=ok, problem=problem)


def crowded_groups(fleet: Fleet, rack: str | None) -> Section:
    """Groups that break a rule, or whose members keep to different hosts of one rack."""
    groups = sorted(fleet.all(Group).values(), key=attrgetter("name", "id"))
    by_group = [list(_crowding(fleet, group, rack)) for group in groups]
    findings = [finding for listed in by_group for finding in listed]
    found = section(
        "groups",
        "Groups whose members share a rack, or break a rule",
        findings,
        ok="Every hard rule holds, and members are kept as far apart as the fleet allows.",
        problem=f"{sum(map(bool, by_group)):,} of {counted(len(groups), 'group')} at risk.",
    )
    if rack is None and not findings and any(r.apart for g in groups for r in g.rules):
        summary = f"Every hard rule holds, but the racks are not known. {_NO_RACKS}"
        return replace(found, verdict="unknown", summary=summary)
    return found


def _crowding(fleet: Fleet, group: Group, rack: str | None) -> Iterator[ReportFinding]:
    subject = f"{group.name} (project {group.project})"
    for rule in group.rules:
        if where := _breaches(fleet, group, rule):
            problem = f"Its rule, {rule.policy} over {rule.scope}, does not hold: {where}."
            yield ReportFinding(subject, problem, _repair(group, rule))
    # A rule over any wider scope is the owner's own word on where the members should be.
    if rack is None or any(rule.scope != HOST_SCOPE for rule in group.rules):
        return
    for rule in filter(attrgetter("apart"), group.rules):
        if where := _breaches(fleet, group, replace(rule, scope=rack)):
            problem = (
                f"One failure would take several members: {where}. Its rule is over hosts; "
                f"give it the scope {rack}."
            )
            yield ReportFinding(subject, problem, _widen(group, rule, rack))


def _breaches(fleet: Fleet, group: Group, rule: Rule) -> str:
    """Who is where, in the domains where a rule would not hold. Hosts with no label are not one."""
    occupancy, places = fleet.occupancy(group.id, rule), []
    if _is_spread_out(fleet, group, rule):
        return ""
    for domain in occupancy.breaches():
        name = fleet.labels.domain_name(rule.scope, domain)
        if name is not None or rule in group.rules:
            members = (id_ for id_, seat in occupancy.seats.items() if domain in seat.domains)
            names = (
                name_of(fleet.servers[id_]) if id_ in fleet.servers else id_ for id_ in members
            )
            place = "on" if rule.scope == HOST_SCOPE else "in"
            places.append(f"{some(names)} {place} {name or 'hosts with no label'}")
    return "; ".join(sorted(places))


def _is_spread_out(fleet: Fleet, group: Group, rule: Rule) -> bool:
    """Whether a soft rule has too few domains to hold, and its members are shared out evenly."""
    occupancy = fleet.occupancy(group.id, rule)
    if rule.hard or not rule.apart or not occupancy.breaches():
        return False
    load, usable = occupancy.load, fleet.labels.domains(rule.scope)[enabled(fleet)]
    counts = [load.get(domain, 0) for domain in {*usable.tolist(), *load}]
    return max(counts) - min(counts) <= 1


def _widen(group: Group, rule: Rule, rack: str) -> str:
    """Only a copy of Nova's group has a command for its scope. Others are changed where made."""
    if group.origin != "placement":
        return command("berth group show", group.id)
    return f"{command('berth nova scope', group.id, rack)} && {_repair(group, rule)}"


def _repair(group: Group, rule: Rule) -> str:
    return command("berth plan repair" if rule.hard else "berth plan repair --soft", group.id)


def losses(fleet: Fleet, rack: str | None, deadline: Deadline) -> Iterator[Section]:
    """Hosts have half of the time if there are racks too."""
    share = Deadline(deadline.left / 2) if rack else deadline
    yield _losses(fleet, "host", HOST_SCOPE, share)
    if rack:
        yield _losses(fleet, "rack", rack, deadline)
    else:
        yield Section("racks", "Racks that cannot be lost", "unknown", _NO_RACKS, [])


def _losses(fleet: Fleet, noun: str, scope: str, deadline: Deadline) -> Section:
    domains = survey(fleet, scope, deadline).domains
    short = [loss for loss in domains if loss.verdict == "short"]
    unchecked = [loss for loss in domains if loss.verdict == "unchecked"]
    mobility = restart_rules(fleet, scope)
    findings = [_shortage(fleet, mobility, scope, loss) for loss in short]
    findings += [
        ReportFinding(_name(loss), f"Not known. {loss.unverified[0].reason}", None)
        for loss in unchecked
        if loss.unverified
    ]
    name, title = f"{noun}s", f"{noun.capitalize()}s that cannot be lost"
    of_all = f"of {counted(len(domains), noun)}"
    parts = [f"{len(short):,} {of_all} cannot be lost."] if short else []
    if unchecked:
        parts.append(f"For {len(unchecked):,} {of_all} the answer is not known.")
    if any(not loss.unverified for loss in unchecked):
        parts.append("Time ran out: raise --time-limit.")
    summary = " ".join(parts) or f"The servers of any one {noun} could restart elsewhere."
    return Section(
        name, title, "problem" if short else "unknown" if parts else "ok", summary, findings
    )


def _name(loss: Loss) -> str:
    return loss.name or "(no label)"


def _shortage(fleet: Fleet, mobility: Mobility, scope: str, loss: Loss) -> ReportFinding:
    """A rebalance is advised only if room is all that the servers lack."""

    def finding(example: Leftover, mend: str, remark: str = "") -> ReportFinding:
        problem = (
            f"{loss.homeless:,} of its {counted(loss.servers, 'server')} would have nowhere to go. "
            f"One is {example.name}. {example.reason}{remark}"
        )
        return ReportFinding(_name(loss), problem, mend)

    homeless = list(_homeless(fleet, scope, loss))
    for left, server, hosts in homeless:
        with lost(fleet, mobility, [server], hosts) as (request,):
            tied = not could_hold(fleet, request).any()
            barred = not has_somewhere_to_go(fleet, request)
        if tied:
            return finding(left, command("berth server show", server.id), _TIED)
        groups = fleet.groups_of(server.id)
        hard = [group for group in groups if barred and any(rule.hard for rule in group.rules)]
        if group := affinity_group(groups) or next(iter(hard), None):
            return finding(left, command("berth group show", group.id))
    if homeless and (flavor := _flavor_name(fleet, homeless[0][1])):
        return finding(homeless[0][0], command("berth plan rebalance --aim room --flavor", flavor))
    return finding(loss.left[0], "berth plan rebalance")


def _homeless(fleet: Fleet, scope: str, loss: Loss) -> Iterator[tuple[Leftover, Server, Mask]]:
    """The servers that a loss names, each with the lost hosts. Ambiguous names are left out."""
    for left in loss.left:
        named = [fleet.servers[left.name]] if left.name in fleet.servers else []
        inside = [
            (server, domain)
            for server in named or fleet.named(Server, left.name)
            for domain in fleet.domains_of(scope, [server])
            if fleet.labels.domain_name(scope, domain) == loss.name
        ]
        if len(inside) == 1:
            server, domain = inside[0]
            yield left, server, fleet.labels.domains(scope) == domain


def _flavor_name(fleet: Fleet, server: Server) -> str | None:
    flavor = fleet.all(Flavor).get(server.flavor or "")
    return flavor.name if flavor else None
