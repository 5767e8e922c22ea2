"""The libvirt driver against real libvirt: its test driver, and QEMU without KVM."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from berth.agent.drivers import libvirt as driver
from berth.agent.drivers import load_drivers, probe
from berth.agent.settings import AgentSettings
from berth.cpu.models import built_in_models
from berth.cpu.reading import read_machine
from berth.cpu.traits import traits_for_flags, traits_of
from berth.model.errors import Invalid, NotFound, Unavailable
from tests.agent.machines import write
from tests.cpu.samples import SAMPLES, expected_models, expected_sample, sample
from tests.support.outside import program

libvirt = pytest.importorskip("libvirt")

TEST = "test:///default"
XML_SAMPLES = [name for name in SAMPLES if name.endswith(".xml")]


def tree_of(**settings):
    settings = AgentSettings(**{"name": "n1", "drivers": ("libvirt",), "connect": TEST} | settings)
    return probe("n1", load_drivers(settings))


def cpu_traits(names):
    return sorted(n for n in names if n.startswith("HW_CPU_") and n != "HW_CPU_HYPERTHREADING")


def traits(**settings):
    return cpu_traits(name for name, present in tree_of(**settings).host.traits.items() if present)


def short(names):
    return {name.removeprefix("HW_CPU_X86_") for name in cpu_traits(names)}


def test_every_model_gives_its_own_traits():
    for name, expected in expected_models().items():
        assert traits(cpu_models=(name,)) == expected["traits"], name


@pytest.mark.parametrize("name", XML_SAMPLES)
def test_samples_expanded_by_libvirt(name):
    connection = driver.connect(TEST)
    machine = read_machine(sample(name).read_text(), lambda m: driver.expand_model(connection, m))
    assert list(traits_of(machine.cpu)) == expected_sample(name)["traits"]


def test_the_built_in_table_agrees_with_libvirt():
    connection = driver.connect(TEST)
    names = set(connection.getCPUModelNames("x86_64")) & built_in_models().keys()
    assert len(names) > 50
    for name in names:
        ours, theirs = built_in_models()[name], driver.expand_model(connection, name)
        # Later releases add vmx-* bits to old models, and take MPX off Ice Lake.
        differing = {f for f in ours.features ^ theirs.features if not f.startswith("vmx-")}
        assert differing <= {"mpx"}, name


def test_a_model_that_the_table_lacks_is_asked_of_libvirt(monkeypatch):
    nehalem = built_in_models()["Nehalem"]
    monkeypatch.delitem(built_in_models(), "Nehalem")
    assert driver.expand_anywhere("Nehalem").features >= nehalem.features
    with pytest.raises(NotFound, match="Abacus"):
        driver.expand_anywhere("Abacus")


def test_extra_flags_add_and_a_minus_removes():
    haswell = short(traits(cpu_models=("haswell-notsx",)))
    changed = short(traits(cpu_models=("Haswell-noTSX",), extra_flags=("-avx2", "+md_clear")))
    assert (haswell - changed, changed - haswell) == ({"AVX2"}, {"INTEL_MD_CLEAR"})
    assert "AVX2" not in short(traits(cpu_models=("Nehalem",), extra_flags=("-avx2",)))


def test_mode_none_is_qemus_default_model():
    tree = tree_of(cpu_mode="none", extra_flags=("avx",))
    assert (tree.cpu_info["model"], tree.host.traits["HW_CPU_X86_AVX"]) == ("qemu32", False)
    assert tree.warnings == ["Extra flags have no effect when the CPU mode is none."]


def test_several_models_give_their_union_and_warn_if_no_one_has_it():
    nested = tree_of(cpu_models=("Nehalem", "Haswell-noTSX"))
    assert not any("No one model" in warning for warning in nested.warnings)
    apart = tree_of(cpu_models=("Haswell", "EPYC"))
    assert apart.host.traits["HW_CPU_X86_TSX"]
    assert apart.host.traits["HW_CPU_X86_SSE4A"]
    assert "No one model has every trait" in apart.warnings[0]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cpu_models": ("Hasswell",)}, "Did you mean Haswell"),
        ({"cpu_models": ("Nehalem",), "extra_flags": ("-avx22",)}, "Did you mean avx2"),
        ({"cpu_models": ("Nehalem",), "extra_flags": ("x'/><a b='",)}, "no CPU flag"),
        ({"cpu_mode": "custom"}, "needs one or more models"),
        ({"cpu_mode": "host-model", "cpu_models": ("Nehalem",)}, "no other mode takes any"),
        ({"cpu_mode": "host-model"}, "names no CPU for this host"),
    ],
)
def test_wrong_settings_name_the_fix(settings, message):
    with pytest.raises(Invalid, match=message):
        tree_of(**settings)


def test_a_hypervisor_that_cannot_be_opened_is_a_failed_probe(tmp_path):
    with pytest.raises(Unavailable, match="libvirt at test://"):
        tree_of(connect=f"test://{tmp_path}/missing.xml", cpu_mode="none")


def test_inventory_and_numa_nodes():
    flat = tree_of(cpu_mode="none").host.totals
    assert (flat["VCPU"], flat["MEMORY_MB"]) == (16, 6144)
    tree = tree_of(cpu_mode="none", numa=True)
    assert tree.host.totals["VCPU"] == 0
    assert {name: node.totals for name, node in tree.children.items()} == {
        "n1_NUMA0": {"VCPU": 8, "MEMORY_MB": 2048},
        "n1_NUMA1": {"VCPU": 8, "MEMORY_MB": 4096},
    }


class SavedKvm:
    """libvirt's test driver, answering with a real KVM host's saved capabilities."""

    def __init__(self, domain):
        self._real = libvirt.open(TEST)
        self.getCapabilities = sample("intel-skylake.capabilities.xml").read_text
        self.getDomainCapabilities = lambda *_: domain

    def __getattr__(self, name):
        return getattr(self._real, name)


@pytest.fixture
def kvm(monkeypatch):
    def use(old="", new=""):
        domain = sample("amd-rome.domcapabilities.xml").read_text().replace(old, new)
        monkeypatch.setattr(driver, "connect", lambda uri: SavedKvm(domain))

    use()
    return use


@pytest.mark.parametrize("mode", [None, "host-model", "host-passthrough"])
def test_host_modes_describe_the_guest_and_cpu_info_the_host(kvm, mode):
    assert traits(cpu_mode=mode) == expected_sample("amd-rome.domcapabilities.xml")["traits"]
    tree = tree_of(cpu_mode=mode, custom_traits=True)
    assert tree.cpu_info["model"] == "Skylake-Client-IBRS"
    assert tree.host.traits["HW_CPU_HYPERTHREADING"]
    assert not tree.host.traits["CUSTOM_HW_CPU_X86_INVTSC"]


def test_a_model_runs_once_what_the_host_lacks_is_taken_off(kvm):
    with pytest.raises(Invalid, match="it lacks erms, invpcid, pcid"):
        tree_of(cpu_models=("Haswell-noTSX",))
    found = short(traits(cpu_models=("Haswell-noTSX",), extra_flags=("-erms", "-invpcid", "-pcid")))
    assert found & {"AVX2", "INTEL_PCID"} == {"AVX2"}


def test_qemu64_has_svm_only_where_the_host_gives_it(kvm):
    assert traits(cpu_mode="none") == expected_models()["qemu64"]["traits"]
    kvm("name='clwb'", "name='svm'")
    assert short(traits(cpu_mode="none")) == {"MMX", "SSE", "SSE2", "SSE3"}


def ask_qemu(guests):
    program("qemu-system-x86_64", "qemu-system-x86 libvirt-daemon-driver-qemu")
    cases = {
        "none": {"cpu_mode": "none"},
        "host-model": {"cpu_mode": "host-model"},
        "host-passthrough": {"cpu_mode": "host-passthrough"},
        "Nehalem": {"cpu_models": ["Nehalem"]},
        "flags": {"cpu_models": ["Westmere"], "extra_flags": ["-aes", "pdpe1gb"]},
        "Icelake": {"cpu_models": ["Icelake-Server"]},
        "avx512f": {"cpu_models": ["Nehalem"], "extra_flags": ["avx512f"]},
    }
    questions = {
        "guests": guests,
        "models": list(expected_models()),
        "samples": {name: sample(name).read_text() for name in XML_SAMPLES},
        "cases": {name: case | {"virt_type": "qemu"} for name, case in cases.items()},
    }
    script = [sys.executable, Path(__file__).with_name("embedded.py")]
    done = subprocess.run(script, input=json.dumps(questions), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def qemu():
    return ask_qemu({})


@pytest.mark.release
def test_running_guests_have_the_traits_that_were_reported():
    flags = "<feature policy='disable' name='aes'/><feature policy='require' name='pdpe1gb'/>"
    guests = {
        "none": "",
        "host-model": "<cpu mode='host-model'/>",
        "Nehalem": "<cpu><model>Nehalem</model></cpu>",
        "flags": f"<cpu><model>Westmere</model>{flags}</cpu>",
    }
    answers = ask_qemu(guests)
    reported = {name: cpu_traits(answers["cases"][name]["traits"]) for name in guests}
    # QEMU's Westmere has one feature more than libvirt's definition of it.
    reported["flags"] = sorted({*reported["flags"], "HW_CPU_X86_CLMUL"})
    assert reported == answers["guests"]


def test_qemu_expands_every_model_and_sample(qemu):
    for name, expected in expected_models().items():
        found = traits_for_flags(qemu["models"][name], vendor=expected["vendor"])
        assert sorted(found) == expected["traits"]
    assert qemu["samples"] == {name: expected_sample(name)["traits"] for name in XML_SAMPLES}


def test_qemu_gives_models_that_it_can_run(qemu):
    cases, models = qemu["cases"], expected_models()
    assert cpu_traits(cases["none"]["traits"]) == models["qemu64"]["traits"]
    assert cpu_traits(cases["Nehalem"]["traits"]) == models["Nehalem"]["traits"]
    assert short(cases["flags"]["traits"]) & {"AESNI", "PDPE1GB"} == {"PDPE1GB"}


def test_qemus_host_model_is_what_libvirt_itself_works_out(qemu):
    found = cpu_traits(qemu["cases"]["host-model"]["traits"])
    assert found == sorted(traits_for_flags(qemu["host_model"]))


def test_qemu_refuses_what_it_cannot_run_and_lists_what_it_can(qemu):
    cases = qemu["cases"]
    cause, choices = cases["Icelake"]["error"].split("can run:")
    assert "cannot run the CPU model Icelake-Server: it lacks" in cause
    assert "avx512f" in cause
    assert "Westmere" in choices
    assert "Skylake" not in choices
    assert "cannot give guests avx512f" in cases["avx512f"]["error"]
    assert "It can in: custom, host-model, none" in cases["host-passthrough"]["error"]


@pytest.fixture
def rome(monkeypatch):
    """The test driver, answering as an EPYC Rome on which plain SEV works."""
    offer = """<sev supported='yes'><maxESGuests>9</maxESGuests></sev>
        <launchSecurity supported='yes'><enum name='sectype'><value>sev</value>
        <value>sev-snp</value></enum></launchSecurity>"""
    domain = sample("amd-rome.domcapabilities.xml").read_text()
    domain = domain.replace("<sev supported='no'/>", offer)
    monkeypatch.setattr(libvirt.virConnect, "getDomainCapabilities", lambda *_: domain)


@pytest.mark.usefixtures("rome")
@pytest.mark.parametrize(("snp", "expected"), [("N", set()), ("Y", {"AMD_SEV_SNP"})])
def test_memory_encryption_needs_kvms_own_word(tmp_path, snp, expected):
    for name, value in {"sev": "Y", "sev_es": "N", "sev_snp": snp}.items():
        write(tmp_path / "sys/module/kvm_amd/parameters" / name, value)
    assert {name for name in short(traits(root=tmp_path)) if "SEV" in name} == {
        "AMD_SEV",
        *expected,
    }


@pytest.mark.usefixtures("rome")
def test_an_amd_host_gives_topoext_although_host_model_lacks_it():
    assert "topoext" in tree_of(extra_flags=("topoext",)).cpu_info["features"]
    with pytest.raises(Invalid, match="cannot give guests avx512f"):
        tree_of(extra_flags=("topoext", "avx512f"))


def test_cores_are_read_from_the_siblings_in_capabilities():
    (cell,) = read_machine(sample("intel-skylake.capabilities.xml").read_text()).cells
    # The sample gives thread 7 a list that contradicts thread 3's, so they are not paired.
    assert cell.cores == ((0, 4), (1, 5), (2, 6), (3,), (7,))
