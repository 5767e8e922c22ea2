"""Read all that a Placement API holds."""

from typing import Any

import msgspec

from berth.integrations.placement.peer import Peer
from berth.model.errors import BerthError
from berth.model.ledger import ConsumerEntry, Ledger, ProviderEntry
from berth.model.names import is_custom

_PARTS = ("inventories", "traits", "aggregates", "allocations")


def read_ledger(peer: Peer) -> Ledger:
    """What is deleted during the reading is left out."""
    try:
        return _read(peer)
    except (KeyError, TypeError, AttributeError, msgspec.ValidationError) as error:
        raise BerthError(f"{peer.name} gave a reply that is not Placement's: {error!r}") from None


def _read(peer: Peer) -> Ledger:
    listed = peer.get("/resource_providers")["resource_providers"]
    providers, holders = {}, {}
    for found in peer.each("reading providers", lambda entry: _provider(peer, entry), listed):
        if found:
            uuid, providers[uuid], allocations = found
            holders.update(allocations)
    found_consumers = peer.each("reading consumers", lambda uuid: _consumer(peer, uuid), holders)
    consumers = {
        uuid: consumer
        for uuid, consumer in zip(holders, found_consumers, strict=True)
        # One that has just moved to a new provider is left for the comparison to report.
        if consumer and consumer.allocations.keys() <= providers.keys()
    }
    # Names come last, so that they include any that the providers have just begun to use.
    classes = (entry["name"] for entry in peer.get("/resource_classes")["resource_classes"])
    traits = peer.get("/traits?name=startswith:CUSTOM_")["traits"]
    return Ledger(tuple(filter(is_custom, classes)), tuple(sorted(traits)), providers, consumers)


def _provider(peer: Peer, entry: dict[str, Any]) -> tuple[str, ProviderEntry, Any] | None:
    fields = {
        "name": entry["name"],
        "parent": entry["parent_provider_uuid"],
        "generation": entry["generation"],
    }
    for part in _PARTS:
        reply = peer.get(f"/resource_providers/{entry['uuid']}/{part}")
        if reply is None:
            return None
        fields[part] = reply[part]
    allocations = fields.pop("allocations")
    return entry["uuid"], msgspec.convert(fields, ProviderEntry), allocations


def _consumer(peer: Peer, uuid: str) -> ConsumerEntry | None:
    reply = peer.get(f"/allocations/{uuid}")
    if not reply["allocations"]:
        return None
    kind = reply.get("consumer_type")
    fields = {
        "project": reply["project_id"],
        "user": reply["user_id"],
        "allocations": {key: held["resources"] for key, held in reply["allocations"].items()},
        "generation": reply["consumer_generation"],
        "consumer_type": None if kind == "unknown" else kind,
    }
    return msgspec.convert(fields, ConsumerEntry)
