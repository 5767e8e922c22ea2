"""The options in nova.conf that decide where Nova may put an instance."""

from collections.abc import Iterable
from pathlib import Path

import os_resource_classes
import os_traits
from msgspec import Struct

from berth.files.nova_conf import NovaConf
from berth.model.errors import Invalid, quoted
from berth.model.names import STANDARD_CLASSES, STANDARD_TRAITS
from berth.model.nova_settings import NovaSettings, PciAlias
from berth.model.numa import DevicePolicy
from berth.model.validation import convert, decode_json

_DEFAULT_FILTERS = (
    "ComputeFilter",
    "ComputeCapabilitiesFilter",
    "ImagePropertiesFilter",
    "ServerGroupAntiAffinityFilter",
    "ServerGroupAffinityFilter",
)
_PREFILTERS = (
    "enable_isolated_aggregate_filtering",
    "limit_tenants_to_placement_aggregate",
    "placement_aggregate_required_for_tenants",
    "query_placement_for_image_type_support",
    "image_metadata_prefilter",
)


class _AliasOption(Struct):
    """One value of `[pci] alias`."""

    name: str
    vendor_id: str = ""
    product_id: str = ""
    resource_class: str = ""
    traits: str = ""
    numa_policy: DevicePolicy = "legacy"


def read_nova_settings(paths: Iterable[Path]) -> NovaSettings:
    """Read the files of nova-scheduler and nova-api. What they leave out has Nova's default."""
    conf = NovaConf(paths)
    filters = conf.items("filter_scheduler", "enabled_filters")
    counted = conf.flag("filter_scheduler", "pci_in_placement")
    aliases = map(_alias, conf.every("pci", "alias") if counted else [])
    options = {
        "enabled_filters": _DEFAULT_FILTERS if filters is None else list(filter(None, filters)),
        "pci_aliases": list({alias.name: alias for alias in aliases}.values()),
        **{name: bool(conf.flag("scheduler", name)) for name in _PREFILTERS},
    }
    return convert(options, NovaSettings)


def _alias(text: str) -> PciAlias:
    try:
        option = decode_json(text.encode(), _AliasOption)
        if not option.resource_class and not (option.vendor_id and option.product_id):
            raise Invalid("Give it a resource_class, or a vendor_id and a product_id.")
    except Invalid as error:
        raise Invalid(f"nova.conf: [pci] alias {quoted(text)}: {error}") from None
    name = (option.resource_class or f"PCI_{option.vendor_id}_{option.product_id}").upper()
    if name not in STANDARD_CLASSES and not name.startswith("CUSTOM_"):
        name = os_resource_classes.normalize_name(name)
    traits = sorted(map(_trait, filter(None, option.traits.split(","))))
    return PciAlias(option.name.strip(), name, tuple(traits), option.numa_policy)


def _trait(name: str) -> str:
    if name in STANDARD_TRAITS or name.upper().startswith("CUSTOM_"):
        return name.upper()
    return str(os_traits.normalize_name(name))
