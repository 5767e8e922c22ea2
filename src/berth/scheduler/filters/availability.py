"""Hosts that are disabled or down take nothing new."""

from collections.abc import Iterator

from berth.model.names import DISABLED
from berth.scheduler import wording
from berth.scheduler.request import Evaluation, Restriction


def availability(evaluation: Evaluation) -> Iterator[Restriction]:
    columns = evaluation.fleet.columns
    yield Restriction("disabled", ~columns.has_any([DISABLED]), wording.being("disabled"))
    yield Restriction("disabled", ~columns.down, wording.being("down"))
