"""Make a Placement API hold a given dump, changing only what differs.

Placement has no transaction that spans calls. Instead, a run may be repeated: it carries on from
whatever it finds.
"""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from msgspec.structs import asdict, replace

from berth.integrations.openstack.placement.client import CONSUMER_TYPES, Placement
from berth.model.errors import Conflict
from berth.model.placement_dump import ConsumerEntry, PlacementDump, ProviderEntry
from berth.model.records import Inventory

_CONSUMERS_PER_CALL = 50


def write_dump(placement: Placement, wanted: PlacementDump, present: PlacementDump) -> None:
    writer = _DumpWriter(placement, wanted, present)
    writer.add_names()
    writer.drop_stale_consumers()
    writer.arrange_providers()
    writer.fill_providers()
    writer.add_consumers()
    writer.drop_stale_names()


class _DumpWriter:
    def __init__(self, placement: Placement, wanted: PlacementDump, present: PlacementDump) -> None:
        self._placement, self._wanted, self._present = placement, wanted, present
        self._generations = {uuid: entry.generation for uuid, entry in present.providers.items()}
        self._kept = {
            uuid
            for uuid, entry in present.consumers.items()
            if replace(entry, generation=0) == self._as_written(wanted.consumers.get(uuid))
        }

    def add_names(self) -> None:
        paths = _name_paths(self._wanted) - _name_paths(self._present)
        self._send_each("adding names", "PUT", sorted(paths))

    def drop_stale_names(self) -> None:
        paths = _name_paths(self._present) - _name_paths(self._wanted)
        self._send_each("removing names", "DELETE", sorted(paths))

    def drop_stale_consumers(self) -> None:
        paths = (f"/allocations/{c}" for c in self._present.consumers if c not in self._kept)
        self._send_each("removing consumers", "DELETE", paths)

    def arrange_providers(self) -> None:
        wanted, present = self._wanted.providers, self._present.providers
        changed = {u for u in wanted.keys() & present if _place(wanted[u]) != _place(present[u])}

        def set_aside(uuid: str) -> None:
            """Free its name and its parent, either of which may be in another's way."""
            parent = present[uuid].parent if present[uuid].parent == wanted[uuid].parent else None
            body = {"name": f"moving {uuid}", "parent_provider_uuid": parent}
            self._placement.write("PUT", f"/resource_providers/{uuid}", body)

        def settle(uuid: str) -> None:
            if uuid in present:
                self._placement.write("PUT", f"/resource_providers/{uuid}", _place(wanted[uuid]))
            else:
                body = _place(wanted[uuid]) | {"uuid": uuid}
                self._placement.write("POST", "/resource_providers", body)

        self._placement.each("moving providers", set_aside, changed, parallel=False)
        for layer in reversed(self._present.layers()):
            stale = (f"/resource_providers/{uuid}" for uuid in layer if uuid not in wanted)
            self._send_each("removing providers", "DELETE", stale)
        for depth, layer in enumerate(self._wanted.layers()):
            due = [uuid for uuid in layer if uuid in changed or uuid not in present]
            self._placement.each(f"adding providers at depth {depth}", settle, due)

    def fill_providers(self) -> None:
        def fill(uuid: str) -> None:
            wanted = self._wanted.providers[uuid]
            present = self._present.providers.get(uuid, ProviderEntry(wanted.name))
            if wanted.inventories != present.inventories:
                self._put_inventories(uuid, wanted.inventories)
            if wanted.traits != present.traits:
                self._put(uuid, "traits", sorted(wanted.traits))
            if wanted.aggregates != present.aggregates:
                self._put(uuid, "aggregates", sorted(wanted.aggregates))

        self._placement.each("filling providers", fill, self._wanted.providers)

    def add_consumers(self) -> None:
        """Placement refuses to overcommit, so such inventories are widened for the while."""
        due = {u: entry for u, entry in self._wanted.consumers.items() if u not in self._kept}
        touched = {uuid for entry in due.values() for uuid in entry.allocations}
        widened = {u: wide for u, wide in _widened(self._wanted).items() if u in touched}
        try:
            self._placement.each(
                "widening", lambda u: self._put_inventories(u, widened[u]), widened
            )
            self._placement.each("adding consumers", self._post, self._batches(due), parallel=False)
        finally:
            true = self._wanted.providers
            self._placement.each(
                "narrowing", lambda u: self._put_inventories(u, true[u].inventories), widened
            )

    def _as_written(self, entry: ConsumerEntry | None) -> ConsumerEntry | None:
        if entry is None:
            return None
        kind = entry.consumer_type if self._placement.version >= CONSUMER_TYPES else None
        return replace(entry, generation=0, consumer_type=kind)

    def _batches(self, consumers: dict[str, ConsumerEntry]) -> list[tuple[int, dict[str, Any]]]:
        """Only a call from before consumer types can make a consumer without one."""
        by_version: dict[int, list[tuple[str, Any]]] = {}
        for uuid, entry in consumers.items():
            body: dict[str, Any] = {
                "allocations": {key: {"resources": use} for key, use in entry.allocations.items()},
                "project_id": entry.project,
                "user_id": entry.user,
                "consumer_generation": None,
            }
            version = CONSUMER_TYPES - 1
            if entry.consumer_type and self._placement.version >= CONSUMER_TYPES:
                version, body["consumer_type"] = CONSUMER_TYPES, entry.consumer_type
            by_version.setdefault(version, []).append((uuid, body))
        return [
            (version, dict(bodies[start : start + _CONSUMERS_PER_CALL]))
            for version, bodies in by_version.items()
            for start in range(0, len(bodies), _CONSUMERS_PER_CALL)
        ]

    def _post(self, batch: tuple[int, dict[str, Any]]) -> None:
        version, body = batch
        self._placement.write("POST", "/allocations", body, version)

    def _send_each(self, task: str, method: str, paths: Iterable[str]) -> None:
        self._placement.each(task, lambda path: self._placement.write(method, path), list(paths))

    def _put_inventories(self, uuid: str, inventories: dict[str, Inventory]) -> None:
        self._put(uuid, "inventories", {name: asdict(one) for name, one in inventories.items()})

    def _put(self, uuid: str, part: str, value: object) -> None:
        path = f"/resource_providers/{uuid}/{part}"

        def put(generation: int) -> Any:
            body = {part: value, "resource_provider_generation": generation}
            return self._placement.write("PUT", path, body)

        reply = None
        with suppress(Conflict):  # Allocations raise the generation too.
            reply = put(self._generations.get(uuid, 0))
        if reply is None and (current := self._placement.get(path)):
            reply = put(current["resource_provider_generation"])
        if reply:
            self._generations[uuid] = reply["resource_provider_generation"]


def _name_paths(dump: PlacementDump) -> set[str]:
    classes = {f"/resource_classes/{name}" for name in dump.classes}
    return classes | {f"/traits/{name}" for name in dump.traits}


def _place(provider: ProviderEntry) -> dict[str, str | None]:
    return {"name": provider.name, "parent_provider_uuid": provider.parent}


def _widened(dump: PlacementDump) -> dict[str, dict[str, Inventory]]:
    """For each provider whose inventories would refuse what it holds, ones that take it all."""
    used: Counter[tuple[str, str]] = Counter()
    tight = set()
    for consumer in dump.consumers.values():
        for uuid, resources in consumer.allocations.items():
            for name, amount in resources.items():
                used[uuid, name] += amount
                inventory = dump.providers[uuid].inventories[name]
                if used[uuid, name] > inventory.capacity or not inventory.allows(amount):
                    tight.add(uuid)
    return {
        uuid: {
            name: Inventory(one.total, allocation_ratio=used[uuid, name] // one.total + 1)
            for name, one in dump.providers[uuid].inventories.items()
        }
        for uuid in tight
    }
