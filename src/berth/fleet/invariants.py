"""The rules that every write must keep, whichever API it came through."""

from typing import Any

from berth.fleet.fleet import Fleet
from berth.fleet.index.occupancy import Seat
from berth.fleet.numa.pinning import check_pins
from berth.model.errors import Conflict, Invalid, OverCapacity, RuleBroken, TooLarge, quoted
from berth.model.limits import MAX_TREE_DEPTH
from berth.model.records import (
    Aggregate,
    Group,
    Migration,
    Pinning,
    Provider,
    Record,
    Rule,
    Scope,
    Server,
)

Before = dict[type[Record], dict[str, Any]]


def check_links(fleet: Fleet, kind: type[Record], id_: str, record: Record | None) -> None:
    """Refuse a single step that would leave a reference dangling, or a loop in a tree."""
    if isinstance(record, Server):
        for provider_id in record.allocations:
            if provider_id not in fleet.providers:
                raise Invalid(f"There is no provider {quoted(provider_id)}.")
    elif isinstance(record, Pinning):
        if id_ not in fleet.servers or record.host not in fleet.providers:
            raise Invalid(f"The pinning {quoted(id_)} needs its server and its host first.")
    elif isinstance(record, Provider):
        old = fleet.providers.get(id_)
        if record.parent is not None and (old is None or old.parent != record.parent):
            _check_parent(fleet, record)
    elif kind is Provider and id_ in fleet.providers:
        name = fleet.providers[id_].name
        if servers := len(fleet.bookings.on_provider[id_]):
            raise Conflict(f"{name} still holds {servers:,} server(s). Move or delete them first.")
        if id_ in fleet.columns.children:
            raise Conflict(f"{name} still has child providers. Delete them first.")


def verify(fleet: Fleet, before: Before, *, trusted: bool) -> None:
    """Compare the fleet with how the touched records were `before`.

    What was already wrong may stay so: a write is refused only for making something worse.
    """
    relabelled = Aggregate in before or Scope in before
    for id_, old in before.get(Provider, {}).items():
        if new := fleet.providers.get(id_):
            _check_provider(fleet, old, new)
            relabelled |= _is_relabelled(old, new)
    if relabelled:
        _check_one_value_per_scope(fleet, before)
    if Server in before and not trusted:
        _check_capacity(fleet, before[Server])
        if fleet.memberships:
            _check_groups(fleet, before)
    if Pinning in before and not trusted:
        check_pins(fleet, before[Pinning])


def check_units(provider: Provider, name: str, amount: int) -> None:
    """Refuse an allocation of a class or size that the provider does not give."""
    inventory = provider.inventories.get(name)
    if inventory is None:
        raise OverCapacity(f"Provider {provider.id} has no {name}.", provider.id, name, "inventory")
    if not inventory.allows(amount):
        message = f"Provider {provider.id} gives {name} {inventory.units()}, not {amount:,}."
        raise OverCapacity(message, provider.id, name, "units")


def _check_parent(fleet: Fleet, provider: Provider) -> None:
    depth, above = 0, provider.parent
    while above is not None:
        if above == provider.id:
            raise Invalid(f"{provider.name} cannot be placed below itself.")
        if above not in fleet.providers:
            raise Invalid(f"There is no provider {quoted(above)} to be the parent.")
        depth, above = depth + 1, fleet.providers[above].parent
    if depth >= MAX_TREE_DEPTH:
        raise TooLarge(f"A provider tree may be {MAX_TREE_DEPTH} levels deep at most.")


def _check_provider(fleet: Fleet, old: Provider | None, new: Provider) -> None:
    if (old is None or old.name != new.name) and len(fleet.named(Provider, new.name)) > 1:
        raise Conflict(f"Another provider is already named {quoted(new.name)}.")
    if old is not None and old.inventories is not new.inventories:
        for name in sorted(old.inventories.keys() - new.inventories.keys()):
            if fleet.columns.used(fleet.columns.rows[new.id], name):
                raise Conflict(f"{name} is in use on {new.name}. Move those servers first.")


def _is_relabelled(old: Provider | None, new: Provider) -> bool:
    return old is None or (old.aggregates, old.parent) != (new.aggregates, new.parent)


