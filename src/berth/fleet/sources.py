"""Followed clouds, and how old the picture of each is."""

from berth.fleet.fleet import Fleet
from berth.fleet.views import moment
from berth.model.records import Source
from berth.model.schema.freshness import SourceView

OPENSTACK = "openstack"  # The name of the source that `berth follow openstack` writes.
CELL = "cell"  # The label by which an operator names a host's cell in Nova.

_FRESH_SECONDS = 600
_FRESH_SECONDS_IF_READ_ONCE = 3600
_MISSED_ROUNDS = 3


def is_stale(source: Source, now: float) -> bool:
    """Whether its follower has missed a few rounds or, if it has none, the reading is old."""
    if source.interval is None:
        return now - source.read_at > _FRESH_SECONDS_IF_READ_ONCE
    return now - source.read_at > max(_FRESH_SECONDS, _MISSED_ROUNDS * source.interval)


def source_views(fleet: Fleet, now: float) -> list[SourceView]:
    return [_view(source, now) for _, source in sorted(fleet.all(Source).items())]


def _view(source: Source, now: float) -> SourceView:
    age = max(now - source.read_at, 0)
    stale = is_stale(source, now)
    message = f"The picture of {source.id} is {_in_words(age)} old."
    if stale:
        message += f" Is `berth follow {source.id}` running?"
    return SourceView(source.id, moment(source.read_at), round(age, 1), stale, message)


def _in_words(seconds: float) -> str:
    for unit, size in ("days", 86_400), ("hours", 3_600), ("minutes", 60):
        if seconds >= 2 * size:
            return f"{seconds // size:,.0f} {unit}"
    return f"{seconds:.0f} s"
