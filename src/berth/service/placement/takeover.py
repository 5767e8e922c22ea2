"""Take over the contents of another Placement, exactly as found."""

from msgspec.structs import asdict, replace

from berth.fleet.edits.inventory import check_inventory
from berth.fleet.edits.servers import delete_server
from berth.fleet.fleet import Fleet
from berth.fleet.transaction import Transaction
from berth.model.errors import Conflict, Invalid, at, quoted
from berth.model.limits import MAX_AMOUNT
from berth.model.names import STANDARD_TRAITS, is_custom
from berth.model.placement_dump import ConsumerEntry, PlacementDump, ProviderEntry
from berth.model.records import CustomClass, CustomTrait, Provider, Server
from berth.service.context.access import Caller
from berth.service.context.service import Service
from berth.service.placement import vocabulary
from berth.service.placement.allocations import reallocated


def import_dump(service: Service, caller: Caller, dump: PlacementDump, *, replacing: bool) -> None:
    caller.require("admin")
    service.store.write(lambda tx: adopt(tx, dump, replacing=replacing))


def adopt(tx: Transaction, dump: PlacementDump, *, replacing: bool) -> None:
    """Afterwards the providers and consumers are the dump's, with its generations."""
    fleet = tx.fleet
    _check_overwrite(fleet, dump, replacing)
    tx.trusted = True
    for name in dump.classes:
        vocabulary.ensure_class(tx, name)
    for name in dump.traits:
        vocabulary.ensure_trait(tx, name)
    _put_providers(tx, dump)
    for id_ in fleet.servers.keys() - dump.consumers.keys():
        _drop_consumer(tx, fleet.servers[id_])
    for id_, consumer in dump.consumers.items():
        with at("consumers", id_):
            _put_consumer(tx, id_, consumer, dump)
    for id_ in fleet.providers.keys() - dump.providers.keys():
        tx.delete(fleet.providers[id_])
    if replacing:
        for name in fleet.all(CustomClass).keys() - set(dump.classes):
            vocabulary.delete_class(tx, name)
        for name in fleet.all(CustomTrait).keys() - set(dump.traits):
            vocabulary.delete_trait(tx, name)


def _check_overwrite(fleet: Fleet, dump: PlacementDump, replacing: bool) -> None:
    if fleet.providers and not replacing:
        raise Conflict(
            f"Berth already has {len(fleet.providers):,} provider(s). Use an empty database, or"
            " --replace to make Berth's providers and allocations the same as Placement's."
        )
    own = (server for server in fleet.servers.values() if server.origin == "berth")
    if lost := [server for server in own if server.id not in dump.consumers]:
        raise Conflict(
            f"Berth booked {len(lost):,} server(s) that Placement does not have, such as"
            f" {quoted(lost[0].name)}. Delete them first, or import into an empty database."
        )


def _put_providers(tx: Transaction, dump: PlacementDump) -> None:
    # With every changed link cut first, no order of re-parenting can make a loop.
    for provider in list(tx.fleet.providers.values()):
        entry = dump.providers.get(provider.id)
        if provider.parent and (entry is None or entry.parent != provider.parent):
            tx.put(replace(provider, parent=None))
    for layer in dump.layers():
        for id_ in layer:
            with at("providers", id_):
                _put_provider(tx, id_, dump.providers[id_])


def _put_provider(tx: Transaction, id_: str, entry: ProviderEntry) -> None:
    for name, inventory in entry.inventories.items():
        with at("inventories", name):
            vocabulary.ensure_class(tx, name)
            check_inventory(inventory)
    for name in entry.traits - STANDARD_TRAITS:
        if not is_custom(name):
            raise Invalid(f"Unknown trait {quoted(name)}. Upgrade os-traits where Berth runs.")
        vocabulary.ensure_trait(tx, name)
    old = tx.fleet.providers.get(id_)
    provider = old or Provider(id_, tx.next_number(Provider), entry.name, created_at=tx.now)
    provider = replace(provider, **asdict(entry))
    if provider != old:
        tx.put(replace(provider, updated_at=tx.now))


def _drop_consumer(tx: Transaction, server: Server) -> None:
    if tx.fleet.stand_ins[server.id]:
        tx.delete(server)
    else:
        delete_server(tx, server)


def _put_consumer(tx: Transaction, id_: str, entry: ConsumerEntry, dump: PlacementDump) -> None:
    if not entry.allocations or not all(entry.allocations.values()):
        raise Invalid("A consumer must hold something on each of its providers.")
    for provider_id, resources in entry.allocations.items():
        provider = dump.providers.get(provider_id)
        for name, amount in resources.items():
            if provider is None or name not in provider.inventories:
                raise Invalid(
                    f"Provider {quoted(provider_id)} has no {quoted(name)} to allocate."
                    " If Placement was being written to, pause Nova and try again."
                )
            if not 1 <= amount <= MAX_AMOUNT:
                raise Invalid(f"Amounts must be from 1 to {MAX_AMOUNT:,}.")
    old = tx.fleet.servers.get(id_)
    if old is None:
        number = tx.next_number(Server)
        server = Server(id_, number, origin="placement", created_at=tx.now, **asdict(entry))
    else:
        server = replace(reallocated(old, entry.allocations), **asdict(entry))
    if server != old:
        tx.put(replace(server, updated_at=tx.now))
