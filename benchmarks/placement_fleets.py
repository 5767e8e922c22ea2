"""The fleets and queries of the Placement benchmark, and a quick way to give one to Placement."""

import random
import uuid
from collections.abc import Callable
from typing import NamedTuple

import psycopg
from msgspec.structs import astuple

from berth.model.names import STANDARD_TRAITS
from berth.model.placement_dump import ConsumerEntry, PlacementDump, ProviderEntry
from berth.model.records import Inventory

# A real compute node reports dozens of traits, and they are most of a reply.
_USUAL_TRAITS = frozenset(sorted(t for t in STANDARD_TRAITS if t.startswith("COMPUTE_NET_"))[:12])
_ENABLED = "root_required=!COMPUTE_STATUS_DISABLED"
_COMPUTE = {"VCPU": 48, "MEMORY_MB": 196_608}
_DISK = {"DISK_GB": 4_000}


class Kind(NamedTuple):
    """The inventory of a host's root and children, and a query for so much memory."""

    root: dict[str, int]
    children: list[dict[str, int]]
    query: Callable[[int], str]


_GPUS = "&".join(f"resources_GPU{n}=PGPU:1" for n in range(6))
KINDS = {
    "flat": Kind(
        _COMPUTE | _DISK, [], lambda mb: f"resources=DISK_GB:20,MEMORY_MB:{mb},VCPU:2&{_ENABLED}"
    ),
    "numa": Kind(
        _DISK,
        [_COMPUTE] * 2,
        lambda mb: f"resources=DISK_GB:20&resources_NODE=MEMORY_MB:{mb},VCPU:2&{_ENABLED}",
    ),
    "gpu": Kind(
        _COMPUTE,
        [{"PGPU": 1}] * 8,
        lambda mb: f"resources=MEMORY_MB:{mb},VCPU:2&{_GPUS}&group_policy=none&{_ENABLED}",
    ),
}


def build(kind: Kind, hosts: int) -> PlacementDump:
    """Providers with CPUs are from empty to five sixths full."""
    rng, ledger = random.Random(0), PlacementDump()

    def new_id() -> str:
        return str(uuid.UUID(int=rng.getrandbits(128)))

    def add(totals: dict[str, int], parent: str | None) -> str:
        key = new_id()
        ledger.providers[key] = ProviderEntry(
            f"node-{len(ledger.providers)}",
            parent,
            inventories={name: Inventory(total) for name, total in totals.items()},
            traits=frozenset() if parent else _USUAL_TRAITS,
        )
        for _ in range(rng.randrange(6) if "VCPU" in totals else 0):
            use = {name: total // 6 for name, total in totals.items()}
            ledger.consumers[new_id()] = ConsumerEntry("bench", "bench", {key: use})
        return key

    for _ in range(hosts):
        root = add(kind.root, None)
        for totals in kind.children:
            add(totals, root)
    return ledger


def load_into_placement(database: str, ledger: PlacementDump) -> None:
    """Write Placement's tables directly. Its API would take a quarter of an hour."""
    with psycopg.connect(database, autocommit=True) as connection:

        def ids(table: str) -> dict[str, int]:
            return dict(connection.execute(f"SELECT name, id FROM {table}").fetchall())

        number = {key: n for n, key in enumerate(ledger.providers, start=1)}
        classes, traits = ids("resource_classes"), ids("traits")
        providers = [(number[key], key, entry) for key, entry in ledger.providers.items()]
        inventory_columns = ", ".join(Inventory.__struct_fields__)
        tree_columns = "parent_provider_id, root_provider_id"
        tables = {
            "projects (external_id)": [("bench",)],
            "users (external_id)": [("bench",)],
            f"resource_providers (id, uuid, name, generation, {tree_columns})": [
                (n, key, entry.name, 0, number.get(entry.parent), number[entry.parent or key])
                for n, key, entry in providers
            ],
            f"inventories (resource_provider_id, resource_class_id, {inventory_columns})": [
                (n, classes[name], *astuple(inventory))
                for n, _, entry in providers
                for name, inventory in entry.inventories.items()
            ],
            "resource_provider_traits (resource_provider_id, trait_id)": [
                (n, traits[name]) for n, _, entry in providers for name in entry.traits
            ],
            "consumers (uuid, project_id, user_id, generation)": [
                (key, 1, 1, 1) for key in ledger.consumers
            ],
            "allocations (consumer_id, resource_provider_id, resource_class_id, used)": [
                (key, number[provider], classes[name], amount)
                for key, consumer in ledger.consumers.items()
                for provider, use in consumer.allocations.items()
                for name, amount in use.items()
            ],
        }
        for target, rows in tables.items():
            with connection.cursor().copy(f"COPY {target} FROM STDIN") as stream:
                for row in rows:
                    stream.write_row(row)
        connection.execute("VACUUM ANALYZE")
