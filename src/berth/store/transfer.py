"""Backups, restores and moves between databases. A backup is a SQLite file, whatever its source."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import Connection, MetaData, Table, select

from berth.model.errors import Conflict, Invalid, NotFound, OutcomeUnknown
from berth.model.records import Outage, Provider, Record, Server
from berth.store import codec, commit, schema, tables
from berth.store.database import CommitInDoubt, Database
from berth.store.dialects.sqlite import SQLite
from berth.store.replica import Position

Progress = Callable[[int], None]  # Told of each lot of rows.

_PAGE = 2_000
_HEAD = select(tables.head.c.revision, tables.head.c.stamp)
# The target gets a history of its own, so that its replicas reload.
_NOT_COPIED = {schema.ALEMBIC, tables.head.name, tables.change_log.name}


@dataclass
class Copied:
    source: str
    target: str
    revision: int = 0
    rows: dict[str, int] = field(default_factory=dict)
    source_changed: bool = False  # While it was being read. The copy is of the moment before.


class _Links:
    """The references to providers, without which a fleet does not load."""

    def __init__(self) -> None:
        self._present: set[str] = set()
        self._needed: set[str] = set()

    def note(self, record: Record) -> None:
        if isinstance(record, Server):
            self._needed.update(record.allocations)
        elif isinstance(record, Outage):
            self._needed.add(record.id)
        elif isinstance(record, Provider):
            self._present.add(record.id)
            if record.parent is not None:
                self._needed.add(record.parent)

    def check(self) -> None:
        if missing := self._needed - self._present:
            raise codec.missing_provider(min(missing))


def backup(source: str, path: str, *, replace: bool, progress: Progress) -> Copied:
    """The file appears whole or not at all. It keeps the source's schema, even an older one."""
    with _existing(source) as (origin, version):
        file = _sqlite_path(path)
        _check_distinct(origin, str(file))
        if file.exists() and not replace:
            raise Conflict(f"{file} exists. Choose another name, or add --replace to overwrite it.")
        if Path(f"{file}-wal").exists():
            raise Conflict(f"{file} is a database in use. To replace one, use `berth db restore`.")
        with tempfile.TemporaryDirectory(prefix=f".{file.name}.", dir=file.parent) as folder:
            partial = Path(folder) / "partial"
            with closing(Database(str(partial), patient=True)) as target:
                schema.upgrade(target, version)
                target.close()  # The mode can be changed only with no other connection.
                with target.connect(write=True) as connection:
                    # One file, which can be read from a read-only disk.
                    connection.exec_driver_sql("PRAGMA journal_mode = DELETE").close()
                copied = _transfer(origin, target, version, False, progress)
            partial.replace(file)
        _sync_folder(file.parent)
    copied.target = str(file)
    return copied


def copy(source: str, target: str, *, replace: bool, progress: Progress) -> Copied:
    """Make `target` hold what `source` does, in one transaction. The source is not changed."""
    with _existing(source) as (origin, version), closing(Database(target, patient=True)) as goal:
        _check_distinct(origin, goal.name)
        if version == tables.VERSION:
            schema.upgrade(goal)
            return _transfer(origin, goal, version, replace, progress)
    with tempfile.TemporaryDirectory() as folder:
        staged = Path(folder) / "staged.db"
        first = backup(source, str(staged), replace=False, progress=progress)
        upgrade(str(staged))
        copied = copy(str(staged), target, replace=replace, progress=progress)
    return Copied(first.source, copied.target, first.revision, copied.rows, first.source_changed)


def upgrade(address: str) -> tuple[str, str | None]:
    """Return the database's name, and the schema that it had."""
    with closing(Database(address, patient=True)) as database:
        return database.name, schema.upgrade(database)


def _transfer(
    source: Database, target: Database, version: str, replace: bool, progress: Progress
) -> Copied:
    copied = Copied(source.name, target.name)
    try:
        with source.transaction(write=False) as old, target.transaction(write=True) as new:
            head = Position(*new.execute(_HEAD.with_for_update()).one())
            if head.revision and not replace:
                raise Conflict(
                    f"{target.name} is in use. Add --replace to overwrite all that it holds."
                )
            began = Position(*old.execute(_HEAD).one())
            links = _Links()
            for table in _tables(old, version):
                new.execute(table.delete())
                copied.rows[table.name] = 0
                for page in tables.pages(old, table, _PAGE):
                    rows = list(map(tuple, page))
                    if version == tables.VERSION and table.name in tables.records:
                        for id_, body in rows:
                            links.note(codec.read_row(table.name, id_, body))
                    target.dialect.put(new, table, rows)
                    copied.rows[table.name] += len(rows)
                    progress(len(rows))
            links.check()
            new.execute(tables.change_log.delete())
            commit.move_head(new, max(head, began), None)
    except CommitInDoubt as doubt:
        raise OutcomeUnknown(
            f"{doubt.message} It is unknown whether {target.name} was replaced. Run this again."
        ) from None
    with source.connect() as connection:
        copied.source_changed = Position(*connection.execute(_HEAD).one()) != began
    copied.revision = began.revision
    return copied


def _tables(connection: Connection, version: str) -> list[Table]:
    metadata = tables.metadata
    if version != tables.VERSION:
        metadata = MetaData()
        metadata.reflect(connection)
    return [table for name, table in metadata.tables.items() if name not in _NOT_COPIED]


@contextmanager
def _existing(address: str) -> Iterator[tuple[Database, str]]:
    with closing(Database(address, patient=True)) as database:
        if isinstance(database.dialect, SQLite) and not database.dialect.path.exists():
            raise NotFound(f"There is no file {database.name}.")
        with database.connect() as connection:
            version = schema.version(database, connection)
        if version is None:
            raise Conflict(f"{database.name} is empty: Berth has never run on it.")
        yield database, version


def _sqlite_path(address: str) -> Path:
    with closing(Database(address)) as database:
        if not isinstance(database.dialect, SQLite):
            raise Invalid("A backup is a file. To fill another database, use `berth db copy`.")
        return database.dialect.path


def _check_distinct(source: Database, target: str) -> None:
    if Path(source.name).resolve() == Path(target).resolve():
        raise Invalid(f"{source.name} is both the source and the target.")


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
