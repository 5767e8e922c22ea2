"""Proving that some servers cannot all fit, on a problem that is easier than the real one.

It knows only hosts' totals and the groups' hard rules. So its "no" is certain, while its "yes" is
a proposal for the scheduler to judge.
"""

from collections import Counter, defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np

from berth.fleet.fleet import Fleet
from berth.fleet.index.arrays import Ints
from berth.model.records import Group, Rule
from berth.planner.usage import local_classes
from berth.scheduler.filters.funnel import funnel_for
from berth.scheduler.fit.arrangement import Arrangement
from berth.scheduler.fit.bounds import seats, slots
from berth.scheduler.request import Evaluation, ResolvedRequest

if TYPE_CHECKING:
    from ortools.sat.python.cp_model import CpModel

_MOST_VARIABLES = 20_000

Proposal = list[tuple[ResolvedRequest, int]]  # Each server, with its host's row.
_Counts = list[dict[int, Any]]  # For each kind, a variable for each host's row.


class Relaxation:
    """Each of `kinds` stands for `count` like servers."""

    def __init__(self, fleet: Fleet, kinds: list[ResolvedRequest]) -> None:
        self._fleet, self._kinds = fleet, kinds
        self._evaluations = [Evaluation.of(fleet, kind) for kind in kinds]
        self._passed = [funnel_for(evaluation).passed for evaluation in self._evaluations]
        self._classes = local_classes(fleet, (c for e in self._evaluations for c in e.totals))

    def plainly_short(self) -> bool:
        """Whether one kind is too many by itself, or a class is short over all usable hosts."""
        usable = np.logical_or.reduce(self._passed)
        totals: Counter[str] = Counter()
        for evaluation, passed in zip(self._evaluations, self._passed, strict=True):
            count = evaluation.request.count
            if not passed.any() or Arrangement(evaluation, passed).at_most < count:
                return True
            totals.update({name: n * count for name, n in evaluation.totals.items()})
        return any(totals[name] > self._free(name)[usable].sum() for name in self._classes)

    def solve(self, seconds: float) -> tuple[bool, Proposal]:
        """Whether it is shown that they cannot fit; and if they may, a host for each."""
        from ortools.sat.python import cp_model

        if sum(map(np.count_nonzero, self._passed)) > _MOST_VARIABLES:
            return False, []
        model, solver = cp_model.CpModel(), cp_model.CpSolver()
        counts = self._counts(model)
        self._keep_capacity(model, counts)
        rules = (each for kind in self._kinds for each in kind.rules(hard=True))
        for group, rule in dict.fromkeys(rules):
            self._keep_rule(model, counts, group, rule)
        solver.parameters.num_workers = 1
        solver.parameters.max_time_in_seconds = seconds
        status = solver.solve(model)
        if status not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
            return status == cp_model.INFEASIBLE, []
        return False, [
            (kind, row)
            for kind, by_row in zip(self._kinds, counts, strict=True)
            for row, count in by_row.items()
            for _ in range(solver.value(count))
        ]

    def _free(self, name: str) -> Ints:
        """By host. One provider's debt takes nothing from the others in its tree."""
        columns = self._fleet.columns
        free = np.maximum(columns.stock(name).free[: len(columns)], 0)
        return np.bincount(columns.root, free, len(columns)).astype(np.int64)

    def _counts(self, model: "CpModel") -> _Counts:
        counts = []
        for evaluation, passed in zip(self._evaluations, self._passed, strict=True):
            most = np.minimum(slots(evaluation, passed), evaluation.request.count)
            rows = np.flatnonzero(most).tolist()
            counts.append({row: model.new_int_var(0, int(most[row]), "") for row in rows})
            model.add(sum(counts[-1].values()) == evaluation.request.count)
        return counts

    def _keep_capacity(self, model: "CpModel", counts: _Counts) -> None:
        for name in self._classes:
            used: dict[int, list[Any]] = defaultdict(list)
            for evaluation, by_row in zip(self._evaluations, counts, strict=True):
                for row, count in by_row.items():
                    used[row].append(count * evaluation.totals.get(name, 0))
            free = self._free(name)
            for row, terms in used.items():
                model.add(sum(terms) <= int(free[row]))

    def _keep_rule(self, model: "CpModel", counts: _Counts, group: Group, rule: Rule) -> None:
        """Partitions, which share a seat, are left out: that only makes the problem easier."""
        domain_of, occupancy = (
            self._fleet.labels.domains(rule.scope),
            self._fleet.occupancy(group.id, rule),
        )
        members = [
            (evaluation, by_row)
            for evaluation, by_row in zip(self._evaluations, counts, strict=True)
            if group in evaluation.request.groups
            and not (rule.apart and occupancy.pools(evaluation.request.partition))
        ]
        in_domain: dict[int, list[Any]] = defaultdict(list)
        for _, by_row in members:
            for row, count in by_row.items():
                in_domain[int(domain_of[row])].append(count)
        if rule.apart and members:
            left = seats(members[0][0], group, rule)
            for domain, there in in_domain.items():
                model.add(sum(there) <= int(left[domain]))
        elif not rule.apart and not occupancy.seats:
            total = sum(evaluation.request.count for evaluation, _ in members)
            for there in in_domain.values():
                model.add(sum(there) == total * model.new_bool_var(""))
