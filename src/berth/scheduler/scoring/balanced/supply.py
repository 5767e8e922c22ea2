"""What the hosts offer, whatever is booked on them."""

from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from berth.fleet.index.arrays import Floats, Mask, Rows
from berth.fleet.index.columns import Columns
from berth.model.demand import TraitFilter
from berth.scheduler.scoring.balanced.shapes import Shape

_MOST_CACHED = 256
_MOST_CLASSES = 16  # A fleet may give each host a class of its own.


class Serving(NamedTuple):
    """How the hosts serve one shape."""

    asked: dict[str, int]  # Its amounts of the classes that hosts offer.
    classes: tuple[str, ...]  # Those, and the commonest others of the hosts that have them all.
    hosts: int  # How many offer the commonest of the classes that it asks for.


class Supply:
    """What is on offer. Good until a provider comes, goes, is down, or changes what it offers."""

    def __init__(self, columns: Columns) -> None:
        self.columns = columns
        self.hosts = np.flatnonzero(columns.is_host)
        pooled = {name for row in columns.pools for name in columns.provider(row).inventories}
        # A class that pools offer is no limit of any one host's, so it is left out throughout.
        self.offers: dict[str, Mask] = {
            name: (stock.tree_capacity[: len(columns)] > 0) & columns.is_host
            for name, stock in sorted(columns.stocks.items())
            if stock.total_capacity and name not in pooled
        }
        self.host_counts = {name: int(np.count_nonzero(m)) for name, m in self.offers.items()}
        self._everywhere = {name for name, n in self.host_counts.items() if n == len(self.hosts)}
        self._accepting: dict[TraitFilter, Mask] = {}
        self._beside: dict[tuple[str, ...], tuple[str, ...]] = {}
        self._serving: dict[Shape, Serving] = {}

    def accepting(self, traits: TraitFilter) -> Mask:
        """The hosts in service that meet these conditions somewhere in their trees."""
        if traits not in self._accepting:
            if len(self._accepting) >= _MOST_CACHED:
                self._accepting.clear()
            columns = self.columns
            self._accepting[traits] = columns.in_service() & columns.trees_matching(traits)
        return self._accepting[traits]

    def serving(self, shape: Shape) -> Serving:
        if (serving := self._serving.get(shape)) is None:
            if len(self._serving) >= _MOST_CACHED:
                self._serving.clear()
            asked = {name: n for name, n in sorted(shape.totals().items()) if name in self.offers}
            hosts = max(map(self.host_counts.__getitem__, asked), default=1)
            serving = self._serving[shape] = Serving(asked, self._with_others(tuple(asked)), hosts)
        return serving

    def _with_others(self, classes: tuple[str, ...]) -> tuple[str, ...]:
        if classes not in self._beside:
            if len(self._beside) >= _MOST_CACHED:
                self._beside.clear()
            hosts = self.columns.is_host.copy()
            for name in classes:
                hosts &= self.offers[name]
            commonest = sorted(self.offers, key=lambda name: -self.host_counts[name])
            names = (name for name in commonest if (self.offers[name] & hosts).any())
            self._beside[classes] = tuple(sorted({*classes, *islice(names, _MOST_CLASSES)}))
        return self._beside[classes]

    def free(self, classes: tuple[str, ...], hosts: Rows) -> Floats:
        """By class and host. An overcommitted host has nothing free."""
        free, stocks = np.empty((len(classes), len(hosts))), self.columns.stocks
        for index, name in enumerate(classes):
            free[index] = stocks[name].tree_free.take(hosts)
        return np.maximum(free, 0.0, out=free)

    def everywhere(self, classes: tuple[str, ...]) -> bool:
        return self._everywhere.issuperset(classes)

    def offered(self, classes: tuple[str, ...], hosts: Rows) -> Mask | None:
        """By class and host, whether the host has the class; None if the fleet's hosts all do."""
        if self.everywhere(classes):
            return None
        return np.array([self.offers[name].take(hosts) for name in classes])

    @cached_property
    def rarity(self) -> Floats | None:
        """For each host, the sum over its classes of the share of hosts that lack the class."""
        if len(self._everywhere) == len(self.offers):
            return None
        rarity = np.zeros(len(self.columns))
        for name, offers in self.offers.items():
            rarity += offers * (1 - self.host_counts[name] / max(len(self.hosts), 1))
        return rarity

    def width(self, hosts: Rows) -> int:
        """The most providers in any of these hosts' trees."""
        if not self.columns.children:
            return 1
        return int(self._trees[2].take(hosts).max(initial=1))

    def providers(self, hosts: Rows) -> tuple[Rows, Mask]:
        """Each host's providers as a column, oldest first, and which entries are not padding."""
        by_root, starts, sizes = self._trees
        steps = np.arange(self.width(hosts))[:, None]
        return by_root.take(starts.take(hosts) + steps, mode="clip"), steps < sizes.take(hosts)

    @cached_property
    def _trees(self) -> tuple[Rows, Rows, Rows]:
        root = self.columns.root
        sizes = np.bincount(root, minlength=len(root))
        return np.argsort(root, kind="stable"), np.cumsum(sizes) - sizes, sizes
