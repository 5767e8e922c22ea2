"""Which providers could fill each slot of a query, each taken alone, and for which hosts."""

import numpy as np

from berth.fleet.arrays import Mask, Rows
from berth.fleet.columns import Columns
from berth.model.demand import Resources, TraitFilter
from berth.model.queries import RequestGroup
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
        for slot in slots.all:
            group = slot.group
            key = slot.loose, *slot.resources.items(), group.traits, group.member_of, group.in_tree
            if key not in known:
                known[key] = self._for_loose(slot) if slot.loose else self._for_group(group)
            self.own.append(known[key][0])
            self.lent.append(known[key][1])
        self._distinct = list(known.values())
        self.covers = [columns.has_any(traits) for traits in slots.wanted]

    def roots(self) -> Rows:
        """The roots with an option for every slot and wanted trait. Some may have no solution."""
        found = self.columns.matches(self.slots.query.root_traits) & ~self.columns.down
        for own, lent in self._distinct:
            found &= self._served(own, lent)
        if self.covers:
            loose = [index for index, slot in enumerate(self.slots.all) if slot.loose]
            own = np.logical_or.reduce([self.own[index] for index in loose])
            lent = np.logical_or.reduce([self.lent[index] for index in loose])
            for cover in self.covers:
                found &= self._served(own & cover, lent & cover[self.pool])
        return found.nonzero()[0]

    def useful(self) -> tuple[Mask, Mask]:
        """The rows, and the loans, that can fill some slot."""
        own, lent = zip(*self._distinct, strict=True)
        return np.logical_or.reduce(own), np.logical_or.reduce(lent)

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
