"""Letting an external scheduler choose. It is asked outside the lock; the booking checks again."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import msgspec

from berth.fleet.fleet import Fleet
from berth.fleet.transaction import Transaction
from berth.model.records import Flavor, Server
from berth.model.schema.decisions import Consultation, Decision, ExternalFault, Fault, Refusal
from berth.model.schema.external import Question, WaitingVm
from berth.scheduler import wording
from berth.scheduler.book import Outcome, book, place, request_for
from berth.scheduler.filters.funnel import only
from berth.scheduler.request import ResolvedRequest, Restriction
from berth.scheduler.schedule import Pick, choose, feasible_hosts
from berth.scheduler.several import fill
from berth.service.context.service import Service
from berth.service.servers.external import Advice, capacity_of

# Over all servers of one request. Past it, each is offered only its best hosts.
MOST_HOST_IDS = 2_000_000

_WHAT_IT_DID: dict[Fault, str] = {
    "timeout": "did not answer in time",
    "unreachable": "could not be reached",
    "busy": "was not asked, as it has yet to answer earlier requests",
    "bad_status": "answered with a status other than 200",
    "oversized": "sent a reply of over 1 MiB",
    "bad_reply": "sent a reply that is not the JSON expected",
    "missing": "named no host",
    "not_offered": "named a host that was not offered",
    "over_capacity": "named a host that has no room left",
    "rule_broken": "named a host that would break a rule of the group",
    "host_changed": "named a host that has since been changed or removed",
    "dead_end": "named hosts that leave no room for the rest of the request",
}
_FAULT_BY_CAUSE: dict[str, Fault] = {"capacity": "over_capacity", "group": "rule_broken"}


@dataclass(frozen=True)
class ExternalQuestion:
    """A question about like servers. `hosts` maps each id that it offers to a provider's."""

    question: Question
    hosts: dict[int, str]


def offer_new(
    service: Service, tx: Transaction, request: ResolvedRequest
) -> ExternalQuestion | None:
    """Takes the servers' numbers now, so that no other request is asked about under them."""
    assert service.external is not None
    hosts = _candidates(service, tx.fleet, request, request.count)
    if not hosts:
        return None
    fields = {
        "project": request.project,
        "user": request.user,
        "flavor": request.flavor.name if request.flavor else None,
        "group": request.groups[0].name if request.groups else None,
        "partition": request.partition,
    }
    ids, capacity, vms = tuple(hosts), capacity_of(request.demand), []
    for index in range(request.count):
        said = service.external.attributes(
            {**fields, "name": request.name_of(index)}, request.metadata
        )
        vms.append(WaitingVm(tx.next_number(Server), ids, "PENDING", capacity, vm_attributes=said))
    return ExternalQuestion(Question(vms), hosts)


def offer_move(
    service: Service, fleet: Fleet, moved: Server, *more: Restriction
) -> ExternalQuestion | None:
    """`moved` is the server with its new size, if it has one, and its present allocations."""
    assert service.external is not None
    assert moved.demand is not None
    request = request_for(fleet, moved, moved.demand, more)
    with fleet.released(moved.allocations):
        hosts = _candidates(service, fleet, request, 1)
    flavor, home = fleet.all(Flavor).get(moved.flavor or ""), fleet.host_of(moved)
    fields = {
        "name": moved.name,
        "project": moved.project,
        "user": moved.user,
        "flavor": flavor.name if flavor else None,
        "group": request.groups[0].name if request.groups else None,
        "partition": request.partition,
    }
    said = service.external.attributes(fields, moved.metadata or {})
    capacity, leaving = capacity_of(moved.demand), home.number if home else None
    vm = WaitingVm(moved.number, tuple(hosts), "ACTIVE", capacity, leaving, said)
    return ExternalQuestion(Question([vm]), hosts) if hosts else None


