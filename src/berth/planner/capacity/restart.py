"""Whether some unlike servers all fit: yes, with a placement; no, with a proof; or not known."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from berth.fleet.fleet import Fleet
from berth.fleet.transaction import Transaction
from berth.model.schema.capacity import Verdict
from berth.model.schema.decisions import Refusal
from berth.model.schema.plans import Leftover
from berth.planner.batch.pack import pack, unverified_in
from berth.planner.capacity.relaxation import Relaxation
from berth.planner.capacity.rescue import by_kind, quick_rescue
from berth.planner.deadline import Deadline
from berth.scheduler.book import book
from berth.scheduler.filters.funnel import named_host
from berth.scheduler.filters.staleness import staleness
from berth.scheduler.guesses import guessed_pins
from berth.scheduler.request import ResolvedRequest
from berth.scheduler.schedule import Pick, choose
from berth.scheduler.scoring import strategy_named

_GAVE_UP = "The search found no host for it, but gave up before it could show that there is none."
_LEAST_SECONDS_TO_PROVE = 1.0


class Restart(NamedTuple):
    """`left` are the servers that found no host. `unverified` is why a verdict is `unchecked`."""

    verdict: Verdict
    left: Sequence[Leftover] = ()
    unverified: Sequence[Leftover] = ()


def restart(fleet: Fleet, requests: list[ResolvedRequest], seconds: float) -> Restart:
    """Try the cheapest test first. The fleet is left as it was found."""
    kinds = by_kind(requests)
    if rescue := quick_rescue(fleet, kinds):
        return _placed(rescue.unverified)
    # A member that keeps its seat may stay in a full domain, which the bounds do not allow for.
    relaxed = [replace(kind, groups=(), partition=None) if kind.member else kind for kind in kinds]
    relaxation = Relaxation(fleet, relaxed)
    hopeless = relaxation.plainly_short()
    packed = pack(fleet, requests, Deadline(0 if hopeless else seconds), any_hosts=True)
    left = [
        Leftover(request.name, outcome.message)
        for request, outcome in zip(requests, packed.outcomes, strict=True)
        if isinstance(outcome, Refusal)
    ]
    if not left:
        return _placed(unverified_in(fleet, requests, packed))
    if not hopeless:
        hopeless, proposal = relaxation.solve(max(seconds, _LEAST_SECONDS_TO_PROVE))
        seated = {kind.member: kind for kind in kinds if kind.member}
        proposal = [(seated.get(kind.member, kind), row) for kind, row in proposal]
        if proposal and (doubts := _book_each(fleet, proposal)) is not None:
            return _placed(doubts)
    if reasons := _doubts_of_proof(fleet, kinds) if hopeless else [_GAVE_UP]:
        doubts = [Leftover(each.name, reason) for each in left for reason in reasons]
        return Restart("unchecked", left, doubts)
    return Restart("short", left)


def _doubts_of_proof(fleet: Fleet, kinds: list[ResolvedRequest]) -> list[str]:
    guesses = {reason for kind in kinds for reason in guessed_pins(fleet, kind)}
    return [*staleness(fleet), *guesses]


def _placed(doubts: Sequence[Leftover]) -> Restart:
    return Restart("unchecked", unverified=doubts) if doubts else Restart("fits")


def _book_each(
    fleet: Fleet, proposal: Sequence[tuple[ResolvedRequest, int]]
) -> list[Leftover] | None:
    """Whether the scheduler takes each server on its host: if so, what it could not check."""
    tx, doubts = Transaction(fleet), []
    try:
        for request, row in proposal:
            there = request.restricted(named_host(fleet.columns, row))
            if not isinstance(pick := choose(fleet, there, strategy_named("spread")), Pick):
                return None
            book(tx, request, 0, pick)
            doubts += [Leftover(request.name, reason) for reason in pick.choice.unverified]
        return doubts
    finally:
        tx.rollback()
