"""Sort hosts into shapes: those of one shape have the same solutions, provider for provider.

A fleet of thousands has few shapes, so the search proper runs a few times and array operations
do the rest.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from berth.fleet.index.arrays import Ints, Rows
from berth.scheduler.candidates.filters import Options, room_of
from berth.scheduler.candidates.solver import DeadEndBudget, Solution, Solver, TreeProvider


class Lineup:
    """Some roots, each with its members: the providers that can fill a slot for it.

    The members of `roots[i]` are `rows[starts[i]:starts[i + 1]]`, and its shape is `shapes[i]`.
    """

    def __init__(self, options: Options, roots: Rows, rng: np.random.Generator | None) -> None:
        self._options = options
        self._roots = roots
        self._owner, self.rows, fills = self._members(rng)
        self.starts: Ints = np.searchsorted(self._owner, np.arange(len(roots) + 1))
        covers = [cover[self.rows] for cover in options.covers]
        self._bits = np.packbits(np.stack([*fills, *covers], axis=1), axis=1, bitorder="little")
        self._numbers = self._describe()
        self.shapes, self.examples = self._classify()

    def solver(
        self, shape: int, budget: DeadEndBudget
    ) -> tuple[list[TreeProvider], Iterator[Solution]]:
        host = self.examples[shape]
        span = slice(self.starts[host], self.starts[host + 1])
        slots = self._options.slots
        members = []
        for packed, numbers in zip(self._bits[span], self._numbers[span].tolist(), strict=True):
            covers, fills = divmod(int.from_bytes(packed.tobytes(), "little"), 1 << len(slots.all))
            parent, tree, pool, *room = numbers
            members.append(TreeProvider(fills, covers, tuple(room), parent, tree, pool))
        return members, Solver(slots, members, budget).solutions()

    def _members(
        self, rng: np.random.Generator | None
    ) -> tuple[Ints, Rows, list[NDArray[np.bool_]]]:
        """Each member's root (as a place in `roots`), its row, and a mask for each slot."""
        options, columns = self._options, self._options.columns
        place = np.full(len(columns), -1, np.int32)
        place[self._roots] = np.arange(len(self._roots))
        if columns.children:
            place = place.take(columns.root)
        own, lent = options.useful()
        rows = (own & (place >= 0)).nonzero()[0]
        owner = place[rows].astype(np.int64)
        fills = [mask[rows] for mask in options.own]
        if len(lent):
            loans = (lent & (place[options.borrower] >= 0)).nonzero()[0]
            # A pool may reach one root through several aggregates or providers.
            pairs = options.borrower[loans] * len(columns) + options.pool[loans]
            loans = loans[np.unique(pairs, return_index=True)[1]]
            rows = np.concatenate([rows, options.pool[loans]])
            owner = np.concatenate([owner, place[options.borrower[loans]]])
            fills = [
                np.concatenate([a, b[loans]]) for a, b in zip(fills, options.lent, strict=True)
            ]
        order = np.lexsort((rng.random(len(rows)), owner)) if rng else owner.argsort(kind="stable")
        return owner[order], rows[order], [mask[order] for mask in fills]

    def _describe(self) -> Ints:
        """The numbers of each Member. What the query cannot tell apart is left equal."""
        columns, slots, rows = self._options.columns, self._options.slots, self.rows
        numbers = np.full((len(rows), 3 + len(slots.contested)), -1, np.int64)
        if slots.query.same_subtree:
            numbers[:, 0] = self._parents()
        if columns.pools:
            tree = columns.root[rows]
            numbers[:, 1] = np.where(tree == self._roots[self._owner], -1, tree)
            numbers[:, 2] = np.where(np.isin(rows, list(columns.pools)), rows, -1)
        for column, (name, total) in enumerate(slots.contested.items(), start=3):
            numbers[:, column] = np.minimum(room_of(columns, name, rows), total)
        return numbers

    def _parents(self) -> list[int]:
        columns, rows = self._options.columns, self.rows.tolist()
        parents = []
        for start, end in pairwise(self.starts.tolist()):
            providers = [columns.provider(row) for row in rows[start:end]]
            places = {provider.id: place for place, provider in enumerate(providers)}
            for provider in providers:
                above = provider.parent
                while above is not None and above not in places:
                    above = columns.provider(columns.rows[above]).parent
                parents.append(-1 if above is None else places[above])
        return parents

    def _classify(self) -> tuple[Ints, list[int]]:
        """Number each root's shape, and find the first root of each."""
        features = np.concatenate([self._bits, self._numbers.view(np.uint8)], axis=1)
        blob, sizes = features.tobytes(), self.starts[1:] - self.starts[:-1]
        if (sizes == sizes[0]).all() and blob == features[: sizes[0]].tobytes() * len(sizes):
            return np.zeros(len(sizes), np.int64), [0]
        bounds = (self.starts * features.shape[1]).tolist()
        firsts: dict[bytes, int] = {}
        first = [firsts.setdefault(blob[a:b], n) for n, (a, b) in enumerate(pairwise(bounds))]
        examples = list(firsts.values())
        return np.searchsorted(examples, first), examples
