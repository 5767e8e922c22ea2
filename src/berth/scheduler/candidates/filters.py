"""Which providers could fill each slot of a query, each taken alone, and for which hosts."""

from collections.abc import Sequence

import numpy as np

from berth.fleet.index.arrays import Ints, Mask, Rows
from berth.fleet.index.columns import Columns
from berth.model.demand import Resources, TraitFilter
from berth.model.limits import MAX_AMOUNT
from berth.model.schema.queries import RequestGroup
from berth.scheduler.candidates.slots import Slot, Slots


def providers_matching(columns: Columns, group: RequestGroup) -> Mask:
    """The providers that meet all of a group's conditions by themselves."""
    found = _fitting(columns, group.resources)
    if group.traits:
        found &= columns.matches(group.traits)
    if group.member_of:
        found &= _in_all(columns, group.member_of) & ~columns.in_any(group.member_of.forbidden)
    if group.in_tree:
        found &= _in_tree(columns, group.in_tree)
    return found


def room_of(columns: Columns, name: str, rows: Rows) -> Ints:
    """The most of a class that one consumer could get from each of these providers."""
    stock = columns.stock(name)
    return np.minimum(stock.free[rows], stock.max_unit[rows]).clip(0)


class Options:
    """A provider serves its own root. A pool is also lent to each root that it is shared with.

    `own[slot]` is a mask over rows. `lent[slot]` is a mask over loans: `pool[i]` to `borrower[i]`.
    """

    def __init__(self, columns: Columns, slots: Slots) -> None:
        self.columns = columns
        self.slots = slots
        self.pool, self.borrower = _loans(columns, slots)
        self.own: list[Mask] = []
        self.lent: list[Mask] = []
        known: dict[object, tuple[Mask, Mask]] = {}  # Requests for devices repeat one group.
        alike: dict[object, list[int]] = {}
        for index, slot in enumerate(slots.all):
            group = slot.group
            key = slot.loose, *slot.resources.items(), group.traits, group.member_of, group.in_tree
            if key not in known:
                known[key] = self._for_loose(slot) if slot.loose else self._for_group(group)
            alike.setdefault(key, []).append(index)
            self.own.append(known[key][0])
            self.lent.append(known[key][1])
        self._distinct = list(known.values())
        self._alike = [indexes for indexes in alike.values() if len(indexes) > 1]
        self.covers = [columns.has_any(traits) for traits in slots.wanted]

    def roots(self) -> Rows:
        """The roots with an option for every slot and wanted trait. Some may have no solution."""
        found = self.columns.matches(self.slots.query.root_traits) & ~self.columns.down
        for own, lent in self._distinct:
            found &= self._served(own, lent)
        if self.covers:
            own, lent = self._of_any([n for n, slot in enumerate(self.slots.all) if slot.loose])
            for cover in self.covers:
                found &= self._served(own & cover, lent & cover[self.pool])
        for indexes, name in self._rivalries():
            found &= self._has_seats(indexes, name)
        return found.nonzero()[0]

    def useful(self) -> tuple[Mask, Mask]:
        """The rows, and the loans, that can fill some slot."""
        own, lent = zip(*self._distinct, strict=True)
        return np.logical_or.reduce(own), np.logical_or.reduce(lent)

    def only_roots(self) -> bool:
        """Whether no child or loan is an option. Then each of `roots()` is one candidate."""
        if len(self.pool):
            return False
        if not self.columns.children:
            return True
        rows = self.useful()[0].nonzero()[0]
        return bool((self.columns.root.take(rows) == rows).all())

    def _rivalries(self) -> set[tuple[tuple[int, ...], str | None]]:
        """Sets of slots that compete for the room of a class or, with None, for whole providers."""
        slots = self.slots
        found: set[tuple[tuple[int, ...], str | None]] = set()
        if len(slots.isolated) > 1:
            found.update((tuple(indexes), None) for indexes in (slots.isolated, *self._alike))
        for name in slots.contested:
            askers = [n for n, slot in enumerate(slots.all) if name in slot.resources]
            subsets = (indexes for indexes in (askers, *self._alike) if indexes[0] in askers)
            found.update((tuple(indexes), name) for indexes in subsets)
        return found

    def _has_seats(self, indexes: Sequence[int], name: str | None) -> Mask:
        """Which roots could seat these slots, at best. It spares the search most hopeless hosts."""
        own, lent = self._of_any(indexes)
        rows = own.nonzero()[0]
        roots = np.concatenate([self.columns.root[rows], self.borrower[lent]])
        if name is None:
            return np.bincount(roots, minlength=len(own)) >= len(indexes)
        rows = np.concatenate([rows, self.pool[lent]])
        amounts = [min(self.slots.all[index].resources[name], MAX_AMOUNT) for index in indexes]
        room = room_of(self.columns, name, rows)
        seats = np.bincount(roots, room // min(amounts), len(own))
        return (seats >= len(amounts)) & (np.bincount(roots, room, len(own)) >= sum(amounts))

    def _of_any(self, indexes: Sequence[int]) -> tuple[Mask, Mask]:
        return (
            np.logical_or.reduce([self.own[index] for index in indexes]),
            np.logical_or.reduce([self.lent[index] for index in indexes]),
        )

    def _served(self, own: Mask, lent: Mask) -> Mask:
        served = self.columns.roots_with(own)
        if len(lent):
            served = served.copy()
            served[self.borrower[lent]] = True
        return served

    def _for_group(self, group: RequestGroup) -> tuple[Mask, Mask]:
        if group.resources:
            own = providers_matching(self.columns, group)
        elif group.traits.wanted() or group.member_of.wanted():
            # As in Placement, in_tree does not bind a group without resources...
            bare = RequestGroup(traits=group.traits, member_of=group.member_of)
            own = providers_matching(self.columns, bare)
        else:
            own = self.columns.nothing()  # ... and such a group must require something.
        return own, own[self.pool]

    def _for_loose(self, slot: Slot) -> tuple[Mask, Mask]:
        columns, group = self.columns, slot.group
        own = _fitting(columns, slot.resources)
        if group.traits.forbidden:
            own &= ~columns.has_any(group.traits.forbidden)
        lent = own[self.pool]
        if group.in_tree:
            own &= _in_tree(columns, group.in_tree)
            lent[:] = False
        if group.member_of.wanted():
            inside = _in_all(columns, group.member_of)
            own &= inside | inside[columns.root]
            lent &= inside[self.pool]
        if group.member_of.forbidden:
            barred = columns.in_any(group.member_of.forbidden)
            own &= ~(barred | barred[columns.root])
            lent &= ~(barred[self.pool] | barred[self.borrower])
        return own, lent


def _fitting(columns: Columns, resources: Resources) -> Mask:
    found = ~columns.nothing()
    for name, amount in resources.items():
        found &= columns.fits(name, amount)
    return found


def _in_all(columns: Columns, member_of: TraitFilter) -> Mask:
    found = ~columns.nothing()
    for aggregate_ids in member_of.wanted():
        found &= columns.in_any(aggregate_ids)
    return found


def _in_tree(columns: Columns, provider_id: str) -> Mask:
    if provider_id not in columns.rows:
        return columns.nothing()
    found: Mask = columns.root == columns.root_of(provider_id)
    return found


def _loans(columns: Columns, slots: Slots) -> tuple[Rows, Rows]:
    """Pair each pool that may matter with the other roots that it shares an aggregate with."""
    pools, fellows = [], []
    for row in columns.pools:
        pool = columns.provider(row)
        if any(slot.resources.keys() <= pool.inventories.keys() for slot in slots.all):
            for aggregate_id in pool.aggregates:
                pools.append(row)
                fellows.append(columns.members(aggregate_id))
    if not pools:
        return np.zeros(0, np.intp), np.zeros(0, np.intp)
    lender = np.repeat(pools, [len(rows) for rows in fellows])
    borrower = columns.root[np.concatenate(fellows)]
    abroad = columns.root[lender] != borrower
    return lender[abroad], borrower[abroad]
