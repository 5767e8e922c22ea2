"""How many more like servers fit, in all and by domain, and what limits them."""

from dataclasses import replace

import numpy as np

from berth.fleet.fleet import Fleet
from berth.fleet.index.arrays import Ints, Mask, Rows
from berth.model.records import Group, Rule
from berth.model.schema.capacity import Capacity, DomainCapacity, Limit
from berth.model.schema.decisions import Refusal
from berth.planner.usage import check_scope
from berth.scheduler import wording
from berth.scheduler.filters.funnel import Funnel, restrictions_for
from berth.scheduler.fit.bounds import cells, seats, slots, undecided
from berth.scheduler.fit.host_room import host_room, need_room
from berth.scheduler.request import Evaluation, ResolvedRequest
from berth.scheduler.schedule import choose
from berth.scheduler.scoring import strategy_named

_PLENTY = 2**42  # More than any host has room for, yet safe to add up.

Quota = tuple[Rows, Ints]  # Each host's domain, and how many more each domain may take.


def capacity(fleet: Fleet, name: str, request: ResolvedRequest, by: str | None = None) -> Capacity:
    evaluation = Evaluation.of(fleet, request)
    funnel = Funnel.of(fleet.columns, restrictions_for(evaluation))
    each, exact = host_room(evaluation, funnel.passed)
    (fits,), sure = _most(evaluation, each, np.zeros(len(each), np.intp), 1)
    domains = None
    if by is not None:
        check_scope(fleet, by)
        domain_of = fleet.labels.domains(by)
        counts, _ = _most(evaluation, each, domain_of, fleet.labels.domain_count(by))
        present = np.unique(domain_of[fleet.columns.is_host]).tolist()
        domains = [DomainCapacity(fleet.labels.domain_name(by, d), int(counts[d])) for d in present]
        domains.sort(key=lambda domain: (domain.name is None, domain.name or ""))
    limits = _limits(evaluation)
    limited_by, message = _explain(evaluation, funnel, int(fits), limits)
    return Capacity(name, int(fits), exact and sure, limited_by, message, limits, domains)


def _most(evaluation: Evaluation, each: Ints, part_of: Rows, parts: int) -> tuple[Ints, bool]:
    """For each part of the fleet, taken alone, how many fit; and whether that is exact."""
    fleet, rules = evaluation.fleet, evaluation.request.rules(hard=True)
    rows = np.flatnonzero(each)
    # All must go to one cell: a part, and in it one domain of each affinity rule still open.
    together = cells(fleet, undecided(evaluation))
    cell = _pairs(part_of[rows], together[rows])
    quotas = [_quota(evaluation, group, rule, cell, rows) for group, rule in rules if rule.apart]
    taken, exact = _within(each[rows], quotas)
    taken, unbound = _within_pools(evaluation, taken, cell, rows)
    by_cell = np.zeros(len(rows), np.int64)
    np.add.at(by_cell, cell, taken)
    most = np.zeros(parts, np.int64)
    np.maximum.at(most, part_of[rows], by_cell[cell])
    return most, exact and (unbound or (not quotas and _one_pool_each(evaluation)))


def _pairs(first: Rows, second: Rows) -> Rows:
    """A small id for each distinct pair."""
    return np.unique(first * (second.max(initial=0) + 1) + second, return_inverse=True)[1]


def _quota(evaluation: Evaluation, group: Group, rule: Rule, cell: Rows, rows: Rows) -> Quota:
    domain = evaluation.fleet.labels.domains(rule.scope)[rows]
    key, allowance = _pairs(cell, domain), np.zeros(len(rows), np.int64)
    allowance[key] = np.minimum(seats(evaluation, group, rule), _PLENTY)[domain]
    return key, allowance


def _clipped(counts: Ints, key: Rows, allowance: Ints) -> Ints:
    """Cut counts down, the last first, until those with each key add up to its allowance."""
    order = np.argsort(key, kind="stable")
    counts, key = counts[order], key[order]
    before = np.cumsum(counts) - counts
    before -= before[np.searchsorted(key, key)]
    clipped = np.empty_like(counts)
    clipped[order] = np.clip(allowance[key] - before, 0, counts)
    return clipped


