"""Placing several like servers, whole or not at all."""

from collections.abc import Callable
from dataclasses import replace

import msgspec

from berth.fleet.transaction import Transaction
from berth.model.budget import checkpoint
from berth.model.schema.decisions import Refusal
from berth.scheduler import wording
from berth.scheduler.explain import doubts_about_refusing
from berth.scheduler.filters.funnel import funnel_for
from berth.scheduler.fit.arrangement import Arrangement
from berth.scheduler.fit.bounds import undecided
from berth.scheduler.fit.domains import domain_room
from berth.scheduler.request import Evaluation, FitBudget, ResolvedRequest, Restriction
from berth.scheduler.schedule import Pick, choose, pick
from berth.scheduler.scoring import Strategy
from berth.scheduler.scoring.ranking import ranked

Book = Callable[[int, Pick], object]


def fill(
    tx: Transaction, request: ResolvedRequest, count: int, strategy: Strategy, book: Book
) -> list[Pick] | Refusal:
    """Call `book` with the index and pick of each server. A refusal leaves `tx` as it was.

    The strategy chooses one by one. That can be a dead end, as when rack and feed rules cross or
    an early server takes a pool's last room. The servers then go where capacity found room.
    """
    if count == 1:
        if not Evaluation(tx.fleet, request, ()).plain:
            request = replace(request, budget=FitBudget())
        only = choose(tx.fleet, request, strategy)
        if isinstance(only, Refusal):
            return only
        book(0, only)
        return [only]
    budget = FitBudget()
    filling = _Filling(
        tx, replace(request, budget=budget, count=count, min_count=None), strategy, book
    )
    start = tx.mark()
    filling.open_domain()
    if (refusal := filling.one_by_one()) is None:
        return filling.picks
    fitted, filling.picks = len(filling.picks), []
    if not fitted:
        return refusal
    tx.rollback(start)
    budget.misfits.clear()
    evaluation = Evaluation.of(tx.fleet, filling.request)
    arrangement = Arrangement(evaluation, funnel_for(evaluation).passed)
    at_most = None if doubts_about_refusing(evaluation) else arrangement.at_most
    if arrangement.fits > fitted:
        filling.follow(evaluation, arrangement)
        if (refusal := filling.one_by_one()) is None:
            return filling.picks
        fitted = len(filling.picks)
        tx.rollback(start)
    message = f"{_shortfall(fitted, at_most, count)} For the next, {refusal.message}"
    return msgspec.structs.replace(refusal, message=message, fitted=fitted)


def _shortfall(fitted: int, at_most: int | None, count: int) -> str:
    found = f"Room was found for {fitted:,} of {count:,} servers"
    if at_most is None:
        return f"{found}."
    if fitted >= at_most:
        return f"Only {fitted:,} of {count:,} servers fit."
    if at_most < count:
        return f"{found}, and no more than {at_most:,} can fit."
    return f"{found}, and the search gave up: in smaller requests, more may fit."


class _Filling:
    """The servers of one request that are booked so far."""

    def __init__(
        self, tx: Transaction, request: ResolvedRequest, strategy: Strategy, book: Book
    ) -> None:
        self.fleet, self.request, self.strategy, self.book = tx.fleet, request, strategy, book
        self.picks: list[Pick] = []

    def open_domain(self) -> None:
        """Start a new affinity group in a domain with room for all, or else in the roomiest."""
        if rules := undecided(Evaluation(self.fleet, self.request, ())):
            room = domain_room(self.fleet, [self.request], rules)
            # The filters have their own words for the hosts that can take none.
            roomy = (room >= min(1, room.max(initial=0))) | (room < 0)
            phrase = wording.being("where the rest of the request would not fit")
            request = self.request.restricted(Restriction("group", roomy, phrase))
            if isinstance(first := choose(self.fleet, request, self.strategy), Pick):
                self._take(first)

    def one_by_one(self) -> Refusal | None:
        """Book the rest as the strategy would, and say why if one has no host."""
        while len(self.picks) < self.request.count:
            outcome = choose(self.fleet, self.request, self.strategy)
            if isinstance(outcome, Refusal):
                return outcome
            self._take(outcome)
        return None

    def follow(self, evaluation: Evaluation, arrangement: Arrangement) -> None:
        """Book as many as an arrangement has room for, on the hosts that rank best."""
        funnel = funnel_for(evaluation)
        costs = dict(ranked(evaluation, funnel, self.strategy))
        for row, allocations in arrangement.places(list(costs), self.request.count):
            self._take(pick(evaluation, funnel, allocations, [(row, costs[row])]))

    def _take(self, picked: Pick) -> None:
        checkpoint()
        self.book(len(self.picks), picked)
        self.picks.append(picked)
