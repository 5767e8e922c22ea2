"""Followed clouds, and how old the picture of each is."""

from berth.fleet.fleet import Fleet
from berth.fleet.views import moment
from berth.model.records import Source
from berth.model.schema.freshness import SourceView

OPENSTACK = "openstack"  # The name of the source that `berth follow openstack` writes.
CELL = "cell"  # The label by which an operator names a host's cell in Nova.

# A picture is stale once its follower has missed a few rounds, and never sooner than this.
_FRESH_SECONDS = 600
_MISSED_ROUNDS = 3


def source_views(fleet: Fleet, now: float) -> list[SourceView]:
    return [_view(source, now) for _, source in sorted(fleet.all(Source).items())]


def _view(source: Source, now: float) -> SourceView:
    age = max(now - source.read_at, 0)
    stale = age > max(_FRESH_SECONDS, _MISSED_ROUNDS * (source.interval or 0))
    message = f"The picture of {source.id} is {_in_words(age)} old."
    if stale:
        message += f" Is `berth follow {source.id}` running?"
    return SourceView(source.id, moment(source.read_at), round(age, 1), stale, message)


def _in_words(seconds: float) -> str:
    for unit, size in ("days", 86_400), ("hours", 3_600), ("minutes", 60):
        if seconds >= 2 * size:
            return f"{seconds // size:,.0f} {unit}"
    return f"{seconds:.0f} s"
