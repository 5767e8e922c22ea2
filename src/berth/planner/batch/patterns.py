"""Vector packing by column generation.

A pattern is one way to fill one sort of host. A linear program chooses how often to use each known
pattern; its dual values price the kinds of server; a beam search finds patterns that are worth more
than a host at those prices. When none is left, the most used patterns are fixed and the rest is
solved again. There is a row per kind, not per server, so a few flavors are quick at any scale.
"""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from berth.fleet.index.arrays import Floats, Ints, Mask
from berth.planner.deadline import Deadline

Pattern = tuple[int, tuple[int, ...]]  # A sort of host, and the kinds of server on it.

_REFUSAL_COST = 50.0  # In hosts.
_BEAM_CELLS = 2_000_000  # Partial patterns x kinds, at one level of the search.
_NEW_PATTERNS = 300
_GAIN = 0.002  # In hosts: a pattern that saves less is not worth adding.
_SEARCHES = 100  # The beam narrows until this many searches fit in the time limit.
_ROUNDS_PER_FIX = 2


@dataclass(frozen=True)
class PackingProblem:
    """Kinds of server and sorts of host. A host that is in use anyway has a `cost` of 0."""

    need: Ints  # Kinds x classes.
    wanted: Ints
    room: Ints  # Sorts x classes.
    hosts: Ints
    cost: Floats
    allowed: Mask  # Sorts x kinds.


