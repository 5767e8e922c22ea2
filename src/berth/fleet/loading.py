"""Taking in a whole fleet at once. Work that like records have in common is done once."""

import sys
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import msgspec
from msgspec.structs import force_setattr

from berth.fleet.bookings import share_memory
from berth.model.demand import Resources
from berth.model.records import Inventory, Membership, Provider, Record, Server

Tables = dict[type[Record], dict[str, Any]]

_encode = msgspec.json.Encoder().encode


@lru_cache(maxsize=16_384)
def shared(names: frozenset[str]) -> frozenset[str]:
    """Like hosts hold one set of traits, or of aggregates, between them."""
    return names


@dataclass(slots=True)
class Lot:
    """Servers that differ only in where they are. `providers` has those of each in turn."""

    example: Server
    amounts: tuple[Resources, ...]
    providers: list[str]
    count: int = 0


class Servers:
    """Servers, sorted for the indexes as each arrives: a second pass would wait for memory."""

    def __init__(self) -> None:
        self.lots: dict[bytes, Lot] = {}
        self.on_provider: defaultdict[str, list[str]] = defaultdict(list)
        self.by_project: defaultdict[str, list[Server]] = defaultdict(list)

    def add(self, server: Server) -> None:
        key = _encode((server.demand, *server.allocations.values()))
        if (lot := self.lots.get(key)) is None:
            lot = self.lots[key] = Lot(server, tuple(server.allocations.values()), [])
        lot.count += 1
        share_memory(server, lot.example.demand, lot.amounts)
        for provider_id in server.allocations:
            lot.providers.append(provider_id)
            self.on_provider[provider_id].append(server.id)
        self.by_project[server.project].append(server)


def fill(tables: Tables, records: Iterable[Record]) -> Servers:
    """File records by kind and id. Of two with one id, the later counts.

    Equal values are shared as the records arrive, so that the copies never exist all at once.
    """
    servers = Servers()
    inventories: dict[tuple[tuple[str, Inventory], ...], dict[str, Inventory]] = {}
    for record in records:
        tables[type(record)][record.id] = record
        if isinstance(record, Server):
            servers.add(record)
        elif isinstance(record, Provider):
            own = record.inventories
            force_setattr(record, "inventories", inventories.setdefault(tuple(own.items()), own))
            force_setattr(record, "traits", shared(record.traits))
            if record.aggregates:
                force_setattr(record, "aggregates", shared(record.aggregates))
        elif isinstance(record, Membership):
            force_setattr(record, "group", sys.intern(record.group))
    if sum(lot.count for lot in servers.lots.values()) > len(tables[Server]):
        return fill(tables, list(tables[Server].values()))
    return servers
