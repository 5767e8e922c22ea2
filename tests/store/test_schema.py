"""Making, migrating and refusing schemas."""

import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect

from berth.model.errors import Conflict, Invalid, Unavailable
from berth.store import migrations, schema, tables, transfer
from berth.store.database import Database
from berth.store.store import Store
from tests.store.stores import WAIT, names, put
from tests.support.databases import connect, sql

# Everything is imported first, so that they really do start together.
STARTER = """
import sys, alembic.command, psycopg, pymysql
from berth.store import transfer
print(flush=True)
sys.stdin.read()
print(transfer.upgrade(sys.argv[1])[1])
"""
PRESENT, NEXT = tables.VERSION, str(int(tables.VERSION) + 1)
NEXT_SCHEMA = f"""
from alembic import op
revision, down_revision = "{NEXT}", "{PRESENT}"
def upgrade():
    op.execute("UPDATE secrets SET body = REPLACE(body, 'old', 'new')")
"""


def everything(database):
    with connect(database) as connection:
        found = inspect(connection).get_table_names()
    return {name: sql(database, f"SELECT * FROM {name}") for name in found}


def test_the_migrations_make_the_tables_that_the_code_expects(database):
    transfer.upgrade(database)
    with connect(database) as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


def test_processes_that_start_together_migrate_once(database):
    command, pipe = [sys.executable, "-c", STARTER, database], subprocess.PIPE
    starters = [subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) for _ in range(3)]
    for starter in starters:
        starter.stdout.readline()
    for starter in starters:
        starter.stdin.close()
    assert sorted(starter.stdout.read().strip() for starter in starters) == [
        PRESENT,
        PRESENT,
        "None",
    ]
    assert [starter.wait(WAIT) for starter in starters] == [0, 0, 0]
    assert len(sql(database, "SELECT * FROM head")) == 1


@pytest.mark.parametrize("made", [0, 1, 3, 10])
def test_a_half_made_mariadb_schema_is_finished(new_database, store_at, monkeypatch, made):
    from alembic.ddl.impl import DefaultImpl

    database, create, left = new_database("mariadb"), DefaultImpl.create_table, iter(range(made))
    with monkeypatch.context() as patch:
        patch.setattr(DefaultImpl, "create_table", lambda *a, **k: (next(left), create(*a, **k)))
        with pytest.raises(StopIteration):
            Store(database)
    assert len(everything(database)) == made + 1
    store_at(database).write(put("works"))
    assert names(store_at(database)) == ["works"]


def test_records_without_a_version_are_never_dropped(database, store_at):
    store_at(database).write(put("kept"))
    sql(database, "DELETE FROM alembic_version")
    before = everything(database)
    with pytest.raises(Conflict, match="no schema version"):
        Store(database)
    assert everything(database) == before


def test_a_newer_database_is_refused_untouched_even_by_a_running_process(database, store_at):
    running = store_at(database)
    running.write(put("kept"))
    sql(database, "UPDATE alembic_version SET version_num = '99'")
    before = everything(database)
    with pytest.raises(Conflict, match=r"schema 99.*Upgrade Berth"):
        Store(database)
    for action in lambda: running.write(put("late")), lambda: names(running), running.check_ready:
        with pytest.raises(Unavailable, match=r"schema 99.*Upgrade Berth"):
            action()
    assert everything(database) == before


@pytest.mark.parametrize(
    "statements",
    [
        ["CREATE TABLE servers (id INT)"],
        ["CREATE TABLE alembic_version (version_num TEXT)", "CREATE TABLE consumers (id INT)"],
        ["CREATE TABLE alembic_version AS SELECT '422ece571366' AS version_num"],
    ],
)
def test_another_programs_database_is_refused_untouched(database, statements):
    for statement in statements:
        sql(database, statement)
    before = everything(database), "://" in database or Path(database).read_bytes()
    with pytest.raises(Conflict, match="not Berth's"):
        Store(database)
    assert (everything(database), "://" in database or Path(database).read_bytes()) == before


def test_a_later_version_upgrades_the_database_and_its_backups(
    database, store_at, tmp_path, monkeypatch
):
    with closing(Store(database)) as store:
        store.write(put("row", "old"))
    scripts = shutil.copytree(Path(migrations.__file__).parent, tmp_path / "migrations")
    (scripts / "versions" / "next.py").write_text(NEXT_SCHEMA)
    monkeypatch.setattr(schema, "_MIGRATIONS", str(scripts))
    monkeypatch.setattr(tables, "VERSION", NEXT)

    backup, restored = str(tmp_path / "backup"), str(tmp_path / "restored")
    transfer.backup(database, backup, replace=False, progress=int)
    assert transfer.upgrade(database)[1] == PRESENT
    transfer.copy(backup, restored, replace=False, progress=int)
    for place, version, value in (
        (backup, PRESENT, "old"),
        (database, NEXT, "new"),
        (restored, NEXT, "new"),
    ):
        assert sql(place, "SELECT * FROM alembic_version") == [(version,)]
        assert value in sql(place, "SELECT body FROM secrets")[0][0]
    assert names(store_at(database)) == names(store_at(restored)) == ["row"]


def test_postgresql_must_hold_unicode(new_database):
    database = new_database("postgresql", "ENCODING 'LATIN1' TEMPLATE template0")
    with pytest.raises(Conflict, match="--encoding=UTF8"):
        Store(database)


@pytest.mark.parametrize(
    ("address", "words"),
    [
        ("oracle://u@127.0.0.1:1/x", "not oracle"),
        ("postgresql://u:hush@127.0.0.1:port/x", "malformed"),
        ("postgresql://u:hush@127.0.0.1:1", "names no database"),
        ("{folder}", "is a folder"),
        ("{folder}/none/b.db", "does not exist"),
        (":memory:", "needs a file"),
    ],
)
def test_a_bad_address_is_explained(tmp_path, address, words):
    with pytest.raises(Invalid, match=words) as raised:
        Database(address.format(folder=tmp_path))
    assert "hush" not in str(raised.value)
