"""Indexes over servers: by provider, by project and by shape."""

import heapq
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter

import msgspec
from msgspec.structs import force_setattr
from sortedcontainers import SortedKeyList

from berth.fleet.index import Index
from berth.model.demand import Demand, Part, Resources
from berth.model.records import Server

_by_number = attrgetter("number")
_shape_key = msgspec.json.Encoder(order="deterministic").encode


@dataclass(slots=True)
class Shape:
    """A demand, and how many booked servers have it."""

    demand: Demand
    count: int = 0


def demand_of(server: Server) -> Demand:
    """What a server asked for or, if it came through Placement, the sum of what it holds."""
    if server.demand is not None:
        return server.demand
    return Demand(Demand(parts=tuple(map(Part, server.allocations.values()))).totals())


class Bookings:
    def __init__(self) -> None:
        self.on_provider = Index()
        # The order of entries depends on history. Sort by key where replicas must agree.
        self.shapes: dict[bytes, Shape] = {}
        self._by_project: dict[str, SortedKeyList[Server, int]] = {}

    def count(self, project: str) -> int:
        return len(self._by_project.get(project, ()))

    def in_order(self, project: str | None = None, after: int = 0) -> Iterator[Server]:
        """Servers numbered above `after`, oldest first; every project's if `project` is None."""
        projects = self._by_project if project is None else self._by_project.keys() & {project}
        lists = (self._by_project[name].irange_key(after + 1) for name in projects)
        return heapq.merge(*lists, key=_by_number)

    # Writing: for Fleet only

    def add(self, server: Server) -> None:
        demand = demand_of(server)
        key = _shape_key(demand)
        shape = self.shapes.get(key) or self.shapes.setdefault(key, Shape(demand))
        shape.count += 1
        _share_memory(server, shape.demand)
        for provider_id in server.allocations:
            self.on_provider.add(provider_id, server.id)
        if server.project not in self._by_project:
            self._by_project[server.project] = SortedKeyList(key=_by_number)
        self._by_project[server.project].add(server)

    def remove(self, server: Server) -> None:
        key = _shape_key(demand_of(server))
        self.shapes[key].count -= 1
        if not self.shapes[key].count:
            del self.shapes[key]
        for provider_id in server.allocations:
            self.on_provider.remove(provider_id, server.id)
        self._by_project[server.project].remove(server)
        if not self._by_project[server.project]:
            del self._by_project[server.project]


def _share_memory(server: Server, demand: Demand) -> None:
    """Swap a server's values for equal ones that are held already, which halves its size."""

    def shared(amounts: Resources) -> Resources:
        if amounts == demand.resources:
            return demand.resources
        return next((p.resources for p in demand.parts if p.resources == amounts), amounts)

    allocations = {sys.intern(id_): shared(amounts) for id_, amounts in server.allocations.items()}
    force_setattr(server, "allocations", allocations)
    force_setattr(server, "project", sys.intern(server.project))
    force_setattr(server, "user", sys.intern(server.user))
    if server.demand is not None:
        force_setattr(server, "demand", demand)
