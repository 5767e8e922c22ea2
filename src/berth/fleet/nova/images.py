"""An image's properties, folded into a flavor's extra specs by Nova's rules of precedence."""

from collections.abc import Mapping

from berth.fleet.nova.needs import Specs, is_true
from berth.model.errors import Invalid, quoted
from berth.model.names import STANDARD_TRAITS
from berth.model.nova_settings import AGGREGATE_IMAGE_FILTER, IMAGE_FILTER, NovaSettings

# A spec under this scope is a property that an aggregate or a hypervisor may have to match.
IMAGE_SCOPE = "image:"
QEMU_TYPES = ("qemu", "kvm")

_MUST_AGREE = (
    *("hw:tpm_version", "hw:tpm_model", "os:secure_boot", "hw:maxphysaddr_mode", "hw:sound_model"),
    *("hw:pci_numa_affinity_policy", "hw:mem_encryption_model", "hw:ephemeral_encryption_format"),
)
# Nova looks at each of these only if the spec that it refines is on.
_REFINES = {
    "hw:tpm_model": "hw:tpm_version",
    "hw:mem_encryption_model": "hw:mem_encryption",
    "hw:ephemeral_encryption_format": "hw:ephemeral_encryption",
}
_FLAGS = ("hw:mem_encryption", "hw:ephemeral_encryption", "hw:virtio_packed_ring")
_CPU_POLICIES = ("shared", "mixed", "dedicated")
_DEVICE_TRAITS = {
    "hw_cdrom_bus": "COMPUTE_STORAGE_BUS",
    "hw_disk_bus": "COMPUTE_STORAGE_BUS",
    "hw_video_model": "COMPUTE_GRAPHICS_MODEL",
    "hw_vif_model": "COMPUTE_NET_VIF_MODEL",
    "hw_architecture": "HW_ARCH",
    "hw_emulation_architecture": "COMPUTE_ARCH",
    "hw_viommu_model": "COMPUTE_VIOMMU",
}
_OLD_NAMES = {
    "architecture": "hw_architecture",
    "hypervisor_type": "img_hv_type",
    "hypervisor_version_requires": "img_hv_requested_version",
    "vm_mode": "hw_vm_mode",
}
# What Nova compares with a hypervisor's list of guest types, and what every KVM host has.
_ORDINARY_GUEST = {
    "hw_architecture": ("x86_64", "amd64"),
    "hw_vm_mode": ("hvm",),
    "img_hv_type": QEMU_TYPES,
    "img_hv_requested_version": (),
}
_GLANCES_OWN = ("os_hash_", "os_hidden", "os_glance")


def with_image(specs: Specs, image: Mapping[str, object], settings: NovaSettings) -> dict[str, str]:
    """The specs that say, by themselves, what the flavor and the image say together.

    `image` holds properties beside fields such as `disk_format`, as Glance shows them.
    A conflict raises Invalid, with the property as its field.
    """
    properties = {_OLD_NAMES.get(k, k): str(v) for k, v in image.items() if v not in (None, "")}
    merged = dict(specs)
    for name, value in properties.items():
        key = name.replace("_", ":", 1)
        if key in _REFINES and not _is_on(_REFINES[key], specs, properties):
            continue
        if name.startswith("trait:") and value == "required":
            merged[name] = _agreed(name, specs.get(name), value)
        elif (folded := _folded(key, specs.get(key), value, name)) is not None:
            merged[key] = folded
        elif _may_be_matched(name, settings):
            merged[IMAGE_SCOPE + name] = value
    return merged | {f"trait:{trait}": "required" for trait in _traits(properties, settings)}


def unverified_guest_types(specs: Specs, settings: NovaSettings) -> list[str]:
    """Nova's API does not show which kinds of guest a hypervisor can run."""
    return [
        f"Hosts do not report whether they can run an image whose {name} is {quoted(value)}."
        for name, ordinary in _ORDINARY_GUEST.items()
        if (value := specs.get(IMAGE_SCOPE + name))
        and value.lower() not in ordinary
        and settings.may_run(IMAGE_FILTER)
    ]


def _is_on(key: str, specs: Specs, properties: Specs) -> bool:
    values = specs.get(key), properties.get(key.replace(":", "_"))
    return any(map(is_true, values) if key in _FLAGS else values)


def _folded(key: str, flavor: str | None, image: str, name: str) -> str | None:
    """The value that holds for a spec that an image may set too; None for any other."""
    if key in _MUST_AGREE:
        return _agreed(name, flavor, image)
    if key in _FLAGS:
        as_flag = flavor and str(is_true(flavor)).lower()
        return _agreed(name, as_flag, str(is_true(image)).lower())
    if key == "hw:cpu_policy":
        # An image may ask for less pinning than its flavor gives, but not for more.
        known = flavor in _CPU_POLICIES and image in _CPU_POLICIES
        less = known and _CPU_POLICIES.index(image) < _CPU_POLICIES.index(flavor)
        return flavor if less else _agreed(name, flavor, image)
    if key == "hw:cpu_thread_policy":
        return flavor if flavor == "prefer" else _agreed(name, flavor, image)
    if key == "hw:mem_page_size":
        if flavor not in ("any", "large"):
            raise Invalid(f"{name} needs a flavor whose {key} is any or large.", field=(name,))
        return image
    if key.startswith(("hw:numa_nodes", "hw:numa_cpus.", "hw:numa_mem.")):
        if flavor:
            raise Invalid(f"The flavor sets {key}, so the image may not.", field=(name,))
        return image
    return image if key in ("hw:cpu_realtime_mask", "hw:maxphysaddr_bits") else None


def _agreed(name: str, flavor: str | None, image: str) -> str:
    if flavor and flavor != image:
        message = f"The image's {name} is {quoted(image)}, but the flavor says {quoted(flavor)}."
        raise Invalid(message, field=(name,))
    return image


def _may_be_matched(name: str, settings: NovaSettings) -> bool:
    """Nova keeps only the properties that it knows, and those have these prefixes."""
    if name in _ORDINARY_GUEST:
        return True
    known = name.startswith(("hw_", "os_", "img_")) and not name.startswith(_GLANCES_OWN)
    return known and settings.may_run(AGGREGATE_IMAGE_FILTER)


def _traits(properties: Specs, settings: NovaSettings) -> list[str]:
    traits = []
    uefi = properties.get("hw_firmware_type") == "uefi"
    if uefi and is_true(properties.get("hw_firmware_stateless")):
        traits.append("COMPUTE_SECURITY_STATELESS_FIRMWARE")
    if settings.query_placement_for_image_type_support:
        trait = f"COMPUTE_IMAGE_TYPE_{properties.get('disk_format', '').upper()}"
        traits += [trait] if trait in STANDARD_TRAITS else []
    if settings.image_metadata_prefilter:
        devices = {
            f"{prefix}_{properties[name].replace('-', '_').upper()}"
            for name, prefix in _DEVICE_TRAITS.items()
            if name in properties
        }
        # One device without a trait makes Nova ask for none.
        traits += sorted(devices) if devices <= STANDARD_TRAITS else []
    return traits
