"""Read all that a Placement API holds."""

from typing import Any

import msgspec

from berth.integrations.openstack.placement.client import Placement
from berth.model.names import is_custom
from berth.model.placement_dump import ConsumerEntry, PlacementDump, ProviderEntry


def read_dump(placement: Placement, earlier: PlacementDump | None = None) -> PlacementDump:
    """What is deleted during the reading is left out.

    Given an `earlier` reading, whatever a generation shows to be unchanged is taken from it.
    """
    with placement.expecting_its_replies():
        return _read(placement, earlier or PlacementDump())


def _read(placement: Placement, earlier: PlacementDump) -> PlacementDump:
    listed = placement.get("/resource_providers")["resource_providers"]
    providers: dict[str, ProviderEntry] = {}
    holders: dict[str, int] = {}  # Each consumer's generation.
    for found in placement.each(
        "reading providers",
        lambda one: read_provider(placement, one, earlier.providers.get(one["uuid"])),
        listed,
    ):
        if found:
            uuid, providers[uuid], allocations = found
            holders |= {key: held["consumer_generation"] for key, held in allocations.items()}

    def consumer(uuid: str) -> ConsumerEntry | None:
        known = earlier.consumers.get(uuid)
        # One that was deleted and made again has its old generation, but its providers do not.
        if known and known.generation == holders[uuid]:
            held_on = (providers.get(key) == earlier.providers[key] for key in known.allocations)
            if all(held_on):
                return known
        return read_consumer(placement, uuid)

    consumers = {
        uuid: entry
        for uuid, entry in zip(
            holders, placement.each("reading consumers", consumer, holders), strict=True
        )
        # One that has just moved to a new provider is left for the comparison to report.
        if entry and entry.allocations.keys() <= providers.keys()
    }
    # Names come last, so that they include any that the providers have just begun to use.
    classes = (entry["name"] for entry in placement.get("/resource_classes")["resource_classes"])
    traits = placement.get("/traits?name=startswith:CUSTOM_")["traits"]
    return PlacementDump(
        tuple(filter(is_custom, classes)), tuple(sorted(traits)), providers, consumers
    )


def read_provider(
    placement: Placement, entry: dict[str, Any], known: ProviderEntry | None
) -> tuple[str, ProviderEntry, Any] | None:
    """From an entry of the list: its UUID, the provider and its allocations. None if it is gone."""
    fields = {
        "name": entry["name"],
        "parent": entry["parent_provider_uuid"],
        "generation": entry["generation"],
    }
    if known and known.generation == entry["generation"]:
        # The other two parts can change without raising the generation.
        fields |= {"inventories": known.inventories, "traits": known.traits}
    for part in "inventories", "traits", "aggregates", "allocations":
        if part not in fields:
            reply = placement.get(f"/resource_providers/{entry['uuid']}/{part}")
            if reply is None:
                return None
            fields[part] = reply[part]
    allocations = fields.pop("allocations")
    return entry["uuid"], msgspec.convert(fields, ProviderEntry), allocations


def read_consumer(placement: Placement, uuid: str) -> ConsumerEntry | None:
    """None if it holds nothing."""
    reply = placement.get(f"/allocations/{uuid}")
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
