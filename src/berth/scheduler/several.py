"""Placing several like servers, whole or not at all."""

from collections.abc import Callable
from dataclasses import replace

import msgspec

from berth.fleet.index.arrays import Floats, Mask
from berth.fleet.transaction import Mark, Transaction
from berth.model.records import HOST_SCOPE
from berth.model.schema.decisions import Refusal
from berth.scheduler import wording
from berth.scheduler.filters.funnel import Funnel, restrictions_for
from berth.scheduler.fit.bounds import cells, room
from berth.scheduler.request import Evaluation, FitBudget, ResolvedRequest, Restriction
from berth.scheduler.schedule import Pick, choose
from berth.scheduler.scoring import Strategy, strategy_named

Book = Callable[[int, Pick], object]

# Decisions that may be spent on second thoughts, beyond twice the count.
_SPARE_DECISIONS = 500


def fill(
    tx: Transaction, request: ResolvedRequest, count: int, strategy: Strategy, book: Book
) -> list[Pick] | Refusal:
    """Call `book` with the index and pick of each server. A refusal leaves `tx` as it was."""
    request = replace(request, budget=FitBudget())
    if count == 1:
        pick = choose(tx.fleet, request, strategy)
        if isinstance(pick, Refusal):
            return pick
        book(0, pick)
        return [pick]
    outcome = _Backtracking(tx, request, count).run(strategy, book)
    spread = strategy_named("spread")
    if (
        isinstance(outcome, Refusal)
        and outcome.fitted
        and request.demand.parts
        and strategy != spread
    ):
        # Filling providers in turn can strand the last: three parts' worth on one NUMA node.
        retried = _Backtracking(tx, request, count).run(spread, book)
        if not isinstance(retried, Refusal) or retried.fitted > outcome.fitted:
            outcome = retried
    if isinstance(outcome, Refusal) and outcome.fitted:
        message = (
            f"Only {outcome.fitted:,} of {count:,} servers fit. For the next, {outcome.message}"
        )
        return msgspec.structs.replace(outcome, message=message)
    return outcome


class _Backtracking:
    """Greedy, with backtracking for hard rules over scopes that cross, such as rack and feed.

    If the whole request cannot fit, it still looks for the most that can.
    """

    def __init__(self, tx: Transaction, request: ResolvedRequest, count: int) -> None:
        self.tx, self.request, self.count = tx, request, count
        self.rules = [rule for _, rule in request.rules(hard=True)]
        self.allowed = tx.fleet.columns.is_host.copy()
        self.trail: list[tuple[Mark, Mask, Pick]] = []

    def run(self, strategy: Strategy, book: Book) -> list[Pick] | Refusal:
        fleet, start = self.tx.fleet, self.tx.mark()
        ceiling = self._room().max(initial=0) if self.rules else 0
        deepest: Refusal | None = None
        for _ in range(2 * self.count + _SPARE_DECISIONS):
            outcome = choose(fleet, self._within(self._next_hosts()), strategy)
            if isinstance(outcome, Pick):
                self.trail.append((self.tx.mark(), self.allowed, outcome))
                book(len(self.trail) - 1, outcome)
                if len(self.trail) == self.count:
                    return [pick for _, _, pick in self.trail]
                continue
            if deepest is None or len(self.trail) > deepest.fitted:
                # Ask again without our own narrowing, which would muddle the explanation.
                plain = choose(fleet, self.request, strategy)
                told = plain if isinstance(plain, Refusal) else outcome
                deepest = msgspec.structs.replace(told, fitted=len(self.trail))
            if deepest.fitted >= ceiling or not self._backtrack(deepest.fitted + 1):
                break
        self._undo(start)
        assert deepest is not None
        return deepest

    def _next_hosts(self) -> Mask:
        """An affinity group opens in a domain with room for all; failing that, in the roomiest."""
        if self.trail or all(rule.apart for rule in self.rules):
            return self.allowed
        bound = self._room()
        roomy: Mask = bound >= min(self.count, bound.max(initial=0))
        roomy |= bound == 0  # The filters have their own words for hosts with no room at all.
        return roomy & self.allowed

    def _backtrack(self, goal: int) -> bool:
        """Undo picks until one has an alternative that might lead to `goal` servers."""
        # If a host led nowhere, so would any other that the rules cannot tell from it.
        telling = [rule for rule in self.rules if not (rule.apart and rule.scope == HOST_SCOPE)]
        alike = cells(self.tx.fleet, telling)
        while self.trail:
            mark, allowed, pick = self.trail.pop()
            self._undo(mark)
            self.allowed = allowed & (alike != alike[pick.row])
            if self.allowed.any():
                self.allowed &= self._room() >= goal - len(self.trail)
            if self.allowed.any():
                return True
        return False

    def _undo(self, mark: Mark) -> None:
        self.tx.rollback(mark)
        if self.request.budget:
            self.request.budget.misfits.clear()

    def _room(self) -> Floats:
        evaluation = Evaluation.of(self.tx.fleet, self._within(self.allowed))
        return room(
            evaluation, Funnel.of(evaluation.fleet.columns, restrictions_for(evaluation)).passed
        )

    def _within(self, hosts: Mask) -> ResolvedRequest:
        phrase = wording.being("where the rest of the request would not fit")
        restrictions = (*self.request.restrictions, Restriction("group", hosts, phrase))
        return replace(self.request, restrictions=restrictions)
