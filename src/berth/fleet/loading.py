"""Taking in a whole fleet at once. Work that like records have in common is done once."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import chain, groupby, islice, pairwise
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec.structs import force_setattr

from berth.fleet.index.bookings import share_memory
from berth.fleet.index.columns import Columns
from berth.model.demand import Resources
from berth.model.records import Group, Inventory, Membership, Provider, Record, Server

Tables = dict[type[Record], dict[str, Any]]
_Inventories = dict[tuple[tuple[str, Inventory], ...], dict[str, Inventory]]

_PAGE = 250
_id_of, _allocations_of = attrgetter("id"), attrgetter("allocations")
_encode = msgspec.json.Encoder().encode


@lru_cache(maxsize=16_384)
def shared(names: frozenset[str]) -> frozenset[str]:
    """Like hosts hold one set of traits, or of aggregates, between them."""
    return names


class Lot(NamedTuple):
    """Servers that differ only in where they are. `providers` has those of each in turn."""

    example: Server
    amounts: tuple[Resources, ...]
    ids: list[str]
    providers: list[str]


class Servers:
    """Servers, sorted for the indexes as they arrive: a second pass would wait for memory."""

    def __init__(self) -> None:
        self.lots: dict[bytes, Lot] = {}
        self.by_project: defaultdict[str, list[Server]] = defaultdict(list)
        # The table of all interned text is too large to stay in the processor's cache.
        self._intern = cache(sys.intern)

    def add(self, servers: list[Server]) -> None:
        lots, by_project = self.lots, self.by_project
        providers = chain.from_iterable(map(_allocations_of, servers))
        # In one go, so that the processor can wait for several of these look-ups at once.
        interned = iter(list(map(sys.intern, providers)))
        for server in servers:
            key = _encode((server.demand, *server.allocations.values()))
            if (lot := lots.get(key)) is None:
                lot = lots[key] = Lot(server, tuple(server.allocations.values()), [], [])
            example, amounts, ids, held = lot
            allocations = {}
            for own in amounts:
                allocations[next(interned)] = own
            share_memory(server, example.demand, allocations, self._intern)
            ids.append(server.id)
            held += allocations
            by_project[server.project].append(server)


def fill(tables: Tables, records: Iterable[Record]) -> Servers:
    """File records by kind and id. Of two with one id, the later counts.

    Equal values are shared as the records arrive, so that the copies never exist all at once.
    """
    servers = Servers()
    inventories: _Inventories = {}
    shared_rules = cache(lambda rules: rules)
    for kind, run in groupby(records, type):
        for page in _pages(run):
            if kind is Server:
                servers.add(page)
            elif kind is Provider:
                _share_between(page, inventories)
            elif kind is Membership:
                _share_ids(page, tables[Server])
            elif kind is Group:
                for group in page:
                    force_setattr(group, "project", sys.intern(group.project))
                    force_setattr(group, "user", sys.intern(group.user))
                    force_setattr(group, "rules", shared_rules(group.rules))
            tables[kind].update(zip(map(_id_of, page), page, strict=True))
    if sum(len(lot.ids) for lot in servers.lots.values()) > len(tables[Server]):
        return fill(tables, list(tables[Server].values()))
    return servers


def book(lots: Iterable[Lot], columns: Columns) -> dict[str, list[str]]:
    """Count the lots' use in the columns. Return the ids of the servers on each provider."""
    ids: list[str] = []
    places = [np.zeros(0, np.intp)]
    for lot in lots:
        rows = np.fromiter(map(columns.rows.__getitem__, lot.providers), np.intp)
        for part, amounts in enumerate(lot.amounts):
            places.append(rows[part :: len(lot.amounts)])
            columns.use_many(places[-1], amounts)
            ids += lot.ids
    rows = np.concatenate(places)
    in_order = np.array(ids, object).take(rows.argsort())
    spans = pairwise([0, *np.bincount(rows).cumsum().tolist()])
    return {
        columns.provider(row).id: in_order[start:end].tolist()
        for row, (start, end) in enumerate(spans)
        if start < end
    }


def _pages(records: Iterator[Record]) -> Iterator[list[Any]]:
    return iter(lambda: list(islice(records, _PAGE)), [])


def _share_ids(memberships: list[Membership], servers: dict[str, Server]) -> None:
    for membership in memberships:
        force_setattr(membership, "id", servers.get(membership.id, membership).id)
        force_setattr(membership, "group", sys.intern(membership.group))


def _share_between(providers: list[Provider], inventories: _Inventories) -> None:
    for provider in providers:
        own = provider.inventories
        force_setattr(provider, "inventories", inventories.setdefault(tuple(own.items()), own))
        force_setattr(provider, "traits", shared(provider.traits))
        if provider.aggregates:  # Any empty set but the default itself would be written out.
            force_setattr(provider, "aggregates", shared(provider.aggregates))
