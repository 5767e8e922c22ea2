"""Providers as NumPy columns: one row each, in creation order."""

from collections import defaultdict, deque
from collections.abc import Iterable, KeysView, Mapping, Sequence
from itertools import islice
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from berth.fleet.index.arrays import Floats, Ints, Mask, Rows, widened
from berth.fleet.index.sharing import Sharing
from berth.fleet.index.stock import Stock
from berth.model.demand import TraitFilter
from berth.model.names import DISABLED, SHARED
from berth.model.records import Inventory, Provider

_NO_ROWS: Rows = np.zeros(0, np.intp)
_SPARE_ROWS = 10_000
_TICKS_REMEMBERED = 64


class Columns:
    """Arrays handed out are views or shared: never write to them.

    A deleted provider leaves an empty row, so that row order stays creation order. The `clock`
    ticks at each change of a row's record or use, so that caches can ask what `changed_since`.

    `down` marks the hosts whose agent has fallen silent. If `flat`, every provider is a host.
    """

    def __init__(self) -> None:
        self.providers: list[Provider | None] = []
        self.rows: dict[str, int] = {}
        self.children: dict[str, set[int]] = {}  # By parent id.
        self.pools: set[int] = set()
        self.stocks: dict[str, Stock] = {}
        self.clock = 0
        self._disordered = False
        self._length = 64
        self._root: Rows = np.zeros(self._length, np.intp)
        self._is_host: Mask = np.zeros(self._length, np.bool_)
        self._down: Mask = np.zeros(self._length, np.bool_)
        self._changed: Ints = np.zeros(self._length, np.int64)
        self._last_changed = deque[int](maxlen=_TICKS_REMEMBERED)  # Rows, the latest first.
        self._trait_bits: dict[str, tuple[int, int]] = {}
        self._trait_words: list[NDArray[np.uint16]] = []
        self._members: dict[str, set[int]] = {}
        self._member_arrays: dict[str, Rows] = {}
        self._vacated: dict[tuple[str, int], int] = {}
        self._regrafted: list[int] = []
        self._trees: dict[int, Rows] = {}
        self._sharing: Sharing | None = None
        self._expose()

    # Reading

    def __len__(self) -> int:
        return len(self.providers)

    @property
    def unsettled(self) -> bool:
        """Whether some roots are out of date until `settle`."""
        return bool(self._regrafted)

    @property
    def worn(self) -> bool:
        """Whether to build them anew: most rows are empty, or an id is back in its former row."""
        return self._disordered or len(self) > 2 * len(self.rows) + _SPARE_ROWS

    def changed_since(self, clock: int) -> list[int]:
        """The rows that have changed since the clock showed that, ascending."""
        size = len(self.providers)
        if (ticks := self.clock - clock) <= len(self._last_changed):
            return sorted({row for row in islice(self._last_changed, ticks) if row < size})
        rows: list[int] = (self._changed[:size] > clock).nonzero()[0].tolist()
        return rows

    def provider(self, row: int) -> Provider:
        provider = self.providers[row]
        assert provider is not None
        return provider

    def root_of(self, provider_id: str) -> int:
        return self._root.item(self.rows[provider_id])

    def subtree(self, row: int) -> list[int]:
        """This row and all below it, parents first."""
        rows = [row]
        for parent in rows:
            rows.extend(sorted(self.children.get(self.provider(parent).id, ())))
        return rows

    def tree(self, root: int) -> Rows:
        """The rows of a root's tree, ascending."""
        if root not in self._trees:
            if self.provider(root).id not in self.children:
                return np.array([root], np.intp)
            self._trees[root] = np.sort(np.array(self.subtree(root), np.intp))
        return self._trees[root]

    def stock(self, name: str) -> Stock:
        """The columns of a class; all zero if no provider ever had it."""
        return self.stocks.get(name) or Stock(self._length)

    def used(self, row: int, name: str) -> int:
        stock = self.stock(name)
        return int(stock.capacity[row] - stock.free[row])

    def free(self, row: int, name: str) -> int:
        return self.stock(name).free.item(row)

    def nothing(self) -> Mask:
        return np.zeros(len(self.providers), np.bool_)

    def offers(self, name: str) -> Mask:
        return self.stock(name).max_unit[: len(self)] > 0

    def fits(self, name: str, amount: int) -> Mask:
        """Which providers can take one more allocation of this size."""
        stock, size = self.stock(name), len(self.providers)
        fits = stock.free[:size] >= amount
        if amount > stock.least_max_unit:
            fits &= stock.max_unit[:size] >= amount
        if stock.has_steps and fits.any():
            fits &= stock.min_unit[:size] <= amount
            fits &= amount % np.maximum(stock.step_size[:size], 1) == 0
        return fits

    def has_any(self, traits: Iterable[str]) -> Mask:
        bits: dict[int, int] = {}
        for word, bit in filter(None, map(self._trait_bits.get, traits)):
            bits[word] = bits.get(word, 0) | bit
        found, size = None, len(self.providers)
        for word, wanted in bits.items():
            having = (self._trait_words[word][:size] & wanted) != 0
            found = having if found is None else found | having
        return self.nothing() if found is None else found

    def ever_had(self, trait: str) -> bool:
        """Whether some provider may have a trait. It is quicker than `has_any`."""
        return trait in self._trait_bits

    def matches(self, traits: TraitFilter) -> Mask:
        """Which providers meet the conditions on their own."""
        found = ~self.has_any(traits.forbidden)
        for options in traits.wanted():
            found &= self.has_any(options)
        return found

    def trees_matching(self, traits: TraitFilter) -> Mask:
        """Which roots meet the conditions, if a trait counts anywhere in a tree."""
        found = ~self.roots_with(self.has_any(traits.forbidden))
        for options in traits.wanted():
            found &= self.roots_with(self.has_any(options))
        return found

    def in_service(self) -> Mask:
        """The hosts that are neither disabled nor down."""
        return self.is_host & ~self.has_any([DISABLED]) & ~self.down

    def aggregate_ids(self) -> KeysView[str]:
        """The aggregates that have members."""
        return self._members.keys()

    def members(self, aggregate_id: str) -> Rows:
        if aggregate_id not in self._members:
            return _NO_ROWS
        if aggregate_id not in self._member_arrays:
            rows = sorted(self._members[aggregate_id])
            self._member_arrays[aggregate_id] = np.array(rows, np.intp)
        return self._member_arrays[aggregate_id]

    def in_any(self, aggregate_ids: Iterable[str]) -> Mask:
        found = self.nothing()
        for aggregate_id in aggregate_ids:
            found[self.members(aggregate_id)] = True
        return found

    def roots_with(self, providers: Mask) -> Mask:
        """The roots whose tree holds one of these providers."""
        if not self.children:
            return providers
        found = self.nothing()
        found[self.root.compress(providers)] = True
        return found

    def roots_served_by(self, providers: Mask) -> Mask:
        """As `roots_with`, adding each tree that shares an aggregate with a pool among them."""
        found = self.roots_with(providers)
        if not self.pools:
            return found
        return found | self.roots_with(self._shares().reached_from(providers))

    def pools_of(self, tree: list[int]) -> list[int]:
        """The pools outside a tree that are shared with it."""
        if not self.pools:
            return []
        joined = frozenset[str]().union(*(self.provider(row).aggregates for row in tree))
        return sorted(self._shares().pools_in(joined).difference(tree))

    def pooled(self, amounts: Ints) -> Floats:
        """For each root, at most how much of these amounts the pools shared with it hold."""
        return np.bincount(self.root, self._shares().sums(amounts), len(self)).astype(np.float64)

    def _shares(self) -> Sharing:
        if self._sharing is None:
            pools = {row: self.provider(row).aggregates for row in self.pools}
            self._sharing = Sharing(pools, self.members)
        return self._sharing

    # Writing: for Fleet only

    def load(self, providers: Sequence[Provider]) -> None:
        """Start with these providers, oldest first: `put` for each, with like ones together."""
        self._widen(max(len(providers), self._length))
        self.providers += providers
        self._root[: len(self)] = np.arange(len(self))
        self.clock += 1
        self._changed[: len(self)] = self.clock
        by_inventory: defaultdict[tuple[str, Inventory], list[int]] = defaultdict(list)
        by_traits: defaultdict[frozenset[str], list[int]] = defaultdict(list)
        for row, provider in enumerate(providers):
            self.rows[provider.id] = row
            self._is_host[row] = _is_host(provider)
            by_traits[provider.traits].append(row)
            for item in provider.inventories.items():
                by_inventory[item].append(row)
            for aggregate_id in provider.aggregates:
                self._members.setdefault(aggregate_id, set()).add(row)
            if provider.parent is not None:
                self.children.setdefault(provider.parent, set()).add(row)
                self._regrafted.append(row)
        for (name, inventory), rows in by_inventory.items():
            roots = np.array(rows, np.intp)
            self._stock_to_write(name).set(roots, roots, inventory)
        for traits, rows in by_traits.items():
            index = np.array(rows, np.intp)
            for trait in traits:
                word, bit = self._trait_bits.get(trait) or self._add_trait(trait)
                self._trait_words[word][index] |= bit
            self.pools.update(rows if SHARED in traits else ())
        self._expose()
        self.settle()

    def use_many(self, rows: Rows, amounts: Mapping[str, int]) -> None:
        """`use` for each row, which may be named many times, while loading."""
        for name, amount in amounts.items():
            self._stock_to_write(name).use_many(rows, self._root[rows], amount)

    def use(self, provider_id: str, amounts: Mapping[str, int], sign: int) -> None:
        row = self.rows[provider_id]
        root, stocks = self._root.item(row), self.stocks
        for name, amount in amounts.items():
            (stocks.get(name) or self._stock_to_write(name)).use(row, root, sign * amount)
        self._touch(row)

    def put(self, old: Provider | None, new: Provider) -> None:
        row = self.rows[new.id] if old else self._take_row(new)
        self.providers[row] = new
        self._disordered |= old is not None and old.number != new.number
        if old is None or _indexed(old) != _indexed(new):  # A claim moves only the generation.
            self._rewrite(row, old or Provider(new.id, new.number, new.name), new)
            self._is_host[row] = _is_host(new)
            self._expose()
        else:
            self._touch(row)

    def delete(self, old: Provider) -> None:
        row = self.rows.pop(old.id)
        self._rewrite(row, old, Provider(old.id, old.number, old.name))
        self.providers[row] = None
        self._is_host[row] = False
        self._root[row] = row
        if row == len(self) - 1:
            self.providers.pop()
        else:
            self._vacated[old.id, old.number] = row  # An undo must find its place again.
        self._expose()

    def set_down(self, provider_id: str, down: bool) -> None:
        row = self.rows[provider_id]
        self._down[row] = down
        self._touch(row)

    def settle(self) -> None:
        """Find the roots of providers with a new parent, now that every parent has arrived."""
        while self._regrafted:
            row = self._regrafted.pop()
            top = self.providers[row] if row < len(self) else None
            if top is None:
                continue
            while top.parent is not None:
                top = self.provider(self.rows[top.parent])
            for below in self.subtree(row):
                for name in self.provider(below).inventories:
                    self.stocks[name].regraft(below, int(self._root[below]), self.rows[top.id])
                self._root[below] = self.rows[top.id]
                self._touch(below)

    def _expose(self) -> None:
        """Call it when rows, trees or pools change. Every decision reads these many times."""
        size = len(self.providers)
        self.root: Rows = self._root[:size]
        self.is_host: Mask = self._is_host[:size]
        self.down: Mask = self._down[:size]
        self.flat = not self.children and not self.pools

    def _rewrite(self, row: int, old: Provider, new: Provider) -> None:
        self._touch(row)
        if old.inventories != new.inventories:
            root = int(self._root[row])
            for name in old.inventories.keys() | new.inventories.keys():
                self._stock_to_write(name).set(row, root, new.inventories.get(name))
        if old.traits is not new.traits:
            for trait in old.traits ^ new.traits:
                word, bit = self._trait_bits.get(trait) or self._add_trait(trait)
                self._trait_words[word][row] ^= bit
            (self.pools.add if SHARED in new.traits else self.pools.discard)(row)
        for aggregate_id in old.aggregates ^ new.aggregates:
            _toggle(self._members, aggregate_id, row)
            self._member_arrays.pop(aggregate_id, None)
        if old.aggregates != new.aggregates or (SHARED in old.traits) != (SHARED in new.traits):
            self._sharing = None
        if old.parent != new.parent:
            for parent in filter(None, (old.parent, new.parent)):
                _toggle(self.children, parent, row)
            self._regrafted.append(row)
            self._trees.clear()

    def _take_row(self, provider: Provider) -> int:
        row = self._vacated.pop((provider.id, provider.number), len(self))
        if row == len(self):
            self.providers.append(None)
        if len(self) > self._length:
            self._widen(self._length * 3 // 2)
        self.rows[provider.id] = self._root[row] = row
        return row

    def _widen(self, length: int) -> None:
        self._length = length
        self._root = widened(self._root, length)
        self._is_host = widened(self._is_host, length)
        self._down = widened(self._down, length)
        self._changed = widened(self._changed, length)
        self._trait_words = [widened(word, length) for word in self._trait_words]
        for stock in self.stocks.values():
            stock.widen(length)

    def _add_trait(self, trait: str) -> tuple[int, int]:
        word, place = divmod(len(self._trait_bits), 16)
        if place == 0:
            self._trait_words.append(np.zeros(self._length, np.uint16))
        self._trait_bits[trait] = word, 1 << place
        return self._trait_bits[trait]

    def _stock_to_write(self, name: str) -> Stock:
        return self.stocks.get(name) or self.stocks.setdefault(name, Stock(self._length))

    def _touch(self, row: int) -> None:
        self.clock += 1
        self._changed[row] = self.clock
        self._last_changed.appendleft(row)


_indexed = attrgetter("inventories", "traits", "aggregates", "parent")


def _is_host(provider: Provider) -> bool:
    return provider.parent is None and SHARED not in provider.traits


def _toggle(index: dict[str, set[int]], key: str, row: int) -> None:
    rows = index.setdefault(key, set())
    rows ^= {row}
    if not rows:
        del index[key]
