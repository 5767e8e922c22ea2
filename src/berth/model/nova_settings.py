"""What a cloud's nova.conf says about scheduling. It is stored, so add fields with defaults."""

from typing import Annotated

from msgspec import Meta, Struct

from berth.model.limits import MAX_CONDITIONS, MAX_NAME
from berth.model.numa import DevicePolicy

_Word = Annotated[str, Meta(min_length=1, max_length=MAX_NAME)]
_Words = Annotated[tuple[_Word, ...], Meta(max_length=MAX_CONDITIONS)]

AGGREGATE_SPECS_FILTER = "AggregateInstanceExtraSpecsFilter"
AGGREGATE_IMAGE_FILTER = "AggregateImagePropertiesIsolation"
CAPABILITIES_FILTER = "ComputeCapabilitiesFilter"
FLAVOR_NAME_FILTER = "AggregateTypeAffinityFilter"
IMAGE_FILTER = "ImagePropertiesFilter"
TENANT_FILTER = "AggregateMultiTenancyIsolation"

# Berth does what these do, or names the spec or hint of theirs that it cannot check.
_ACCOUNTED_FOR = (
    *(AGGREGATE_SPECS_FILTER, AGGREGATE_IMAGE_FILTER, CAPABILITIES_FILTER, FLAVOR_NAME_FILTER),
    *(IMAGE_FILTER, TENANT_FILTER, "AllHostsFilter", "AvailabilityZoneFilter", "ComputeFilter"),
    *("NUMATopologyFilter", "PciPassthroughFilter"),
    *("ServerGroupAffinityFilter", "ServerGroupAntiAffinityFilter"),
    *("DifferentHostFilter", "JsonFilter", "SameHostFilter", "SimpleCIDRAffinityFilter"),
)


class PciAlias(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """The devices that a name in `pci_passthrough:alias` stands for, as Placement counts them."""

    name: _Word
    resource_class: _Word
    traits: _Words = ()
    numa_policy: DevicePolicy = "legacy"


class NovaSettings(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Nova's scheduler options, under their own names.

    Until Berth is told, `enabled_filters` is None, and it takes aggregates and specs to mean what
    they say. `pci_aliases` is empty unless Nova has `pci_in_placement`.
    """

    enabled_filters: _Words | None = None
    enable_isolated_aggregate_filtering: bool = True
    limit_tenants_to_placement_aggregate: bool = False
    placement_aggregate_required_for_tenants: bool = False
    query_placement_for_image_type_support: bool = False
    image_metadata_prefilter: bool = False
    pci_aliases: Annotated[tuple[PciAlias, ...], Meta(max_length=MAX_CONDITIONS)] = ()

    def may_run(self, filter_name: str) -> bool:
        """Whether Nova runs this filter, or Berth has not been told."""
        return self.enabled_filters is None or filter_name in self.enabled_filters

    def unverified(self) -> tuple[str, ...]:
        """A sentence for each filter that Nova runs on every instance and Berth does not."""
        others = (name for name in self.enabled_filters or () if name not in _ACCOUNTED_FOR)
        return tuple(f"Nova runs {name}, which Berth does not model." for name in others)
