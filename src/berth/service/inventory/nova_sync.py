"""Making Berth's copies of a real Nova's aggregates and groups agree with a listing of them."""

from collections.abc import Iterator
from itertools import groupby

from msgspec.structs import replace

from berth.fleet.edits import aggregates, mirrors
from berth.fleet.edits.groups import delete_group
from berth.fleet.edits.hosts import check_label
from berth.fleet.transaction import Transaction
from berth.fleet.views import group_view
from berth.model.errors import Conflict, Invalid, at, quoted
from berth.model.records import Aggregate, Group
from berth.model.schema.nova import Drift, NovaAggregate, NovaListing, NovaNode, Synced
from berth.service.context.access import Caller
from berth.service.context.service import Service


def sync(service: Service, caller: Caller, listing: NovaListing) -> Synced:
    """Copy the aggregates and groups, whole or not at all, and report what had drifted."""
    caller.require("admin")

    def work(tx: Transaction) -> Synced:
        fleet, start = tx.fleet, tx.mark()
        warnings = tuple(_copy_aggregates(tx, listing))
        drift = _align_aggregates(tx, listing)
        listed = {group.id for group in listing.groups}
        # A group that the filter brought while the listing was being read is not in it.
        older = (g for g in fleet.all(Group).values() if g.created_at < tx.now - listing.age)
        gone = [g for g in older if g.origin == "placement" and g.id not in listed]
        for group in gone:
            delete_group(tx, group)
        mirrors.sweep(tx)
        groups = [mirrors.mirror_group(tx, g, service.settings.nova_scope) for g in listing.groups]
        tx.verify()
        views = (group_view(fleet, group) for group in groups)
        crowded = [view for view in views if not all(rule.holds for rule in view.rules)]
        if listing.dry_run:
            tx.rollback(start)
        return Synced(len(listing.aggregates), len(groups), len(gone), drift, crowded, warnings)

    return service.store.write(work)


def _copy_aggregates(tx: Transaction, listing: NovaListing) -> Iterator[str]:
    """Yields a warning for each key left out. Nova's aggregate and Placement's share an id."""
    fleet = tx.fleet
    before = {told.id: fleet.all(Aggregate).get(told.id) for told in listing.aggregates}
    for old, told in zip(before.values(), listing.aggregates, strict=False):
        if old is not None and old.name != told.name:
            tx.delete(old)  # First, so that two aggregates may swap names.
    for told in listing.aggregates:
        labels = {}
        for key, value in told.metadata.items():
            try:
                check_label(fleet, key, value)
                labels[key] = value
            except Invalid as error:
                yield f"The key {quoted(key)} of {quoted(told.name)} is left out. {error}"
        with at(f"aggregate {told.name}"):
            _copy_aggregate(tx, replace(told, metadata=labels), before[told.id])


def _align_aggregates(tx: Transaction, listing: NovaListing) -> list[Drift]:
    by_host = sorted(listing.nodes, key=lambda node: node.host)
    nodes = {host: list(found) for host, found in groupby(by_host, lambda node: node.host)}
    # Hosts of their own. Whatever else is in an aggregate, such as a shared pool, is left there.
    alone = {n.id: host for host, (n, *more) in nodes.items() if not (more or n.bare_metal)}
    return [found for told in listing.aggregates for found in _align(tx, told, nodes, alone)]


def _copy_aggregate(tx: Transaction, told: NovaAggregate, old: Aggregate | None) -> None:
    for namesake in tx.fleet.named(Aggregate, told.name):
        if namesake.id != told.id:
            if len(tx.fleet.columns.members(namesake.id)):
                raise Conflict(
                    f"Berth has another aggregate named {quoted(told.name)}. Rename one."
                )
            tx.delete(namesake)  # Nova deleted it and made it again.
    # Nova has no limit on the number of keys, so Berth's own does not apply.
    if old is None:
        tx.put(Aggregate(told.id, tx.next_number(Aggregate), told.name, told.metadata, tx.now))
    elif (old.name, old.metadata) != (told.name, told.metadata):
        tx.put(replace(old, name=told.name, metadata=told.metadata, updated_at=tx.now))


def _align(
    tx: Transaction, told: NovaAggregate, nodes: dict[str, list[NovaNode]], alone: dict[str, str]
) -> Iterator[Drift]:
    fleet = tx.fleet
    aggregate, hosts = fleet.all(Aggregate)[told.id], set(told.hosts)
    for provider in aggregates.hosts_in(fleet, aggregate):
        if provider.id in alone and alone[provider.id] not in hosts:
            aggregates.remove_host(tx, aggregate, provider)
            yield Drift(told.name, alone[provider.id], "extra")
    for host in sorted(hosts):
        id_ = nodes[host][0].id if host in nodes else ""
        if id_ and id_ not in alone:
            yield Drift(told.name, host, "many nodes")
        elif id_ not in fleet.providers:
            yield Drift(told.name, host, "no provider")
        elif told.id not in fleet.providers[id_].aggregates:
            aggregates.add_host(tx, aggregate, fleet.providers[id_])
            yield Drift(told.name, host, "missing")
