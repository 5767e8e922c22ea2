"""Readings, and the hourly history that they are folded into. Both dtypes are storage formats.

A subject is a server or a host, and is known by a key made from its id. Times are Unix seconds,
and hours and days count from the epoch.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from berth.fleet.index.arrays import Ints
from berth.model.schema.load import HOUR, KEPT_DAYS, MEASURED

Amounts = NDArray[np.float32]
Readings = NDArray[Any]  # Of READING, in the order in which they came.
Day = NDArray[Any]  # Of SUBJECT_DAY.

DAY_HOURS = 24
CPU, MEMORY = range(len(MEASURED))

# The mean use of one resource over the `seconds` before `end`.
READING = np.dtype(
    [("key", "<i8"), ("end", "<u4"), ("seconds", "<u2"), ("resource", "u1"), ("use", "<f4")]
)
SUBJECT_DAY = np.dtype(
    [
        ("key", "<i8"),
        ("heard", "<u4", len(MEASURED)),
        ("latest", "<f2", len(MEASURED)),
        ("use", "<f2", (len(MEASURED), DAY_HOURS)),
        ("seconds", "<u2", (len(MEASURED), DAY_HOURS)),
    ]
)
# Half floats keep three digits and end at 65,504, so memory is stored in GB.
_UNIT = np.array([1, 1024], np.float32)
_LARGEST = np.finfo(np.float16).max


def keys_of(ids: Iterable[str]) -> Ints:
    digests = (blake2b(id_.encode(), digest_size=8).digest() for id_ in ids)
    return np.frombuffer(b"".join(digests), "<i8")


def hours_of(readings: Readings) -> Ints:
    """A reading counts for the hour that holds its middle."""
    hours: Ints = (readings["end"].astype(np.int64) - (readings["seconds"] + 1) // 2) // HOUR
    return hours


def kept_days(now: float) -> range:
    today = int(now) // HOUR // DAY_HOURS
    return range(today - KEPT_DAYS, today + 1)


@dataclass(frozen=True)
class History:
    """The use of some subjects, by subject, resource and hour.

    `seconds` is how much of each hour was measured; where that is 0, so is `use`. `latest` is the
    last reading of each subject and resource, and `heard` its time, or 0. `keys` are sorted.
    """

    keys: Ints
    first_hour: int
    use: Amounts
    seconds: Amounts
    latest: Amounts
    heard: Ints

    @classmethod
    def empty(cls, keys: Ints, days: range) -> Self:
        shape = len(keys), len(MEASURED)
        use, seconds = np.zeros((2, *shape, len(days) * DAY_HOURS), np.float32)
        latest, heard = np.zeros(shape, np.float32), np.zeros(shape, np.int64)
        return cls(keys, days.start * DAY_HOURS, use, seconds, latest, heard)

    @property
    def last_hour(self) -> int:
        return self.first_hour + int(self.use.shape[-1]) - 1

    def up_to(self, hour: int) -> "History":
        """Without the hours after this one. It shares this history's arrays."""
        kept = np.s_[..., : hour + 1 - self.first_hour]
        use, seconds = self.use[kept], self.seconds[kept]
        return History(self.keys, self.first_hour, use, seconds, self.latest, self.heard)

    def put_day(self, day: int, stored: Day) -> None:
        """Fill in a stored day. Give the days oldest first."""
        rows, known = self._rows(stored["key"])
        rows, stored, hours = rows[known], stored[known], self._hours(day)
        self.use[rows, :, hours] = stored["use"] * _UNIT[:, None]
        self.seconds[rows, :, hours] = stored["seconds"]
        newer = stored["heard"] > self.heard[rows]
        self.latest[rows] = np.where(newer, stored["latest"] * _UNIT, self.latest[rows])
        self.heard[rows] = np.maximum(stored["heard"], self.heard[rows])

    def day(self, day: int) -> Day:
        """One day as it is stored, of the subjects that were measured in it."""
        hours = self._hours(day)
        rows = np.flatnonzero(self.seconds[:, :, hours].any(axis=(1, 2)))
        stored = np.zeros(len(rows), SUBJECT_DAY)
        stored["key"], stored["heard"] = self.keys[rows], self.heard[rows]
        stored["latest"] = np.minimum(self.latest[rows] / _UNIT, _LARGEST)
        stored["use"] = np.minimum(self.use[rows, :, hours] / _UNIT[:, None], _LARGEST)
        stored["seconds"] = self.seconds[rows, :, hours]
        return stored

    def add(self, readings: Readings) -> None:
        """Fold in those of these subjects and hours, however late.

        An hour holds the last 3,600 seconds' worth that came for it, so what is sent again
        replaces what was there.
        """
        rows, known = self._rows(readings["key"])
        hours, length = hours_of(readings) - self.first_hour, self.use.shape[-1]
        known &= (hours >= 0) & (hours < length)
        if not known.any():
            return
        readings = readings[known]
        series = rows[known] * len(MEASURED) + readings["resource"]
        self._add_to_hours(series * length + hours[known], readings)
        heard = self.heard.reshape(-1)
        np.maximum.at(heard, series, readings["end"].astype(np.int64))
        last = readings["end"] == heard[series]
        self.latest.reshape(-1)[series[last]] = readings["use"][last]

    def _add_to_hours(self, cells: Ints, readings: Readings) -> None:
        order = np.argsort(cells, kind="stable")[::-1]  # Within an hour, the last to come is first.
        cells, seconds = cells[order], readings["seconds"][order].astype(np.int64)
        starts = np.flatnonzero(np.diff(cells, prepend=-1))
        ahead = np.cumsum(seconds) - seconds
        ahead -= np.repeat(ahead[starts], np.diff(starts, append=len(cells)))
        seconds = np.clip(HOUR - ahead, 0, seconds)
        cells, added = cells[starts], np.add.reduceat(seconds, starts)
        total = np.add.reduceat(seconds * readings["use"][order], starts)
        use, measured = self.use.reshape(-1), self.seconds.reshape(-1)
        kept = np.minimum(measured[cells], HOUR - added)
        use[cells] = (use[cells] * kept + total) / (kept + added)
        measured[cells] = kept + added

    def _rows(self, keys: Ints) -> tuple[Ints, NDArray[np.bool_]]:
        """The row of each key, and whether it has one."""
        rows = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return rows, self.keys[rows] == keys

    def _hours(self, day: int) -> slice:
        start = day * DAY_HOURS - self.first_hour
        return slice(start, start + DAY_HOURS)


def summed(parts: Iterable[History]) -> History:
    """The history of some subjects taken as one."""
    first, *rest = parts
    use, seconds, latest, heard = (
        np.concatenate([getattr(part, name) for part in (first, *rest)])
        for name in ("use", "seconds", "latest", "heard")
    )
    sums = use.sum(0)[None], seconds.max(0)[None], latest.sum(0)[None], heard.max(0)[None]
    return History(first.keys[:1], first.first_hour, *sums)
