"""What must be the same on SQLite, PostgreSQL and MariaDB."""

import pytest

from berth.model.errors import Invalid, TooLarge, Unavailable
from berth.model.journal import EVENTS, Entry
from berth.model.records import Inventory, Outage, Provider, Secret, Server
from berth.store import replica, transfer
from berth.store.dialects import base
from tests.store.stores import WAIT, names, put
from tests.support.databases import sql
from tests.support.server import InProcess

FLEET = {"hosts": [{"name": "n1", "resources": {"VCPU": 8}}]}
ALIKE = [
    "a",
    "A",
    "a ",
    " a",
    "á",
    "a\u0301",
    "ß",
    "ss",
    "🙂",
    "🙃",
    "%s",
    "'\\\"",
    "{a,b}",
    "NULL",
]
ALIKE += ["", "🙂" * 255]


def test_a_replica_sees_what_another_booked(tmp_path, database):
    with InProcess(tmp_path, db=database) as one, InProcess(tmp_path, db=database) as two:
        one.http().post("/fleet", json=FLEET).raise_for_status()
        request = {"name": "a", "resources": {"VCPU": 5}}
        assert two.http().post("/servers", json=request).status_code == 201
        assert one.http().get("/servers/a").json()["host"] == "n1"
        assert one.http().post("/servers", json=request).status_code == 409


def test_keys_are_equal_only_if_identical(open_store, monkeypatch):
    monkeypatch.setattr(replica, "_RECORD_PAGE", 3)
    store = open_store()

    def work(tx):
        for number, key in enumerate(ALIKE, 1):
            tx.put(Secret(key, f"{key}\0"))
            tx.entries.append(Entry(EVENTS, number, key, "{}"))

    store.write(work)
    store.write(lambda tx: tx.delete(Secret("a", "")))
    with open_store().read() as fleet:
        assert {s.id: s.value for s in fleet.all(Secret).values()} == {
            key: f"{key}\0" for key in ALIKE[1:]
        }
    for key in ALIKE:
        assert [entry.project for entry in store.entries(EVENTS, key, limit=9)] == [key]
    assert store.entries(EVENTS, "a\0", limit=9) == []


@pytest.mark.parametrize(
    ("work", "error"),
    [
        (put("a\0"), Invalid),
        (put("a" * 256), Invalid),
        (put("a", '"' * (4 << 20)), TooLarge),
        (lambda tx: tx.entries.append(Entry(EVENTS, 1, "a\0", "{}")), Invalid),
    ],
)
def test_what_one_database_cannot_store_all_refuse(open_store, work, error):
    store = open_store()
    with pytest.raises(error):
        store.write(work)
    store.check_ready()


def test_the_largest_record_fits(open_store, monkeypatch):
    monkeypatch.setattr(base, "LEASE_SECONDS", WAIT)  # Escaping it is slow on a busy machine.
    open_store().write(put("large", '"' * ((7 << 19) - 50)))
    assert names(open_store()) == ["large"]


def test_mariadb_holds_unicode_whatever_its_defaults(new_database, store_at):
    database = new_database("mariadb", "CHARACTER SET latin1")
    store_at(database.replace("mariadb:", "mysql+pymysql:") + "?charset=utf8").write(put("🙂"))
    assert names(store_at(database)) == ["🙂"]


def test_a_damaged_row_is_named(open_store, database):
    open_store().write(put("sound"))
    sql(database, "INSERT INTO secrets VALUES ('torn', '{')")
    with pytest.raises(Unavailable, match="Row 'torn' of the table secrets is damaged"):
        open_store()


@pytest.mark.parametrize(
    "dependant",
    [
        Provider("child", 2, "child", parent="lost"),
        Server("server", 1, "project", "user", {"lost": {"VCPU": 1}}),
        Outage("lost", since=1.0),
    ],
    ids=lambda record: type(record).__name__,
)
def test_a_missing_provider_is_named_and_not_copied(new_database, store_at, dependant):
    database = new_database("sqlite")
    provider = Provider("lost", 1, "lost", inventories={"VCPU": Inventory(1)})
    store_at(database).write(lambda tx: (tx.put(provider), tx.put(dependant)))
    sql(database, "DELETE FROM providers WHERE id = 'lost'")
    message = "Row 'lost' of the table providers is missing"
    with pytest.raises(Unavailable, match=message):
        store_at(database)

    target = new_database("sqlite")
    store_at(target).write(put("kept"))
    with pytest.raises(Unavailable, match=message):
        transfer.copy(database, target, replace=True, progress=lambda _: None)
    assert names(store_at(target)) == ["kept"]
