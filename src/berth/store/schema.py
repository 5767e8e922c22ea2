"""Bringing a database to this version's schema."""

from contextlib import closing

from sqlalchemy import Connection, inspect

from berth.model.errors import Conflict
from berth.store import tables
from berth.store.database import Database

ALEMBIC = "alembic_version"
_MIGRATIONS = "berth.store:migrations"


def upgrade(database: Database, to: str | None = None) -> str | None:
    """Create the schema in an empty database, or migrate an older one. Return its former version.

    Of several processes that do this at once, one migrates and the others wait.
    """
    to = to or tables.VERSION
    with database.connect() as connection:
        found = version(database, connection)
    with database.connect(write=True) as connection:
        database.dialect.prepare(connection)
    if found == to:
        return found
    # Alembic takes a while to import, and most starts do not need it.
    from alembic import command
    from alembic.config import Config

    with (
        closing(Database(database.address, patient=True)) as patient,
        patient.transaction(write=True) as connection,
    ):
        patient.dialect.lock_schema(connection)
        if (found := version(database, connection)) != to:
            if found is None:
                _drop_half_made(database, connection)
            else:
                # Takes the write lock. The gap in the log makes waiting writers look again.
                connection.execute(tables.head.update().values(revision=tables.head.c.revision + 1))
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", _MIGRATIONS)
            command.upgrade(config, to)
    return found


def version(database: Database, connection: Connection) -> str | None:
    """None if the schema is still to be made. Raises unless this Berth may use the database."""
    names = set(inspect(connection).get_table_names())
    if not names:
        return None
    ours = names <= {ALEMBIC, *tables.metadata.tables}
    if ALEMBIC in names:
        found = connection.exec_driver_sql(f"SELECT version_num FROM {ALEMBIC}").scalar()
        if found is None and ours:
            return None  # MariaDB commits each CREATE TABLE, so a first start can stop half way.
        # Asked anew, as another process may have finished the schema since `names` was read.
        if str(found).isdecimal() and inspect(connection).has_table(tables.head.name):
            if int(str(found)) > int(tables.VERSION):
                raise Conflict(mismatch(database.name, str(found)))
            return str(found)
    raise Conflict(f"{database.name} holds tables that are not Berth's. Use an empty database.")


def mismatch(name: str, found: str) -> str:
    if found.isdecimal() and int(found) < int(tables.VERSION):
        return f"{name} has schema {found}, not {tables.VERSION}. Run `berth db upgrade`."
    return (
        f"{name} has schema {found}, but this Berth knows only up to {tables.VERSION}. "
        "Upgrade Berth. The database was not touched."
    )


def _drop_half_made(database: Database, connection: Connection) -> None:
    names = inspect(connection).get_table_names()
    made = [table for name, table in tables.metadata.tables.items() if name in names]
    for table in made:
        if table is not tables.head and connection.execute(table.select().limit(1)).first():
            raise Conflict(
                f"{database.name} holds records but no schema version. "
                "If a restore is under way, let it finish; otherwise restore a backup."
            )
    for table in made:
        table.drop(connection)
