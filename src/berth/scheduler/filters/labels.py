"""Conditions on a host's labels."""

from collections.abc import Iterator

from berth.scheduler import wording
from berth.scheduler.request import Evaluation, Restriction


def labels(evaluation: Evaluation) -> Iterator[Restriction]:
    for label in evaluation.request.demand.labels:
        say = wording.having if label.negated else wording.lacking
        wanted = f" {label.test}" if label.test else f"={wording.either(label.values)}"
        phrase = say(f"the label {label.key}{wanted}")
        yield Restriction("labels", evaluation.fleet.labels.matches(label), phrase)
