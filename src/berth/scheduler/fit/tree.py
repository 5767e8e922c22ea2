"""Within one host, which provider serves each need."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np

from berth.fleet.index.arrays import Floats, Rows
from berth.model.budget import checkpoint
from berth.model.errors import TooLarge
from berth.model.matching import match
from berth.model.records import Allocations
from berth.scheduler.fit.numa import near_free_nodes
from berth.scheduler.request import Evaluation, ProviderNeed

ProviderCosts = Callable[[Evaluation, ProviderNeed, Rows], Floats]
FreeAmount = Callable[[int, str], int]  # Of a provider's row and a class.

_MAX_STEPS = 20_000
_MAX_WASTED_STEPS = 1_000_000
_STEPS_TO_SET_UP = 10
_OPTIONS_A_STEP = 10


def assign(
    evaluation: Evaluation, host: int, costs: ProviderCosts | None = None
) -> Allocations | None:
    """Allocations on a host that passed the filters, cheapest providers first; None if none fit."""
    if evaluation.plain or (evaluation.request.demand.numa and evaluation.certain):
        provider = evaluation.fleet.columns.provider(host)
        return {provider.id: dict(evaluation.request.demand.resources)}
    if evaluation.request.budget and host in evaluation.request.budget.misfits:
        return None
    search = TreeSearch(evaluation, host, costs)
    picks = search.run()
    if picks is None:
        _charge(evaluation, host, search.steps + sum(map(len, search.options)) + _STEPS_TO_SET_UP)
        return None
    return allocations_of(evaluation, picks)


def allocations_of(evaluation: Evaluation, picks: Sequence[int]) -> Allocations:
    """What a server holds if each need is served by the provider in the row picked for it."""
    allocations: Allocations = {}
    for need, row in zip(evaluation.needs, picks, strict=True):
        amounts = allocations.setdefault(evaluation.fleet.columns.provider(row).id, {})
        for name, amount in need.resources.items():
            amounts[name] = amounts.get(name, 0) + amount
    return allocations


def _charge(evaluation: Evaluation, host: int, steps: int) -> None:
    if budget := evaluation.request.budget:
        budget.misfits.add(host)
        budget.wasted += steps
        if budget.wasted > _MAX_WASTED_STEPS:
            raise TooLarge(
                "Too many hosts have room for each part of this request but not for all of them "
                "together. Ask for fewer servers or parts, or narrow the hosts by traits or labels."
            )


class TreeSearch:
    """Finds a provider for each need in one host, or shows that there is no such choice.

    It goes depth first over the needs that may share a provider; isolated parts are then a
    matching. `free` stands in for the providers' real room. Unless `by_cost_alone`, a server's
    resources stay on one provider where they can, such as its CPUs and memory on one NUMA node.
    """

    def __init__(
        self,
        evaluation: Evaluation,
        host: int,
        costs: ProviderCosts | None = None,
        *,
        free: FreeAmount | None = None,
        by_cost_alone: bool = False,
    ) -> None:
        self.evaluation, self.host, self.columns = evaluation, host, evaluation.fleet.columns
        demand = evaluation.request.demand
        self.loose = len(demand.resources)
        self.searched = self.loose if demand.isolate else len(evaluation.needs)
        self.free = free or self.columns.free
        self.by_cost_alone = by_cost_alone
        self.taken: Counter[tuple[int, str]] = Counter()
        self.steps = 0
        reach = tree = self.columns.tree(host)
        if self.loose and self.columns.pools:
            reach = np.array([*tree.tolist(), *self.columns.pools_of(tree.tolist())])
        options: dict[int, list[int]] = {}
        for need in evaluation.distinct_needs():
            near = tree if need.is_part else reach
            rows: list[int] = near[need.fits[near]].tolist()
            for name, amount in need.resources.items() if free else ():
                rows = [row for row in rows if self.free(row, name) >= amount]
            if costs and len(rows) > 1:
                order = np.argsort(costs(evaluation, need, np.array(rows)), kind="stable")
                rows = [rows[index] for index in order]
            if need.is_part:
                rows.sort(key=self.columns.pools.__contains__)
            options[id(need)] = rows
        self.options = [options[id(need)] for need in evaluation.needs]
        self.classes_served = Counter(chain.from_iterable(self.options[: self.loose]))

    def run(self) -> list[int] | None:
        """The row of a provider for each need."""
        for options in near_free_nodes(self.evaluation, self.host, self.options):
            checkpoint()
            self.options = options
            if all(options) and self._match() is not None and (picks := self._extend([])):
                return picks
        return None

    def _extend(self, picks: list[int]) -> list[int] | None:
        index = len(picks)
        if index <= self.loose and not self._can_meet_traits(picks):
            return None
        if index == self.searched:
            matched = self._match()
            # What is served by pools alone is on no host, and so under no group's rule.
            if matched is None or self.columns.pools.issuperset(picks + matched):
                return None
            return picks + matched
        need, tried = self.evaluation.needs[index], set()
        for row in self._preferred(picks):
            if not self._has_room(row, need) or (state := self._state(row)) in tried:
                continue
            tried.add(state)
            self._take(row, need, +1)
            found = self._extend([*picks, row])
            if found is not None:
                return found
            self._take(row, need, -1)
        return None

    def _preferred(self, picks: list[int]) -> list[int]:
        index, needs = len(picks), self.evaluation.needs
        options = self.options[index]
        if index < self.loose and not self.by_cost_alone:
            return sorted(options, key=lambda r: (r not in picks, -self.classes_served[r]))
        if index and needs[index] is needs[index - 1]:
            return options[options.index(picks[-1]) :]  # Equal parts need not be permuted.
        return options

    def _state(self, row: int) -> tuple[object, ...]:
        """Equal for providers that are interchangeable from here on."""
        provider = self.columns.provider(row)
        left = [
            (name, inventory, self.free(row, name), self.taken[row, name])
            for name, inventory in provider.inventories.items()
        ]
        return provider.traits, row in self.columns.pools and row, *left

    def _can_meet_traits(self, picks: list[int]) -> bool:
        wanted = self.evaluation.request.demand.traits.wanted()
        if not wanted:
            return True
        rows = {self.host, *picks}.union(*self.options[len(picks) : self.loose])
        traits = frozenset[str]().union(*(self.columns.provider(row).traits for row in rows))
        return not any(options.isdisjoint(traits) for options in wanted)

    def _has_room(self, row: int, need: ProviderNeed) -> bool:
        self._count_step()
        for name, amount in need.resources.items():
            if already := self.taken.get((row, name)):
                max_unit = self.columns.stocks[name].max_unit[row]
                if already + amount > min(self.free(row, name), max_unit):
                    return False
        return True

    def _take(self, row: int, need: ProviderNeed, sign: int) -> None:
        for name, amount in need.resources.items():
            self.taken[row, name] += sign * amount

    def _match(self) -> list[int] | None:
        """A provider of its own for each isolated part, by augmenting paths."""
        needs = self.evaluation.needs
        parts = range(self.searched, len(needs))
        options = {p: self.options[p] for p in parts}
        if used := {row for (row, _), amount in self.taken.items() if amount}:
            options = {
                p: [r for r in options[p] if r not in used or self._has_room(r, needs[p])]
                for p in parts
            }
            self.steps += sum(map(len, options.values())) // _OPTIONS_A_STEP
        owners: dict[int, int] = {}
        return sorted(owners, key=owners.__getitem__) if match(options, parts, owners) else None

    def _count_step(self) -> None:
        checkpoint()
        self.steps += 1
        if self.steps > _MAX_STEPS:
            raise TooLarge(
                f"Fitting this request into one host took over {_MAX_STEPS:,} steps. "
                "Ask for fewer parts, or for parts that are alike."
            )
