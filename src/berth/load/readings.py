"""From the series that a caller sent to readings. Gaps and impossible values are left out."""

from collections.abc import Sequence
from itertools import chain, repeat
from operator import attrgetter, eq

import numpy as np

from berth.fleet.index.arrays import Ints, Mask
from berth.load.history import READING, Readings
from berth.load.subjects import NOBODY
from berth.model.errors import Invalid
from berth.model.schema.load import HOUR, KEPT_DAYS, MEASURED, Series

_KEPT_SECONDS = KEPT_DAYS * 24 * HOUR
_CLOCK_SKEW = HOUR
# A hypervisor's own threads and memory count toward a server, so it may pass its size a little.
_MOST_TIMES_SIZE = 2
_OVERHEAD = np.array([1, 1024])


class Sent:
    """The series of one request, as arrays. A round has 100,000, so no loop here is Python's."""

    def __init__(self, series: Sequence[Series], now: float) -> None:
        """Raises for what is a mistake in the sender, and not merely a bad value."""
        self._now = now
        self.servers: list[str | None] = list(map(attrgetter("server"), series))
        self.hosts: list[str | None] = list(map(attrgetter("host"), series))
        self._ends = np.array(list(map(attrgetter("end"), series)), np.float64)  # None is NaN.
        self._steps = np.array(list(map(attrgetter("step"), series)), np.float64)
        uses = list(map(attrgetter("use"), series))
        self._values = [list(map(dict.get, uses, repeat(name), repeat(()))) for name in MEASURED]
        self._counts = [np.fromiter(map(len, lists), np.int64) for lists in self._values]

        unclear = np.fromiter(map(eq, map(bool, self.servers), map(bool, self.hosts)), np.bool_)
        _refuse_any(unclear, "Give either a server or a host.")
        _refuse_any(
            self._ends > now + _CLOCK_SKEW,
            f"It lies in the future: the time here is {now:.0f}. Give seconds since 1970, or "
            "leave it out to mean now.",
            "end",
        )
        for name, counts in zip(MEASURED, self._counts, strict=True):
            _refuse_any(
                (counts - 1) * self._steps > _KEPT_SECONDS,
                f"These values span more than {KEPT_DAYS} days, which is all that is kept.",
                "use",
                name,
            )

    def readings(self, subjects: Ints) -> Readings:
        """Each series is of the subject in that row: its key, and its size in each resource."""
        keys, size, steps = subjects[:, 0], subjects[:, 1:], self._steps
        ends = np.fmin(self._ends, self._now)  # The sender's clock may run fast.
        most = (size * _MOST_TIMES_SIZE + _OVERHEAD) * (size > 0)
        parts = []
        for resource, (lists, counts) in enumerate(zip(self._values, self._counts, strict=True)):
            use = np.array(list(chain.from_iterable(lists)), np.float64)  # A null becomes NaN.
            owner = np.repeat(np.arange(len(lists)), counts)
            end = ends[owner] - (np.cumsum(counts)[owner] - 1 - np.arange(len(use))) * steps[owner]
            sound = (use >= 0) & (use <= most[owner, resource]) & (keys[owner] != NOBODY)
            sound &= end >= self._now - _KEPT_SECONDS
            part, owner = np.zeros(sound.sum(), READING), owner[sound]
            part["key"], part["seconds"], part["resource"] = keys[owner], steps[owner], resource
            part["end"], part["use"] = end[sound], use[sound]
            parts.append(part)
        return np.concatenate(parts)


def _refuse_any(wrong: Mask, message: str, *field: str) -> None:
    if wrong.any():
        raise Invalid(message, field=("series", int(wrong.argmax()), *field))
