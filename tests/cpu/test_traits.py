import pytest

from berth.cpu.description import Cpu
from berth.cpu.flags import spelling, split_extra_flags, without
from berth.cpu.traits import (
    MANAGED_BY_NOVA,
    judged_traits,
    trait_for_flag,
    traits_for_flags,
    traits_of,
)
from berth.model.names import STANDARD_TRAITS, is_custom
from tests.cpu.samples import expected_models

FULLY_KNOWN = Cpu("x86_64", frozenset(), "Intel", smt=False, confidential=frozenset())


def test_every_standard_trait_that_can_be_detected_is_judged():
    judged = judged_traits(FULLY_KNOWN)
    standard = {name for name in STANDARD_TRAITS if name.startswith("HW_CPU_")}
    assert standard - judged == {"HW_CPU_X86_ASF", "HW_CPU_AMD_SEV"}
    assert all(map(is_custom, judged - standard))


def test_what_the_source_does_not_say_is_not_judged():
    unjudged = judged_traits(FULLY_KNOWN) - judged_traits(Cpu("x86_64", frozenset()))
    assert {"HW_CPU_HYPERTHREADING", "HW_CPU_X86_AMD_SEV", "HW_CPU_X86_INTEL_PCID"} <= unjudged
    assert "HW_CPU_X86_AVX2" not in unjudged


def test_named_models_give_their_traits_and_cover_novas():
    for model in expected_models().values():
        found = traits_for_flags(model["features"], vendor=model["vendor"])
        assert sorted(found) == model["traits"]
        assert (found & MANAGED_BY_NOVA) - {"HW_CPU_X86_SSE3"} == set(model["nova_traits"])


@pytest.mark.parametrize(
    ("flags", "arch", "vendor", "expected"),
    [
        ("3dnowprefetch ht sev sev_es", "x86_64", "AMD", ""),
        ("vaes gfni", "x86_64", None, ""),
        ("vaes avx512f", "amd64", None, "X86_AVX512F X86_AVX512VAES"),
        ("aes", "arm64", None, "AARCH64_AES"),
        ("aes", "riscv64", None, ""),
        ("pcid ssbd ibpb", "x86_64", "AuthenticAMD", "X86_AMD_IBPB"),
        ("pcid ibpb amd-ssbd", "x86_64", "GenuineIntel", "X86_INTEL_PCID"),
        ("pcid ibpb", "x86_64", None, ""),
        ("pcid vmx", "x86_64", None, "X86_INTEL_PCID X86_INTEL_VMX X86_VMX"),
        ("SSE41 sse4_2 sse3", "x86_64", None, "X86_SSE3 X86_SSE41 X86_SSE42"),
    ],
)
def test_flags_mean_what_their_architecture_and_vendor_make_them(flags, arch, vendor, expected):
    found = traits_for_flags(flags.split(), arch, vendor)
    assert found == {f"HW_CPU_{name}" for name in expected.split()}


def test_each_trait_names_its_flags():
    cpu = Cpu("x86_64", frozenset({"avx512f", "gfni", "amd-stibp"}))
    assert traits_of(cpu) == {
        "HW_CPU_X86_AVX512F": "avx512f",
        "HW_CPU_X86_AVX512GFNI": "gfni avx512f",
        "HW_CPU_X86_STIBP": "amd-stibp",
    }


def test_a_flag_stands_for_a_trait():
    assert trait_for_flag("pclmulqdq") == "HW_CPU_X86_CLMUL"
    assert trait_for_flag("aes", "aarch64") == "HW_CPU_AARCH64_AES"
    assert trait_for_flag("pcid") == "HW_CPU_X86_INTEL_PCID"
    assert trait_for_flag("pcid", exact=True) is None
    assert trait_for_flag("popcnt") is None


def test_spellings_meet_in_libvirts():
    assert {spelling(name) for name in ("avx512_vnni", "AVX512VNNI")} == {"avx512vnni"}
    assert {spelling(name) for name in ("MDCLEAR", "md_clear", "md-clear")} == {"md-clear"}


def test_a_minus_wins_and_takes_along_what_builds_on_the_flag():
    added, removed = split_extra_flags(["+pcid", "avx", " -AVX", "sse4_1"])
    assert (added, removed) == ({"pcid", "sse4.1"}, {"avx"})
    assert without({"avx", "avx2", "avx512f", "avx512vl", "aes"}, removed) == {"aes"}
