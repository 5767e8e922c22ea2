"""The schema. A change here needs a migration, and a new `VERSION`."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import (
    BigInteger,
    Column,
    Connection,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
    select,
    tuple_,
)
from sqlalchemy.dialects import mysql

from berth.model.records import KINDS

VERSION = "2"
MAX_KEY = 255

# MariaDB would otherwise compare keys without regard to case or trailing spaces.
KEY = String(MAX_KEY).with_variant(
    mysql.VARCHAR(MAX_KEY, charset="utf8mb4", collation="utf8mb4_nopad_bin"), "mysql", "mariadb"
)
JSON_TEXT = Text().with_variant(mysql.LONGTEXT(charset="utf8mb4"), "mysql", "mariadb")
BYTES = LargeBinary().with_variant(mysql.LONGBLOB(), "mysql", "mariadb")

metadata = MetaData()

# One row, which every write locks. `stamp` is random, so that two histories that reach the
# same revision (after a restore from backup) can be told apart.
head = Table(
    "head",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("revision", BigInteger, nullable=False),
    Column("stamp", BigInteger, nullable=False),
)

# What each recent commit changed. `body` is null where it was too large: readers reload.
change_log = Table(
    "change_log",
    metadata,
    Column("revision", BigInteger, primary_key=True, autoincrement=False),
    Column("stamp", BigInteger, nullable=False),
    Column("parent_stamp", BigInteger, nullable=False),
    Column("body", JSON_TEXT),
)

journal = Table(
    "journal",
    metadata,
    Column("journal", String(32), primary_key=True),
    Column("number", BigInteger, primary_key=True, autoincrement=False),
    Column("project", KEY, nullable=False),
    Column("body", JSON_TEXT, nullable=False),
    Index("journal_by_project", "journal", "project", "number"),
)

# When each host's next heartbeat is due, in milliseconds. Writing here raises no revision.
heartbeats = Table(
    "heartbeats",
    metadata,
    Column("host", KEY, primary_key=True),
    Column("due", BigInteger, nullable=False),
    Column("period", Integer, nullable=False),
    Index("heartbeats_by_due", "due"),
)

# Measured load, also outside the revision. Each request's readings wait in a row of their own
# until they are folded into the history, which has a row for each shard of subjects and day.
load_readings = Table(
    "load_readings",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("body", BYTES, nullable=False),
)
load_history = Table(
    "load_history",
    metadata,
    Column("shard", Integer, primary_key=True, autoincrement=False),
    Column("day", Integer, primary_key=True, autoincrement=False),
    Column("body", BYTES, nullable=False),
)

# Who has the turn at a job that one process does at a time, and until when, in milliseconds.
turns = Table(
    "turns",
    metadata,
    Column("job", KEY, primary_key=True),
    Column("holder", KEY, nullable=False),
    Column("ends", BigInteger, nullable=False),
)

# A row for each record, as JSON. Every query is answered from memory, so nothing needs an index.
records = {
    name: Table(
        name,
        metadata,
        Column("id", KEY, primary_key=True),
        Column("body", JSON_TEXT, nullable=False),
        sqlite_with_rowid=False,
    )
    for name in KINDS
}


def pages(connection: Connection, table: Table, size: int) -> Iterator[Sequence[Any]]:
    """Every row, in the order of the key, which must be the table's first columns."""
    key = list(table.primary_key)
    query = select(table).order_by(*key).limit(size)
    page = connection.execute(query).all()
    while page:
        yield page
        last = page[-1][: len(key)]
        after = key[0] > last[0] if len(key) == 1 else tuple_(*key) > tuple_(*last)
        page = connection.execute(query.where(after)).all() if len(page) == size else []
