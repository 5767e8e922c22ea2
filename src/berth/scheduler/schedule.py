"""One decision: filter, rank, fit. Nothing is booked here."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
from msgspec import Struct

from berth.fleet.fleet import Fleet
from berth.fleet.views import by_provider_name
from berth.model.budget import checkpoint
from berth.model.errors import TooLarge
from berth.model.records import Allocations
from berth.model.schema.decisions import Choice, Reason, Refusal, Score
from berth.scheduler import explain, wording
from berth.scheduler.filters.funnel import Funnel, excluding, funnel_for, unverified
from berth.scheduler.fit.tree import assign
from berth.scheduler.request import Evaluation, ResolvedRequest
from berth.scheduler.scoring import Strategy
from berth.scheduler.scoring.ranking import ranked

Scored = tuple[int, float]  # A host's row, and its cost.

_RUNNERS_UP, _RUNNERS_UP_TRIED = 2, 6


class Pick(Struct, frozen=True):
    """Where one server is to go. `allocations` is by provider id, ready to book;
    `choice` is the same for people."""

    row: int
    allocations: Allocations
    choice: Choice


def choose(fleet: Fleet, request: ResolvedRequest, strategy: Strategy) -> Pick | Refusal:
    """Pick the best host and its providers for one server, or say why there is none."""
    evaluation = Evaluation.of(fleet, request)
    funnel = funnel_for(evaluation)
    hosts = ranked(evaluation, funnel, strategy)
    if (best := next(_fitting(evaluation, hosts), None)) is None:
        return explain.refusal(evaluation, _with_misfits(evaluation, funnel))
    allocations = assign(evaluation, best[0], strategy.provider_costs)
    assert allocations is not None
    others = _runners_up(evaluation, hosts) if request.explained else []
    return pick(evaluation, funnel, allocations, [best, *others])


def pick(
    evaluation: Evaluation, funnel: Funnel, allocations: Allocations, best: list[Scored]
) -> Pick:
    """Describe allocations on the first of some ranked hosts."""
    fleet, row = evaluation.fleet, best[0][0]
    provider = fleet.columns.provider
    reasons: tuple[Reason, ...] = ()
    scores: tuple[Score, ...] = ()
    if evaluation.request.explained:
        reasons = funnel.reasons()
        scores = tuple([Score(provider(r).name, round(0.0 - cost, 6)) for r, cost in best])
    named, doubts = by_provider_name(fleet, allocations), unverified(evaluation, funnel, row)
    choice = Choice(provider(row).name, named, funnel.hosts, reasons, scores, doubts)
    return Pick(row, allocations, choice)


def feasible_hosts(fleet: Fleet, request: ResolvedRequest, strategy: Strategy) -> Iterator[int]:
    """The row of every host that fits, best first. Use it up before the fleet changes."""
    evaluation = Evaluation.of(fleet, request)
    hosts = ranked(evaluation, funnel_for(evaluation), strategy)
    return (row for row, _ in _fitting(evaluation, hosts))


def _fitting(evaluation: Evaluation, hosts: Iterator[Scored]) -> Iterator[Scored]:
    if evaluation.certain:
        return hosts
    return (host for host in hosts if assign(evaluation, host[0]) is not None)


def _runners_up(evaluation: Evaluation, hosts: Iterator[Scored]) -> list[Scored]:
    """They are only shown, so the search for them is short, and cannot fail the request."""
    if evaluation.request.budget:
        evaluation = replace(evaluation, request=replace(evaluation.request, budget=None))
    try:
        return list(islice(_fitting(evaluation, islice(hosts, _RUNNERS_UP_TRIED)), _RUNNERS_UP))
    except TooLarge:
        checkpoint()  # Unless it was the request's time that ran out.
        return []


def _with_misfits(evaluation: Evaluation, funnel: Funnel) -> Funnel:
    """Count hosts whose trees failed the exact search under capacity.

    A group rule is to blame only if a host that it removed would have fitted.
    """
    if evaluation.certain:
        return funnel
    columns = evaluation.fleet.columns
    others = [step for step in funnel.restrictions if step.filter != "group"]
    misfits = np.flatnonzero(funnel.passed).tolist()
    for row in np.flatnonzero(Funnel.of(columns, others).passed & ~funnel.passed).tolist():
        if assign(evaluation, row) is not None:
            break
        misfits.append(row)
    near = " on or near NUMA nodes with room" if evaluation.request.demand.numa else ""
    phrase = wording.having(f"no set of providers that serves the whole request{near}")
    return Funnel.of(
        columns, [*funnel.restrictions, excluding(columns, misfits, "capacity", phrase)]
    )
