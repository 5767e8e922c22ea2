"""The filters, each a few array operations, and the funnel that counts what they remove."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from berth.fleet.index.arrays import Mask
from berth.fleet.index.capabilities import Capabilities
from berth.fleet.index.columns import Columns
from berth.model.names import DISABLED
from berth.model.schema.decisions import Filter, Reason
from berth.scheduler import wording
from berth.scheduler.request import Evaluation, Phrase, ProviderNeed, Restriction

# What cannot change by waiting comes first, so that the cause of a refusal is the one to act on:
# `capacity` means that suitable hosts are full, and `group` that hosts with room are ruled out.
ORDER: tuple[Filter, ...] = get_args(Filter)


@dataclass(frozen=True, slots=True)
class Funnel:
    """`removed[i]` hosts passed every restriction before the i-th, but not that one."""

    hosts: int
    restrictions: list[Restriction]
    removed: list[int]
    passed: Mask

    @classmethod
    def of(cls, columns: Columns, restrictions: list[Restriction]) -> "Funnel":
        restrictions = sorted(restrictions, key=lambda s: (not s.by_name, ORDER.index(s.filter)))
        passed = columns.is_host.copy()
        hosts = left = int(np.count_nonzero(passed))
        removed = []
        for restriction in restrictions:
            passed &= restriction.passes
            removed.append(left - int(np.count_nonzero(passed)))
            left -= removed[-1]
        return cls(hosts, restrictions, removed, passed)

    def reasons(self) -> tuple[Reason, ...]:
        """One for each filter that removed a host."""
        reasons: dict[Filter, Reason] = {}
        for step, removed in zip(self.restrictions, self.removed, strict=True):
            if removed:
                message = f"{removed:,} {step.phrase.one if removed == 1 else step.phrase.many}"
                if last := reasons.pop(step.filter, None):
                    removed, message = last.removed + removed, f"{last.message}, {message}"
                reasons[step.filter] = Reason(step.filter, removed, message)
        return tuple(reasons.values())


def restrictions_for(evaluation: Evaluation) -> list[Restriction]:
    """Every host that fits passes these. Unless the case is plain, a few others may too."""
    enabled = ~evaluation.fleet.columns.has_any([DISABLED])
    return [
        Restriction("disabled", enabled, wording.being("disabled")),
        Restriction("disabled", ~evaluation.fleet.columns.down, wording.being("down")),
        *evaluation.request.restrictions,
        *_traits(evaluation),
        *_capabilities(evaluation),
        *_labels(evaluation),
        *_capacity(evaluation),
        *hard_rules(evaluation),
    ]


def _traits(evaluation: Evaluation) -> Iterator[Restriction]:
    columns, demand = evaluation.fleet.columns, evaluation.request.demand
    for options in demand.traits.wanted():
        carriers = columns.has_any(options)
        if not columns.flat:
            serving = columns.nothing()
            for name in demand.resources:
                serving |= columns.offers(name)
            carriers = carriers | columns.roots_served_by(carriers & serving)
        yield Restriction("traits", carriers, wording.lacking(wording.either(options)))
    for trait in sorted(demand.traits.forbidden):
        yield Restriction("traits", ~columns.has_any([trait]), wording.having(trait))
    for need in evaluation.distinct_parts():
        if need.traits:
            matching = columns.roots_with(columns.matches(need.traits) & _offering(columns, need))
            wanted = ", ".join(need.traits.conditions())
            yield Restriction("traits", matching, wording.lacking(f"a provider with {wanted}"))


def _offering(columns: Columns, need: ProviderNeed) -> Mask:
    return columns.offers(next(iter(need.resources)))


def _capabilities(evaluation: Evaluation) -> Iterator[Restriction]:
    for path, test in evaluation.request.demand.capabilities:
        passes = evaluation.fleet.derived(Capabilities).matches(path, test)
        yield Restriction("traits", passes, wording.lacking(f"{path} {test}"))


def _labels(evaluation: Evaluation) -> Iterator[Restriction]:
    for label in evaluation.request.demand.labels:
        say = wording.having if label.negated else wording.lacking
        wanted = f" {label.test}" if label.test else f"={wording.either(label.values)}"
        phrase = say(f"the label {label.key}{wanted}")
        yield Restriction("labels", evaluation.fleet.labels.matches(label), phrase)


def _capacity(evaluation: Evaluation) -> Iterator[Restriction]:
    columns, demand = evaluation.fleet.columns, evaluation.request.demand
    for need in evaluation.needs[: len(demand.resources)]:
        phrase = wording.lacking(wording.resource_noun(next(iter(need.resources))))
        yield Restriction("capacity", columns.roots_served_by(need.fits), phrase)
    for part in evaluation.distinct_parts():
        times = sum(_covers(need, part) for need in evaluation.needs) if demand.isolate else 1
        if times == 1:
            roomy, providers = columns.roots_with(part.fits), "a provider"
        else:
            fitting = np.bincount(columns.root.compress(part.fits), minlength=len(columns))
            roomy, providers = fitting >= times, f"{times} providers"
        phrase = wording.lacking(f"{providers} with {wording.amounts(part.resources)} free")
        yield Restriction("capacity", roomy, phrase)
    if demand.parts and not columns.pools:
        for name, total in demand.totals().items():
            if sum(name in need.resources for need in evaluation.needs) > 1:
                yield _enough_in_all(columns, name, total)


def _covers(need: ProviderNeed, part: ProviderNeed) -> bool:
    """Whether `need` can only take a provider that `part` could take."""
    return (
        need.is_part
        and (not part.traits or need.traits == part.traits)
        and all(need.resources.get(name, 0) >= n for name, n in part.resources.items())
        # With steps or minimum units a provider may take the larger amount but not the smaller.
        and (need is part or not (need.fits & ~part.fits).any())
    )


def _enough_in_all(columns: Columns, name: str, total: int) -> Restriction:
    stock, size = columns.stock(name), len(columns)
    # An overcommitted provider's debt hides room elsewhere in its tree.
    indebted = columns.roots_with(stock.free[:size] < 0)
    enough = (stock.tree_free[:size] >= total) | indebted
    return Restriction("capacity", enough, wording.lacking(wording.resource_noun(name)))


def hard_rules(evaluation: Evaluation) -> Iterator[Restriction]:
    fleet, request = evaluation.fleet, evaluation.request
    for group, rule in request.rules(hard=True):
        occupancy = fleet.occupancy(group.id, rule)
        count = fleet.labels.domain_count(rule.scope)
        admitting = occupancy.admitting(request.member, request.partition, count)
        passes = admitting.take(fleet.labels.domains(rule.scope))
        yield Restriction("group", passes, wording.barred_by(group, rule))


def only(columns: Columns, rows: list[int], filter_: Filter, phrase: Phrase) -> Restriction:
    """A restriction to some hosts. The phrase describes the others."""
    passes = columns.nothing()
    passes[rows] = True
    return Restriction(filter_, passes, phrase)


def named_host(columns: Columns, row: int) -> Restriction:
    """A restriction to the one host that the caller asked for."""
    phrase = wording.being("not the host asked for")
    return replace(only(columns, [row], "labels", phrase), by_name=True)


def excluding(columns: Columns, rows: list[int], filter_: Filter, phrase: Phrase) -> Restriction:
    """A restriction against some hosts, which the phrase describes."""
    return Restriction(filter_, ~only(columns, rows, filter_, phrase).passes, phrase)
