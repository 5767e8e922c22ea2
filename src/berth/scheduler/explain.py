"""Turning an empty funnel into a refusal that says what to change."""

import numpy as np

from berth.fleet.index.arrays import Floats
from berth.model.demand import Resources
from berth.model.prose import counted
from berth.model.schema.decisions import NearMiss, Refusal
from berth.scheduler import wording
from berth.scheduler.filters.funnel import Funnel
from berth.scheduler.filters.staleness import staleness
from berth.scheduler.guesses import guessed_pins
from berth.scheduler.request import Evaluation, ProviderNeed, Restriction

_NEAR_MISSES = 3
# Failing a trait or a rule counts as much as lacking half of what was asked for.
_DISTANCE_OF_A_CONDITION = 0.5
_LASTING = 0.01  # More for a trait or label: a host that only a rule bars is of the right kind.


def refusal(evaluation: Evaluation, funnel: Funnel) -> Refusal:
    if not funnel.hosts:
        return Refusal("capacity", "There are no hosts. Add some with `berth fleet apply`.", 0, ())
    reasons = funnel.reasons()
    nearest = tuple(
        NearMiss(
            evaluation.fleet.columns.provider(row).name, what_is_missing(evaluation, funnel, row)
        )
        for row in _nearest(evaluation, funnel)
    )
    counts = ", ".join(reason.message for reason in reasons)
    # The nearest miss comes last, where it is cut off for a tenant.
    sentences = [f"{counted(funnel.hosts, 'host')}: {counts}.", *doubts_about_refusing(evaluation)]
    message = " ".join(sentences) + nearest[0].sentence()
    return Refusal(reasons[-1].filter, message, funnel.hosts, reasons, nearest)


def doubts_about_refusing(evaluation: Evaluation) -> tuple[str, ...]:
    """A sentence for each reason why a host that Berth rules out may really have room."""
    return staleness(evaluation.fleet) + guessed_pins(evaluation.fleet, evaluation.request)


def _nearest(evaluation: Evaluation, funnel: Funnel) -> list[int]:
    columns = evaluation.fleet.columns
    distance, short = np.zeros(len(columns)), columns.nothing()
    for step in funnel.restrictions:
        if step.filter == "capacity":
            short |= ~step.passes
        else:
            lasting = step.filter in ("traits", "labels")
            distance += ~step.passes * (_DISTANCE_OF_A_CONDITION + lasting * _LASTING)
    shortfall = np.zeros(len(columns))
    for need in evaluation.distinct_needs():
        least = np.full(len(columns), np.inf)
        np.minimum.at(least, columns.root, _shortfall(evaluation, need))
        shortfall += np.where(columns.roots_served_by(need.fits), 0, least)
    distance += short * np.where(shortfall > 0, shortfall, _DISTANCE_OF_A_CONDITION)
    eligible = columns.is_host
    for step in funnel.restrictions:
        if step.by_name and (eligible & step.passes).any():
            eligible = eligible & step.passes
    distance[~eligible] = np.inf
    rows = []
    for _ in range(min(_NEAR_MISSES, int(np.count_nonzero(eligible)))):
        rows.append(int(distance.argmin()))
        distance[rows[-1]] = np.inf
    return rows


def _shortfall(evaluation: Evaluation, need: ProviderNeed) -> Floats:
    """For each provider, the shares of the need's amounts that it lacks, added up."""
    columns = evaluation.fleet.columns
    shortfall = np.zeros(len(columns))
    for name, amount in sorted(need.resources.items()):
        stock = columns.stock(name)
        room = np.minimum(stock.free, stock.max_unit)[: len(columns)]
        shortfall += np.maximum(amount - room, 0) / amount + ~columns.offers(name)
    return shortfall


def what_is_missing(evaluation: Evaluation, funnel: Funnel, host: int) -> str:
    failed = [step for step in funnel.restrictions if not step.passes[host]]
    phrases = [_failure(step, host) for step in failed if step.filter != "capacity"]
    capacity = [_failure(step, host) for step in failed if step.filter == "capacity"]
    if capacity:
        phrases = (_capacity_gaps(evaluation, host) or capacity) + phrases
    return " and ".join(dict.fromkeys(phrases))


def _failure(step: Restriction, host: int) -> str:
    return step.detail(host) if step.detail else step.phrase.one


def _capacity_gaps(evaluation: Evaluation, host: int) -> list[str]:
    """What the best provider for each need lacks, where no provider fits it."""
    columns = evaluation.fleet.columns
    tree = columns.subtree(host)
    gaps: list[str] = []
    short: Resources = {}
    for need in evaluation.needs:
        rows = tree if need.is_part else tree + columns.pools_of(tree)
        if need.fits[rows].any():
            continue
        row = rows[int(_shortfall(evaluation, need).take(rows).argmin())]
        for name, amount in need.resources.items():
            inventory = columns.provider(row).inventories.get(name)
            if inventory is None:
                gaps.append(f"has no {name}")
            elif (lack := amount - int(columns.stocks[name].free[row])) > 0:
                short[name] = short.get(name, 0) + lack
            elif not inventory.allows(amount):
                gaps.append(f"gives {name} only {inventory.units()}")
    return [f"is {wording.amounts(short)} short", *gaps] if short else gaps
