"""What each instance of a cloud needs of a host, and which of its needs the cloud's APIs hide."""

from collections.abc import Iterator

import msgspec
from msgspec import UNSET
from msgspec.structs import replace

from berth.fleet.nova.flavors import NovaFlavor, found_demand
from berth.integrations.openstack.compute import ComputeFlavor, ImageReference, Instance
from berth.integrations.openstack.reading import OpenStackReading
from berth.model.demand import Demand, Part
from berth.model.names import DISABLED
from berth.model.nova_settings import NovaSettings
from berth.model.records import Allocations

_HIDDEN_SPECS = "Nova's policy hides the flavor's extra specs. Follow the cloud as an admin."
_NO_IMAGE = (
    "Its image cannot be read from Glance, and may require a trait that only some hosts have."
)
_FROM_VOLUME = "It boots from a volume, whose image may require a trait that only some hosts have."
_HINTS_UNDERSTOOD = {"group", "_nova_check_type"}


def nova_flavor(flavor: ComputeFlavor) -> NovaFlavor:
    """The API spells a flavor in two ways, for the catalog and for an instance."""
    ephemeral = flavor.ephemeral or flavor.listed_ephemeral
    sizes = flavor.vcpus, flavor.ram, flavor.disk, ephemeral, int(flavor.swap or 0)
    return NovaFlavor(*sizes, flavor.extra_specs or {})


def flavor_demand(
    flavor: ComputeFlavor,
    settings: NovaSettings,
    image: dict[str, object] | None = None,
    zone: str | None = None,
    *,
    from_volume: bool = False,
) -> Demand:
    """What an instance of this flavor needs, with a note if its extra specs are hidden."""
    sizes = nova_flavor(flavor)
    demand = found_demand(sizes, settings, image=image, zone=zone, from_volume=from_volume)
    return _noting(demand, _HIDDEN_SPECS) if flavor.extra_specs is None else demand


class InstanceNeeds:
    """Works out each kind of instance once: a cloud has many instances and few kinds."""

    def __init__(self, reading: OpenStackReading, settings: NovaSettings) -> None:
        self._reading, self._settings = reading, settings
        self._flavors: dict[bytes, ComputeFlavor | None] = {}
        self._demands: dict[object, Demand] = {}
        providers = reading.holdings.providers
        traits = {providers[id_].traits for id_ in reading.hypervisors.keys() & providers.keys()}
        self._everywhere = frozenset.intersection(*traits or [frozenset()]) | {DISABLED}

    def flavor(self, instance: Instance) -> ComputeFlavor | None:
        """The instance's own copy. None if its cell is down and Nova has none to show."""
        text = bytes(instance.flavor)
        if text not in self._flavors:
            known = text != b"{}"
            self._flavors[text] = msgspec.json.decode(text, type=ComputeFlavor) if known else None
        return self._flavors[text]

    def demand(self, instance: Instance, held: Allocations) -> Demand | None:
        """What Nova would ask for in moving an instance that has `held` on its host."""
        flavor = self.flavor(instance)
        if flavor is None:
            return None
        # An older Nova does not tell whether a zone was requested, so Berth takes it that one was.
        zone = instance.zone if instance.requested_zone is UNSET else instance.requested_zone
        kind = bytes(instance.flavor), msgspec.json.encode(instance.image), zone
        if kind not in self._demands:
            self._demands[kind] = flavor_demand(
                flavor,
                self._settings,
                image=self._image(instance),
                zone=zone or None,
                from_volume=not instance.image,
            )
        demand = _with_unexplained(self._demands[kind], held)
        return _noting(demand, *self._hidden(instance, held))

    def _image(self, instance: Instance) -> dict[str, object]:
        """Nova shows the properties that the instance was built with, but not its traits."""
        if not isinstance(instance.image, ImageReference):
            return {}
        now = self._reading.images.get(instance.image.id) or {}
        if instance.image.properties is None:
            return dict(now)
        kept = {k: v for k, v in now.items() if k.startswith("trait:") or k == "disk_format"}
        return instance.image.properties | kept

    def _hidden(self, instance: Instance, held: Allocations) -> Iterator[str]:
        reading, image = self._reading, instance.image
        if not isinstance(image, ImageReference) or reading.images.get(image.id) is None:
            # Whatever the image requires, the present host has it.
            providers = reading.holdings.providers
            if any(
                providers[id_].traits - self._everywhere for id_ in reading.holdings.hosts(held)
            ):
                yield _NO_IMAGE if image else _FROM_VOLUME
        for hint in sorted((instance.scheduler_hints or {}).keys() - _HINTS_UNDERSTOOD):
            yield f"It has the scheduler hint {hint}, which Berth does not model."


def _with_unexplained(demand: Demand, held: Allocations) -> Demand:
    """Add the classes that no flavor or image asked for, such as a port's bandwidth."""
    asked = demand.totals()
    more = [{n: a for n, a in amounts.items() if n not in asked} for amounts in held.values()]
    if not any(more):
        return demand
    names = ", ".join(sorted({name for amounts in more for name in amounts}))
    parts = (*demand.parts, *(Part(amounts) for amounts in more if amounts))
    return _noting(
        replace(demand, parts=parts, isolate=demand.isolate and len(demand.parts) > 1),
        f"It holds {names} for a port or a device, whose traits Berth cannot see.",
    )


def _noting(demand: Demand, *sentences: str) -> Demand:
    return replace(demand, unverified=(*demand.unverified, *sentences)) if sentences else demand
