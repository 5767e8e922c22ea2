"""Keeping up with a Placement that is in use, without reading all of it again.

A provider's generation rises when an allocation is made on it, but not when one leaves. So the
caller names the consumers that may have left, and a few providers are read again in every round.
"""

from collections.abc import Collection, Iterable
from typing import Any

import msgspec
from msgspec import Struct

from berth.integrations.openstack.placement.client import Placement
from berth.integrations.openstack.placement.reader import read_consumer, read_provider
from berth.model.demand import Resources
from berth.model.limits import MAX_TREE_DEPTH
from berth.model.names import SHARED
from berth.model.placement_dump import ConsumerEntry, ProviderEntry
from berth.model.records import Allocations

_ROUNDS_A_SWEEP = 60  # Every provider is read again within this many rounds.


class _HeldOnProvider(Struct, gc=False):
    resources: Resources


class Holdings(Struct, frozen=True):
    """The providers, and what each consumer holds. `consumers` has those that were read singly."""

    providers: dict[str, ProviderEntry] = {}
    allocations: dict[str, Allocations] = {}
    consumers: dict[str, ConsumerEntry] = {}

    def root(self, uuid: str) -> str:
        for _ in range(MAX_TREE_DEPTH):
            if (parent := self.providers[uuid].parent) not in self.providers:
                break
            uuid = parent or uuid
        return uuid

    def hosts(self, allocations: Allocations) -> set[str]:
        """The root providers behind some allocations. A shared pool is no host."""
        return {self.root(u) for u in allocations if SHARED not in self.providers[u].traits}


def in_turn(items: Iterable[str], round_number: int, each_round: int) -> list[str]:
    """This round's share of some items, such that each has its turn."""
    ordered = sorted(items)
    turns = max(-(-len(ordered) // each_round), 1)
    return ordered[round_number % turns :: turns]


def read_holdings(placement: Placement, earlier: Holdings, round_number: int) -> Holdings:
    """Read the providers that are new or changed, and those whose turn it is."""
    with placement.expecting_its_replies():
        entries = placement.get("/resource_providers")["resource_providers"]
        listed = {entry["uuid"]: entry for entry in entries}
        swept = set(in_turn(listed, round_number, len(listed) // _ROUNDS_A_SWEEP + 1))
        providers = {
            uuid: known
            for uuid, known in earlier.providers.items()
            if uuid in listed and uuid not in swept and _is_unchanged(known, listed[uuid])
        }
        allocations = {c: _on(held, providers) for c, held in earlier.allocations.items()}
        due = [entry for uuid, entry in listed.items() if uuid not in providers]
        read = placement.each(
            "reading providers",
            lambda entry: read_provider(placement, entry, earlier.providers.get(entry["uuid"])),
            due,
        )
        for uuid, provider, holders in filter(None, read):
            providers[uuid] = provider
            for consumer, held in msgspec.convert(holders, dict[str, _HeldOnProvider]).items():
                allocations[consumer] = allocations.get(consumer, {}) | {uuid: held.resources}
    return _whole(providers, allocations, earlier.consumers)


def with_consumers_read(placement: Placement, holdings: Holdings, ids: Collection[str]) -> Holdings:
    """Ask for these consumers singly, which gives each one's allocations as of one moment."""
    with placement.expecting_its_replies():
        read = placement.each("reading consumers", lambda id_: read_consumer(placement, id_), ids)
    found = dict(zip(ids, read, strict=True))
    allocations = holdings.allocations | {
        id_: _on(entry.allocations, holdings.providers) if entry else {}
        for id_, entry in found.items()
    }
    consumers = holdings.consumers | {id_: entry for id_, entry in found.items() if entry}
    return _whole(holdings.providers, allocations, consumers)


def _is_unchanged(known: ProviderEntry, entry: dict[str, Any]) -> bool:
    listed = entry["generation"], entry["name"], entry["parent_provider_uuid"]
    return (known.generation, known.name, known.parent) == listed


def _on(allocations: Allocations, providers: dict[str, ProviderEntry]) -> Allocations:
    if allocations.keys() <= providers.keys():
        return allocations
    return {uuid: amounts for uuid, amounts in allocations.items() if uuid in providers}


def _whole(
    providers: dict[str, ProviderEntry],
    allocations: dict[str, Allocations],
    consumers: dict[str, ConsumerEntry],
) -> Holdings:
    """Without the consumers that hold nothing."""
    held = {id_: each for id_, each in allocations.items() if each}
    return Holdings(providers, held, {id_: c for id_, c in consumers.items() if id_ in held})
