"""The schema. A change here needs a migration, and a new `VERSION`."""

from sqlalchemy import BigInteger, Column, Index, Integer, MetaData, String, Table, Text
from sqlalchemy.dialects import mysql

from berth.model.records import KINDS

VERSION = "1"

# MariaDB would otherwise compare keys without regard to case or trailing spaces.
KEY = String(255).with_variant(
    mysql.VARCHAR(255, charset="utf8mb4", collation="utf8mb4_nopad_bin"), "mysql", "mariadb"
)
JSON_TEXT = Text().with_variant(mysql.LONGTEXT(charset="utf8mb4"), "mysql", "mariadb")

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
