import json
import os
import shlex
import shutil
import sys

import pytest

from berth.agent.drivers import load_drivers, probe, saved
from berth.agent.drivers.linux import read_linux
from berth.agent.layout import node_spec
from berth.agent.settings import AgentSettings, with_nova_conf
from berth.cpu.description import Cell, CpuTopology
from berth.files.nova_conf import NovaConf
from berth.model.errors import Invalid, Unavailable
from tests.agent.machines import NEHALEM, linux_root, write
from tests.cpu.samples import sample

IRONIC = {"cpu": {"architecture": "x86_64", "count": 8, "flags": ["sse2", "avx"]}}


def tree_of(*drivers, **settings):
    return probe("n1", load_drivers(AgentSettings(name="n1", drivers=drivers, **settings)))


def python(code):
    return shlex.join([sys.executable, "-c", code])


def test_linux_counts_cpus_memory_and_nodes(tmp_path):
    machine = read_linux(linux_root(tmp_path))
    assert machine.totals == {"VCPU": 8, "MEMORY_MB": 8192}
    assert machine.cells == (
        Cell(0, ((0, 1), (2, 3)), 4096, socket=0),
        Cell(1, ((4, 5), (6, 7)), 4096, socket=1),
    )
    assert (machine.cpu.topology, machine.cpu.smt) == (CpuTopology(2, 1, 2, 2), True)


def test_linux_leaves_out_cpus_that_are_offline(tmp_path):
    linux_root(tmp_path, f"{NEHALEM} ht", threads=1)
    shutil.rmtree(tmp_path / "sys/devices/system/cpu/cpu3/topology")
    machine = read_linux(tmp_path)
    assert (machine.totals["VCPU"], machine.cells[1].threads, machine.cpu.smt) == (3, [2], False)


@pytest.mark.parametrize(
    ("name", "arch"), [("aws-graviton3.cpuinfo", "AARCH64"), ("ibm-power9.cpuinfo", "PPC64LE")]
)
def test_linux_finds_threads_in_sys_on_any_architecture(tmp_path, name, arch):
    write(linux_root(tmp_path) / "proc/cpuinfo", sample(name).read_text())
    present = {name for name, on in tree_of("linux", root=tmp_path).host.traits.items() if on}
    assert {"HW_CPU_HYPERTHREADING", f"HW_ARCH_{arch}"} < present
    assert not any("X86" in name for name in present)


def test_linux_takes_sev_from_kvm_and_not_from_flags(tmp_path):
    linux_root(tmp_path, f"{NEHALEM} sev sev_es")
    write(tmp_path / "sys/module/kvm_amd/parameters/sev", "Y")
    write(tmp_path / "sys/module/kvm_amd/parameters/sev_es", "N")
    assert read_linux(tmp_path).cpu.confidential == {"sev"}


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_linux_reads_this_machine():
    machine = read_linux()
    assert machine.totals["VCPU"] == os.cpu_count()
    assert (
        machine.totals["MEMORY_MB"] == os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE") >> 20
    )


@pytest.mark.parametrize("broken", ["proc/cpuinfo", "proc/meminfo"])
def test_linux_fails_rather_than_report_nothing(tmp_path, broken):
    (linux_root(tmp_path) / broken).write_text("")
    with pytest.raises(Invalid, match=broken):
        tree_of("linux", root=tmp_path)


def test_a_list_that_may_be_cut_off_is_not_reported(tmp_path):
    (tmp_path / "cpuinfo").write_text(f"flags : {NEHALEM}")
    with pytest.raises(Invalid, match="cut off"):
        tree_of("file", file=tmp_path / "cpuinfo")


def test_a_whole_machine_is_one_unit(tmp_path):
    (tmp_path / "node.json").write_text(json.dumps(IRONIC), encoding="utf-16")
    tree = tree_of("ironic", file=tmp_path / "node.json", resource_class="CUSTOM_GOLD")
    assert tree.host.totals == {"CUSTOM_GOLD": 1, "VCPU": 0, "MEMORY_MB": 0, "DISK_GB": 0}
    assert tree.hypervisor_type == "ironic"


def test_a_commands_output_is_read():
    tree = tree_of("ironic", command=python(f"print({json.dumps(IRONIC)!r})"))
    assert (tree.host.totals, tree.host.traits["HW_CPU_X86_AVX"]) == ({"VCPU": 8}, True)


