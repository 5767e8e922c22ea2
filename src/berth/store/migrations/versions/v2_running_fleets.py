"""Tables for fleets that already run. Every move under way becomes a row of `migrations`."""

import json
from collections.abc import Iterator
from typing import Any
from uuid import UUID, uuid5

import sqlalchemy as sa
from alembic import op

from berth.store.tables import BYTES, JSON_TEXT, KEY

revision = "2"
down_revision = "1"

RECORD_TABLES = (
    "migrations",
    "nova_config",
    "images",
    "numa_layouts",
    "pinnings",
    "quotas",
    "sources",
    "spare_scopes",
    "tenant_labels",
)

_HOLDERS = UUID("6f0d3c1e-8a57-4b29-9d64-2c7e51b0a9f3")


def upgrade() -> None:
    # MariaDB commits each CREATE TABLE, so an upgrade that was cut short has left some behind.
    for name in RECORD_TABLES:
        op.create_table(
            name,
            sa.Column("id", KEY, primary_key=True),
            sa.Column("body", JSON_TEXT, nullable=False),
            sqlite_with_rowid=False,
            if_not_exists=True,
        )
    _create_load_tables()
    _record_moves()


def _create_load_tables() -> None:
    op.create_table(
        "load_readings",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("body", BYTES, nullable=False),
        if_not_exists=True,
    )
    op.create_table(
        "load_history",
        sa.Column("shard", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("day", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("body", BYTES, nullable=False),
        if_not_exists=True,
    )
    op.create_table(
        "turns",
        sa.Column("job", KEY, primary_key=True),
        sa.Column("holder", KEY, nullable=False),
        sa.Column("ends", sa.BigInteger, nullable=False),
        if_not_exists=True,
    )


def _record_moves() -> None:
    """Format 1 marked a move on a server, on a membership, or only by the id of its holder."""
    servers, memberships, moving = _table("servers"), _table("memberships"), {}
    for server in _bodies(servers, '"taken_from"'):
        if giver := (server.get("extra") or {}).pop("taken_from", None):
            moving[server["id"]] = giver
            row = servers.update().where(servers.c.id == server["id"])
            op.execute(row.values(body=json.dumps(server)))
    for membership in _bodies(memberships, '"stands_for"'):
        if member := membership.get("stands_for"):
            moving[membership["id"]] = member
            op.execute(memberships.delete().where(memberships.c.id == membership["id"]))
    for plan in _bodies(_table("plans"), '"awaited"'):
        moving |= {str(uuid5(_HOLDERS, id_)): id_ for id_ in plan.get("awaited", ())}
    for id_, server_id in moving.items():
        if op.get_bind().scalar(sa.select(servers.c.id).where(servers.c.id == id_)):
            body = json.dumps({"id": id_, "server": server_id})
            op.execute(_table("migrations").insert().values(id=id_, body=body))


def _table(name: str) -> sa.TableClause:
    return sa.table(name, sa.column("id", KEY), sa.column("body", JSON_TEXT))


def _bodies(table: sa.TableClause, holding: str) -> Iterator[Any]:
    query = sa.select(table.c.body).where(table.c.body.contains(holding, autoescape=True))
    return map(json.loads, op.get_bind().scalars(query).all())
