"""The hard rules of a server's groups."""

from collections.abc import Iterator

from berth.scheduler import wording
from berth.scheduler.request import Evaluation, Restriction


def hard_rules(evaluation: Evaluation) -> Iterator[Restriction]:
    fleet, request = evaluation.fleet, evaluation.request
    for group, rule in request.rules(hard=True):
        occupancy = fleet.occupancy(group.id, rule)
        count = fleet.labels.domain_count(rule.scope)
        admitting = occupancy.admitting(request.member, request.partition, count)
        passes = admitting.take(fleet.labels.domains(rule.scope))
        yield Restriction("group", passes, wording.barred_by(group.name, rule))