def _within(counts: Ints, quotas: list[Quota]) -> tuple[Ints, bool]:
    """Take the most that all quotas allow. Narrow scopes go first, which is exact if they nest."""
    quotas = sorted(quotas, key=lambda quota: -quota[0].max(initial=0))
    while quotas and all(_nests(quotas[0][0], wider) for wider, _ in quotas[1:]):
        counts = _clipped(counts, *quotas.pop(0))
    if len(quotas) == 2:
        return _by_flow(counts, *quotas), True
    taken = np.zeros_like(counts)
    while quotas:
        step = (counts - taken) * np.all([allowed[key] > 0 for key, allowed in quotas], axis=0)
        for quota in quotas:
            step = _clipped(step, *quota)
        if not step.any():
            return taken, False
        taken += step
        for key, allowed in quotas:
            np.subtract.at(allowed, key, step)
    return counts, True


def _nests(narrow: Rows, wide: Rows) -> bool:
    return bool(_pairs(narrow, wide).max(initial=0) == narrow.max(initial=0))


def _by_flow(counts: Ints, first: Quota, second: Quota) -> Ints:
    """Two scopes that cross, such as rack and power feed: each host joins a domain of each."""
    from ortools.graph.python import max_flow  # type: ignore[import-untyped]

    flow, size = max_flow.SimpleMaxFlow(), len(counts)
    source, sink, domains = 2 * size, 2 * size + 1, np.arange(size)
    hosts = flow.add_arcs_with_capacity(first[0], size + second[0], counts)
    flow.add_arcs_with_capacity(np.full(size, source), domains, first[1])
    flow.add_arcs_with_capacity(size + domains, np.full(size, sink), second[1])
    flow.solve(source, sink)
    return np.array(flow.flows(hosts), np.int64)


def _within_pools(
    evaluation: Evaluation, counts: Ints, cell: Rows, rows: Rows
) -> tuple[Ints, bool]:
    """Share each pool out among its hosts. Also returns whether all had enough."""
    columns, wanted = evaluation.fleet.columns, counts
    for need in (
        evaluation.needs[: len(evaluation.request.demand.resources)] if columns.pools else ()
    ):
        room = need_room(evaluation, need)
        supplied = np.bincount(columns.root, room, len(room)).astype(np.int64)[rows]
        for pool in sorted(row for row in columns.pools if room[row]):
            lacking = np.maximum(counts - supplied, 0) * _served_by(evaluation, pool)[rows]
            supplied += _clipped(lacking, cell, np.full(len(rows), room[pool]))
        counts = np.minimum(counts, supplied)
    return counts, bool((counts == wanted).all())


def _served_by(evaluation: Evaluation, pool: int) -> Mask:
    columns = evaluation.fleet.columns
    return columns.roots_with(columns.in_any(columns.provider(pool).aggregates))


def _one_pool_each(evaluation: Evaluation) -> bool:
    pools = [
        row for need in evaluation.needs for row in evaluation.fleet.columns.pools if need.fits[row]
    ]
    return bool(np.sum([_served_by(evaluation, row) for row in pools], axis=0).max(initial=0) <= 1)


def _limits(evaluation: Evaluation) -> list[Limit]:
    """Judged on the hosts that suit the request, whether they have room or not."""
    fleet, totals = evaluation.fleet, evaluation.request.demand.totals()
    lasting = [
        step for step in restrictions_for(evaluation) if step.filter not in ("capacity", "group")
    ]
    suitable = Funnel.of(fleet.columns, lasting).passed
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
        alone[name] = slots(replace(evaluation, needs=narrowed), suitable)[suitable]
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
    also = (
        f" Of {wording.counted(funnel.hosts, 'host')}, {', '.join(ruled_out)}." if ruled_out else ""
    )
    if rules := request.rules(hard=True):
        names = " and ".join(dict.fromkeys(group.name for group, _ in rules))
        ungrouped = capacity(fleet, "", replace(request, groups=(), partition=None)).fits
        if ungrouped > fits:
            return (
                "group",
                f"Without the rules of group {names}, {ungrouped:,} fit.{also}",
            )
    hosts = wording.counted(scarcest.hosts, "host")
    return scarcest.name, f"{scarcest.name} runs out first on {hosts}.{also}"
