"""The SQL of one commit: records, journal entries, a log entry and the new head."""

import secrets
from collections.abc import Collection, Sequence

from msgspec.structs import astuple
from sqlalchemy import Connection, bindparam, select

from berth.model.journal import KEPT, Entry
from berth.store import codec, tables
from berth.store.database import Database
from berth.store.dialects.base import execute
from berth.store.replica import Position

LOG_LENGTH = 10_000
MAX_LOG_BYTES = 32 << 20  # Past this, reloading is quicker than following.
_PRUNE_EVERY = 256
_DELETES_A_STATEMENT = 500

_MOVE_HEAD = "UPDATE head SET revision = {0}, stamp = {0}"
_APPEND_LOG = (
    "INSERT INTO change_log (revision, stamp, parent_stamp, body) VALUES ({0}, {0}, {0}, {0})"
)
_DELETE = {
    name: table.delete().where(table.c.id.in_(bindparam("keys", expanding=True)))
    for name, table in tables.records.items()
}


def write(
    database: Database,
    connection: Connection,
    head: Position,
    rows: Collection[codec.StoredChange],
    entries: Sequence[Entry],
) -> Position:
    """Write on top of `head`, whose lock the connection holds. Return the new head."""
    puts: dict[str, list[tuple[str, str]]] = {}
    deletes: dict[str, list[str]] = {}
    for table, body, change in rows:
        if change.record is None:
            deletes.setdefault(table, []).append(change.id)
        else:
            puts.setdefault(table, []).append((change.id, body.decode()))
    for table, values in puts.items():
        database.dialect.put(connection, tables.records[table], values)
    for table, keys in deletes.items():
        for start in range(0, len(keys), _DELETES_A_STATEMENT):
            connection.execute(_DELETE[table], {"keys": keys[start : start + _DELETES_A_STATEMENT]})
    if entries:
        database.dialect.put(connection, tables.journal, list(map(astuple, entries)))

    new, log = head, codec.encode_log(rows)
    for piece in codec.log_pieces(log) if len(log) <= MAX_LOG_BYTES else [None]:
        new = move_head(connection, new, piece)
    _prune(connection, head, new, entries)
    return new


def move_head(connection: Connection, head: Position, log: str | None) -> Position:
    """With no `log` of what changed, every replica reloads."""
    new = Position(head.revision + 1, secrets.randbits(63))
    placeholder = "?" if connection.dialect.paramstyle == "qmark" else "%s"
    execute(connection, _APPEND_LOG.format(placeholder), (*new, head.stamp, log))
    execute(connection, _MOVE_HEAD.format(placeholder), tuple(new))
    return new


def happened(connection: Connection, head: Position, position: Position) -> bool | None:
    """Whether a commit is in the history of `head`. None if the log no longer tells."""
    if position.revision > head.revision:
        return False
    log = tables.change_log.c
    stamp = connection.scalar(select(log.stamp).where(log.revision == position.revision))
    return None if stamp is None else bool(stamp == position.stamp)


def _prune(connection: Connection, old: Position, head: Position, entries: Sequence[Entry]) -> None:
    log, journal = tables.change_log, tables.journal
    if head.revision // _PRUNE_EVERY > old.revision // _PRUNE_EVERY:
        connection.execute(log.delete().where(log.c.revision <= head.revision - LOG_LENGTH))
    for entry in entries:
        if entry.number % _PRUNE_EVERY == 0:
            stale = journal.c.number <= entry.number - KEPT[entry.journal]
            connection.execute(journal.delete().where(journal.c.journal == entry.journal, stale))
