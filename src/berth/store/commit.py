"""The SQL of one commit: records, journal entries, a log entry and the new head."""

import secrets
from collections.abc import Collection, Sequence

from msgspec.structs import asdict
from sqlalchemy import Connection, bindparam

from berth.model.journal import KEPT, Entry
from berth.store import codec, tables
from berth.store.database import Database
from berth.store.replica import Position

LOG_LENGTH = 10_000
_MAX_LOG_BYTES = 4 << 20
_PRUNE_EVERY = 256

_MOVE_HEAD = tables.head.update()
_APPEND_LOG = tables.change_log.insert()
_APPEND_JOURNAL = tables.journal.insert()
_DELETE = {
    name: table.delete().where(table.c.id == bindparam("key"))
    for name, table in tables.records.items()
}


def write(
    database: Database,
    connection: Connection,
    head: Position,
    rows: Collection[codec.Row],
    entries: Sequence[Entry],
) -> Position:
    """Write on top of `head`, whose lock the connection holds. Return the new head."""
    puts: dict[str, list[dict[str, str]]] = {}
    deletes: dict[str, list[dict[str, str]]] = {}
    for table, body, change in rows:
        if change.record is None:
            deletes.setdefault(table, []).append({"key": change.id})
        else:
            puts.setdefault(table, []).append({"id": change.id, "body": body.decode()})
    for table, values in puts.items():
        connection.execute(database.upsert(tables.records[table]), values)
    for table, values in deletes.items():
        connection.execute(_DELETE[table], values)
    if entries:
        connection.execute(_APPEND_JOURNAL, [asdict(entry) for entry in entries])

    new = Position(head.revision + 1, secrets.randbits(63))
    log = codec.encode_log(rows)
    text = log.decode() if len(log) <= _MAX_LOG_BYTES else None
    connection.execute(_APPEND_LOG, {**new._asdict(), "parent_stamp": head.stamp, "body": text})
    connection.execute(_MOVE_HEAD, new._asdict())
    _prune(connection, new, entries)
    return new


def _prune(connection: Connection, head: Position, entries: Sequence[Entry]) -> None:
    log, journal = tables.change_log, tables.journal
    if head.revision % _PRUNE_EVERY == 0:
        connection.execute(log.delete().where(log.c.revision <= head.revision - LOG_LENGTH))
    for entry in entries:
        if entry.number % _PRUNE_EVERY == 0:
            old = journal.c.number <= entry.number - KEPT[entry.journal]
            connection.execute(journal.delete().where(journal.c.journal == entry.journal, old))
