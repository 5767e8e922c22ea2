"""Placing several like servers, whole or not at all."""

from collections.abc import Callable
from dataclasses import replace

import msgspec

from berth.fleet.arrays import Mask
from berth.fleet.transaction import Mark, Transaction
from berth.model.decisions import Refusal
from berth.scheduler import wording
from berth.scheduler.ask import Ask, Case, Restriction
from berth.scheduler.choose import Pick, choose
from berth.scheduler.filters import Funnel, restrictions_for
from berth.scheduler.room import cells, room
from berth.scheduler.strategies import Strategy, strategy_named

Book = Callable[[int, Pick], object]

# Decisions that may be spent on second thoughts, beyond twice the count.
_SPARE_DECISIONS = 500


def fill(
    tx: Transaction, ask: Ask, count: int, strategy: Strategy, book: Book
) -> list[Pick] | Refusal:
    """Call `book` with the index and pick of each server. A refusal leaves `tx` as it was."""
    outcome = _fill(tx, ask, count, strategy, book)
    spread = strategy_named("spread")
    if isinstance(outcome, Refusal) and outcome.fitted and ask.demand.parts and strategy != spread:
        # Filling providers in turn can strand the last: three parts' worth on one NUMA node.
        retried = _fill(tx, ask, count, spread, book)
        if not isinstance(retried, Refusal) or retried.fitted > outcome.fitted:
            outcome = retried
    if isinstance(outcome, Refusal) and outcome.fitted:
        message = (
            f"Only {outcome.fitted:,} of {count:,} servers fit. For the next, {outcome.message}"
        )
        return msgspec.structs.replace(outcome, message=message)
    return outcome


def _fill(
    tx: Transaction, ask: Ask, count: int, strategy: Strategy, book: Book
) -> list[Pick] | Refusal:
    """Greedy, with backtracking for hard rules over scopes that cross, such as rack and feed."""
    fleet, start, rules = tx.fleet, tx.mark(), ask.rules(hard=True)
    allowed = _openings(tx, ask, count) if count > 1 and not all(r.apart for r in rules) else None
    trail: list[tuple[Mark, Mask | None, Pick]] = []
    deepest: Refusal | None = None
    for _ in range(2 * count + _SPARE_DECISIONS):
        outcome = choose(fleet, _narrowed(ask, allowed, count - len(trail)), strategy)
        if isinstance(outcome, Pick):
            trail.append((tx.mark(), allowed, outcome))
            book(len(trail) - 1, outcome)
            if len(trail) == count:
                return [pick for _, _, pick in trail]
            continue
        if deepest is None or len(trail) > deepest.fitted:
            # Ask again without our own narrowing, which would muddle the explanation.
            plain = outcome if allowed is None else choose(fleet, ask, strategy)
            told = plain if isinstance(plain, Refusal) else outcome
            deepest = msgspec.structs.replace(told, fitted=len(trail))
        allowed = _backtrack(tx, ask, count, trail) if rules else None
        if allowed is None:
            break
    tx.rollback(start)
    assert deepest is not None
    return deepest


def _openings(tx: Transaction, ask: Ask, count: int) -> Mask:
    """The hosts in affinity domains with room for all; failing that, in the roomiest."""
    case = Case.of(tx.fleet, ask)
    bound = room(case, Funnel.of(tx.fleet.columns, restrictions_for(case)).passed)
    roomy: Mask = bound >= min(count, bound.max(initial=0))
    roomy |= bound == 0  # The filters have their own words for hosts with no room at all.
    return roomy


def _backtrack(
    tx: Transaction, ask: Ask, count: int, trail: list[tuple[Mark, Mask | None, Pick]]
) -> Mask | None:
    """Undo picks until one has a promising alternative. Return the hosts still worth trying."""
    fleet = tx.fleet
    # If a host led nowhere, so would any other that the rules cannot tell from it.
    alike = cells(fleet, [r for r in ask.rules(hard=True) if not (r.apart and r.scope == "host")])
    while trail:
        mark, allowed, pick = trail.pop()
        tx.rollback(mark)
        untried: Mask = alike != alike[pick.row]
        if allowed is not None:
            untried &= allowed
        case = Case.of(fleet, _narrowed(ask, untried, count - len(trail)))
        passed = Funnel.of(fleet.columns, restrictions_for(case)).passed
        promising = room(case, passed) >= count - len(trail)
        if promising.any():
            return promising
    return None


def _narrowed(ask: Ask, allowed: Mask | None, remaining: int) -> Ask:
    restrictions = ask.restrictions
    if allowed is not None:
        phrase = wording.being("where the rest of the request would not fit")
        restrictions += (Restriction("group", allowed, phrase),)
    return replace(ask, restrictions=restrictions, remaining=remaining)
