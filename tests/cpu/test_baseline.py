import pytest

from berth.cpu.baseline import BaselineHost, Holdback, baseline
from berth.cpu.description import Cpu
from berth.cpu.models import built_in_model
from berth.cpu.reading import read_machine
from berth.cpu.traits import traits_of
from berth.model.errors import Invalid
from tests.cpu.samples import sample


def member(name, cpu):
    return BaselineHost(name, frozenset(traits_of(cpu)), cpu)


def like(name, model):
    found = built_in_model(model)
    return member(name, Cpu("x86_64", found.features, found.vendor))


def real(*names):
    return [member(name, read_machine(sample(name).read_text()).cpu) for name in names]


def test_the_oldest_hosts_hold_the_set_back():
    hosts = [like("new", "Haswell-noTSX"), like("old", "Westmere"), like("mid", "SandyBridge")]
    found = baseline(hosts)
    assert (found.model, found.extra_flags) == ("Westmere", [])
    assert found.traits == sorted(hosts[1].traits)
    assert found.holdbacks[0] == Holdback(["old"], ["HW_CPU_X86_AVX", "HW_CPU_X86_CLMUL"])
    assert found.holdbacks[1].hosts == ["mid", "old"]
    assert "HW_CPU_X86_AVX2" in found.holdbacks[1].traits


@pytest.mark.parametrize(
    ("names", "model", "flags"),
    [
        (["amd-rome.domcapabilities.xml", "amd-zen3.cpuinfo"], "EPYC-IBPB", ""),
        (
            ["intel-ivybridge.cpuinfo", "intel-skylake.capabilities.xml"],
            "IvyBridge-IBRS",
            "pcid pdpe1gb stibp",
        ),
        (["ibm-power9.cpuinfo"], "POWER9", ""),
    ],
)
def test_the_best_model_for_real_machines(names, model, flags):
    found = baseline(real(*names))
    assert (found.model, found.extra_flags, found.unconfirmed) == (model, flags.split(), [])


def test_a_model_is_offered_without_mpx_and_says_what_linux_could_not_confirm():
    found = baseline(real("intel-sapphirerapids.cpuinfo"))
    assert found.model == "Icelake-Server-noTSX"
    assert {"-mpx", "amx-tile"} <= set(found.extra_flags)
    cpu = built_in_model("Cooperlake").features - {"mds-no"} | {"nopl"}
    assert baseline([member("a", Cpu("x86_64", cpu, "Intel"))]).unconfirmed == ["mds-no"]


def test_amd_without_nested_virtualization_keeps_its_model():
    features = built_in_model("EPYC-Rome").features - {"svm", "npt", "nrip-save"}
    found = baseline([member("a", Cpu("x86_64", features, "AMD"))])
    assert (found.model, found.extra_flags) == ("EPYC-Rome", ["-npt", "-nrip-save", "-svm"])


def test_mixed_vendors_get_no_vendors_own_flags():
    found = baseline(real("amd-zen3.cpuinfo", "intel-sapphirerapids.cpuinfo"))
    assert "avx2" in found.extra_flags
    assert not {"ssbd", "ibpb", "pcid"} & set(found.extra_flags)


def test_says_why_there_is_no_model():
    mixed = baseline(real("amd-zen3.cpuinfo", "aws-graviton3.cpuinfo"))
    assert (mixed.traits, mixed.no_model_because) == ([], "the hosts mix aarch64 and x86_64")
    unknown = baseline([like("a", "Nehalem"), BaselineHost("b", frozenset({"HW_CPU_X86_MMX"}))])
    assert unknown.traits == ["HW_CPU_X86_MMX"]
    assert unknown.no_model_because == "no agent has described b"
    with pytest.raises(Invalid, match="no hosts"):
        baseline([])
