"""Measured load in the database, outside the change log and the revision.

Taking readings in only appends a row. Every so often one process folds those rows into the hourly
history. A reader merges the two, a thousand subjects at a time, so no process holds it all.
"""

import logging
import math
import secrets
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from sqlalchemy import Connection, func, select

from berth.fleet.index.arrays import Ints
from berth.load.history import (
    DAY_HOURS,
    READING,
    SUBJECT_DAY,
    History,
    Readings,
    hours_of,
    kept_days,
)
from berth.model.errors import Unavailable
from berth.model.schema.load import HOUR
from berth.store.database import Database, retrying
from berth.store.tables import load_history, load_readings
from berth.store.turns import Turns, take_turn

_SHARD_BITS = 8
_SUBJECTS_AT_ONCE = 1_000
_READINGS_A_ROW = 100_000  # Well within the largest statement that MariaDB takes.
_ROWS_A_STATEMENT = 500
_SHARDS_A_WRITE = 8  # On SQLite a booking waits for one such write at most.

_FOLD = "fold-load"
_FOLD_SECONDS = 1800
_FOLD_BYTES = 16 << 20
_TURN_SECONDS = 60

_HISTORY, _WAITING = load_history.c, load_readings.c
_log = logging.getLogger(__name__)


class LoadStore:
    """Safe to share between threads."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._folding = threading.Lock()
        self._fold_at = -math.inf  # At once, in case no process lives as long as the interval.
        self._added_bytes = 0

    def add(self, readings: Readings, now: float) -> None:
        """Return once they are stored. The caller who finds a fold due also does that."""
        retrying(partial(self._append, readings))
        self._added_bytes += readings.nbytes
        # A sender who is far ahead of a fold waits for it, which bounds what is waiting.
        if self._fold_is_due() and self._folding.acquire(self._added_bytes > _FOLD_BYTES):
            try:
                if self._fold_is_due():
                    self._fold_at, self._added_bytes = time.monotonic() + _FOLD_SECONDS, 0
                    self.fold(now)
            except Unavailable as error:
                _log.warning("Readings are stored, but could not be folded yet: %s", error)
            finally:
                self._folding.release()

    def histories(self, keys: Ints, now: float) -> Iterator[History]:
        """The history of these subjects in parts, in the order of their keys, up to this hour."""
        keys, days = np.unique(keys), kept_days(now)
        # No snapshot is needed: what a fold takes from here is in the history by then.
        lots = self._waiting()
        readings = _by_shard(body for lot in lots for body in lot.values())
        shards, shard_of_reading = _shards(keys), _shards(readings["key"])
        start = 0
        while start < len(keys):
            last = shards[min(start + _SUBJECTS_AT_ONCE, len(keys)) - 1]
            part = slice(start, int(np.searchsorted(shards, last, "right")))
            history = History.empty(keys[part], days)
            for _, day, body in self._stored(np.unique(shards[part]).tolist(), days):
                history.put_day(day, np.frombuffer(body, SUBJECT_DAY))
            history.add(readings[_between(shard_of_reading, shards[start], last)])
            yield history.up_to(int(now) // HOUR)
            start = part.stop

    def fold(self, now: float) -> None:
        """Move the waiting readings into the history and drop old days, unless another process is.

        If it is cut short, some readings are folded again next time, which leaves a mean a mean.
        """
        turns, holder = Turns(self._database), secrets.token_hex(8)
        if turns.take(_FOLD, holder, _TURN_SECONDS) != holder:
            return
        for lot in self._waiting():
            self._fold_in(_by_shard(lot.values()), kept_days(now), holder)
            self._delete(list(lot))
        with self._database.transaction(write=True) as connection:
            connection.execute(load_history.delete().where(_HISTORY.day < kept_days(now).start))
        turns.give_up(_FOLD, holder)

    def _fold_is_due(self) -> bool:
        return self._added_bytes > _FOLD_BYTES or time.monotonic() >= self._fold_at

    def _append(self, readings: Readings) -> None:
        with self._database.transaction(write=True) as connection:
            for start in range(0, len(readings), _READINGS_A_ROW):
                id_ = time.time_ns() // 1000 << 10 | secrets.randbits(10)  # In order of arrival.
                body = readings[start : start + _READINGS_A_ROW].tobytes()
                connection.execute(load_readings.insert(), {"id": id_, "body": body})

    def _waiting(self) -> Iterator[dict[int, bytes]]:
        """The rows that are waiting now, by id and oldest first, in lots of a bounded size."""
        with self._database.connect() as connection:
            query = select(_WAITING.id, func.length(_WAITING.body)).order_by(_WAITING.id)
            ids, sizes = np.array(connection.execute(query).all(), np.int64).reshape(-1, 2).T
        lot_of_row = np.cumsum(sizes) // (2 * _FOLD_BYTES)
        for lot in np.unique(lot_of_row):
            first, last = ids[lot_of_row == lot][[0, -1]].tolist()
            rows = select(load_readings).where(_WAITING.id.between(first, last))
            with self._database.connect() as connection:
                found = connection.execute(rows.order_by(_WAITING.id)).all()
            yield {row.id: row.body for row in found}

    def _stored(self, shards: list[int], days: range) -> Sequence[Any]:
        query = select(load_history).where(
            _HISTORY.shard.in_(shards), _HISTORY.day.between(days[0], days[-1])
        )
        with self._database.connect() as connection:
            return sorted(connection.execute(query), key=lambda row: row.day)

    def _fold_in(self, readings: Readings, kept: range, holder: str) -> None:
        shard_of_reading = _shards(readings["key"])
        for first in range(0, 1 << _SHARD_BITS, _SHARDS_A_WRITE):
            part = readings[_between(shard_of_reading, first, first + _SHARDS_A_WRITE - 1)]
            touched = [
                day for day in np.unique(hours_of(part) // DAY_HOURS).tolist() if day in kept
            ]
            if touched:
                rows = self._merged(part, touched)
                with self._database.transaction(write=True) as connection:
                    _keep_turn(connection, holder)
                    self._database.dialect.put(connection, load_history, rows)

    def _merged(self, readings: Readings, touched: list[int]) -> list[tuple[int, int, bytes]]:
        """The rows of the history that these readings change, as they will be."""
        days, shards = range(touched[0], touched[-1] + 1), np.unique(_shards(readings["key"]))
        rows = self._stored(shards.tolist(), days)
        stored = [(day, np.frombuffer(body, SUBJECT_DAY)) for _, day, body in rows]
        keys = np.concatenate([readings["key"], *(subjects["key"] for _, subjects in stored)])
        history = History.empty(np.unique(keys), days)
        for day, subjects in stored:
            history.put_day(day, subjects)
        history.add(readings)
        return [row for day in touched for row in history_rows(history, day)]

    def _delete(self, ids: list[int]) -> None:
        with self._database.transaction(write=True) as connection:
            for start in range(0, len(ids), _ROWS_A_STATEMENT):
                some = ids[start : start + _ROWS_A_STATEMENT]
                connection.execute(load_readings.delete().where(_WAITING.id.in_(some)))


def history_rows(history: History, day: int) -> list[tuple[int, int, bytes]]:
    """The rows of `load_history` that hold one day of these subjects."""
    subjects = history.day(day)
    shards = _shards(subjects["key"])
    return [
        (n, day, subjects[_between(shards, n, n)].tobytes()) for n in np.unique(shards).tolist()
    ]


def _keep_turn(connection: Connection, holder: str) -> None:
    if take_turn(connection, _FOLD, holder, _TURN_SECONDS) != holder:
        raise Unavailable("This process was held up, and another took over.")


def _shards(keys: Ints) -> Any:
    """The top bits of each key, so that sorted keys are in the order of their shards."""
    return ((keys >> (64 - _SHARD_BITS)) + (1 << _SHARD_BITS - 1)).astype(np.int16)


def _by_shard(bodies: Iterable[bytes]) -> Readings:
    readings = np.frombuffer(b"".join(bodies), READING)
    order = np.argsort(_shards(readings["key"]), kind="stable")
    # As plain bytes, since NumPy would move a structured array field by field.
    return readings.view(f"V{READING.itemsize}")[order].view(READING)


def _between(shards: Any, first: int, last: int) -> slice:
    start, stop = shards.searchsorted(np.array([first, last + 1], shards.dtype))
    return slice(start, stop)
