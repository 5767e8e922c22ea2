"""Which flags give which trait. The table in docs/cpu-traits.md is generated from this one."""

from typing import NamedTuple

from berth.cpu.flags import AARCH64, AMD, I686, INTEL, PPC64LE, X86_64


class TraitRow(NamedTuple):
    """A CPU of `vendor` has `trait` if it has any of `flags` and all of `needs`.

    `nova` is true where nova-compute sets and clears the trait itself.
    """

    trait: str
    flags: tuple[str, ...]
    needs: tuple[str, ...] = ()
    vendor: str | None = None
    nova: bool = False

    @property
    def custom(self) -> bool:
        return self.trait.startswith("CUSTOM_")


def _rows(
    prefix: str, entries: str, *, needs: str = "", vendor: str | None = None, nova: bool = False
) -> list[TraitRow]:
    """Each entry is `NAME=flag`, `NAME=flag|flag`, or a flag that is its own name."""
    rows = []
    for entry in entries.split():
        name, _, flags = entry.rpartition("=")
        trait = prefix + (name or flags.upper().replace("-", "").replace(".", ""))
        rows.append(TraitRow(trait, tuple(flags.split("|")), tuple(needs.split()), vendor, nova))
    return rows


# The levels of the x86-64 psABI, each holding the one before.
_V2 = "cx16 lahf_lm pni popcnt sse4.1 sse4.2 ssse3"
_V3 = f"{_V2} abm avx avx2 bmi1 bmi2 f16c fma movbe xsave"
_V4 = f"{_V3} avx512f avx512bw avx512cd avx512dq avx512vl"

_X86 = (
    *_rows(
        "HW_CPU_X86_",
        """3dnow abm AESNI=aes amx-bf16 amx-int8 amx-tile avx avx2 avx512bitalg avx512bw avx512cd
        avx512dq avx512er avx512f avx512ifma avx512pf avx512vbmi avx512vbmi2 avx512vl avx512vnni
        avx512-vpopcntdq BMI=bmi1 bmi2 CLMUL=pclmuldq f16c FMA3=fma fma4 mmx mpx SHA=sha-ni sse sse2
        SSE3=pni sse4.1 sse4.2 sse4a ssse3 tbm xop vmx INTEL_VMX=vmx svm AMD_SVM=svm""",
        nova=True,
    ),
    # These three also come in 256-bit forms, on CPUs with no AVX-512 at all.
    *_rows("HW_CPU_X86_AVX512", "gfni vaes vpclmulqdq", needs="avx512f", nova=True),
    *_rows("HW_CPU_X86_", "pdpe1gb sgx STIBP=stibp|amd-stibp TSX=rtm"),
    *_rows("HW_CPU_X86_INTEL_", "MD_CLEAR=md-clear pcid SPEC_CTRL=spec-ctrl ssbd", vendor=INTEL),
    *_rows(
        "HW_CPU_X86_AMD_", "ibpb NO_SSB=amd-no-ssb SSBD=amd-ssbd VIRT_SSBD=virt-ssbd", vendor=AMD
    ),
    *_rows(
        "CUSTOM_HW_CPU_X86_",
        """adx amx-fp16 avx10 avx512-bf16 avx512-fp16 avx512-vp2intersect avx-vnni gfni invtsc la57
        movbe popcnt rdrand rdseed vaes vpclmulqdq""",
    ),
    *_rows("CUSTOM_HW_CPU_X86_64_", "V2=lm", needs=_V2),
    *_rows("CUSTOM_HW_CPU_X86_64_", "V3=lm", needs=_V3),
    *_rows("CUSTOM_HW_CPU_X86_64_", "V4=lm", needs=_V4),
)
_ARM = (
    *_rows(
        "HW_CPU_AARCH64_",
        """aes asimd asimddp asimdhp asimdrdm atomics cpuid crc32 dcpop evtstrm fcma fp fphp jscvt
        lrcpc pmull sha1 sha2 sha3 sha512 sm3 sm4 sve""",
    ),
    *_rows("CUSTOM_HW_CPU_AARCH64_", "bf16 bti i8mm mte PAUTH=paca sme sve2"),
)
# POWER has no flags: the name of its generation stands in for one.
_POWER = (
    *_rows("HW_CPU_PPC64LE_", "power8 power9"),
    *_rows("CUSTOM_HW_CPU_PPC64LE_", "power10 power11"),
)
TABLES: dict[str, tuple[TraitRow, ...]] = {X86_64: _X86, I686: _X86, AARCH64: _ARM, PPC64LE: _POWER}

HYPERTHREADING = "HW_CPU_HYPERTHREADING"

# A flag says that the chip could do these; only the hypervisor knows whether it will.
CONFIDENTIAL = {
    "sev": "HW_CPU_X86_AMD_SEV",
    "sev-es": "HW_CPU_X86_AMD_SEV_ES",
    "sev-snp": "HW_CPU_X86_AMD_SEV_SNP",
    "tdx": "HW_CPU_X86_INTEL_TDX",
}
