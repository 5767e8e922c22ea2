"""One spelling, libvirt's, for the names that Linux, VMware, Hyper-V and XenAPI give features."""

import re
from collections.abc import Iterable, Set

X86_64 = "x86_64"
I686 = "i686"
AARCH64 = "aarch64"
PPC64LE = "ppc64le"
X86 = (X86_64, I686)

INTEL = "Intel"
AMD = "AMD"

_PUNCTUATED = """
    amd-no-ssb amd-ssbd amd-stibp amx-bf16 amx-complex amx-fp16 amx-int8 amx-tile arch-capabilities
    arch-lbr auto-ibrs avx-ifma avx-vnni avx512-4fmaps avx512-4vnniw avx512-bf16 avx512-fp16
    avx512-vp2intersect avx512-vpopcntdq bus-lock-detect cmp_legacy ds_cpl flush-l1d fxsr_opt
    intel-pt lahf_lm md-clear nodeid_msr nrip-save pause-filter perfctr_core perfctr_nb sha-ni
    spec-ctrl split-lock-detect sse4.1 sse4.2 svm-lock tsc-deadline tsc-scale tsc_adjust tsx-ldtrk
    v-vmsave-vmload virt-ssbd vmcb-clean
"""
_UNPUNCTUATED = "avx512bitalg avx512ifma avx512vbmi avx512vbmi2 avx512vnni cr8legacy sgxlc"
_ALIASES = {
    "3dnprefetch": "3dnowprefetch",
    "aesni": "aes",
    "cmpxchg16b": "cx16",
    "enfstrg": "erms",
    "fcmd": "flush-l1d",
    "ffxsr": "fxsr_opt",
    "lahf64": "lahf_lm",
    "mwait": "monitor",
    "nonstoptsc": "invtsc",
    "pclmulqdq": "pclmuldq",
    "rdtsc": "tsc",
    "sha": "sha-ni",
    "sse3": "pni",
    "tscdeadlinetimer": "tsc-deadline",
}
_ARCH_ALIASES = {
    "amd64": X86_64,
    "x64": X86_64,
    "x86-64": X86_64,
    "i386": I686,
    "i586": I686,
    "x86": I686,
    "arm64": AARCH64,
    "ppc64el": PPC64LE,
}
_VENDORS = {"genuineintel": INTEL, "intel": INTEL, "authenticamd": AMD, "amd": AMD}

# Instructions that cannot be used once the feature they build on is gone.
_BUILDS_ON = {
    "avx": "xsave",
    "avx2": "avx",
    "avx-vnni": "avx",
    "avx512f": "avx",
    "f16c": "avx",
    "fma": "avx",
    "fma4": "avx",
    "vaes": "avx",
    "vpclmulqdq": "avx",
    "xop": "avx",
    "amx-bf16": "amx-tile",
    "amx-fp16": "amx-tile",
    "amx-int8": "amx-tile",
    "sve2": "sve",
}
_NO_PUNCTUATION = str.maketrans("", "", "-_.")
_SPELLINGS = _ALIASES | {
    name.translate(_NO_PUNCTUATION): name for name in (_PUNCTUATED + _UNPUNCTUATED).split()
}


def spelling(flag: str) -> str:
    """Return libvirt's name for a flag: `sse4_1` and `SSE41` are both `sse4.1`."""
    flag = flag.strip().lower()
    return _SPELLINGS.get(flag.translate(_NO_PUNCTUATION), flag)


def spellings(flags: Iterable[str]) -> frozenset[str]:
    return frozenset(map(spelling, flags)) - {""}


def flag_set(text: str) -> frozenset[str]:
    """Read flags separated by spaces, commas or semicolons."""
    return spellings(re.split(r"[\s,;]+", text))


def arch_name(text: str) -> str:
    text = text.strip().lower()
    return _ARCH_ALIASES.get(text, text)


def vendor_name(text: str) -> str | None:
    """Return `Intel` or `AMD` for their vendor ids, and any other vendor as given."""
    return _VENDORS.get(text.strip().lower(), text.strip()) or None


def evident_vendor(features: Set[str]) -> str | None:
    """Tell the vendor of a bare x86 flag list by features that only one of the two builds."""
    intel, amd = "vmx" in features, not features.isdisjoint({"svm", "sse4a"})
    return None if intel == amd else INTEL if intel else AMD


def evident_arch(features: Set[str], vendor: str | None = None) -> str | None:
    """Tell the architecture by features that all of its CPUs have, and no others."""
    if "asimd" in features:
        return AARCH64
    if vendor in (INTEL, AMD) or not features.isdisjoint({"cx8", "mmx", "sse", "sse2"}):
        return I686 if "cx8" in features and "lm" not in features else X86_64
    return None


def power_features(model: str) -> frozenset[str]:
    """Return the generation in a name such as `POWER8NVL (raw)`, which stands in for flags."""
    return frozenset(re.findall(r"\bpower\d{1,2}(?!\d)", model.lower())[:1])


def split_extra_flags(flags: Iterable[str]) -> tuple[frozenset[str], frozenset[str]]:
    """Split flags such as `pcid`, `+ssbd` and `-hle` into those to add and those to remove."""
    stripped = [flag.strip() for flag in flags]
    removed = spellings(flag[1:] for flag in stripped if flag.startswith("-"))
    added = spellings(flag.removeprefix("+") for flag in stripped if not flag.startswith("-"))
    return added - removed, removed


def without(features: Set[str], removed: Set[str]) -> frozenset[str]:
    """Remove features, and with them those that build on them: no AVX2 without AVX."""

    def gone(feature: str | None) -> bool:
        return feature is not None and (feature in removed or gone(_foundation(feature)))

    return frozenset(feature for feature in features if not gone(feature))


def _foundation(feature: str) -> str | None:
    return _BUILDS_ON.get(feature, "avx512f" if feature.startswith("avx512") else None)
