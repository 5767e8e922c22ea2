"""Tests of what a host's agent reports, such as `cpu_info:vendor`."""

from collections.abc import Iterator

from berth.fleet.index.capabilities import Capabilities
from berth.scheduler import wording
from berth.scheduler.request import Evaluation, Restriction


def capabilities(evaluation: Evaluation) -> Iterator[Restriction]:
    for path, test in evaluation.request.demand.capabilities:
        passes = evaluation.fleet.derived(Capabilities).matches(path, test)
        yield Restriction("traits", passes, wording.lacking(f"{path} {test}"))