def _check_one_value_per_scope(fleet: Fleet, before: Before) -> None:
    columns = fleet.columns
    aggregate_ids = list(before.get(Aggregate, ()))
    for scope in before.get(Scope, ()):
        for value in fleet.labels.values(scope):
            aggregate_ids += fleet.labels.aggregates_with(scope, value)
    rows = {row for id_ in aggregate_ids for row in columns.members(id_).tolist()}
    for id_, old in before.get(Provider, {}).items():
        new = fleet.providers.get(id_)
        if new and _is_relabelled(old, new):
            rows.add(columns.rows[id_])
    for host in map(columns.provider, sorted(rows)):
        labels = fleet.labels.of(host) if host.parent is None else {}
        for key, values in labels.items():
            if len(values) > 1 and fleet.is_scope(key):
                first, second, *_ = sorted(values)
                raise Conflict(
                    f"{host.name} would be in both {key}={first} and {key}={second}, but a host "
                    "has one value for each failure-domain scope. Take it out of one first."
                )


def _check_capacity(fleet: Fleet, before: dict[str, Server | None]) -> None:
    gained: dict[tuple[str, str, int], int] = {}  # How many more allocations there are of a size.
    for server in filter(None, map(fleet.servers.get, before)):
        _count_sizes(gained, server, +1)
    if not gained:
        return
    for server in filter(None, before.values()):
        _count_sizes(gained, server, -1)
    growth: dict[tuple[str, str], int] = {}
    for (provider_id, name, amount), times in gained.items():
        growth[provider_id, name] = growth.get((provider_id, name), 0) + amount * times
        if times > 0:
            check_units(fleet.providers[provider_id], name, amount)
    columns = fleet.columns
    for (provider_id, name), amount in growth.items():
        if amount > 0 and (free := columns.free(columns.rows[provider_id], name)) < 0:
            message = f"Provider {provider_id} is {-free:,} {name} short."
            raise OverCapacity(message, provider_id, name)


def _count_sizes(counts: dict[tuple[str, str, int], int], server: Server, step: int) -> None:
    for provider_id, amounts in server.allocations.items():
        for name, amount in amounts.items():
            size = provider_id, name, amount
            counts[size] = counts.get(size, 0) + step


def _check_groups(fleet: Fleet, before: Before) -> None:
    members = fleet.memberships.keys() & map(fleet.moving_server, before[Server])
    if not members:
        return
    # The consumers that stood for a member when the write began, or do now.
    holders = {member: {member, *fleet.stand_ins[member]} for member in sorted(members)}
    for old in filter(None, before.get(Migration, {}).values()):
        holders.get(old.server, set()).add(old.id)
    by_group: dict[str, dict[str, list[Server | None]]] = {}
    for member, ids in holders.items():
        held = [before[Server].get(id_, fleet.servers.get(id_)) for id_ in ids]
        for group_id in fleet.memberships[member].groups:
            by_group.setdefault(group_id, {})[member] = held
    for group_id, held_before in by_group.items():
        group = fleet.all(Group)[group_id]
        for rule in group.rules:
            if rule.hard:
                _check_rule(fleet, group, rule, held_before)


def _check_rule(
    fleet: Fleet, group: Group, rule: Rule, held_before: dict[str, list[Server | None]]
) -> None:
    """Take the members out of the domains that they entered, then let them in one by one."""
    occupancy = fleet.occupancy(group.id, rule)
    seats = {m: occupancy.seats[m] for m in sorted(held_before) if m in occupancy.seats}
    try:
        for member, seat in seats.items():
            held = [
                s
                for s in held_before[member]
                if s and s.allocations.keys() <= fleet.providers.keys()
            ]
            stayed = held and seat.domains & fleet.domains_of(rule.scope, held)
            occupancy.seat(member, Seat(seat.partition, stayed) if stayed else None)
        for member, seat in seats.items():
            if not all(occupancy.admits(member, seat.partition, d) for d in seat.domains):
                raise RuleBroken(
                    f"Server {member} would break the {rule.policy} rule of group "
                    f"{quoted(group.name)} over {rule.scope}. Choose another host."
                )
            occupancy.seat(member, seat)
    finally:
        for member, seat in seats.items():
            occupancy.seat(member, seat)
