"""Where groups with hard rules have members, and so where they may ask for more room."""

from collections import Counter
from typing import TypeVar

import numpy as np
from msgspec import Struct

from berth.fleet.fleet import Fleet
from berth.fleet.index.arrays import Ints, widened
from berth.fleet.index.bookings import demand_of
from berth.model.records import Group, Membership, Record, Server
from berth.scheduler.scoring.balanced.shapes import Shape

_Key = TypeVar("_Key")


class _Claim(Struct, frozen=True, gc=False):
    """One member under one rule. Under anti-affinity `unit` is what takes a domain of its own."""

    scope: str
    band: Shape
    domain: int
    group: str
    unit: tuple[str, str] | None


class AntiAffinityCensus:
    """The anti-affinity groups of one scope. A group's width is the domains that it needs."""

    def __init__(self) -> None:
        self.members: Counter[Shape] = Counter()
        self._units: Counter[tuple[str, tuple[str, str]]] = Counter()
        self._widths: Counter[str] = Counter()
        self._squares = 0

    def width(self) -> float:
        """The width of the group of a unit picked at random."""
        return self._squares / len(self._units)

    def count(self, band: Shape, group: str, unit: tuple[str, str], step: int) -> None:
        _add(self.members, band, step)
        if _add(self._units, (group, unit), step) == max(step, 0):
            width = _add(self._widths, group, step)
            self._squares += width * width - (width - step) * (width - step)


class Claims:
    """The members of groups with hard rules.

    `together[scope][band]` counts affinity members by domain; `apart[scope]` has the others.

    Good until a provider changes its parent, or becomes or stops being a pool.
    """

    def __init__(self, fleet: Fleet) -> None:
        self.together: dict[str, dict[Shape, Ints]] = {}
        self.apart: dict[str, AntiAffinityCensus] = {}
        self._fleet = fleet
        self._claims: dict[str, list[_Claim]] = {}
        self._stale: set[str] = set(fleet.memberships)

    def changed(self, old: Record | None, new: Record | None) -> None:
        record = new or old
        if isinstance(record, (Server, Membership)):
            if record.id in self._claims or record.id in self._fleet.memberships:
                self._stale.add(record.id)
            else:
                self._stale.discard(record.id)
        elif isinstance(record, Group) and _rules(old) != _rules(new):
            self._stale.update(self._fleet.in_group[record.id])

    def refresh(self) -> None:
        if not self._stale:
            return
        stale, self._stale = self._stale, set()  # One that was ever large is slow to go through.
        for id_ in stale:
            for claim in self._claims.pop(id_, ()):
                self._count(claim, -1)
            for claim in self._claims_of(id_):
                self._count(claim, +1)
                self._claims.setdefault(id_, []).append(claim)

    def _claims_of(self, id_: str) -> list[_Claim]:
        fleet = self._fleet
        server, groups = fleet.servers.get(id_), fleet.groups_of(id_)
        if server is None or not groups:
            return []
        band, partition = Shape.of(demand_of(server)).band(), fleet.memberships[id_].partition
        claims = []
        for group in groups:
            for rule in group.rules:
                if rule.policy == "affinity":
                    domains = fleet.domains_of(rule.scope, [server])
                    claims += [_Claim(rule.scope, band, each, group.id, None) for each in domains]
                elif rule.policy == "anti-affinity":
                    unit = (
                        (id_, "") if partition is None or not rule.partitioned else ("", partition)
                    )
                    claims.append(_Claim(rule.scope, band, 0, group.id, unit))
        return claims

    def _count(self, claim: _Claim, step: int) -> None:
        scope, band = claim.scope, claim.band
        if claim.unit is not None:
            spread = self.apart.get(scope) or self.apart.setdefault(scope, AntiAffinityCensus())
            spread.count(band, claim.group, claim.unit, step)
            if not spread.members:
                del self.apart[scope]
            return
        bands = self.together.setdefault(scope, {})
        if band not in bands:
            bands[band] = np.zeros(0, np.int64)
        if claim.domain >= len(bands[band]):
            bands[band] = widened(bands[band], 2 * claim.domain + 1)
        bands[band][claim.domain] += step
        if not bands[band][claim.domain] and not bands[band].any():
            del bands[band]
            if not bands:
                del self.together[scope]


def _rules(record: Record | None) -> object:
    return isinstance(record, Group) and record.rules


def _add(counts: Counter[_Key], key: _Key, step: int) -> int:
    count = counts[key] = counts.get(key, 0) + step
    if not count:
        del counts[key]
    return count
