"""What `balanced` remembers about a fleet. All of it could be rebuilt from the records."""

from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from berth.fleet.fleet import Fleet
from berth.fleet.index.arrays import Ints
from berth.model.names import SHARED
from berth.model.records import Group, Membership, Outage, Provider, Record, Server
from berth.scheduler.scoring.balanced import kernel
from berth.scheduler.scoring.balanced.census import Band, Census
from berth.scheduler.scoring.balanced.claims import Claims
from berth.scheduler.scoring.balanced.shapes import Shape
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
        self._by_domain: dict[str, Ints] = {}
        self._keep([], np.zeros((0, len(fleet.columns)), np.int16))
        self._census = Census(fleet.bookings)
        self.states = States(fleet)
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
            self._resupplied, self._domain_counts = False, {}
            self.supply = Supply(columns)
            self._keep([], np.zeros((0, len(columns)), np.int16))
        if self._clock != columns.clock:
            changed, self._clock = columns.changed_since(self._clock), columns.clock
            self._recount(self.states.update(changed))
        if (bands := self._census.leading(self.supply)) is not self.bands:
            if (shapes := [band.shape for band in bands]) != self.counter.shapes:
                self._change_shapes(shapes)
            self.bands = bands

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

    def _recount(self, hosts: list[int]) -> None:
        if not (hosts and self.counter.shapes):
            return
        before = self.slots.take(hosts, 1) if self._by_domain else 0
        (self.kernel.recount if self.kernel else self._count_again)(hosts)
        for scope, room in self._by_domain.items():
            gain = self.slots.take(hosts, 1) - before
            np.add.at(room.T, self.fleet.labels.domains(scope).take(hosts), gain.T.astype(np.int64))

    def _count_again(self, hosts: list[int]) -> None:
        rows = np.array(hosts, np.intp)
        slots = self.counter.measure(rows)
        self.room += np.add.reduce(slots - self.slots.take(rows, 1), 1, np.int64)
        self.slots[:, rows] = slots

    def _keep(self, shapes: list[Shape], slots: NDArray[np.int16]) -> None:
        self.counter = SlotCounter(shapes, self.supply)
        self.slots = slots
        self.room: Ints = slots.sum(axis=1, dtype=np.int64)
        compiled = kernel.COMPILED and not self.counter.has_parts
        self.kernel = (
            kernel.Kernel(self.supply, self.counter, slots, self.room) if compiled else None
        )
        self._by_domain.clear()

    def _change_shapes(self, shapes: list[Shape]) -> None:
        hosts = self.supply.hosts
        known = dict(zip(self.counter.shapes, self.slots, strict=True))
        slots = np.zeros((len(shapes), len(self.fleet.columns)), np.int16)
        if new := [shape for shape in shapes if shape not in known]:
            measured = np.zeros_like(slots[: len(new)])
            measured[:, hosts] = SlotCounter(new, self.supply).measure(hosts)
            known.update(zip(new, measured, strict=True))
        for by_row, shape in zip(slots, shapes, strict=True):
            by_row[:] = known[shape]
        self._keep(shapes, slots)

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
