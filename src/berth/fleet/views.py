"""Records as users read them, with real names. The service hides those from tenants."""

from datetime import UTC, datetime
from operator import attrgetter

from msgspec.structs import asdict

from berth.fleet.demands import write_demand
from berth.fleet.fleet import Fleet
from berth.fleet.guest_cpu import seen_by
from berth.fleet.numa.views import cell_views, node_views
from berth.model.names import DISABLED
from berth.model.records import Allocations, Flavor, Group, Outage, Provider, Rule, Server
from berth.model.schema.views import (
    DomainView,
    FlavorView,
    GroupView,
    HostView,
    InventoryView,
    MemberView,
    ProviderView,
    ResourceView,
    RuleView,
    ServerView,
)

_name = attrgetter("name")


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def by_provider_name(fleet: Fleet, allocations: Allocations) -> dict[str, dict[str, int]]:
    return {fleet.providers[id_].name: amounts.copy() for id_, amounts in allocations.items()}


def server_view(fleet: Fleet, server: Server) -> ServerView:
    member = fleet.moving_server(server.id)  # A stand-in shows the groups whose place it holds.
    host, groups = fleet.host_of(server), fleet.groups_of(member)
    group = groups[0] if groups else None
    flavor = fleet.all(Flavor).get(server.flavor or "")
    return ServerView(
        id=server.id,
        name=server.name or server.id,
        host=host.name if host else None,
        allocations=by_provider_name(fleet, server.allocations),
        project=server.project,
        origin=server.origin,
        flavor=flavor.name if flavor else None,
        group=group.name if group else None,
        group_id=group.id if group else None,
        partition=fleet.memberships[member].partition if group else None,
        metadata=dict(server.metadata or {}),
        created_at=moment(server.created_at),
        lost_traits=_lost_traits(fleet, server, host),
        groups=tuple(map(_name, groups)),
        power=server.power,
        numa=cell_views(fleet, server.id),
        cpu_traits=None if (seen := seen_by(fleet, server)) is None else tuple(sorted(seen)),
    )


def lost_traits(fleet: Fleet, server: Server) -> tuple[str, ...]:
    """The traits that a server required, and that neither its host nor its providers have now."""
    return _lost_traits(fleet, server, fleet.host_of(server))


def _lost_traits(fleet: Fleet, server: Server, host: Provider | None) -> tuple[str, ...]:
    demand = server.demand
    if demand is None or (host and not demand.parts and demand.traits.accepts(host.traits)):
        return ()
    providers = [host, *map(fleet.providers.get, server.allocations)]
    held = [provider.traits for provider in providers if provider]
    filters = (demand.traits, *(part.traits for part in demand.parts))
    unmet = (names for f in filters for names in f.wanted() if all(map(names.isdisjoint, held)))
    return tuple(sorted({name for names in unmet for name in names}))


def host_view(fleet: Fleet, host: Provider) -> HostView:
    row = fleet.columns.rows[host.id]
    providers = [_provider_view(fleet, below) for below in fleet.columns.subtree(row)]
    totals: dict[str, ResourceView] = {}
    for provider in providers:
        for name, own in provider.resources.items():
            total = totals.get(name, ResourceView(0, 0))
            totals[name] = ResourceView(total.capacity + own.capacity, total.used + own.used)
    outage = fleet.all(Outage).get(host.id)
    return HostView(
        id=host.id,
        name=host.name,
        enabled=DISABLED not in host.traits,
        disabled_reason=host.disabled_reason,
        labels={key: ",".join(sorted(v)) for key, v in sorted(fleet.labels.of(host).items())},
        traits=sorted(host.traits),
        resources=totals,
        servers=len(fleet.servers_on(row)),
        providers=providers,
        state="down" if outage else "up",
        silent_since=moment(outage.since) if outage else None,
        number=host.number,
        numa=node_views(fleet, host.id),
        forced_down=outage is not None and outage.forced,
    )


def flavor_view(flavor: Flavor) -> FlavorView:
    spec = write_demand(flavor.name, flavor.demand)
    labels = {key: str(value) for key, value in (spec.labels or {}).items()}
    return FlavorView(
        flavor.id,
        flavor.name,
        spec.resources or {},
        spec.traits or [],
        labels,
        spec.parts or [],
        flavor.demand.isolate,
        spec.capabilities or {},
        spec.prefer,
        dict(flavor.demand.specs),
        flavor.demand.unverified,
    )


def group_view(fleet: Fleet, group: Group, *, with_domains: bool = True) -> GroupView:
    rules = [_rule_view(fleet, group, rule, with_domains) for rule in group.rules]
    in_breach = any(r.hard and not view.holds for r, view in zip(group.rules, rules, strict=True))
    members = len(fleet.members(group.id))
    return GroupView(group.id, group.name, group.project, members, in_breach, rules)


def _provider_view(fleet: Fleet, row: int) -> ProviderView:
    provider = fleet.columns.provider(row)
    resources = {
        name: InventoryView(inventory.capacity, fleet.columns.used(row, name), **asdict(inventory))
        for name, inventory in provider.inventories.items()
    }
    parent = fleet.providers[provider.parent].name if provider.parent else None
    return ProviderView(provider.id, provider.name, parent, resources, sorted(provider.traits))


def _rule_view(fleet: Fleet, group: Group, rule: Rule, with_domains: bool) -> RuleView:
    if not with_domains and len(fleet.in_group[group.id]) < 2:  # It takes two to break a rule.
        return RuleView(**asdict(rule), holds=True, domains=None)
    occupancy = fleet.occupancy(group.id, rule)
    breaches = occupancy.breaches()
    if not with_domains:
        return RuleView(**asdict(rule), holds=not breaches, domains=None)
    members: dict[int, list[MemberView]] = {}
    for id_, seat in occupancy.seats.items():
        name = fleet.servers[id_].name if id_ in fleet.servers else ""
        for domain in seat.domains:
            members.setdefault(domain, []).append(MemberView(id_, name or id_, seat.partition))
    domains = [
        DomainView(
            fleet.labels.domain_name(rule.scope, domain),
            sorted(found, key=lambda member: (member.name, member.id)),
            domain in breaches,
        )
        for domain, found in members.items()
    ]
    domains.sort(key=lambda domain: (domain.name is None, domain.name or ""))
    return RuleView(**asdict(rule), holds=not breaches, domains=domains)
