"""The doubt that a stale picture of a followed cloud casts on every host."""

import time
from collections.abc import Iterator

from berth.fleet.fleet import Fleet
from berth.fleet.sources import is_stale
from berth.fleet.views import moment
from berth.model.records import Source
from berth.scheduler import wording
from berth.scheduler.request import Doubt, Evaluation, Restriction


def staleness(fleet: Fleet) -> tuple[str, ...]:
    """A sentence for each stale picture. Unlike other doubts, it puts a "no" in doubt too."""
    if not fleet.all(Source):
        return ()
    return tuple(
        f"Berth last read {source.id} at {moment(source.read_at):%Y-%m-%d %H:%M} UTC. "
        f"Run `berth follow {source.id}`."
        for source in fleet.all(Source).values()
        if is_stale(source, time.time())
    )


def stale_pictures(evaluation: Evaluation) -> Iterator[Restriction]:
    """It rules no host out, and ranks none below another."""
    for sentence in staleness(evaluation.fleet):
        hosts = evaluation.fleet.columns.is_host
        yield Restriction("labels", hosts, wording.being("no host"), doubt=Doubt(hosts, sentence))
