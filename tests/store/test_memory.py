"""After any run of changes, memory is what a fresh load gives, in the writer and in a follower."""

import contextlib
import random
from uuid import uuid4

import msgspec
import pytest
from msgspec.structs import replace

from berth.fleet.edits import groups, hosts, servers
from berth.fleet.fleet_file import apply_fleet
from berth.fleet.views import group_view
from berth.model.errors import BerthError
from berth.model.records import Aggregate, Group, Provider, Server
from berth.model.schema.specs import FleetSpec
from berth.scheduler.book import Rebooking, elsewhere, place, rebook
from berth.scheduler.scoring import STRATEGIES
from berth.store.store import Store
from tests.support.databases import DATABASES
from tests.support.fleets import CLASSES, TRAITS, order, random_fleet, random_request


def contents(fleet):
    """The records, and all that is derived from them, in a form that can be compared."""
    columns, labels = fleet.columns, fleet.labels
    rows = [row for row, provider in enumerate(columns.providers) if provider]
    amounts = ("capacity", "free", "tree_capacity", "tree_free", "max_unit")
    return {
        "records": sorted(msgspec.json.encode(r, order="sorted") for r in fleet.records()),
        "rows": [
            (
                columns.provider(row).name,
                columns.provider(columns.root[row]).name,
                columns.is_host[row],
                row in columns.pools,
                [columns.provider(below).name for below in columns.subtree(row)],
                [columns.has_any([trait])[row] for trait in TRAITS],
                [getattr(columns.stock(name), a)[row] for name in CLASSES for a in amounts],
                [labels.domain_name(key, labels.domains(key)[row]) for key in ("rack", "feed")],
                [server.id for server in fleet.servers_on(row)],
            )
            for row in rows
        ],
        "hosts": columns.is_host.sum(),
        "groups": {id_: group_view(fleet, group) for id_, group in fleet.all(Group).items()},
        "shapes": {key: shape.count for key, shape in fleet.bookings.shapes.items()},
        "order": list(fleet.bookings.in_order()),
        "names": sorted(fleet.names(Server)),
    }


def change_something(rng, tx):
    fleet, strategy = tx.fleet, rng.choice(list(STRATEGIES.values()))

    def any_of(kind):
        records = sorted(fleet.all(kind).values(), key=lambda record: record.number)
        if not records:
            raise BerthError("nothing to change")
        return rng.choice(records)

    def move():
        server = any_of(Server)
        rebook(tx, server, strategy, Rebooking(), elsewhere(fleet, server))

    def relabel():
        key = rng.choice(["rack", "feed"])
        tx.put(replace(any_of(Aggregate), metadata={key: f"{key}{rng.randint(0, 3)}"}))

    def adopt():
        parent = Provider(str(uuid4()), tx.next_number(Provider), f"new{rng.random()}")
        child = any_of(Provider)
        tx.put(parent)
        tx.put(replace(child, parent=parent.id))

    rare = [
        lambda: apply_fleet(tx, msgspec.convert(random_fleet(rng), FleetSpec), "p", "u"),
        lambda: hosts.delete_host(tx, any_of(Provider)),
        lambda: tx.put(replace(any_of(Provider), parent=rng.choice([None, any_of(Provider).id]))),
        lambda: groups.delete_group(tx, any_of(Group)),
        lambda: tx.delete(any_of(Aggregate)),
        relabel,
        adopt,
    ]
    common = [
        lambda: place(tx, order(fleet, **random_request(rng), count=rng.randint(1, 2)), strategy),
        lambda: place(tx, order(fleet, group=f"g{rng.randint(0, 2)}"), strategy),
        lambda: servers.delete_server(tx, any_of(Server)),
        move,
    ]
    rng.choice(rare + common * 3)()


@pytest.mark.parametrize("seed", range(12))
def test_memory_agrees_with_a_fresh_load(seed, new_database):
    rng, database = random.Random(seed), new_database(DATABASES[seed % len(DATABASES)])

    def work(tx):
        for _ in range(rng.randint(1, 4)):
            change_something(rng, tx)
        if rng.random() < 0.15:
            raise BerthError("a change of mind")

    with contextlib.closing(Store(database)) as one, contextlib.closing(Store(database)) as two:
        spec = msgspec.convert(random_fleet(rng), FleetSpec)
        one.write(lambda tx: apply_fleet(tx, spec, "p", "u"))
        for _ in range(8):
            for _ in range(10):
                with contextlib.suppress(BerthError):
                    rng.choice([one, one, two]).write(work)
            with contextlib.closing(Store(database)) as fresh, fresh.read() as fleet:
                expected = contents(fleet)
            for store in one, two:
                with store.read() as fleet:
                    assert contents(fleet) == expected
