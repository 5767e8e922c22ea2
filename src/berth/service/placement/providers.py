"""Providers, with their traits and aggregates."""

from collections.abc import Iterable
from typing import Any

from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from berth.fleet.edits.hosts import update_provider
from berth.fleet.fleet import Fleet
from berth.fleet.transaction import Transaction
from berth.model.errors import Invalid, StaleGeneration
from berth.model.records import Provider
from berth.model.schema.queries import RequestGroup
from berth.scheduler.candidates.filters import providers_matching
from berth.service.placement import vocabulary
from berth.service.placement.errors import Duplicate, HasChildren, InUse, UnknownProvider


def get(fleet: Fleet, provider_id: str, generation: int | None = None) -> Provider:
    """With a `generation`, insist that the caller has seen the provider as it is."""
    provider = fleet.providers.get(provider_id)
    if provider is None:
        raise UnknownProvider(provider_id)
    if generation is not None and generation != provider.generation:
        raise StaleGeneration(
            f"resource provider generation conflict for provider {provider_id}:"
            f" actual: {provider.generation}, given: {generation}"
        )
    return provider


def root_id(fleet: Fleet, provider: Provider) -> str:
    return fleet.columns.provider(fleet.columns.root_of(provider.id)).id


def search(
    fleet: Fleet, conditions: RequestGroup, name: str | None, provider_id: str | None
) -> list[Provider]:
    """Oldest first."""
    vocabulary.require_traits(fleet, conditions.traits.names())
    vocabulary.require_classes(fleet, conditions.resources)
    columns = fleet.columns
    matching = providers_matching(columns, conditions)
    if provider_id:
        rows = [columns.rows[provider_id]] if provider_id in columns.rows else []
    elif name:
        rows = [columns.rows[provider.id] for provider in fleet.named(Provider, name)]
    else:
        rows = matching.nonzero()[0].tolist()
    found = (columns.providers[row] for row in rows if matching[row])
    return [provider for provider in found if provider and (not name or provider.name == name)]


def create(tx: Transaction, provider_id: str, name: str, parent: str | None) -> Provider:
    if not name:
        raise Invalid("name is required")
    if parent == provider_id:
        raise Invalid("parent provider UUID cannot be same as UUID. Leave it null for a root.")
    _require_parent(tx.fleet, parent)
    if tx.fleet.named(Provider, name):
        raise Duplicate(f"Conflicting resource provider name: {name} already exists.")
    if provider_id in tx.fleet.providers:
        raise Duplicate(f"Conflicting resource provider uuid: {provider_id} already exists.")
    number = tx.next_number(Provider)
    provider = Provider(provider_id, number, name, parent, created_at=tx.now, updated_at=tx.now)
    tx.put(provider)
    return provider


def update(
    tx: Transaction,
    provider_id: str,
    name: str,
    parent: str | UnsetType | None = UNSET,
    *,
    may_reparent: bool,
) -> Provider:
    """Neither a name nor a parent counts towards the generation."""
    provider = get(tx.fleet, provider_id)
    if not name:
        raise Invalid("name is required")
    if parent is UNSET:
        parent = provider.parent
    _require_parent(tx.fleet, parent)
    if provider.parent not in (None, parent) and not may_reparent:
        verb = "re-parenting" if parent else "un-parenting"
        raise Invalid(f"{verb} a provider is not currently allowed. Use microversion 1.37.")
    columns = tx.fleet.columns
    if parent and columns.rows[parent] in columns.subtree(columns.rows[provider_id]):
        raise Invalid("creating loop in the provider tree is not allowed.")
    if name != provider.name and tx.fleet.named(Provider, name):
        raise Duplicate(f"Conflicting resource provider {name} already exists.")
    provider = replace(provider, name=name, parent=parent, updated_at=tx.now)
    tx.put(provider)
    return provider


def delete(tx: Transaction, provider_id: str) -> None:
    provider = get(tx.fleet, provider_id)
    if provider_id in tx.fleet.columns.children:
        raise HasChildren("It has child resource providers.")
    if tx.fleet.bookings.on_provider[provider_id]:
        raise InUse("Resource provider has allocations.")
    tx.delete(provider)


def set_traits(
    tx: Transaction, provider_id: str, generation: int | None, traits: Iterable[str]
) -> Provider:
    provider = get(tx.fleet, provider_id, generation)
    names = frozenset(traits)
    vocabulary.require_traits(tx.fleet, names)
    return update_provider(tx, provider, traits=names)


def set_aggregates(
    tx: Transaction, provider_id: str, generation: int | None, aggregate_ids: Iterable[str]
) -> Provider:
    """A caller that knows nothing of generations does not raise this one either."""
    provider = get(tx.fleet, provider_id, generation)
    if generation is not None:
        return advance(tx, provider, aggregates=frozenset(aggregate_ids))
    provider = replace(provider, aggregates=frozenset(aggregate_ids))
    tx.put(provider)
    return provider


def advance(tx: Transaction, provider: Provider, **fields: Any) -> Provider:
    """Raise the generation, even if the fields are so already."""
    provider = replace(provider, generation=provider.generation + 1, updated_at=tx.now, **fields)
    tx.put(provider)
    return provider


def _require_parent(fleet: Fleet, parent: str | None) -> None:
    if parent is not None and parent not in fleet.providers:
        raise Invalid("parent provider UUID does not exist.")
