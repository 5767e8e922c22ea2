"""Read `key: value` text: /proc/cpuinfo, and the output of `lscpu` and `xe host-cpu-info`."""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from berth.cpu.description import Cpu
from berth.cpu.flags import (
    AMD,
    INTEL,
    PPC64LE,
    X86,
    arch_name,
    evident_arch,
    evident_vendor,
    flag_set,
    power_features,
    vendor_name,
)
from berth.model.errors import Invalid

# Architectures with no trait of their own, by a line that gives them away.
_OTHERS = (
    ("s390x", "vendor_id", "ibm/s390"),
    ("riscv64", "isa", "rv64"),
    ("loongarch64", "isa", "loongarch"),
    ("mips64", "isa", "mips64"),
    ("mips", "isa", "mips"),
    ("armv7l", "features", "thumb"),
    ("sparc64", "type", "sun4"),
    ("ppc64", "cpu", "altivec"),
)
# The start of `3dnowprefetch` and of `fma4`. Other flags that start a longer one come with it.
_MISLEADING_END = re.compile(r"\b(3dnow|fma)$")
WIDE_COLON = "\N{FULLWIDTH COLON}"  # After a key in Chinese.
_ZEN_2 = (0x17, 0x30)
# lscpu translates its keys but not its values, so these lines are known by what they hold.
_KEY_BY_VALUE = {
    "flags": re.compile(r"(fpu|fp asimd) \w.*"),
    "architecture": re.compile(r"x86_64|i[3-6]86|aarch64|ppc64(le)?"),
    "vendor id": re.compile(r"GenuineIntel|AuthenticAMD|HygonGenuine"),
    "model name": re.compile(r"POWER[0-9].*"),
}
_ENGLISH_KEYS = re.compile(
    r"^[ \t]*(processor|flags|features|model name)[ \t]*:", re.IGNORECASE | re.MULTILINE
)
_TRANSLATED = (
    "This is lscpu in another language, of which Berth reads the flags, architecture and vendor. "
    "`LC_ALL=C lscpu` gives the model and threads too."
)


class _Lines:
    """The values of each key, in order. Keys are in lower case."""

    def __init__(self, text: str) -> None:
        self.values: dict[str, list[str]] = {}
        self.last_key = ""
        self.awaits_flags = False
        wrapped: list[str] = []
        self.translated = not _ENGLISH_KEYS.search(text)
        for line in text.splitlines():
            key, colon, value = line.replace(WIDE_COLON, ":").partition(":")
            if colon:
                self._unwrap(wrapped)
                self._add(" ".join(key.lower().split()), value.strip())
            elif self.last_key in ("flags", "features") and line.strip():
                wrapped.append(line)
        self._unwrap(wrapped)

    def _add(self, key: str, value: str) -> None:
        if self.translated:
            key = next((k for k, held in _KEY_BY_VALUE.items() if held.fullmatch(value)), key)
        if key == "processor" and not value.isdecimal():
            key = "model name"  # Early Arm kernels.
        if key in ("processor", "flags", "features"):
            self.awaits_flags = key == "processor"
        self.values.setdefault(key, []).append(value)
        self.last_key = key

    def _unwrap(self, wrapped: list[str]) -> None:
        # lscpu wraps between words and indents. A terminal wraps anywhere, even in a word.
        if not all(line[0].isspace() for line in wrapped):
            raise Invalid("The list of flags is broken over lines. Save it again, unwrapped.")
        if wrapped:
            self.values[self.last_key][-1] += "".join(wrapped)
            wrapped.clear()

    def all(self, *keys: str) -> list[str]:
        """The values of the first of these keys that is present."""
        return next((self.values[key] for key in keys if key in self.values), [])

    def first(self, *keys: str) -> str:
        return next(iter(self.all(*keys)), "")

    def number(self, *keys: str) -> int | None:
        value = self.first(*keys)
        return int(value) if re.fullmatch(r"[0-9]{1,9}", value) else None


