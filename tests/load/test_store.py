"""The stored history, on every database, beside a plain dictionary of the same readings."""

import random
from collections import defaultdict
from contextlib import closing

import numpy as np
import pytest
from sqlalchemy import func, select

from berth.load.history import READING, keys_of
from berth.store import tables, transfer
from berth.store.load import LoadStore
from berth.store.store import Store
from berth.store.turns import Turns

HOUR, DAY = 3600, 86400
NOW = 1_798_200_000 + 1800
KEYS = keys_of(f"s{n}" for n in range(40))


@pytest.fixture
def store(database):
    with closing(Store(database)) as opened:
        yield opened


def readings(*rows):
    return np.array(list(rows), READING)


def hourly(load, keys=KEYS, now=NOW):
    return {
        (int(history.keys[row]), resource, history.first_hour + hour): history.use[
            row, resource, hour
        ]
        for history in load.histories(keys, now)
        for row, resource, hour in np.argwhere(history.seconds).tolist()
    }


def rows_in(store, table):
    with store.database.connect() as connection:
        return connection.execute(select(func.count()).select_from(table)).scalar_one()


def test_readings_in_any_order_give_the_hourly_means_on_every_replica(store):
    rng = random.Random(1)
    ends = range(NOW - 3 * DAY, NOW, 300)
    cells = {(rng.choice(KEYS), rng.choice(ends), 300, rng.randrange(2)) for _ in range(3000)}
    rows = [(*cell, rng.uniform(0, 500_000 if cell[3] else 8)) for cell in sorted(cells)]
    rng.shuffle(rows)
    replicas = LoadStore(store.database), LoadStore(store.database)
    for number in range(6):
        replicas[number % 2].add(readings(*rows[number::6]), NOW)
    by_hour = defaultdict(list)
    for key, end, _, resource, use in rows:
        by_hour[key, resource, (end - 1) // HOUR].append(use)
    means = {cell: pytest.approx(np.mean(uses), 3e-3, 1e-4) for cell, uses in by_hour.items()}

    assert rows_in(store, tables.load_readings) == 4
    assert hourly(replicas[0]) == means
    replicas[0].fold(NOW)
    assert rows_in(store, tables.load_readings) == 0
    assert hourly(replicas[1]) == means


@pytest.mark.parametrize("folded", [False, True])
def test_an_hour_sent_again_replaces_it_and_a_late_reading_is_not_the_latest(tmp_path, folded):
    with closing(Store(str(tmp_path / "db"))) as store:
        load, key = LoadStore(store.database), KEYS[0]
        load.add(readings((key, NOW, 300, 0, 7)), NOW)
        for use in 1, 3:
            load.add(readings(*((key, NOW - 1800 - 300 * n, 300, 0, use) for n in range(12))), NOW)
            if folded:
                load.fold(NOW)
        assert hourly(load) == {(key, 0, NOW // HOUR - 1): 3, (key, 0, NOW // HOUR): 7}
        (history,) = load.histories(KEYS[:1], NOW)
        assert (history.latest[0, 0], history.heard[0, 0]) == (7, NOW)


def test_old_days_are_dropped(store):
    load = LoadStore(store.database)
    for day in range(12):
        load.add(readings((KEYS[0], NOW + day * DAY, 300, 0, 1)), NOW + day * DAY)
        load.fold(NOW + day * DAY)
    assert rows_in(store, tables.load_history) == 9


def test_more_subjects_than_one_part_holds(tmp_path):
    keys = keys_of(map(str, range(5000)))
    with closing(Store(str(tmp_path / "db"))) as store:
        load = LoadStore(store.database)
        for end in NOW - HOUR, NOW:  # The first lot is folded, and the second waits.
            load.add(readings(*((key, end, 300, 0, n % 100) for n, key in enumerate(keys))), NOW)
        assert len(list(load.histories(keys, NOW))) > 1
        assert hourly(load, keys) == {
            (key, 0, NOW // HOUR - ago): n % 100 for n, key in enumerate(keys) for ago in (0, 1)
        }


def test_readings_wait_while_another_process_folds(store):
    load = LoadStore(store.database)
    Turns(store.database).take("fold-load", "another", 60)
    load.add(readings((KEYS[0], NOW, 300, 0, 2)), NOW)
    assert rows_in(store, tables.load_readings) == 1
    assert list(hourly(load).values()) == [2]


def test_a_turn_passes_on_when_it_ends_or_is_given_up(store):
    turns = Turns(store.database)
    assert turns.take("job", "a", 60) == "a"
    assert turns.take("job", "b", 60) == "a"
    turns.give_up("job", "b")
    assert turns.holder("job") == "a"
    assert turns.take("job", "a", -1) == "a"
    assert turns.holder("job") is None
    assert turns.take("job", "b", 60) == "b"
    turns.give_up("job", "b")
    assert turns.take("job", "a", 60) == "a"


def test_a_copy_of_the_database_has_the_history(database, tmp_path):
    source = str(tmp_path / "source.db")
    with closing(Store(source)) as store:
        load = LoadStore(store.database)
        for end in NOW - HOUR, NOW:
            load.add(readings((KEYS[0], end, 300, 0, 2)), NOW)
    transfer.copy(source, database, replace=True, progress=lambda _: None)
    with closing(Store(database)) as store:
        assert list(hourly(LoadStore(store.database)).values()) == [2, 2]
