"""Find allocation candidates: one from each host before a second from any, up to the limit."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from berth.fleet.index.arrays import Rows
from berth.fleet.index.columns import Columns
from berth.model.errors import Invalid
from berth.model.limits import MAX_CANDIDATE_SLOTS, MAX_CANDIDATES
from berth.model.schema.queries import CandidateQuery
from berth.scheduler.candidates.filters import Options
from berth.scheduler.candidates.shapes import Lineup
from berth.scheduler.candidates.slots import Slot, Slots
from berth.scheduler.candidates.solver import DeadEndBudget, Solution

# Multiples of this, modulo 1, spread evenly however many of them are skipped in a pattern.
_GOLDEN = 0.6180339887498949


class Candidates(NamedTuple):
    """`rows[i, j]` is the row of the provider that fills `slots[j]` in the i-th candidate."""

    slots: list[Slot]
    rows: NDArray[np.intp]


class _Draw(NamedTuple):
    """One solution of a shape, for the first `hosts` of its hosts."""

    round: int
    shape: int
    hosts: int
    solution: Solution


def find_candidates(
    columns: Columns, query: CandidateQuery, turn: int = 0, rng: np.random.Generator | None = None
) -> Candidates:
    """If the limit leaves hosts out, `turn` says which: count it up, and each gets its share.

    With `rng`, hosts are sampled and candidates shuffled instead.
    """
    slots = Slots(query)
    options = Options(columns, slots)
    roots = options.roots()
    if not len(roots):
        return Candidates(slots.all, np.zeros((0, len(slots.all)), np.intp))
    cap = min(MAX_CANDIDATES, MAX_CANDIDATE_SLOTS // len(slots.all))
    limit = min(query.limit or cap + 1, cap + 1)
    if rng:
        roots = rng.permutation(roots)
    elif len(roots) > limit:
        start = int(turn * _GOLDEN % 1 * len(roots))
        roots = np.concatenate([roots[start:], roots[:start]])
    rows = _deal(options, roots, limit, rng)
    if len(rows) > cap:
        raise Invalid(
            f"This request has more than {cap:,} candidates, the most that one reply may hold."
            f" Set limit to {cap} or less."
        )
    return Candidates(slots.all, rng.permutation(rows) if rng else rows)


def roots_that_serve(columns: Columns, query: CandidateQuery, budget: DeadEndBudget) -> Rows:
    """The roots that have at least one candidate."""
    options = Options(columns, Slots(query))
    roots = options.roots()
    if not len(roots):
        return roots
    lineup = Lineup(options, roots, None)
    solvable = [any(lineup.solver(shape, budget)[1]) for shape in range(len(lineup.examples))]
    served: Rows = roots[np.array(solvable)[lineup.shapes]]
    return served


def _deal(
    options: Options, roots: Rows, limit: int, rng: np.random.Generator | None
) -> NDArray[np.intp]:
    """Look at no more hosts than it takes for the first round to reach the limit."""
    if options.only_roots():
        return roots[:limit, None].repeat(len(options.slots.all), axis=1)
    taken = limit
    while True:
        lineup = Lineup(options, roots[:taken], rng)
        rounds = _rounds(lineup)
        draws = next(rounds, [])
        count = sum(draw.hosts for draw in draws)
        if count >= limit or taken >= len(roots):
            break
        taken *= 4
    while count < limit and (more := next(rounds, [])):
        draws += more
        count += sum(draw.hosts for draw in more)
    if not draws:
        return np.zeros((0, len(options.slots.all)), np.intp)
    return _spell_out(lineup, draws, limit)


def _rounds(lineup: Lineup) -> Iterator[list[_Draw]]:
    """Yield the first solution of every shape, then the second of any that has one, and so on."""
    budget = DeadEndBudget()
    seen: set[tuple[int, ...]] = set()

    def draws(shape: int, hosts: int) -> Iterator[_Draw]:
        members, solutions = lineup.solver(shape, budget)
        pools = [member.pool for member in members]
        has_pools, number = max(pools) >= 0, 0
        for solution in solutions:
            takers = hosts
            if has_pools and -1 not in (used := tuple(pools[member] for member in solution)):
                # Pools alone make the same candidate for every host that shares them.
                if used in seen:
                    budget.spend(1)
                    continue
                seen.add(used)
                takers = 1
            yield _Draw(number, shape, takers, solution)
            number += 1

    sizes = np.bincount(lineup.shapes).tolist()
    sources = {shape: draws(shape, hosts) for shape, hosts in enumerate(sizes)}
    while drawn := [draw for source in sources.values() if (draw := next(source, None))]:
        yield drawn
        if len(drawn) < len(sources):
            sources = {draw.shape: sources[draw.shape] for draw in drawn}


def _spell_out(lineup: Lineup, draws: list[_Draw], limit: int) -> NDArray[np.intp]:
    """Give each draw to its hosts, and turn members into rows."""
    if len(draws) == 1 and draws[0].hosts == len(lineup.shapes):  # All hosts are alike.
        return lineup.rows.take(lineup.starts[:-1][:limit, None] + draws[0].solution)
    rounds, shapes, hosts, solutions = map(np.array, zip(*draws, strict=True))
    by_shape = lineup.shapes.argsort(kind="stable")
    shape_starts = np.searchsorted(lineup.shapes[by_shape], shapes)
    draw = np.repeat(np.arange(len(draws)), hosts)
    rank_in_draw = np.arange(len(draw)) - (hosts.cumsum() - hosts)[draw]
    host = by_shape[shape_starts[draw] + rank_in_draw]
    order = (rounds[draw] * len(by_shape) + host).argsort(kind="stable")[:limit]
    rows: NDArray[np.intp] = lineup.rows[lineup.starts[host[order], None] + solutions[draw[order]]]
    return rows