def read_cpuinfo(text: str, arch: str | None = None) -> Cpu:
    """Describe the CPU by what all of its cores have. Give `arch` if it is known."""
    lines = _Lines(text)
    arch = arch_name(arch or lines.first("architecture")) or None
    open_ended = not text.endswith(("\n", "\r"))
    if any(map(power_features, lines.all("cpu", "model name")[:1])) and "flags" not in lines.values:
        return _power(lines, arch, open_ended)
    other = next((name for name, key, mark in _OTHERS if mark in lines.first(key).lower()), None)
    if other and "asimd" not in lines.first("features"):
        model = lines.first("model name", "cpu model", "cpu") or None
        return Cpu(arch or other, frozenset(), model=model, smt=_smt(lines))

    flag_lines, short = _flag_lines(lines, open_ended)
    kinds = [flag_set(line) for line in flag_lines]
    features = frozenset.intersection(*kinds)
    vendors = set(map(vendor_name, lines.all("vendor_id", "vendor id", "vendor")))
    vendor = next(iter(vendors)) if len(vendors) == 1 else None
    arch = arch or evident_arch(kinds[0], vendor)
    if arch is None:
        raise Invalid("These flags belong to no architecture that Berth knows: x86, Arm or POWER.")
    cpu = Cpu(arch, features, vendor, lines.first("model name", "modelname") or None, _smt(lines))
    if short:
        if kinds[0].isdisjoint({"lm", "asimd"}):  # Too little is left to tell the architecture.
            raise cut_off("in its list of flags")
        note = "The text ends in its list of flags. If it was cut off, some traits are missing."
        cpu = replace(cpu, cut_off=True, notes=(note,))
    elif differing := frozenset.union(*kinds) - features:
        note = f"The cores differ. Left out, as only some have them: {_listed(differing)}."
        cpu = replace(cpu, notes=(note,))
    if lines.translated:
        cpu = replace(cpu, notes=(*cpu.notes, _TRANSLATED))
    signature = (lines.number("cpu family", "family") or 0, lines.number("model") or 0)
    return with_hidden_flags(cpu, signature)


def with_hidden_flags(cpu: Cpu, signature: tuple[int, int] = (0, 0)) -> Cpu:
    """Add the vendor's own names for mitigations that Linux and VMware show under shared ones."""
    if cpu.arch not in X86:
        return cpu
    features = set(cpu.features)
    vendor = cpu.vendor or evident_vendor(features)
    if vendor == INTEL and {"ibrs", "ibpb"} <= features:
        features.add("spec-ctrl")
    if vendor == AMD and "stibp" in features:
        features.add("amd-stibp")
    # `ssbd` stands for any of three mechanisms. Only hardware from Zen 2 on surely has this one.
    if vendor == AMD and "ssbd" in features and signature >= _ZEN_2:
        features |= set() if "hypervisor" in features else {"amd-ssbd"}
    return replace(cpu, features=frozenset(features), vendor=vendor)


def cut_off(where: str) -> Invalid:
    return Invalid(
        f"The text is cut off {where}, so features may be missing. Save it again in full, "
        "with a line break at its end."
    )


def _flag_lines(lines: _Lines, open_ended: bool) -> tuple[list[str], bool]:
    """Return the distinct lists of flags, and whether the last may have been cut short."""
    key = "flags" if "flags" in lines.values else "features"
    found = lines.all(key)
    processors = len(lines.all("processor"))
    if not found and not processors:
        raise Invalid(
            "This describes no CPU. Give /proc/cpuinfo, libvirt's capabilities, Ironic's "
            "inventory, `LC_ALL=C lscpu`, or a list of features."
        )
    if not found or not all(found):
        raise Invalid(
            "The text has no flags for a processor: it is cut off, or of an architecture that "
            "Berth does not know."
        )
    shared_by_all = key == "features" and len(found) == 1  # Early Arm kernels.
    if lines.awaits_flags or (len(found) < processors and not shared_by_all):
        raise cut_off("before the flags of a processor")
    # The kernel always prints more lines after the flags, unless someone picked lines out.
    whole_blocks = ("wp" if key == "flags" else "bogomips") in lines.values and processors
    short = lines.last_key == key and bool(open_ended or whole_blocks)
    last = _MISLEADING_END.sub("", found[-1]) if short else found[-1]
    return list(dict.fromkeys([*found[:-1], last])), short


def _power(lines: _Lines, arch: str | None, open_ended: bool) -> Cpu:
    if open_ended and lines.last_key in ("cpu", "model name"):
        raise cut_off("in the name of the CPU")
    names = lines.all("cpu", "model name")
    features = frozenset.intersection(*map(power_features, set(names)))
    little_endian = features.isdisjoint({"power4", "power5", "power6", "power7"})
    arch = arch or (PPC64LE if little_endian else "ppc64")
    return Cpu(arch, features, "IBM", re.split(r"[ ,]", names[0])[0], _smt(lines))


def _smt(lines: _Lines) -> bool | None:
    # The `ht` flag says nothing: CPUs with one thread per core have it too.
    siblings, cores = lines.number("siblings"), lines.number("cpu cores")
    if siblings and cores:
        return siblings > cores
    if threads := lines.number("thread(s) per core"):
        return threads > 1
    highest = lines.number("max thread id")
    return None if highest is None else highest > 0


def _listed(features: Iterable[str], most: int = 20) -> str:
    names = sorted(features)
    return " ".join(names[:most]) + (" ..." if len(names) > most else "")
