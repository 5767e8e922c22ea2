import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from berth.cpu.reading import read_machine
from berth.cpu.traits import judged_traits, traits_of
from berth.model.errors import BerthError, Invalid, NotFound
from tests.cpu.samples import SAMPLES, expected_sample, sample


def traits(text, **options):
    found = traits_of(read_machine(text).cpu, **options)
    return {name.replace("HW_CPU_X86_", "").removeprefix("HW_CPU_") for name in found}


def x86(flags, processor=0, vendor="GenuineIntel", more=""):
    return (
        f"processor\t: {processor}\nvendor_id\t: {vendor}\n{more}wp\t\t: yes\n"
        f"flags\t\t: fpu cx8 lm {flags}\nbogomips\t: 4000.00\n\n"
    )


@pytest.mark.parametrize("name", SAMPLES)
def test_a_real_machine_gives_its_expected_traits(name):
    expected = expected_sample(name)
    cpu = read_machine(sample(name).read_text()).cpu
    assert (cpu.arch, cpu.smt) == (expected["arch"], expected["smt"])
    assert list(traits_of(cpu)) == expected["traits"]


def test_no_sample_is_left_out():
    assert set(json.loads(sample("expected.json").read_text())["samples"]) == set(SAMPLES)


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("ending", ["", "\n"])
def test_a_sample_cut_anywhere_gives_no_wrong_trait_and_drops_none_in_silence(name, ending):
    text = sample(name).read_text()
    whole = traits_of(read_machine(text).cpu).keys()
    for length in range(0, len(text), 97 if name.endswith(".xml") else 1):
        try:
            cpu = read_machine(text[:length] + ending).cpu
        except Invalid:
            continue
        found = traits_of(cpu).keys()
        assert found == whole or (found < whole and cpu.cut_off), text[:length]


@pytest.mark.parametrize("end", ["3dnow", "fma"])
def test_half_of_a_flag_is_not_taken_for_another(end):
    assert traits(f"flags : fpu lm sse {end}") == {"SSE"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no text"),
        (" \n\n", "no text"),
        ("cat: /proc/cpuinfo: No such file or directory\n", "describes no CPU"),
        ("hello world\n", "no flags of an architecture"),
        ("processor : 0\ncpu : Elbrus\n", "architecture that Berth does not know"),
        ("processor : 0\nflags : aes sha1\n", "no architecture that Berth knows"),
        ("processor : 0\nflags :\n", "no flags"),
        (x86("avx") + "processor : 1\nvendor_id : GenuineIntel\n", "cut off before the flags"),
        ("flags : fpu sse 3dnow", "cut off in its list"),
        ("flags : fpu sse 3dnow\nprefetch avx\n", "broken over lines"),
        ("<capabilities><host>", "cut off or malformed"),
        ("<html/>", "names no CPU model"),
        ("<capabilities><host><cpu><arch>i686</arch></cpu></host></capabilities>", "no features"),
        ('<!DOCTYPE c [<!ENTITY a "a">]><cpu>&a;</cpu>', "entities"),
        ('{"cpu": {"flags": [], "architecture": "x86_64"}}', "probe that made it failed"),
        ('{"cpu": {"flags": ["sse2", ', "not valid JSON"),
        ('{"cpu": {"flags": [1]}}', "list of names"),
        ('[{"features": ["sse2"]}, {"features": ["avx"]}]', "several CPUs"),
        ("Key,Value\ncpuid.AVX2,\ncpuid.AES,1\n", "'cpuid.AVX2' has no value"),
        ("Key\ncpuid.AVX2\n", "lacks that column"),
        ('key = "cpuid.AES",\nvalue = "1"\nkey = "cpuid.AVX', "cut off"),
    ],
)
def test_bad_input_names_its_cause(text, cause):
    with pytest.raises(Invalid, match=cause):
        read_machine(text)


PIECES = [
    *("processor", "flags", "Features", "cpu", "siblings", "cpu cores", "POWER9", "cpuid.AVX"),
    *(":", "\n", " ", "=", "1", "²", "sse2", "asimd", "value", "{", "}", "[", "]", '"', ","),
    *("<cpu>", "</cpu>", "<model>Nehalem</model>", "<feature/>", '{"cpu":{"flags":', "null"),
]


@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_any_text_is_read_or_refused_with_a_message(text):
    try:
        cpu = read_machine(text).cpu
    except BerthError as error:
        assert error.message.endswith((".", "?"))  # noqa: PT017
    else:
        assert traits_of(cpu).keys() <= judged_traits(cpu)


def test_mixed_cores_give_what_all_have():
    text = x86("sse2 avx2 avx512f") + x86("sse2 avx2 sha_ni", processor=1)
    assert traits(text) == {"SSE2", "AVX2"}
    assert "avx512f sha-ni" in read_machine(text).cpu.notes[0]
    arm = "processor : {}\nFeatures : fp asimd {}\nCPU part : 0xd05\n\n"
    assert traits(arm.format(0, "sve") + arm.format(1, "")) == {"AARCH64_FP", "AARCH64_ASIMD"}


