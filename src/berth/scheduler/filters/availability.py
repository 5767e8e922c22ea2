"""Hosts that are disabled or down take nothing new."""

from collections.abc import Iterator

from berth.model.names import DISABLED
from berth.model.records import Outage
from berth.scheduler import wording
from berth.scheduler.request import Evaluation, Restriction


def availability(evaluation: Evaluation) -> Iterator[Restriction]:
    columns = evaluation.fleet.columns
    if columns.ever_had(DISABLED) and (disabled := columns.has_any([DISABLED])).any():
        yield Restriction("disabled", ~disabled, wording.being("disabled"))
    if evaluation.fleet.all(Outage):
        yield Restriction("disabled", ~columns.down, wording.being("down"))
