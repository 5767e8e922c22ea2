"""What Placement's API may do, each as one read or one write of the store."""

from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

from msgspec import UnsetType

from berth.fleet.fleet import Fleet
from berth.fleet.transaction import Transaction
from berth.model.records import CustomClass, CustomTrait, Inventory, Provider, Server
from berth.model.schema.queries import CandidateQuery, RequestGroup
from berth.scheduler.candidates.search import Candidates
from berth.service.context.service import Service
from berth.service.placement import allocations, inventories, providers, usages, vocabulary
from berth.service.placement.allocations import Claim, Reshaping
from berth.service.placement.candidates import CandidateFinder
from berth.service.placement.inventories import Inventories

T = TypeVar("T")

ProviderInTree = tuple[Provider, str]  # With the id of its root.


class PlacementUseCases:
    """Policy is by route, so the caller has passed `access.authorize` before any of these.

    A `generation` that is not None must be the provider's present one.
    """

    def __init__(self, service: Service) -> None:
        self._read, self._write = service.store.read, service.store.write
        self._finder = CandidateFinder(randomize=service.settings.randomize_allocation_candidates)

    def candidates(self, query: CandidateQuery, encode: Callable[[Fleet, Candidates], T]) -> T:
        """Candidates are rows of the fleet's columns, so they are encoded within the read."""
        with self._read() as fleet:
            return encode(fleet, self._finder.find(fleet, query))

    # Providers

    def provider(self, id_: str) -> Provider:
        with self._read() as fleet:
            return providers.get(fleet, id_)

    def provider_in_tree(self, id_: str) -> ProviderInTree:
        with self._read() as fleet:
            return _in_tree(fleet, providers.get(fleet, id_))

    def search_providers(
        self, conditions: RequestGroup, name: str | None, id_: str | None
    ) -> list[ProviderInTree]:
        with self._read() as fleet:
            found = providers.search(fleet, conditions, name, id_)
            return [(provider, providers.root_id(fleet, provider)) for provider in found]

    def create_provider(self, id_: str, name: str, parent: str | None) -> ProviderInTree:
        return self._write(lambda tx: _in_tree(tx.fleet, providers.create(tx, id_, name, parent)))

    def update_provider(
        self, id_: str, name: str, parent: str | UnsetType | None, *, may_reparent: bool
    ) -> ProviderInTree:
        def work(tx: Transaction) -> ProviderInTree:
            changed = providers.update(tx, id_, name, parent, may_reparent=may_reparent)
            return _in_tree(tx.fleet, changed)

        return self._write(work)

    def delete_provider(self, id_: str) -> None:
        self._write(lambda tx: providers.delete(tx, id_))

    def set_traits(self, id_: str, generation: int | None, traits: Iterable[str]) -> Provider:
        return self._write(lambda tx: providers.set_traits(tx, id_, generation, traits))

    def set_aggregates(self, id_: str, generation: int | None, ids: Iterable[str]) -> Provider:
        return self._write(lambda tx: providers.set_aggregates(tx, id_, generation, ids))

    # Inventories

    def add_inventory(self, id_: str, name: str, new: Inventory, *, may_be_zero: bool) -> Provider:
        def work(tx: Transaction) -> Provider:
            provider = _checked(tx, id_, None, {name: new}, may_be_zero)
            return inventories.add(tx, provider, name, new)

        return self._write(work)

    def update_inventory(
        self, id_: str, generation: int, name: str, new: Inventory, *, may_be_zero: bool
    ) -> Provider:
        def work(tx: Transaction) -> Provider:
            provider = _checked(tx, id_, generation, {name: new}, may_be_zero)
            return inventories.update(tx, provider, name, new)

        return self._write(work)

    def replace_inventories(
        self, id_: str, generation: int | None, new: Inventories, *, may_be_zero: bool = True
    ) -> Provider:
        def work(tx: Transaction) -> Provider:
            return inventories.replace_all(tx, _checked(tx, id_, generation, new, may_be_zero), new)

        return self._write(work)

    def delete_inventory(self, id_: str, name: str) -> None:
        self._write(lambda tx: inventories.delete(tx, providers.get(tx.fleet, id_), name))

    # Allocations and usage

    def consumer(self, id_: str) -> tuple[Server | None, dict[str, int]]:
        """A consumer, if it holds anything, and the generations of its providers."""
        with self._read() as fleet:
            server = fleet.servers.get(id_)
            held = server.allocations if server else ()
            return server, {provider: fleet.providers[provider].generation for provider in held}

    def consumers_on(self, id_: str) -> tuple[Provider, list[Server]]:
        with self._read() as fleet:
            provider = providers.get(fleet, id_)
            return provider, [fleet.servers[one] for one in fleet.bookings.on_provider[id_]]

    def consumers_of(self, project: str, user: str | None) -> list[Server]:
        with self._read() as fleet:
            return usages.consumers_of(fleet, project, user)

    def provider_usage(self, id_: str) -> tuple[Provider, dict[str, int]]:
        with self._read() as fleet:
            provider, row = providers.get(fleet, id_), fleet.columns.rows[id_]
            return provider, {name: fleet.columns.used(row, name) for name in provider.inventories}

    def claim(self, claims: Mapping[str, Claim]) -> None:
        self._write(lambda tx: allocations.claim(tx, claims))

    def release(self, consumer_id: str) -> None:
        self._write(lambda tx: allocations.release(tx, consumer_id))

    def reshape(self, changes: Mapping[str, Reshaping], claims: Mapping[str, Claim]) -> None:
        self._write(lambda tx: allocations.reshape(tx, changes, claims))

    # Traits and resource classes

    def traits(self, *, associated: bool | None) -> list[str]:
        """All of them, or only those that some provider has, or that none has."""
        with self._read() as fleet:
            names = vocabulary.traits(fleet)
            if associated is None:
                return names
            in_use = vocabulary.traits_in_use(fleet)
        return [name for name in names if (name in in_use) == associated]

    def custom_trait(self, name: str) -> CustomTrait | None:
        """None for a standard one."""
        with self._read() as fleet:
            vocabulary.require_traits(fleet, [name])
            return fleet.all(CustomTrait).get(name)

    def ensure_trait(self, name: str) -> bool:
        """Return whether it is new."""
        return self._write(lambda tx: vocabulary.ensure_trait(tx, name))

    def delete_trait(self, name: str) -> None:
        self._write(lambda tx: vocabulary.delete_trait(tx, name))

    def classes(self) -> list[str]:
        with self._read() as fleet:
            return vocabulary.classes(fleet)

    def custom_class(self, name: str) -> CustomClass | None:
        """None for a standard one."""
        with self._read() as fleet:
            vocabulary.require_classes(fleet, [name])
            return fleet.all(CustomClass).get(name)

    def ensure_class(self, name: str) -> bool:
        """Return whether it is new."""
        return self._write(lambda tx: vocabulary.ensure_class(tx, name))

    def rename_class(self, name: str, new_name: str) -> None:
        self._write(lambda tx: vocabulary.rename_class(tx, name, new_name))

    def delete_class(self, name: str) -> None:
        self._write(lambda tx: vocabulary.delete_class(tx, name))


def _in_tree(fleet: Fleet, provider: Provider) -> ProviderInTree:
    return provider, providers.root_id(fleet, provider)


def _checked(
    tx: Transaction, id_: str, generation: int | None, given: Inventories, may_be_zero: bool
) -> Provider:
    provider = providers.get(tx.fleet, id_, generation)
    inventories.check_capacity(id_, given, may_be_zero=may_be_zero)
    return provider
