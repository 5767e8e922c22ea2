"""A flavor as Nova writes it, and the Demand of an instance made from it."""

import math
from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from berth.fleet.nova.conditions import GROUP_POLICY, field_of
from berth.fleet.nova.hardware import PCI_ALIAS
from berth.fleet.nova.images import with_image
from berth.fleet.nova.needs import above_zero
from berth.fleet.nova.specs import bears_on_scheduling, with_specs
from berth.fleet.nova.zones import with_zone
from berth.model.demand import Demand, Resources, TraitFilter
from berth.model.errors import Invalid, TooLarge
from berth.model.nova_settings import NovaSettings
from berth.model.numa_specs import IncompleteCells

EXTRA_KEY = "nova"  # Where a Flavor's `extra` keeps the NovaFlavor that it was written as.


class NovaFlavor(Struct, frozen=True, omit_defaults=True):
    """`ram` and `swap` are in MB; `disk` and `ephemeral` in GB."""

    vcpus: int = 0
    ram: int = 0
    disk: int = 0
    ephemeral: int = 0
    swap: int = 0
    specs: dict[str, str] = {}

    def sizes(self) -> Resources:
        disk = self.disk + self.ephemeral + math.ceil(self.swap / 1024)
        return {"VCPU": self.vcpus, "MEMORY_MB": self.ram, "DISK_GB": disk}


def nova_demand(
    flavor: NovaFlavor,
    settings: NovaSettings,
    *,
    image: Mapping[str, object] | None = None,
    zone: str | None = None,
    from_volume: bool = False,
) -> Demand:
    """What Nova asks of a host for this flavor, image and requested zone.

    Raises Invalid for a wrong spec, or an image that conflicts with the flavor.
    """
    if from_volume:
        flavor = replace(flavor, disk=0)
        image = {key: value for key, value in (image or {}).items() if key != "disk_format"}
    specs = with_image(flavor.specs, image, settings) if image else flavor.specs
    # Only Nova's hosts report this trait, so a native flavor with the same spec does not need it.
    by_socket = specs.get("hw:pci_numa_affinity_policy") == "socket"
    traits = TraitFilter.parse(["COMPUTE_SOCKET_PCI_NUMA_AFFINITY"] * by_socket)
    plain = Demand(above_zero(flavor.sizes()), traits, unverified=settings.unverified())
    demand = with_specs(plain, specs, settings, (flavor.vcpus, flavor.ram))
    kept = tuple(spec for spec in demand.specs if _outlives_reading(spec[0], demand))
    return with_zone(replace(demand, specs=kept), zone)


def found_demand(
    flavor: NovaFlavor,
    settings: NovaSettings,
    *,
    image: Mapping[str, object] | None = None,
    zone: str | None = None,
    from_volume: bool = False,
) -> Demand:
    """As `nova_demand`, for what a cloud has already: a spec that it would refuse is unverified."""
    specs, properties, notes = dict(flavor.specs), dict(image or {}), []
    while True:
        try:
            demand = nova_demand(
                replace(flavor, specs=specs),
                settings,
                image=properties,
                zone=zone,
                from_volume=from_volume,
            )
        except IncompleteCells as error:
            specs = {k: v for k, v in specs.items() if not k.startswith("hw:numa_")}
            properties = {k: v for k, v in properties.items() if not k.startswith("hw_numa_")}
            notes.append(f"Berth left out the NUMA nodes: {error.message}")
        except (Invalid, TooLarge) as error:
            key = str(error.field[0]) if error.field else ""
            if key in properties:
                del properties[key]
            elif key in specs:
                del specs[key]
            else:
                key, specs, properties = "every spec and image property", {}, {}
            notes.append(f"Berth left out {key}: {error.message}")
        else:
            return replace(demand, unverified=(*demand.unverified, *notes))


def _outlives_reading(key: str, demand: Demand) -> bool:
    """Whether a spec says something that a Demand's other fields do not."""
    if key == GROUP_POLICY:
        return PCI_ALIAS in dict(demand.specs)
    if field_of(key):  # These two also say how to pin.
        return key.endswith((":PCPU", ":HW_CPU_HYPERTHREADING")) and demand.numa is not None
    return bears_on_scheduling(key)