@pytest.mark.parametrize(
    ("text", "arch"),
    [
        ("processor : 0\nhart : 0\nisa : rv64imafdc\n", "riscv64"),
        ("processor : 0\nFeatures : half thumb neon aes crc32\nCPU architecture: 7\n", "armv7l"),
        ("processor : 0\nISA : loongarch32 loongarch64\nFeatures : fpu crc32\n", "loongarch64"),
        ("processor : 0\ncpu : POWER7 (raw), altivec supported\nclock : 1\n", "ppc64"),
    ],
)
def test_other_architectures_borrow_no_trait(text, arch):
    cpu = read_machine(text).cpu
    assert (cpu.arch, traits_of(cpu, custom=True)) == (arch, {})
    assert cpu.notes == (f"No CPU feature traits are defined for {arch}.",)


def test_power_is_known_by_its_generation():
    assert traits("cpu : POWER8NVL (raw), altivec supported\n") == {"PPC64LE_POWER8"}
    power10 = "cpu : POWER10 (architected), altivec supported\n"
    assert traits(power10, custom=True) == {"CUSTOM_HW_CPU_PPC64LE_POWER10"}


def test_early_arm_kernels_list_features_once():
    text = "Processor : AArch64 rev 0\nprocessor : 0\nprocessor : 1\nFeatures : fp asimd\nCPU: 8\n"
    assert traits(text) == {"AARCH64_FP", "AARCH64_ASIMD"}


def test_amd_ssbd_is_inferred_only_where_it_is_certain():
    def ssbd(model, flags):
        return traits(x86(flags, vendor="AuthenticAMD", more=f"cpu family: 23\nmodel: {model}\n"))

    assert ssbd(49, "ssbd") == {"AMD_SSBD"}
    assert ssbd(1, "ssbd") == set()
    assert ssbd(49, "ssbd virt_ssbd hypervisor") == {"AMD_VIRT_SSBD"}


@pytest.mark.parametrize(
    ("name", "levels"),
    [
        ("intel-ivybridge.cpuinfo", "V2"),
        ("amd-zen3.cpuinfo", "V2 V3"),
        ("amd-rome.domcapabilities.xml", "V2 V3"),
        ("intel-sapphirerapids.cpuinfo", "V2 V3 V4"),
    ],
)
def test_x86_64_levels(name, levels):
    found = traits(sample(name).read_text(), custom=True)
    assert sorted(trait[-2:] for trait in found if "_64_" in trait) == levels.split()


def test_lscpu_wrapped_for_a_terminal():
    text = (
        "Architecture:   x86_64\nVendor ID:      GenuineIntel\n  Thread(s) per core: 2\n"
        "    Flags:      fpu sse\n                avx pcid\nCaches (sum of all):\n"
    )
    assert traits(text) == {"SSE", "AVX", "INTEL_PCID", "HYPERTHREADING"}


def test_colour_codes_are_no_part_of_a_flag():
    assert traits("flags : fpu sse \x1b[01;31m\x1b[Kavx\x1b[m\x1b[K2\n") == {"SSE", "AVX2"}


def test_ironic_inventory():
    cpu = {"architecture": "x86_64", "count": 48, "model_name": "Intel(R) Xeon(R) Gold"}
    inventory = {"cpu": cpu | {"flags": ["sse4_2", "pcid"]}, "memory": {"physical_mb": 4096}}
    text = json.dumps({"inventory": inventory, "plugin_data": {"root_disk": {"size": 5 << 30}}})
    assert traits(text) == {"SSE42", "INTEL_PCID"}
    assert read_machine(text).totals == {"VCPU": 48, "MEMORY_MB": 4096, "DISK_GB": 5}


@pytest.mark.parametrize("architecture", ["x86_64", ""])
def test_ironic_inventory_by_redfish_has_totals_but_says_nothing_of_traits(architecture):
    cpu = {"architecture": architecture, "count": 48, "model_name": "Intel(R) Xeon(R) Gold"}
    machine = read_machine(json.dumps({"inventory": {"cpu": cpu, "memory": {"physical_mb": 4096}}}))
    assert (machine.cpu.arch, machine.totals) == ("x86_64", {"VCPU": 48, "MEMORY_MB": 4096})
    assert judged_traits(machine.cpu) == set()
    assert "no CPU flags" in machine.cpu.notes[0]


