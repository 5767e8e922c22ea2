"""Bringing a database to this version's schema."""

from sqlalchemy import Connection, inspect, text

from berth.model.errors import Conflict
from berth.store.database import Database
from berth.store.tables import VERSION


def upgrade(database: Database) -> None:
    """Create the schema in an empty database, or migrate an older one."""
    with database.connect() as connection:
        if _version(database, connection) == VERSION:
            return
    # Alembic takes a while to import, and most starts do not need it.
    from alembic import command
    from alembic.config import Config

    with database.transaction(write=True) as connection:
        if _version(database, connection) != VERSION:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", "berth.store:migrations")
            command.upgrade(config, VERSION)


def _version(database: Database, connection: Connection) -> str | None:
    tables = set(inspect(connection).get_table_names())
    if not tables:
        return None
    if not {"alembic_version", "head", "change_log"} <= tables:
        raise Conflict(f"{database.name} holds tables that are not Berth's. Use an empty database.")
    version: str = connection.execute(text("SELECT version_num FROM alembic_version")).scalar_one()
    if int(version) > int(VERSION):
        raise Conflict(
            f"{database.name} has schema {version}, but this Berth knows only up to {VERSION}. "
            "Upgrade Berth. The database was not touched."
        )
    return version
