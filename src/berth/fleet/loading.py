"""Taking in a whole fleet at once. Work that like records have in common is done once."""

import sys
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import msgspec
from msgspec.structs import force_setattr

from berth.fleet.bookings import share_memory
from berth.model.records import Inventory, Membership, Provider, Record, Server

Tables = dict[type[Record], dict[str, Any]]

_encode = msgspec.json.Encoder().encode


@lru_cache(maxsize=16_384)
def shared(names: frozenset[str]) -> frozenset[str]:
    """Like hosts hold one set of traits, or of aggregates, between them."""
    return names


def fill(tables: Tables, records: Iterable[Record]) -> list[list[Server]]:
    """File records by kind and id. Return the servers in lots that differ only in where they are.

    Equal values are shared as the records arrive, so that the copies never exist all at once.
    """
    lots: defaultdict[bytes, list[Server]] = defaultdict(list)
    inventories: dict[tuple[tuple[str, Inventory], ...], dict[str, Inventory]] = {}
    for record in records:
        tables[type(record)][record.id] = record
        if isinstance(record, Server):
            lot = lots[_encode((record.demand, *record.allocations.values()))]
            lot.append(record)
            share_memory(record, lot[0].demand, lot[0].allocations.values())
        elif isinstance(record, Provider):
            own = record.inventories
            force_setattr(record, "inventories", inventories.setdefault(tuple(own.items()), own))
            force_setattr(record, "traits", shared(record.traits))
            if record.aggregates:
                force_setattr(record, "aggregates", shared(record.aggregates))
        elif isinstance(record, Membership):
            force_setattr(record, "group", sys.intern(record.group))
    servers = tables[Server]
    if sum(map(len, lots.values())) == len(servers):
        return list(lots.values())
    latest = ([server for server in lot if servers[server.id] is server] for lot in lots.values())
    return [list({server.id: server for server in lot}.values()) for lot in latest if lot]
