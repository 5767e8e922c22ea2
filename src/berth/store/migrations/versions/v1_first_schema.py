"""The first schema."""

import sqlalchemy as sa
from alembic import op

from berth.store.tables import JSON_TEXT, KEY

revision = "1"
down_revision = None

RECORD_TABLES = (
    "aggregates",
    "custom_classes",
    "custom_traits",
    "flavors",
    "host_facts",
    "memberships",
    "outages",
    "plan_texts",
    "plans",
    "providers",
    "receipts",
    "scopes",
    "secrets",
    "sequences",
    "server_groups",
    "servers",
    "tokens",
)


def upgrade() -> None:
    head = op.create_table(
        "head",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("stamp", sa.BigInteger, nullable=False),
    )
    op.bulk_insert(head, [{"id": 1, "revision": 0, "stamp": 0}])
    op.create_table(
        "change_log",
        sa.Column("revision", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("stamp", sa.BigInteger, nullable=False),
        sa.Column("parent_stamp", sa.BigInteger, nullable=False),
        sa.Column("body", JSON_TEXT),
    )
    op.create_table(
        "journal",
        sa.Column("journal", sa.String(32), primary_key=True),
        sa.Column("number", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("project", KEY, nullable=False),
        sa.Column("body", JSON_TEXT, nullable=False),
    )
    op.create_index("journal_by_project", "journal", ["journal", "project", "number"])
    op.create_table(
        "heartbeats",
        sa.Column("host", KEY, primary_key=True),
        sa.Column("due", sa.BigInteger, nullable=False),
        sa.Column("period", sa.Integer, nullable=False),
    )
    op.create_index("heartbeats_by_due", "heartbeats", ["due"])
    for name in RECORD_TABLES:
        op.create_table(
            name,
            sa.Column("id", KEY, primary_key=True),
            sa.Column("body", JSON_TEXT, nullable=False),
            sqlite_with_rowid=False,
        )