@pytest.mark.parametrize(
    "keys",
    [
        ("Arquitetura:", "ID de fornecedor:", "Opções:"),
        ("Architecture\N{NO-BREAK SPACE}:", "  Identifiant constructeur :", "    Drapaux :"),
        [f"{key}\N{FULLWIDTH COLON}" for key in ("架构", "厂商 ID", "标记")],
    ],
)
def test_lscpu_in_another_language(keys):
    form = "{} x86_64\n{} GenuineIntel\n{} fpu mmx sse sse2 lm pcid\n      avx avx2\nL2: 1 MiB\n"
    assert traits(form.format(*keys)) == traits(
        form.format("Architecture:", "Vendor ID:", "Flags:")
    )
    assert {"AVX2", "INTEL_PCID"} < traits(form.format(*keys))
    assert "LC_ALL=C" in read_machine(form.format(*keys)).cpu.notes[0]


VMWARE = {"Intel": 1, "SSE41": 1, "AVX": 1, "AVX2": 0, "PCLMULQDQ": 1, "MDCLEAR": 1}


@pytest.mark.parametrize(
    "entry",
    [
        '(Feature) {{\n key = "cpuid.{0}",\n featureName = "cpuid.{0}",\n value = "{1}"\n}},',
        "2026-01-05T10:00:01.5Z| vmx| I125: Capability Found: cpuid.{0} = 0x{1}",
        'featMask.vm.cpuid.{0} = "Val:{1}"',
        "cpuid.{0}    cpuid.{0}    {1}",
        '"cpuid.{0}","cpuid.{0}","{1}"',
        "Key         : cpuid.{0}\nFeatureName : cpuid.{0}\nValue       : {1}\n",
        "{1},cpuid.{0},cpuid.{0}",
        "json",
    ],
)
def test_vmware_listings(entry):
    if entry == "json":
        listing = [{"Value": str(on), "Key": f"cpuid.{k.lower()}"} for k, on in VMWARE.items()]
        text = json.dumps({"config": {"featureCapability": listing}})
    else:
        text = "".join(entry.format(*pair) + "\n" for pair in VMWARE.items())
    assert traits(text) == {"MMX", "SSE", "SSE2", "SSE41", "AVX", "CLMUL", "INTEL_MD_CLEAR"}


def test_hyper_v_gives_no_verdict_on_what_it_cannot_see():
    text = "mmx nx pae rdtsc slat sse sse2 sse3 vmx xsave\n"
    assert traits(text) == {"MMX", "SSE", "SSE2", "SSE3", "VMX", "INTEL_VMX"}
    assert "HW_CPU_X86_AVX" not in judged_traits(read_machine(text).cpu)
    amd = {"arch": "x86_64", "vendor": "AuthenticAMD", "features": ["sse2", "vmx"]}
    assert traits(json.dumps(amd)) == {"SSE2", "SVM", "AMD_SVM"}


def test_xenapi_flags_outrank_its_hex_words():
    fields = {"vendor": "GenuineIntel", "flags": "fpu sse4_1 pcid", "features": "1fcbfbff-f7fa3223"}
    listing = "".join(f"{key:>12}: {value}\n" for key, value in fields.items())
    assert traits(listing) == traits(json.dumps(fields)) == {"SSE41", "INTEL_PCID"}


def test_a_domains_cpu_honours_policies():
    text = """<domain><cpu mode='custom'><model>Haswell-noTSX</model>
        <feature policy='disable' name='avx2'/><feature policy='require' name='pdpe1gb'/>
        <feature policy='optional' name='rtm'/></cpu></domain>"""
    assert traits(text) & {"AVX", "AVX2", "PDPE1GB", "TSX"} == {"AVX", "PDPE1GB"}


def test_an_unknown_model_is_never_read_as_its_extra_features_alone():
    with pytest.raises(NotFound, match="Did you mean Haswell"):
        read_machine("<cpu><model>Hasswell</model><feature name='avx'/></cpu>")


def test_arm_and_power_capabilities():
    host = "<capabilities><host><cpu><arch>{}</arch>{}</cpu></host></capabilities>"
    arm = host.format("aarch64", "<model>Neoverse-N1</model><feature name='aes'/>")
    assert traits(arm) == {"AARCH64_AES"}
    assert traits(host.format("ppc64le", "<model>POWER9</model>")) == {"PPC64LE_POWER9"}
    assert "MPX" not in traits(host.format("x86_64", "<model>Icelake-Server</model>"))


def test_memory_encryption_comes_from_domain_capabilities():
    text = sample("amd-rome.domcapabilities.xml").read_text()
    offer = """<sev supported='yes'><maxESGuests>9</maxESGuests></sev>
        <launchSecurity supported='yes'><enum name='sectype'><value>sev-snp</value></enum>
        </launchSecurity>"""
    gained = traits(text.replace("<sev supported='no'/>", offer)) - traits(text)
    assert gained == {"AMD_SEV", "AMD_SEV_ES"}  # A Rome has no SNP, whatever libvirt lists.
    assert "SEV-SNP" in read_machine(text.replace("<sev supported='no'/>", offer)).cpu.notes[0]
