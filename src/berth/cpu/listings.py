"""Read other systems' lists of features: Ironic, VMware, Hyper-V, XenAPI and Nova's `cpu_info`."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from berth.cpu.cpuinfo import cut_off, with_hidden_flags
from berth.cpu.description import Cpu, Machine
from berth.cpu.flags import (
    AMD,
    INTEL,
    X86,
    X86_64,
    arch_name,
    evident_arch,
    flag_set,
    power_features,
    spelling,
    spellings,
    vendor_name,
)
from berth.model.errors import Invalid, quoted
from berth.model.limits import MAX_AMOUNT
from berth.model.validation import decode_json

# All that Windows' feature query can tell.
_HYPER_V = flag_set("3dnow mmx nx pae rdtsc slat sse sse2 sse3 vmx xsave")
# VMware lists only features that a host might lack.
_ALWAYS_ON_X86_64 = flag_set(
    """apic clflush cmov cx8 de fpu fxsr lm mca mce mmx msr mtrr pae pat pge pse pse36 sep sse sse2
    syscall tsc vme"""
)
VMWARE_KEY = re.compile(r"\bcpuid\.(\w+)", re.IGNORECASE)
_VMWARE_VALUE = re.compile(r"(?<![\w.])(0x[0-9a-f]{1,16}|\d{1,20}|true|false)\b", re.IGNORECASE)
_VMWARE_FIRST_COLUMN = re.compile(r"^\W*(\w+)\W*$")
_VMWARE_VALUE_LINE = re.compile(r"^[^\w\n]*value\b.*", re.IGNORECASE | re.MULTILINE)


def read_json(text: str) -> Machine:
    document: Any = decode_json(text.encode(errors="replace"), object)
    objects = list(_objects(document))
    for fields in objects:
        cpu = fields.get("cpu")
        if isinstance(cpu, dict) and "flags" in cpu:
            return Machine(_described(_folded(cpu)), _ironic_totals(fields, objects))
        if isinstance(cpu, dict) and "architecture" in cpu and "features" not in cpu:
            return Machine(_without_flags(cpu), _ironic_totals(fields, objects))
    settings = [
        (match[1], _is_on(str(value)))
        for fields in objects
        for key, value in [(fields.get("key"), fields.get("value")), *fields.items()]
        if (match := VMWARE_KEY.search(str(key))) and value is not None
    ]
    if settings:
        return Machine(_vmware(settings))
    # XenAPI has both, and its `features` are CPUID words in hex.
    for key in ("flags", "features"):
        described = [fields for fields in objects if isinstance(fields.get(key), str | list)]
        if len(described) > 1:
            raise Invalid("This JSON describes several CPUs. Give one host's.")
        if described:
            return Machine(_described(described[0]))
    if isinstance(document, list) and document and not objects:
        return Machine(_described({"flags": document}))
    raise Invalid("This JSON has no CPU `flags` or `features`, and none of VMware's cpuid keys.")


def read_vmware(text: str) -> Cpu:
    """Read `cpuid.NAME` keys. A key's value is on its line, or on a later one called `value`."""
    pieces = VMWARE_KEY.split(text)
    names, between = pieces[1::2], pieces[::2]
    if text.count("[") > text.count("]"):
        raise cut_off("in its list of features")
    if not "".join(between).strip():  # Bare keys, of the features that are on.
        if not text.endswith("\n"):
            raise cut_off("in its list of features")
        return _vmware((name, True) for name in names)
    settings: list[tuple[str, bool | None]] = []
    for index, name in enumerate(names):
        before, after = between[index], between[index + 1]
        places = [after.partition("\n")[0], *_VMWARE_VALUE_LINE.findall(after)]
        if "\n" in before or index == 0:
            places += _VMWARE_FIRST_COLUMN.findall(before.rpartition("\n")[2])
        value = next((on for on in map(_is_on, places) if on is not None), None)
        if settings and settings[-1][0] == name and None in (value, settings[-1][1]):
            earlier = settings.pop()[1]  # The same name, as `key` and as `featureName`.
            value = earlier if value is None else value
        settings.append((name, value))
    for name, value in settings:
        if value is None:
            raise Invalid(
                f"{quoted(f'cpuid.{name}')} has no value such as 0 or 1. "
                "The text is cut off, or lacks that column."
            )
    return _vmware(settings)


def read_words(text: str) -> Cpu:
    """Read a bare list of flags."""
    cpu = _described({"flags": text})
    if not text.endswith("\n"):
        raise cut_off("in its list of flags")
    return cpu


