import random

import pytest

from berth.fleet.fleet import Fleet
from berth.model.records import Inventory, Provider, Server

CLASSES = "VCPU", "DISK_GB"


def summary(fleet):
    columns, bookings = fleet.columns, fleet.bookings
    return (
        {id_: sorted(bookings.on_provider[id_]) for id_ in fleet.providers},
        {
            (id_, name): columns.used(row, name)
            for id_, row in columns.rows.items()
            for name in CLASSES
        },
        {key: shape.count for key, shape in bookings.shapes.items()},
        {project: list(bookings.in_order(project)) for project in "ab"},
    )


@pytest.mark.parametrize("seed", range(5))
def test_a_loaded_fleet_is_like_one_built_a_record_at_a_time(seed):
    rng, stock = random.Random(seed), {name: Inventory(9) for name in CLASSES}
    providers = [Provider(f"p{n}", n + 1, f"p{n}", inventories=stock) for n in range(40)]

    def server(number):
        used = rng.sample(providers[1:-1], rng.choice([0, 1, 1, 2, 3]))
        held = {provider.id: {rng.choice(CLASSES): rng.randint(1, 2)} for provider in used}
        return Server(f"s{number}", number, rng.choice("ab"), "u", held)

    # With an odd seed some ids come twice, and the later record counts.
    numbers = rng.choices(range(1, 700), k=700) if seed % 2 else range(1, 700)
    records = [*providers, *map(server, numbers)]
    loaded, built = Fleet(records), Fleet()
    for record in records:
        built.set(type(record), record.id, record)
    assert summary(loaded) == summary(built)

    changes = [(f"s{n}", rng.choice([None, server(n)])) for n in range(600, 750)]
    for fleet in loaded, built:
        for id_, record in changes:
            fleet.set(Server, id_, record)
    assert summary(loaded) == summary(built)
