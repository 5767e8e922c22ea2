"""What `balanced` remembers about a fleet. All of it could be rebuilt from the records."""

from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from berth.fleet.fleet import Fleet
from berth.fleet.index.arrays import Ints, Rows
from berth.model.names import SHARED
from berth.model.records import Group, Membership, Outage, Provider, Record, Server
from berth.scheduler.scoring.balanced.census import Band, Census
from berth.scheduler.scoring.balanced.claims import Claims
from berth.scheduler.scoring.balanced.slots import SlotCounter
from berth.scheduler.scoring.balanced.states import States
from berth.scheduler.scoring.balanced.supply import Supply


class SlotCache:
    """How many more servers of each common shape each host could take, kept up as hosts change.

    A write only leaves a note. `refresh` then does work in proportion to what changed.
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
        self.states = States(fleet)
        self._by_domain: dict[str, Ints] = {}
        self._domain_counts: dict[str, int] = {}
        self._resupplied = self._regrafted = False
        self._clock = -1
        fleet.watch(self._changed_provider, Provider)
        fleet.watch(self._changed_outage, Outage)
        fleet.watch(self._changed_member, Group, Membership, Server)
        fleet.domain_watchers.append(self._changed_domain)

    def refresh(self) -> None:
        columns = self.fleet.columns
        if self._regrafted:
            self.claims, self._regrafted = Claims(self.fleet), False
        self.claims.refresh()
        if self._resupplied:
            self._resupplied, self._by_domain, self._domain_counts = False, {}, {}
            self.supply = Supply(columns)
            self.counter = SlotCounter([], self.supply)
            self.slots, self.room = np.zeros((0, len(columns)), np.int16), self.room[:0]
        if self._clock != columns.clock:
            changed = (columns.changed > self._clock).nonzero()[0].tolist()
            self._clock = columns.clock
            self._recount(self.states.update(changed))
        self.bands = self._census.leading(self.supply)
        if [band.shape for band in self.bands] != self.counter.shapes:
            self._change_shapes()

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
            gain = slots - self.slots.take(hosts, 1)
            self.slots[:, hosts] = slots
            self.room += np.add.reduce(gain, 1, np.int64)
            for scope, room in self._by_domain.items():
                domains = self.fleet.labels.domains(scope).take(hosts)
                np.add.at(room.T, domains, gain.T.astype(np.int64))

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

    def _changed_provider(self, old: Provider | None, new: Provider | None) -> None:
        if (provider := new or old) and not (old and new and _offer(old) == _offer(new)):
            self._resupplied = True
            self.states.forget(provider.id)
            self._regrafted |= bool(old and new and _standing(old) != _standing(new))

    def _changed_outage(self, old: Outage | None, new: Outage | None) -> None:
        self._resupplied = True

    def _changed_member(self, old: Record | None, new: Record | None) -> None:
        self.claims.changed(old, new)

    def _changed_domain(self, row: int) -> None:
        self._by_domain, self._domain_counts = {}, {}
        for server in self.fleet.servers_on(row):
            self.claims.changed(server, server)


_offer = attrgetter("inventories", "traits", "parent")


def _standing(provider: Provider) -> object:
    return provider.parent, SHARED in provider.traits
