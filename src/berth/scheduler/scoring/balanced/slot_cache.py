"""What `balanced` remembers about a fleet. All of it could be rebuilt from the records."""

import numpy as np
from numpy.typing import NDArray

from berth.fleet.fleet import Fleet
from berth.fleet.index.arrays import Ints, Rows
from berth.fleet.index.bookings import demand_of
from berth.model.records import Aggregate, Outage, Provider, Record, Server
from berth.scheduler.scoring.balanced.claims import Claims
from berth.scheduler.scoring.balanced.shapes import Band, Census
from berth.scheduler.scoring.balanced.slots import SlotCounter
from berth.scheduler.scoring.balanced.states import States
from berth.scheduler.scoring.balanced.supply import Supply


class SlotCache:
    """A write only leaves a note. `refresh` then does work in proportion to what changed.

    `slots[band, row]` is each host's room for the leading `bands`, and `room` its sum.
    """

    def __init__(self, fleet: Fleet) -> None:
        self.fleet = fleet
        self.claims = Claims(fleet)
        self.supply = Supply(fleet.columns)
        self.bands: list[Band] = []
        self.counter = SlotCounter([], self.supply)
        self.slots: NDArray[np.int16] = np.zeros((0, len(fleet.columns)), np.int16)
        self.room: Ints = np.zeros(0, np.int64)
        self._census = Census(fleet.bookings)
        self._states = States(fleet)
        self._by_domain: dict[str, Ints] = {}
        self._pools = set(fleet.columns.pools)
        self._domain_counts: dict[str, int] = {}
        self._resupplied = self._relabelled = False
        self._clock = -1
        fleet.watchers.append(self._changed)

    def refresh(self) -> None:
        columns = self.fleet.columns
        if self._relabelled or self._pools != columns.pools:
            self.claims = Claims(self.fleet)
        self.claims.refresh()
        if self._relabelled or self._resupplied:
            self._relabelled, self._by_domain, self._domain_counts = False, {}, {}
        if self._resupplied:
            self._resupplied, self._pools = False, set(columns.pools)
            self.supply = Supply(columns)
            self.counter = SlotCounter([], self.supply)
            self.slots, self.room = np.zeros((0, len(columns)), np.int16), self.room[:0]
        if self._clock != columns.clock:
            roots = columns.root.compress(columns.changed > self._clock)
            hosts = np.unique(roots.compress(columns.is_host.take(roots)))
            self._clock = columns.clock
            self._states.update(hosts)
            self._recount(hosts)
        self.bands = self._census.leading(self.supply)
        if [band.shape for band in self.bands] != self.counter.shapes:
            self._change_shapes()

    def firsts(self, hosts: Rows) -> Rows:
        """For each of these hosts, the index of the first of them that is in the same state."""
        return self._states.firsts(hosts)

    def room_by_domain(self, scope: str) -> Ints:
        """Slots by band and domain."""
        if scope not in self._by_domain:
            domains, count = self.fleet.labels.domains(scope), self.fleet.labels.domain_count(scope)
            room = np.array([np.bincount(domains, slots, count) for slots in self.slots], np.int64)
            self._by_domain[scope] = room.reshape(-1, count)
        return self._by_domain[scope]

    def domains_in_use(self, scope: str) -> int:
        """How many domains have a host."""
        if scope not in self._domain_counts:
            domains = self.fleet.labels.domains(scope).take(self.supply.hosts)
            self._domain_counts[scope] = max(len(np.unique(domains)), 1)
        return self._domain_counts[scope]

    def _recount(self, hosts: Rows) -> None:
        if len(hosts) and self.counter.shapes:
            slots = self.counter.measure(hosts)
            gain = slots.astype(np.int64) - self.slots[:, hosts]
            self.slots[:, hosts] = slots
            self.room += gain.sum(axis=1)
            for scope, room in self._by_domain.items():
                np.add.at(room.T, self.fleet.labels.domains(scope).take(hosts), gain.T)

    def _change_shapes(self) -> None:
        shapes, hosts = [band.shape for band in self.bands], self.supply.hosts
        known = dict(zip(self.counter.shapes, self.slots, strict=True))
        self.slots = np.zeros((len(shapes), len(self.fleet.columns)), np.int16)
        if new := [shape for shape in shapes if shape not in known]:
            measured = np.zeros_like(self.slots[: len(new)])
            measured[:, hosts] = SlotCounter(new, self.supply).measure(hosts)
            known.update(zip(new, measured, strict=True))
        for slots, shape in zip(self.slots, shapes, strict=True):
            slots[:] = known[shape]
        self.counter = SlotCounter(shapes, self.supply)
        self.room = self.slots.sum(axis=1, dtype=np.int64)
        self._by_domain.clear()

    def _changed(self, old: Record | None, new: Record | None) -> None:
        self.claims.changed(old, new)
        if isinstance(new or old, Aggregate):
            self._relabelled = True
        if isinstance(new or old, Outage):
            self._resupplied = True
        if isinstance(old, Provider) and isinstance(new, Provider):
            self._relabelled |= (old.aggregates, old.parent) != (new.aggregates, new.parent)
        if isinstance(old, Server):
            self._census.count(demand_of(old), -1)
        if isinstance(new, Server):
            self._census.count(demand_of(new), +1)
        if isinstance(new or old, Provider) and _offer(old) != _offer(new):
            self._resupplied = True
            if isinstance(old, Provider) and old.parent is not None:
                self._states.forget(old.parent)


def _offer(record: Record | None) -> object:
    return isinstance(record, Provider) and (record.inventories, record.traits, record.parent)
