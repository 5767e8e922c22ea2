"""From the series that a caller sent to readings. Gaps and impossible values are left out."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from berth.load.history import READING, Readings, keys_of
from berth.model.errors import Invalid
from berth.model.schema.load import HOUR, KEPT_DAYS, MEASURED, Series

_KEPT_SECONDS = KEPT_DAYS * 24 * HOUR
_CLOCK_SKEW = HOUR
# A hypervisor's own threads and memory count toward a server, so it may pass its size a little.
_MOST_TIMES_SIZE = 2
_OVERHEAD = np.array([1, 1024])


def check_series(series: Sequence[Series], now: float) -> None:
    """Raise for what is a mistake in the sender, and not merely a bad value."""
    for index, one in enumerate(series):
        if (one.server is None) == (one.host is None):
            raise Invalid("Give either a server or a host.", field=("series", index))
        if one.end is not None and one.end > now + _CLOCK_SKEW:
            raise Invalid(
                f"It lies in the future: the time here is {now:.0f}. Give seconds since 1970, or "
                "leave it out to mean now.",
                field=("series", index, "end"),
            )
        for resource, values in one.use.items():
            if (len(values) - 1) * one.step > _KEPT_SECONDS:
                raise Invalid(
                    f"These values span more than {KEPT_DAYS} days, which is all that is kept.",
                    field=("series", index, "use", resource),
                )


def readings_of(
    series: Sequence[Series], ids: Sequence[str], sizes: Sequence[Sequence[int]], now: float
) -> Readings:
    """Each series is of the subject with that id and size. Its sender's clock may run fast."""
    keys = keys_of(ids)
    ends = np.array([now if one.end is None else min(one.end, now) for one in series])
    steps = np.array([one.step for one in series])
    size = np.array(sizes, np.float64).reshape(-1, len(MEASURED))
    most = (size * _MOST_TIMES_SIZE + _OVERHEAD) * (size > 0)
    parts = []
    for resource, name in enumerate(MEASURED):
        lists = [one.use.get(name, ()) for one in series]
        counts = np.fromiter(map(len, lists), np.int64, len(lists))
        use = np.array(list(chain.from_iterable(lists)), np.float64)  # A null becomes NaN.
        owner = np.repeat(np.arange(len(lists)), counts)
        end = ends[owner] - (np.cumsum(counts)[owner] - 1 - np.arange(len(use))) * steps[owner]
        sound = (use >= 0) & (use <= most[owner, resource]) & (end >= now - _KEPT_SECONDS)
        part, owner = np.zeros(sound.sum(), READING), owner[sound]
        part["key"], part["seconds"], part["resource"] = keys[owner], steps[owner], resource
        part["end"], part["use"] = end[sound], use[sound]
        parts.append(part)
    return np.concatenate(parts)
