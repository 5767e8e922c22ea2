"""The doubt that a stale picture of a followed cloud casts on every host."""

import time
from collections.abc import Iterator

from berth.fleet.sources import is_stale
from berth.fleet.views import moment
from berth.model.records import Source
from berth.scheduler import wording
from berth.scheduler.request import Doubt, Evaluation, Restriction


def stale_pictures(evaluation: Evaluation) -> Iterator[Restriction]:
    """It rules no host out, and ranks none below another."""
    for source in evaluation.fleet.all(Source).values():
        if is_stale(source, time.time()):
            hosts = evaluation.fleet.columns.is_host
            sentence = (
                f"Berth last read {source.id} at {moment(source.read_at):%Y-%m-%d %H:%M} UTC. "
                f"Run `berth follow {source.id}`."
            )
            yield Restriction(
                "labels", hosts, wording.being("no host"), doubt=Doubt(hosts, sentence)
            )
