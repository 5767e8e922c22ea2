"""Which servers are on which hosts, and how large each is in the resources that are measured."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import filterfalse
from typing import Self

import numpy as np

from berth.fleet.fleet import Fleet
from berth.fleet.index.arrays import Floats, Ints
from berth.load.history import keys_of
from berth.model.records import Provider, Server

# The resource classes that make up each measured resource. Dedicated threads are threads too.
Classes = Mapping[str, Sequence[str]]
MEASURED_CLASSES: Classes = {"VCPU": ("VCPU", "PCPU"), "MEMORY_MB": ("MEMORY_MB",)}


def server_size(server: Server, classes: Classes = MEASURED_CLASSES) -> list[int]:
    size = [0] * len(classes)
    for held in server.allocations.values():
        for index, names in enumerate(classes.values()):
            for name in names:
                size[index] += held.get(name, 0)
    return size


def host_size(tree: Iterable[Provider], classes: Classes = MEASURED_CLASSES) -> list[int]:
    """What a host really has: its totals, not its overcommitted capacity."""
    stock = [item for provider in tree for item in provider.inventories.items()]
    return [sum(one.total for name, one in stock if name in names) for names in classes.values()]


def tree_of(fleet: Fleet, row: int) -> list[Provider]:
    return [fleet.columns.provider(member) for member in fleet.columns.subtree(row)]


@dataclass(frozen=True)
class Layout:
    """Some hosts, each as its tree, and their servers.

    `of` only copies references, so the fleet is soon free again. The arrays are made on first use.
    """

    trees: list[list[Provider]]
    servers: list[Server]
    classes: Classes = field(default_factory=lambda: MEASURED_CLASSES)

    @classmethod
    def of(cls, fleet: Fleet, classes: Classes = MEASURED_CLASSES) -> Self:
        """Of every host. The consumers that only hold one end of a move are left out."""
        trees = [tree_of(fleet, row) for row in np.flatnonzero(fleet.columns.is_host).tolist()]
        return cls(trees, list(filterfalse(fleet.is_stand_in, fleet.servers.values())), classes)

    @classmethod
    def of_host(cls, fleet: Fleet, row: int) -> Self:
        return cls(
            [tree_of(fleet, row)], list(filterfalse(fleet.is_stand_in, fleet.servers_on(row)))
        )

    @cached_property
    def hosts(self) -> list[Provider]:
        return [tree[0] for tree in self.trees]

    @cached_property
    def keys(self) -> Ints:
        """In the history: of the servers, and then of the hosts."""
        return keys_of(one.id for one in (*self.servers, *self.hosts))

    @cached_property
    def totals(self) -> Floats:
        """By host and resource."""
        return self._table([host_size(tree, self.classes) for tree in self.trees])

    @cached_property
    def booked(self) -> Floats:
        """By server and resource."""
        return self._table([server_size(server, self.classes) for server in self.servers])

    @cached_property
    def host_of(self) -> Ints:
        """Each server's place in `hosts`; -1 if it holds only of shared pools."""
        index = {provider.id: n for n, tree in enumerate(self.trees) for provider in tree}
        found = (
            max([index.get(id_, -1) for id_ in s.allocations], default=-1) for s in self.servers
        )
        return np.fromiter(found, np.int64, len(self.servers))

    def _table(self, rows: list[list[int]]) -> Floats:
        return np.array(rows, np.float64).reshape(len(rows), len(self.classes))
