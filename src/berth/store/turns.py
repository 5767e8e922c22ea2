"""Turns at jobs that one process does at a time. This table is outside the revision."""

import time

from sqlalchemy import Connection, select

from berth.store.database import Database, retrying
from berth.store.tables import turns

_COLUMNS = turns.c


class Turns:
    """A turn ends when its holder gives it up, or fails to take it again in time."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def take(self, job: str, holder: str, seconds: float) -> str:
        """Take or extend the turn if nobody else has it. Return who has it now."""

        def attempt() -> str:
            with self._database.transaction(write=True) as connection:
                return take_turn(connection, job, holder, seconds)

        return retrying(attempt)

    def give_up(self, job: str, holder: str) -> None:
        with self._database.transaction(write=True) as connection:
            connection.execute(turns.delete().where(_COLUMNS.job == job, _COLUMNS.holder == holder))

    def holder(self, job: str) -> str | None:
        query = select(_COLUMNS.holder).where(_COLUMNS.job == job, _COLUMNS.ends >= _now())
        with self._database.connect() as connection:
            return connection.execute(query).scalar()


def take_turn(connection: Connection, job: str, holder: str, seconds: float) -> str:
    """As `Turns.take`, within a write. Nobody else can take the turn until that has ended."""
    mine = {"holder": holder, "ends": _now() + round(seconds * 1000)}
    found = connection.execute(select(turns).where(_COLUMNS.job == job).with_for_update()).first()
    if found is None:
        connection.execute(turns.insert().values(job=job, **mine))  # Of two at once, one fails.
    elif found.holder == holder or found.ends < _now():
        connection.execute(turns.update().where(_COLUMNS.job == job).values(**mine))
    else:
        return str(found.holder)
    return holder


def _now() -> int:
    return round(time.time() * 1000)
