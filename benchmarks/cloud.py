"""A made-up cloud of any size, written straight into an empty database.

Racks of 20 hosts with 30 to 45 traits, and ten servers a host in 1,000 projects. Half of the
servers were booked by Berth and half through Placement, and a fifth are in groups of five.
"""

import random
from collections.abc import Iterator
from contextlib import closing
from uuid import UUID

import msgspec

from berth.model.demand import Demand, TraitFilter
from berth.model.names import STANDARD_TRAITS
from berth.model.records import (
    KINDS,
    Aggregate,
    Flavor,
    Group,
    Inventory,
    Membership,
    Provider,
    Record,
    Rule,
    Sequence,
    Server,
)
from berth.store import schema, tables
from berth.store.database import Database

SERVERS_A_HOST, RACK_SIZE, GROUP_SIZE, PROJECTS = 10, 20, 5, 1_000
EMPTY_GROUPS = 10_000  # Named empty-0 and so on, in the project admin.
AVX2 = "HW_CPU_X86_AVX2"
SIZES = [{"VCPU": n, "MEMORY_MB": 4096 * n, "DISK_GB": 20 * n} for n in (1, 2, 4, 8, 16)]

_CPU_TRAITS = sorted(trait for trait in STANDARD_TRAITS if trait.startswith("HW_CPU_X86_"))
_APART = (Rule("anti-affinity", "affinity_zone"),)
_THEN = 1_700_000_000.125
_KIND_NUMBERS = {kind: number for number, kind in enumerate(KINDS.values())}


def id_of(kind: type[Record], number: int) -> str:
    """As scattered as a random id, but known to the clients."""
    mixed = (number << 8 | _KIND_NUMBERS[kind]) * 0x9E3779B97F4A7C15F39CC0605CEDC835
    return str(UUID(int=mixed % 2**128, version=4))


def records(hosts: int) -> Iterator[Record]:
    rng, racks = random.Random(1), -(-hosts // RACK_SIZE)
    for n in range(racks):
        yield Aggregate(id_of(Aggregate, n), n + 1, f"rack-{n}", {"affinity_zone": f"rack-{n}"})
    for n in range(hosts):
        model = n // RACK_SIZE % 4
        cores = 128 + 32 * model
        totals = {"VCPU": cores, "MEMORY_MB": 6144 * cores, "DISK_GB": 30 * cores}
        yield Provider(
            id_of(Provider, n),
            n + 1,
            f"host-{n}",
            inventories={name: Inventory(total, max_unit=total) for name, total in totals.items()},
            traits=frozenset([AVX2, *_CPU_TRAITS[: 30 + 5 * model]]),
            aggregates=frozenset([id_of(Aggregate, n // RACK_SIZE)]),
            created_at=_THEN,
            updated_at=_THEN,
        )
    flavors = [
        Flavor(id_of(Flavor, n), n + 1, f"size-{n}", Demand(size, TraitFilter.parse([AVX2])))
        for n, size in enumerate(SIZES)
    ]
    yield from flavors
    for n in range(EMPTY_GROUPS):
        yield Group(id_of(Group, n), n + 1, f"empty-{n}", "admin", "admin", _APART)
    groups, servers = EMPTY_GROUPS, hosts * SERVERS_A_HOST
    for n in range(servers):
        id_, flavor = id_of(Server, n), rng.choice(flavors)
        project = f"{n // GROUP_SIZE % PROJECTS:032x}"
        host = id_of(Provider, (n * (RACK_SIZE + 1) + n // hosts) % hosts)
        own = {"name": f"vm-{n}", "demand": flavor.demand, "flavor": flavor.id}
        yield Server(
            id_,
            n + 1,
            project,
            project[::-1],
            {host: flavor.demand.resources},
            **(own if n % 2 else {"origin": "placement"}),
            created_at=_THEN + n,
            updated_at=_THEN + n,
        )
        if n % (5 * GROUP_SIZE) == 0:
            groups += 1
            yield Group(id_of(Group, groups), groups, f"group-{groups}", project, project, _APART)
        if n % (5 * GROUP_SIZE) < GROUP_SIZE:
            yield Membership(id_, id_of(Group, groups))
    counts = {Aggregate: racks, Provider: hosts, Flavor: len(flavors), Group: groups}
    for kind, last in (counts | {Server: servers}).items():
        yield Sequence(kind.__name__, last)


def build(path_or_url: str, hosts: int) -> None:
    rows: dict[type[Record], list[tuple[str, str]]] = {kind: [] for kind in KINDS.values()}
    for record in records(hosts):
        rows[type(record)].append((record.id, msgspec.json.encode(record).decode()))
    with closing(Database(path_or_url, patient=True)) as database:
        schema.upgrade(database)
        with database.transaction(write=True) as connection:
            for name, kind in KINDS.items():
                if rows[kind]:
                    database.dialect.put(connection, tables.records[name], sorted(rows[kind]))