def test_a_command_that_fails_is_no_report(monkeypatch, tmp_path):
    with pytest.raises(Unavailable, match=r"status 1\. no such node"):
        tree_of("vmware", command=python("print('cpuid.AVX = 1'); exit('no such node')"))
    with pytest.raises(Invalid, match="no text"):
        tree_of("vmware", command=python("pass"))
    with pytest.raises(Invalid, match="could not be run"):
        tree_of("vmware", command=str(tmp_path / "missing"))
    monkeypatch.setattr(saved, "COMMAND_SECONDS", 0.1)
    with pytest.raises(Unavailable, match="did not finish"):
        tree_of("vmware", command=python("import time; time.sleep(60)"))


PLUGIN = """
class Gpus:
    def __init__(self, options):
        self.count = options["gpus"]

    def update_provider_tree(self, tree):
        for number in range(int(self.count)):
            tree.child(f"gpu{number}").totals["PGPU"] = 1
"""


def test_another_package_adds_a_driver(tmp_path, monkeypatch):
    write(tmp_path / "gpus.py", PLUGIN)
    write(tmp_path / "gpus-1.dist-info/METADATA", "Name: gpus\nVersion: 1")
    write(tmp_path / "gpus-1.dist-info/entry_points.txt", "[berth.drivers]\ngpu = gpus:Gpus")
    monkeypatch.syspath_prepend(tmp_path)
    tree = tree_of("linux", "gpu", root=linux_root(tmp_path), options={"gpus": "2"})
    assert (tree.host.totals["VCPU"], list(tree.children)) == (8, ["n1_gpu0", "n1_gpu1"])
    with pytest.raises(Unavailable, match="Gpus could not probe"):
        tree_of("gpu", options={"gpus": "many"})
    with pytest.raises(Invalid, match="gpu could not be loaded"):
        tree_of("gpu")
    with pytest.raises(Invalid, match="Did you mean gpu"):
        tree_of("gpus")


def from_nova(tmp_path, *texts, **given):
    paths = [tmp_path / f"{number}.conf" for number in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text)
    return with_nova_conf(AgentSettings(name="n1", **given), NovaConf(paths))


def test_nova_conf_is_read_as_nova_reads_it(tmp_path):
    first = """[DEFAULT]\nconnection_uri = elsewhere\nformat = %(name)s\n[libvirt]\nvirt_type = kvm
cpu_mode = "custom"\n[api]\n[libvirt]\ncpu_models = Nehalem, Haswell\n# cpu_models = EPYC
cpu_model_extra_flags = pcid, -avx2\n"""
    settings = from_nova(tmp_path, first, "[libvirt]\nvirt_type: qemu\n")
    assert (settings.cpu_mode, settings.cpu_models) == ("custom", ("Nehalem", "Haswell"))
    assert (settings.extra_flags, settings.virt_type) == (("pcid", "-avx2"), "qemu")
    assert settings.connect is None
    assert from_nova(tmp_path, first, cpu_mode="host-model").cpu_models == ()
    assert from_nova(tmp_path, "[libvirt]\ncpu_model = EPYC\n").cpu_models == ("EPYC",)


def test_nova_conf_gives_the_sets_and_the_pages_that_are_reserved(tmp_path):
    settings = from_nova(
        tmp_path,
        "[DEFAULT]\nreserved_huge_pages = node:0,size:2048,count:12\n"
        "reserved_huge_pages = node:1,size:1GB,count:1\n[compute]\ncpu_dedicated_set = 1-3,^2\n",
    )
    node = node_spec(Cell(0, ((0, 1), (2, 3)), 4096, {2048: 512, 1 << 20: 1}), settings)
    assert (node.dedicated, node.shared) == ([[1], [3]], [])
    assert (node.huge_pages, node.memory_mb) == ({"2MB": 500, "1GB": 1}, 4072)
    with pytest.raises(Invalid, match="cpu_shared_set: 'all' is not a set"):
        from_nova(tmp_path, "[compute]\ncpu_shared_set = all\n")


def test_a_wrong_nova_conf_names_the_line_but_does_not_quote_it(tmp_path):
    with pytest.raises(Invalid, match=r"0\.conf, line 2") as caught:
        from_nova(tmp_path, "[placement]\npassword hunter2\n")
    assert "hunter2" not in str(caught.value)
    with pytest.raises(Invalid, match="Did you mean host-model"):
        from_nova(tmp_path, "[libvirt]\ncpu_mode = host_model\n")
