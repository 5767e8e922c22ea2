"""Hosts to which a followed cloud has lately refused to move a server."""

from collections.abc import Iterator

from berth.fleet.fleet import Fleet
from berth.model.records import Source
from berth.scheduler import wording
from berth.scheduler.request import Evaluation, Restriction


def refused_hosts(fleet: Fleet, server_id: str) -> frozenset[str]:
    """The ids of the hosts that any cloud has refused for a server."""
    refusals = (each for source in fleet.all(Source).values() for each in source.refusals)
    return frozenset(each.host for each in refusals if each.server == server_id)


def refused_moves(evaluation: Evaluation) -> Iterator[Restriction]:
    """The cloud knows something that Berth does not, such as a cell or a scheduler hint."""
    fleet, server = evaluation.fleet, evaluation.request.member
    for source in fleet.all(Source).values() if server else ():
        hosts = [each.host for each in source.refusals if each.server == server]
        if rows := [fleet.columns.rows[id_] for id_ in hosts if id_ in fleet.columns.rows]:
            passes = ~fleet.columns.nothing()
            passes[rows] = False
            yield Restriction("labels", passes, wording.being(f"refused for it by {source.id}"))