def _described(fields: dict[str, Any]) -> Cpu:
    def text(*keys: str) -> str:
        return next((fields[key] for key in keys if isinstance(fields.get(key), str)), "")

    flags = fields.get("flags", fields.get("features"))
    words = list(flag_set(flags)) if isinstance(flags, str) else flags
    if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
        raise Invalid("The CPU's flags must be a list of names.")
    model = text("model_name", "modelname", "model")
    features = spellings(words) | power_features(model)
    if not features:
        raise Invalid("The CPU's list of flags is empty: the probe that made it failed.")
    vendor = vendor_name(text("vendor")) or _vendor_in(model)
    arch = arch_name(text("architecture", "arch")) or evident_arch(features, vendor)
    if arch is None:
        raise Invalid(
            "This names no flags of an architecture that Berth knows. Give /proc/cpuinfo, "
            "libvirt's capabilities, Ironic's inventory, or a CPU's whole list of features."
        )
    topology = fields.get("topology")
    threads = _amount(topology.get("threads")) if isinstance(topology, dict) else 0
    cpu = Cpu(arch, features, vendor, model or None, threads > 1 if threads else None)
    return _hyper_v(cpu) if arch in X86 and features <= _HYPER_V else with_hidden_flags(cpu)


def _without_flags(fields: dict[str, Any]) -> Cpu:
    """Ironic's inspection by Redfish gives a model and an architecture, which may be empty."""
    model = str(fields.get("model_name") or "")
    vendor = _vendor_in(model)
    arch = arch_name(str(fields["architecture"] or "")) or evident_arch(frozenset(), vendor)
    if arch is None:
        raise Invalid("This inventory has neither CPU flags nor an architecture. Inspect in band.")
    note = "This inventory lists no CPU flags, so its traits are not known. Inspect in band."
    return Cpu(arch, frozenset(), vendor, model or None, covers=frozenset(), notes=(note,))


def _vendor_in(model: str) -> str | None:
    named = re.search(r"\b(intel|amd)\b", model, re.IGNORECASE)
    return vendor_name(named[1]) if named else None


def _hyper_v(cpu: Cpu) -> Cpu:
    features = cpu.features
    if cpu.vendor == AMD and "vmx" in features:  # Windows' name for either vendor's kind.
        features = features - {"vmx"} | {"svm"}
    note = "Hyper-V's feature query does not show AVX, AES or anything newer."
    return replace(cpu, features=features, covers=_HYPER_V | features, notes=(note,))


def _vmware(settings: Iterable[tuple[str, bool | None]]) -> Cpu:
    on: set[str] = set()
    off: set[str] = set()
    for name, value in settings:
        (on if value else off).add(spelling(name))
    # A mask, or another host in the same listing, may turn off what one line turns on.
    features = (on | _ALWAYS_ON_X86_64) - off
    vendor = INTEL if "intel" in features else AMD if "amd" in features else None
    return with_hidden_flags(Cpu(X86_64, frozenset(features - {"intel", "amd"}), vendor))


def _is_on(text: str) -> bool | None:
    value = _VMWARE_VALUE.search(text)
    return None if value is None else value[1].lower().strip("0x") not in ("", "false")


def _ironic_totals(inventory: dict[str, Any], objects: list[dict[str, Any]]) -> dict[str, int]:
    def number(holder: object, key: str, unit: int = 1) -> int:
        return _amount(holder.get(key), unit) if isinstance(holder, dict) else 0

    root_disk = next((fields["root_disk"] for fields in objects if "root_disk" in fields), None)
    totals = {
        "VCPU": number(inventory["cpu"], "count"),
        "MEMORY_MB": number(inventory.get("memory"), "physical_mb"),
        "DISK_GB": number(root_disk, "size", 1 << 30),
    }
    return {name: total for name, total in totals.items() if total}


def _amount(value: object, unit: int = 1) -> int:
    amount = int(str(value)) // unit if re.fullmatch(r"[0-9]{1,20}", str(value)) else 0
    return amount if amount <= MAX_AMOUNT else 0


def _objects(value: object) -> Iterator[dict[str, Any]]:
    """Every object in a document, outermost first, with its keys in lower case."""
    if isinstance(value, dict):
        yield _folded(value)
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _objects(item)


def _folded(fields: dict[str, Any]) -> dict[str, Any]:
    return {key.lower(): value for key, value in fields.items()}
