"""Naming aggregates, and changing their metadata and hosts."""

import hashlib
from operator import attrgetter
from uuid import uuid4

from msgspec.structs import replace

from berth.fleet.edits.hosts import check_label, update_provider
from berth.fleet.fleet import Fleet
from berth.fleet.transaction import Transaction
from berth.model.errors import Conflict, NotFound, TooLarge, quoted
from berth.model.limits import MAX_METADATA
from berth.model.records import Aggregate, Provider

_ABOVE_EVERY_SEQUENCE = 1 << 46


class NameTaken(Conflict):
    pass


def all_aggregates(fleet: Fleet) -> list[Aggregate]:
    """Oldest first, and then those that were made through Placement."""
    named = fleet.all(Aggregate)
    unnamed = map(_unnamed, fleet.columns.aggregate_ids() - named.keys())
    return sorted([*named.values(), *unnamed], key=attrgetter("number"))


def find_aggregate(fleet: Fleet, reference: str) -> Aggregate:
    """By UUID or by number."""
    if reference in fleet.all(Aggregate):
        return fleet.all(Aggregate)[reference]
    for aggregate in all_aggregates(fleet):
        if reference in (aggregate.id, str(aggregate.number)):
            return aggregate
    raise NotFound(f"There is no aggregate {quoted(reference)}.")


def hosts_in(fleet: Fleet, aggregate: Aggregate) -> list[Provider]:
    providers = map(fleet.columns.provider, fleet.columns.members(aggregate.id).tolist())
    return [provider for provider in providers if provider.parent is None]


def new_aggregate(
    tx: Transaction, name: str, metadata: dict[str, str], id_: str | None = None
) -> Aggregate:
    aggregate = Aggregate(id_ or str(uuid4()), tx.next_number(Aggregate), name, metadata, tx.now)
    return _put(tx, aggregate)


def change_aggregate(
    tx: Transaction, aggregate: Aggregate, name: str, metadata: dict[str, str]
) -> Aggregate:
    if (name, metadata) == (aggregate.name, aggregate.metadata):
        return aggregate
    return _put(tx, replace(aggregate, name=name, metadata=metadata, updated_at=tx.now))


def add_host(tx: Transaction, aggregate: Aggregate, host: Provider) -> None:
    update_provider(tx, host, aggregates=host.aggregates | {aggregate.id})


def remove_host(tx: Transaction, aggregate: Aggregate, host: Provider) -> None:
    update_provider(tx, host, aggregates=host.aggregates - {aggregate.id})


def delete_aggregate(tx: Transaction, aggregate: Aggregate) -> None:
    """Its providers leave it."""
    columns = tx.fleet.columns
    for row in columns.members(aggregate.id).tolist():
        remove_host(tx, aggregate, columns.provider(row))
    tx.delete(aggregate)


def _unnamed(id_: str) -> Aggregate:
    """It has no record until it is edited. Its number comes from its id, so replicas agree."""
    number = int.from_bytes(hashlib.sha256(id_.encode()).digest()[:5])
    return Aggregate(id_, _ABOVE_EVERY_SEQUENCE + number, id_)


def _put(tx: Transaction, aggregate: Aggregate) -> Aggregate:
    if any(other.id != aggregate.id for other in tx.fleet.named(Aggregate, aggregate.name)):
        raise NameTaken(f"Aggregate {quoted(aggregate.name)} exists. Choose another name.")
    if len(aggregate.metadata) > MAX_METADATA:
        raise TooLarge(f"An aggregate may have {MAX_METADATA} metadata keys at most.")
    for key, value in aggregate.metadata.items():
        check_label(tx.fleet, key, value)
    tx.put(aggregate)
    return aggregate