def _candidates(
    service: Service, fleet: Fleet, request: ResolvedRequest, count: int
) -> dict[int, str]:
    """Best last."""
    ranked = feasible_hosts(fleet, request, service.strategy)
    providers = list(map(fleet.columns.provider, islice(ranked, MOST_HOST_IDS // count)))
    return {provider.number: provider.id for provider in reversed(providers)}


class ExternalAnswer:
    """An offer with its answer. Making one calls the external scheduler."""

    def __init__(self, service: Service, offer: ExternalQuestion) -> None:
        assert service.external is not None
        self._strategy, self._refuses = service.strategy, service.external.refuses
        self._offer = offer
        self._advice: Advice = service.external.ask(offer.question)

    def place(self, tx: Transaction, request: ResolvedRequest) -> Outcome:
        """Book each server where it was told to go, if it fits there, and then choose the rest."""
        request = replace(request, first_number=self._offer.question.vms[0].id)
        start = tx.mark()
        booked: dict[int, tuple[Server, Pick]] = {}
        faults: list[Fault] = []
        for index in range(request.count):
            pick = self._pick(tx.fleet, request, index)
            if isinstance(pick, Pick):
                booked[index] = book(tx, request, index, pick), pick
            else:
                faults.append(pick)
        rest = [index for index in range(request.count) if index not in booked]

        def book_rest(position: int, pick: Pick) -> None:
            booked[rest[position]] = book(tx, request, rest[position], pick), pick

        if rest and isinstance(fill(tx, request, len(rest), self._strategy, book_rest), Refusal):
            tx.rollback(start)
            faults += ["dead_end"] * (request.count - len(rest))
            outcome = place(tx, request, self._strategy)
            if 0 < (fitted := len(outcome.servers)) < request.count:
                # Only part of a range of counts fits anywhere, which is no fault of the answer.
                tx.rollback(start)
                return self.place(tx, replace(request, count=fitted, min_count=None))
        else:
            servers, picks = zip(*(booked[index] for index in range(request.count)), strict=True)
            outcome = Outcome(Decision(tuple(pick.choice for pick in picks)), servers)
        return self._concluded(outcome, faults, lambda: tx.rollback(start))

    def move(self, tx: Transaction, rebook: Callable[..., Outcome]) -> Outcome:
        """`rebook` moves the server, under any restrictions that it is given."""
        start, target = tx.mark(), self._target(tx.fleet, 0)
        if isinstance(target, Restriction):
            outcome = rebook(target)
            if outcome.decision.refusal is None:
                return self._concluded(outcome, [], lambda: None)
            target = _fault_of(outcome.decision.refusal)
        return self._concluded(rebook(), [target], lambda: tx.rollback(start))

    def _pick(self, fleet: Fleet, request: ResolvedRequest, index: int) -> Pick | Fault:
        target = self._target(fleet, index)
        if not isinstance(target, Restriction):
            return target
        pick = choose(fleet, request.restricted(target), self._strategy)
        return pick if isinstance(pick, Pick) else _fault_of(pick)

    def _target(self, fleet: Fleet, index: int) -> Restriction | Fault:
        if isinstance(self._advice, str):
            return self._advice
        named = self._advice.get(self._offer.question.vms[index].id, "missing")
        if isinstance(named, str):
            return named
        if named not in self._offer.hosts:
            return "not_offered"
        row = fleet.columns.rows.get(self._offer.hosts[named])
        if row is None:
            return "host_changed"
        phrase = wording.being("not the external scheduler's choice")
        return only(fleet.columns, [row], "labels", phrase)

    def _concluded(
        self, outcome: Outcome, faults: Sequence[Fault], undo: Callable[[], object]
    ) -> Outcome:
        """A request with no room is refused for that, whatever the external scheduler said."""
        lapses = tuple(
            ExternalFault(fault, servers, f"The external scheduler {_WHAT_IT_DID[fault]}.")
            for fault, servers in Counter(faults).items()
        )
        decision = outcome.decision
        if faults and self._refuses and decision.refusal is None:
            undo()
            message = f"{lapses[0].message} Berth is set to refuse when that happens."
            refusal = Refusal("external", message, decision.choices[0].hosts, ())
            return Outcome(Decision(refusal=refusal, external=Consultation("refused", lapses)))
        record = Consultation("fell_back" if faults else "followed", lapses)
        return Outcome(msgspec.structs.replace(decision, external=record), outcome.servers)


def _fault_of(refusal: Refusal) -> Fault:
    return _FAULT_BY_CAUSE.get(refusal.cause, "host_changed")
