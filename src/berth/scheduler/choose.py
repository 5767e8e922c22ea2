"""One decision: filter, rank, fit. Nothing is booked here."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from berth.fleet.fleet import Fleet
from berth.fleet.views import by_provider_name
from berth.model.decisions import Choice, Refusal, Score
from berth.model.records import Allocations
from berth.scheduler import explain, wording
from berth.scheduler.ask import Ask, Case
from berth.scheduler.assign import assign
from berth.scheduler.filters import Funnel, excluding, restrictions_for
from berth.scheduler.ranking import ranked
from berth.scheduler.strategies import Strategy

_TOP_SCORES = 3


class Pick(NamedTuple):
    """`allocations` is by provider id, ready to book; `choice` is the same for people."""

    row: int
    allocations: Allocations
    choice: Choice


def choose(fleet: Fleet, ask: Ask, strategy: Strategy) -> Pick | Refusal:
    case = Case.of(fleet, ask)
    funnel = Funnel.of(fleet.columns, restrictions_for(case))
    best = list(islice(_fitting(case, funnel, strategy), _TOP_SCORES))
    if not best:
        return explain.refusal(case, _with_misfits(case, funnel))
    row = best[0][0]
    allocations = assign(case, row, strategy.provider_costs)
    assert allocations is not None
    scores = tuple(Score(fleet.columns.provider(r).name, round(0.0 - cost, 6)) for r, cost in best)
    named = by_provider_name(fleet, allocations)
    choice = Choice(scores[0].host, named, funnel.hosts, funnel.reasons(), scores)
    return Pick(row, allocations, choice)


def feasible_hosts(fleet: Fleet, ask: Ask, strategy: Strategy) -> Iterator[int]:
    """The row of every host that fits, best first. Use it up before the fleet changes."""
    case = Case.of(fleet, ask)
    funnel = Funnel.of(fleet.columns, restrictions_for(case))
    return (row for row, _ in _fitting(case, funnel, strategy))


def _fitting(case: Case, funnel: Funnel, strategy: Strategy) -> Iterator[tuple[int, float]]:
    hosts = ranked(case, funnel.passed, strategy)
    return hosts if case.certain else (host for host in hosts if assign(case, host[0]) is not None)


def _with_misfits(case: Case, funnel: Funnel) -> Funnel:
    """Count hosts whose trees failed the exact search under capacity.

    A group rule is to blame only if a host that it removed would have fitted.
    """
    if case.certain:
        return funnel
    columns = case.fleet.columns
    others = [step for step in funnel.restrictions if step.filter != "group"]
    misfits = np.flatnonzero(funnel.passed).tolist()
    for row in np.flatnonzero(Funnel.of(columns, others).passed & ~funnel.passed).tolist():
        if assign(case, row) is not None:
            break
        misfits.append(row)
    phrase = wording.having("no set of providers that serves the whole request")
    return Funnel.of(
        columns, [*funnel.restrictions, excluding(columns, misfits, "capacity", phrase)]
    )
