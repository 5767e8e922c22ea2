"""Placing a batch's requests one after another, as the scheduler would."""

from itertools import islice
from operator import itemgetter

import numpy as np

from berth.fleet.index.arrays import Mask
from berth.fleet.transaction import Transaction
from berth.model.records import Allocations, affinity_group
from berth.model.schema.decisions import Refusal
from berth.planner.batch.packing import FewestHosts, Packing
from berth.scheduler import wording
from berth.scheduler.fit.domains import roomiest_domains
from berth.scheduler.request import Restriction
from berth.scheduler.several import fill

_DOMAINS_TRIED = 4
_RUINED_HOSTS = 3


def construct(packing: Packing) -> None:
    """Make the first packing.

    Affinity groups go first, while whole domains are free. Then come the requests with the fewest
    hosts to choose from, and among those the largest.
    """
    choices = [int(mask.sum()).bit_length() for mask in packing.eligible]

    def hardest_first(request: int) -> tuple[int, float]:
        kind = packing.kind[packing.first[request]]
        return choices[kind], -packing.size[kind]

    for requests in sorted(packing.together.values(), key=len, reverse=True):
        _place_group(packing, sorted(requests, key=hardest_first))
    for index in sorted(range(len(packing.requests)), key=hardest_first):
        if packing.moves_alone(packing.first[index]):
            place_request(packing, index)
    packing.keep()


def fit_request(
    packing: Packing, index: int, among: Mask | None = None
) -> list[Allocations] | Refusal:
    """Where all the servers of a request could go now, or why they cannot. Nothing is booked."""
    request, tx = packing.requests[index], Transaction(packing.fleet)
    first = packing.first[index]
    if among is not None:
        there = Restriction("group", among, wording.being("elsewhere"))
        request = request.restricted(there)
    picks = fill(
        tx,
        request,
        request.count,
        FewestHosts(),
        lambda n, pick: packing.write(tx, first + n, pick.allocations),
    )
    tx.rollback()
    return picks if isinstance(picks, Refusal) else [pick.allocations for pick in picks]


def place_request(packing: Packing, index: int, among: Mask | None = None) -> bool:
    """Book all the servers of a request, or none."""
    if packing.requests[index].count == 1 and among is None:
        packing.put_anywhere(packing.items_of(index))
        return packing.first[index] in packing.allocations
    outcome = fit_request(packing, index, among)
    if isinstance(outcome, Refusal):
        return False
    for item, allocations in zip(packing.items_of(index), outcome, strict=True):
        packing.book(item, allocations)
    return True


def _place_group(packing: Packing, requests: list[int]) -> None:
    """If the domain that its first member picks proves too small, try the roomiest few."""
    group, fleet = affinity_group(packing.requests[requests[0]].groups), packing.fleet
    assert group is not None
    packing.keep()
    if all(place_request(packing, index) for index in requests):
        return
    packing.revert()
    rules = [rule for rule in group.rules if rule.policy == "affinity"]
    domains = roomiest_domains(fleet, [packing.requests[index] for index in requests], rules)
    tried: list[tuple[int, Mask]] = []
    for hosts in islice(domains, _DOMAINS_TRIED):
        fitted = [request for request in requests if place_request(packing, request, hosts)]
        if len(fitted) == len(requests):
            return
        tried.append((sum(packing.requests[request].count for request in fitted), hosts))
        packing.revert()
    for request in requests if tried else ():
        place_request(packing, request, max(tried, key=itemgetter(0))[1])


def rebuild(packing: Packing, rng: np.random.Generator) -> None:
    """Lift a few hosts' requests, with their affinity groups, and place them again in a new order.

    This is the only way in which a whole affinity group gets another domain.
    """
    hosts = rng.permutation(packing.used_hosts())[: rng.integers(1, _RUINED_HOSTS + 1)].tolist()
    items = [
        *rng.permutation(packing.waiting())[:10],
        *(i for row in hosts for i in packing.on[row]),
    ]
    requests = set(packing.request_of[items].tolist())
    for index in list(requests):
        group = affinity_group(packing.requests[index].groups)
        requests.update(packing.together.get(group.id, ()) if group else ())
    for index in requests:
        packing.lift_request(index)
    # The first request gets a random half of the hosts, or it would go back where it was.
    among: Mask | None = rng.random(len(packing.busy_before)) < 0.5
    for index in rng.permutation(sorted(requests)).tolist():
        if among is None or not place_request(packing, index, among):
            place_request(packing, index)
        among = None
