"""Indexes over servers: by provider, by project and by shape."""

import heapq
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from operator import attrgetter

import msgspec
from msgspec.structs import force_setattr
from sortedcontainers import SortedKeyList

from berth.fleet.index.multimap import Index
from berth.model.demand import Demand, Part, Resources
from berth.model.records import Allocations, Server

_by_number = attrgetter("number")
_shape_key = msgspec.json.Encoder(order="deterministic").encode


@dataclass(slots=True)
class DemandCount:
    """A demand, and how many booked servers have it."""

    demand: Demand
    count: int = 0


def demand_of(server: Server) -> Demand:
    """What a server asked for or, if it came through Placement, the sum of what it holds."""
    if server.demand is not None:
        return server.demand
    if len(server.allocations) == 1:
        (resources,) = server.allocations.values()
        return Demand(resources)
    return Demand(Demand(parts=tuple(map(Part, server.allocations.values()))).totals())


class Bookings:
    def __init__(self) -> None:
        self.on_provider = Index()
        # The order of entries depends on history. Sort by key where replicas must agree.
        self.shapes: dict[bytes, DemandCount] = {}
        # Each is told a shape's key, its demand, and by how much its count has changed.
        self.shape_watchers: list[Callable[[bytes, Demand, int], None]] = []
        self._by_project: dict[str, SortedKeyList[Server, int]] = {}

    def count(self, project: str) -> int:
        return len(self._by_project.get(project, ()))

    def in_order(self, project: str | None = None, after: int = 0) -> Iterator[Server]:
        """Servers numbered above `after`, oldest first; every project's if `project` is None."""
        lists = (servers.irange_key(after + 1) for servers in self._lists(project))
        return heapq.merge(*lists, key=_by_number)

    def newest_first(self, project: str | None = None, before: int = 0) -> Iterator[Server]:
        """As `in_order`, backwards. A `before` of 0 starts from the newest."""
        top = before - 1 if before else None
        lists = (servers.irange_key(None, top, reverse=True) for servers in self._lists(project))
        return heapq.merge(*lists, key=_by_number, reverse=True)

    def _lists(self, project: str | None) -> "list[SortedKeyList[Server, int]]":
        projects = self._by_project if project is None else self._by_project.keys() & {project}
        return [self._by_project[name] for name in projects]

    # Writing: for Fleet only

    def load(
        self, on_provider: Mapping[str, list[str]], by_project: Mapping[str, list[Server]]
    ) -> None:
        """Start with these servers. Their shapes are still to be counted."""
        self.on_provider = Index(on_provider)
        for project, own in by_project.items():
            self._by_project[project] = SortedKeyList(own, key=_by_number)

    def count_shape(self, server: Server, times: int) -> DemandCount:
        demand = demand_of(server)
        key = _shape_key(demand)
        shape = self.shapes.get(key) or self.shapes.setdefault(key, DemandCount(demand))
        shape.count += times
        if not shape.count:
            del self.shapes[key]
        for watcher in self.shape_watchers:
            watcher(key, shape.demand, times)
        return shape

    def add(self, server: Server) -> None:
        shape = self.count_shape(server, +1)
        held = server.allocations.items()
        allocations = {sys.intern(id_): _held_by(shape.demand, own) for id_, own in held}
        share_memory(server, shape.demand, allocations, sys.intern)
        for provider_id in server.allocations:
            self.on_provider.add(provider_id, server.id)
        if server.project not in self._by_project:
            self._by_project[server.project] = SortedKeyList(key=_by_number)
        self._by_project[server.project].add(server)

    def remove(self, server: Server) -> None:
        self.count_shape(server, -1)
        for provider_id in server.allocations:
            self.on_provider.remove(provider_id, server.id)
        self._by_project[server.project].remove(server)
        if not self._by_project[server.project]:
            del self._by_project[server.project]


def share_memory(
    server: Server, demand: Demand | None, allocations: Allocations, intern: Callable[[str], str]
) -> None:
    """Swap a server's values for equal ones that are held already, which halves its size."""
    force_setattr(server, "allocations", allocations)
    force_setattr(server, "project", intern(server.project))
    force_setattr(server, "user", intern(server.user))
    if server.updated_at == server.created_at:
        force_setattr(server, "updated_at", server.created_at)
    if server.demand is not None:
        force_setattr(server, "demand", demand)
    if server.flavor is not None:
        force_setattr(server, "flavor", intern(server.flavor))


def _held_by(demand: Demand, amounts: Resources) -> Resources:
    if amounts == demand.resources:
        return demand.resources
    return next((part.resources for part in demand.parts if part.resources == amounts), amounts)
