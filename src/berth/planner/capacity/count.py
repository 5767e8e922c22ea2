"""How many more like servers fit, in all and by domain, and what limits them."""

from dataclasses import replace

import numpy as np

from berth.fleet.fleet import Fleet
from berth.model.prose import counted
from berth.model.records import SpareScope
from berth.model.schema.capacity import Capacity, DomainCapacity, Limit
from berth.model.schema.decisions import Refusal
from berth.scheduler.filters.funnel import Funnel, funnel_for, suitable, unverified
from berth.scheduler.filters.staleness import staleness
from berth.scheduler.fit.arrangement import Arrangement
from berth.scheduler.fit.bounds import slots
from berth.scheduler.guesses import guessed_pins, without_nodes
from berth.scheduler.request import Evaluation, ResolvedRequest
from berth.scheduler.schedule import choose
from berth.scheduler.scoring import strategy_named


def capacity(fleet: Fleet, name: str, request: ResolvedRequest, by: str | None = None) -> Capacity:
    """Count the servers like those of a request that fit together; with `by`, in each domain."""
    evaluation = Evaluation.of(fleet, request)
    funnel = funnel_for(evaluation)
    found = Arrangement(evaluation, funnel.passed)
    domains = None
    if by is not None:
        fleet.labels.check_in_use(by)
        domain_of = fleet.labels.domains(by)
        counts = found.by_domain(domain_of, fleet.labels.domain_count(by))
        present = np.unique(domain_of[fleet.columns.is_host]).tolist()
        domains = [DomainCapacity(fleet.labels.domain_name(by, d), int(counts[d])) for d in present]
        domains.sort(key=lambda domain: (domain.name is None, domain.name or ""))
    limits = _limits(_without_nodes(evaluation))
    limited_by, message = _explain(evaluation, funnel, found.fits, limits)
    if found.fits < found.at_most:
        message += f" The search gave up on whether more fit; no more than {found.at_most:,} can."
    doubts = unverified(evaluation, funnel, found.counts > 0) if found.fits else staleness(fleet)
    doubts += guessed_pins(fleet, request)
    if found.fits and (scopes := " or ".join(sorted(fleet.all(SpareScope)))):
        doubts += (f"The count includes the room that is kept spare for the loss of a {scopes}.",)
    exact = found.fits == found.at_most and not doubts
    return Capacity(name, found.fits, exact, limited_by, message, limits, domains, doubts)


def _without_nodes(evaluation: Evaluation) -> Evaluation:
    return replace(evaluation, request=without_nodes(evaluation.request))


def _limits(evaluation: Evaluation) -> list[Limit]:
    """Judged on the hosts that suit the request, whether they have room or not."""
    fleet, totals = evaluation.fleet, evaluation.request.demand.totals()
    hosts = suitable(evaluation)
    alone = {}
    for name in sorted(totals):
        needs = {
            id(need): replace(
                need,
                resources={name: need.resources[name]},
                fits=fleet.columns.fits(name, need.resources[name]),
            )
            for need in evaluation.needs
            if name in need.resources
        }
        narrowed = tuple(needs[id(need)] for need in evaluation.needs if id(need) in needs)
        alone[name] = slots(replace(evaluation, needs=narrowed), hosts)[hosts]
    least = np.min(list(alone.values()), axis=0)
    limits = [
        Limit(name, _total(evaluation, name, int(counts.sum())), int((counts == least).sum()))
        for name, counts in alone.items()
    ]
    return sorted(limits, key=lambda limit: (limit.fits, -limit.hosts))


def _total(evaluation: Evaluation, name: str, over_hosts: int) -> int:
    """Hosts that share a pool each count it, but it can be used only once."""
    free = np.maximum(evaluation.fleet.columns.stock(name).free, 0).sum()
    return min(over_hosts, int(free // evaluation.request.demand.totals()[name]))


def _explain(
    evaluation: Evaluation, funnel: Funnel, fits: int, limits: list[Limit]
) -> tuple[str, str]:
    fleet, request, scarcest = evaluation.fleet, evaluation.request, limits[0]
    if not fits:
        outcome = choose(fleet, request, strategy_named("pack"))
        if isinstance(outcome, Refusal):
            return scarcest.name if outcome.cause == "capacity" else outcome.cause, outcome.message
    ruled_out = [r.message for r in funnel.reasons() if r.filter not in ("capacity", "group")]
    also = f" Of {counted(funnel.hosts, 'host')}, {', '.join(ruled_out)}." if ruled_out else ""
    if rules := request.rules(hard=True):
        names = " and ".join(dict.fromkeys(group.name for group, _ in rules))
        alone = Evaluation.of(fleet, replace(request, groups=(), partition=None))
        ungrouped = Arrangement(alone, funnel_for(alone).passed).fits
        if ungrouped > fits:
            return (
                "group",
                f"Without the rules of group {names}, {ungrouped:,} fit.{also}",
            )
    if request.demand.numa:
        flat = _without_nodes(evaluation)
        if (by_amounts := Arrangement(flat, funnel_for(flat).passed).fits) > fits:
            return (
                "numa",
                f"The hosts' totals would hold {by_amounts:,}, but not their NUMA nodes.{also}",
            )
    hosts = counted(scarcest.hosts, "host")
    return scarcest.name, f"{scarcest.name} runs out first on {hosts}.{also}"
