"""The extra specs that ask for virtual hardware, and the traits and resources that Nova derives."""

import re
from collections import Counter

import os_resource_classes

from berth.fleet.nova.needs import Needs, Specs, is_true, one_of
from berth.model.demand import Part, TraitFilter
from berth.model.errors import Invalid, quoted
from berth.model.limits import MAX_PARTS
from berth.model.nova_settings import NovaSettings

PCI_ALIAS = "pci_passthrough:alias"
TPM_VERSION = "hw:tpm_version"
TPM_SECRET = "hw:tpm_secret_security"
TPM_SECRET_TRAITS = {
    name: f"COMPUTE_SECURITY_TPM_SECRET_SECURITY_{name.upper()}"
    for name in ("user", "host", "deployment")
}

# For each spec, the trait condition that each of its values sets.
_BY_VALUE: dict[str, dict[str, str | None]] = {
    "hw:cpu_thread_policy": {
        "prefer": None,
        "isolate": "!HW_CPU_HYPERTHREADING",
        "require": "HW_CPU_HYPERTHREADING",
    },
    "hw:maxphysaddr_mode": {
        "passthrough": "COMPUTE_ADDRESS_SPACE_PASSTHROUGH",
        "emulate": "COMPUTE_ADDRESS_SPACE_EMULATED",
    },
    "os:secure_boot": {
        **dict.fromkeys(("disabled", "optional")),
        "required": "COMPUTE_SECURITY_UEFI_SECURE_BOOT",
    },
}
_ENCRYPTION_TRAITS = {
    "amd-sev": "HW_CPU_X86_AMD_SEV",
    "amd-sev-es": "HW_CPU_X86_AMD_SEV_ES",
    "amd-sev-snp": "HW_CPU_X86_AMD_SEV_SNP",
    "intel-tdx": "HW_CPU_X86_INTEL_TDX",
}
KEYS = frozenset(
    [
        *_BY_VALUE,
        *(PCI_ALIAS, TPM_VERSION, TPM_SECRET, "hw:tpm_model", "hw:pmem", "hw:sound_model"),
        *("hw:mem_encryption", "hw:mem_encryption_model", "hw:virtio_packed_ring"),
        *("hw:ephemeral_encryption", "hw:ephemeral_encryption_format"),
        *("hw:maxphysaddr_bits", "accel:device_profile"),
    ]
)


def read_hardware(specs: Specs, settings: NovaSettings, needs: Needs) -> None:
    """Take in every spec of KEYS."""
    for key, conditions in _BY_VALUE.items():
        if (value := one_of(specs, key, conditions)) and (condition := conditions[value]):
            needs.require(condition)
    if is_true(specs.get("hw:virtio_packed_ring")):
        needs.require("COMPUTE_NET_VIRTIO_PACKED")
    if specs.get("hw:sound_model") == "virtio":
        needs.require("COMPUTE_SOUND_MODEL_VIRTIO")
    if profile := specs.get("accel:device_profile"):
        needs.require("COMPUTE_ACCELERATORS")
        needs.unverified.append(f"Only Cyborg knows the devices of the profile {quoted(profile)}.")
    if bits := specs.get("hw:maxphysaddr_bits"):
        needs.unverified.append(f"Hosts do not report whether they have {bits} address bits.")
    _read_encryption(specs, needs)
    _read_tpm(specs, needs)
    _read_persistent_memory(specs.get("hw:pmem", ""), needs)
    if PCI_ALIAS in specs:
        _read_pci_aliases(specs[PCI_ALIAS], settings, needs)


def _read_encryption(specs: Specs, needs: Needs) -> None:
    if is_true(specs.get("hw:mem_encryption")):
        model = one_of(specs, "hw:mem_encryption_model", _ENCRYPTION_TRAITS) or "amd-sev"
        needs.take("MEM_ENCRYPTION_CONTEXT", 1)
        needs.require(_ENCRYPTION_TRAITS[model])
    if is_true(specs.get("hw:ephemeral_encryption")):
        needs.require("COMPUTE_EPHEMERAL_ENCRYPTION")
        if format_ := one_of(specs, "hw:ephemeral_encryption_format", ("plain", "luks", "luksv2")):
            needs.require(f"COMPUTE_EPHEMERAL_ENCRYPTION_{format_.upper()}")


def _read_tpm(specs: Specs, needs: Needs) -> None:
    version = one_of(specs, TPM_VERSION, ("1.2", "2.0"))
    if version is None:
        return
    model = one_of(specs, "hw:tpm_model", ("tpm-tis", "tpm-crb")) or "tpm-tis"
    if (model, version) == ("tpm-crb", "1.2"):
        raise Invalid(f"tpm-crb needs {TPM_VERSION}=2.0.", field=("hw:tpm_model",))
    needs.require(f"COMPUTE_SECURITY_TPM_{version.replace('.', '_')}")
    needs.require(f"COMPUTE_SECURITY_TPM_{model.removeprefix('tpm-').upper()}")
    if security := one_of(specs, TPM_SECRET, TPM_SECRET_TRAITS):
        needs.require(TPM_SECRET_TRAITS[security])


def _read_persistent_memory(labels: str, needs: Needs) -> None:
    names = (f"PMEM_NAMESPACE_{label}" for label in map(str.strip, labels.split(",")) if label)
    for resource_class, count in Counter(map(os_resource_classes.normalize_name, names)).items():
        needs.take(resource_class, count)


def _read_pci_aliases(requests: str, settings: NovaSettings, needs: Needs) -> None:
    """Each device is a request group of its own, as in Nova."""
    aliases = {alias.name: alias for alias in settings.pci_aliases}
    for request in requests.split(","):
        found = re.fullmatch(r"([^:]+):\s*([0-9]{1,9})", request.strip())
        if found is None:
            raise Invalid("Write ALIAS:COUNT, with commas between several.", field=(PCI_ALIAS,))
        name, count = found[1].strip(), int(found[2])
        if len(needs.devices) + count > MAX_PARTS:
            raise Invalid(f"A server may have {MAX_PARTS} devices at most.", field=(PCI_ALIAS,))
        if alias := aliases.get(name):
            device = Part({alias.resource_class: 1}, TraitFilter(frozenset(alias.traits)))
            needs.devices += [device] * count
            needs.device_policies.add(alias.numa_policy)
        else:
            needs.unverified.append(
                f"Devices of the PCI alias {quoted(name)} are not counted. If Nova has "
                "pci_in_placement, give its nova.conf to `berth nova configure`."
            )