def choose_patterns(
    problem: PackingProblem, deadline: Deadline, rng: np.random.Generator
) -> list[Pattern]:
    """Return a pattern for each host to use. It may leave servers out, as when time runs short."""
    program = _Program(problem)
    beam = _Beam(problem, deadline, rng)
    prices = beam.size * 1.1
    settle_by = deadline.left * 0.5
    chosen: list[Pattern] = []
    rounds = 0
    while program.wanted.any() and program.solve(deadline.left):
        # Duals swing from round to round; searching at their running mean halves the rounds.
        prices = (prices + program.prices) / 2
        found = program.gainful(beam.search(program, prices))
        if len(found) < 5:
            prices = program.prices
            found = program.gainful(beam.search(program, prices))
        program.add(found)
        rounds += 1
        if found and (rounds < _ROUNDS_PER_FIX if chosen else deadline.left > settle_by):
            continue
        # The less time is left, the more is fixed at once.
        haste = 20 if deadline.left > settle_by / 2 else 4
        fixed = program.fix(1 + int(sum(program.use.values())) // haste)
        if not fixed:
            break
        chosen += fixed
        rounds = 0
    # If time ran out, the last solution still has good patterns for much of the rest.
    return chosen + program.fix(int(problem.hosts.sum()))


class _Program:
    """Cover what is still wanted with known patterns, at the least cost."""

    def __init__(self, problem: PackingProblem) -> None:
        from ortools.linear_solver import pywraplp  # type: ignore[import-untyped]

        self.wanted, self.hosts, self._cost = (
            problem.wanted.copy(),
            problem.hosts.copy(),
            problem.cost,
        )
        self.use: dict[Pattern, float] = {}
        self._solver = solver = pywraplp.Solver.CreateSolver("GLOP")
        # Without presolve, each solve starts from the last basis.
        solver.SetSolverSpecificParametersAsString("use_preprocessing:false")
        self._kinds = [solver.Constraint(n, solver.infinity()) for n in self.wanted.tolist()]
        self._sorts = [solver.Constraint(-solver.infinity(), n) for n in self.hosts.tolist()]
        self._columns: dict[Pattern, pywraplp.Variable] = {}
        for kind, row in enumerate(self._kinds):
            row.SetCoefficient(self._column(_REFUSAL_COST), 1)
            fits = problem.allowed[:, kind] & (problem.room >= problem.need[kind]).all(axis=1)
            self.add([(sort, (kind,)) for sort in np.flatnonzero(fits)[:2].tolist()])

    def _column(self, cost: float) -> Any:
        column = self._solver.NumVar(0, self._solver.infinity(), "")
        self._solver.Objective().SetCoefficient(column, cost)
        return column

    def add(self, patterns: list[Pattern]) -> None:
        for sort, kinds in patterns:
            column = self._columns[sort, kinds] = self._column(float(self._cost[sort]))
            self._sorts[sort].SetCoefficient(column, 1)
            for kind, count in Counter(kinds).items():
                self._kinds[kind].SetCoefficient(column, count)

    def solve(self, seconds: float) -> bool:
        self._solver.SetTimeLimit(1 + int(seconds * 1000))
        if not seconds or self._solver.Solve() != self._solver.OPTIMAL:
            return False
        self.prices = np.array([row.dual_value() for row in self._kinds])
        self.host_prices = self._cost - np.array([row.dual_value() for row in self._sorts])
        values = ((pattern, column.solution_value()) for pattern, column in self._columns.items())
        self.use = {pattern: value for pattern, value in values if value > 1e-3}
        return True

    def gainful(self, patterns: list[Pattern]) -> list[Pattern]:
        """The new patterns whose servers are worth more than their host, at the latest prices."""
        return [
            (sort, kinds)
            for sort, kinds in dict.fromkeys(patterns)
            if (sort, kinds) not in self._columns
            and self.prices[list(kinds)].sum() > self.host_prices[sort] + _GAIN
        ]

    def fix(self, at_least: int) -> list[Pattern]:
        """Settle on the patterns that are used whole, and round up others to make `at_least`."""
        fixed: list[Pattern] = []
        for (sort, kinds), use in sorted(self.use.items(), key=lambda entry: -entry[1]):
            for _ in range(max(int(use + 0.1), len(fixed) < at_least)):
                taken = Counter({k: min(n, self.wanted[k]) for k, n in Counter(kinds).items()})
                partial = taken.total() < len(kinds)
                if not self.hosts[sort] or not taken.total() or (partial and fixed):
                    break
                fixed.append((sort, tuple(taken.elements())))
                self.hosts[sort] -= 1
                self._sorts[sort].SetUb(int(self.hosts[sort]))
                for kind, count in taken.items():
                    self.wanted[kind] -= count
                    self._kinds[kind].SetLb(int(self.wanted[kind]))
        return fixed


class _Beam:
    """The search for patterns. It narrows when slow: many rounds matter more than wide ones."""

    def __init__(
        self, problem: PackingProblem, deadline: Deadline, rng: np.random.Generator
    ) -> None:
        self.problem, self.deadline, self.rng = problem, deadline, rng
        self.size: Floats = (problem.need / np.maximum(problem.room.max(axis=0), 1)).mean(axis=1)
        # Deep patterns get a narrower beam, so that a search takes about as long at any depth.
        depth = max(1.0, 1 / max(np.average(self.size, weights=problem.wanted), 1e-3) / 4)
        self.width = max(50, int(min(_BEAM_CELLS / len(problem.need), 8_000) / depth))
        self._narrowest = max(50, self.width // 16)
        self._seconds_each = deadline.left / _SEARCHES

    def search(self, program: _Program, prices: Floats) -> list[Pattern]:
        started = self.deadline.spent
        found = _grow(self, program, prices)
        if self.deadline.spent - started > self._seconds_each:
            self.width = max(self.width * 2 // 3, self._narrowest)
        return found


def _grow(beam: _Beam, program: _Program, prices: Floats) -> list[Pattern]:
    """Grow patterns a server at a time, largest kind first, keeping the most promising."""
    problem, size, width = beam.problem, beam.size, beam.width
    kinds = np.flatnonzero((prices > 1e-9) & (program.wanted > 0))
    if not len(kinds):
        return []
    kinds = kinds[np.argsort(-size[kinds], kind="stable")]
    narrow = np.min_scalar_type(int(max(problem.room.max(), problem.need.max())))
    need, price, wanted = problem.need[kinds].astype(narrow), prices[kinds], program.wanted[kinds]
    columns, allowed = np.ascontiguousarray(need.T), problem.allowed[:, kinds]
    bargain = price - size[kinds] * price.sum() / max(size[kinds].sum(), 1e-9)
    order = np.arange(len(kinds), dtype=np.int16)

    sort = np.flatnonzero(program.hosts > 0)
    free, worth = problem.room[sort].astype(narrow), -program.host_prices[sort]
    members = np.zeros((len(sort), 0), np.int64)
    promise, last, run = np.zeros(len(sort)), np.zeros_like(sort), np.zeros_like(sort)
    found: list[tuple[float, int, list[int]]] = []
    while len(sort) and beam.deadline.left:
        fits = order >= (last + (run >= wanted[last])).astype(np.int16)[:, None]
        fits &= allowed[sort]
        for amounts, room in zip(columns, free.T, strict=True):
            fits &= amounts <= room[:, None]
        parent, kind = np.divmod(np.flatnonzero(fits), len(kinds))
        worth, promise = worth[parent] + price[kind], promise[parent] + bargain[kind]

        good = np.flatnonzero(worth > _GAIN)
        good = good[np.argsort(-worth[good])[:20_000]]
        grown = np.column_stack([members[parent[good]], kind[good]])
        varied = _best_of_each(sort[parent[good]], grown[:, 0], grown[:, -1])
        best = good[varied]
        found += zip(
            worth[best], sort[parent[best]].tolist(), kinds[grown[varied]].tolist(), strict=True
        )

        if len(parent) > width:
            noise = beam.rng.random(len(parent)) * (promise.std() * 2 + 1e-9)
            kept = np.argpartition(-(promise + noise), width)[:width]
            parent, kind, worth, promise = parent[kept], kind[kept], worth[kept], promise[kept]
        members = np.column_stack([members[parent], kind])
        sort, free = sort[parent], free[parent] - need[kind]
        run, last = np.where(kind == last[parent], run[parent] + 1, 1), kind
    found.sort(reverse=True)
    return [(host, tuple(sorted(servers))) for _, host, servers in found[:_NEW_PATTERNS]]


def _best_of_each(*keys: Ints) -> Ints:
    """The first row for each value of each key: varied patterns help more than near copies."""
    return np.unique(np.concatenate([np.unique(key, return_index=True)[1] for key in keys]))
