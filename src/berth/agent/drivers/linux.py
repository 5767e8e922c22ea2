"""Describe a machine from /proc and /sys: bare metal, or a host without libvirt."""

import platform
import re
from pathlib import Path

from msgspec.structs import replace

from berth.agent.settings import AgentSettings
from berth.agent.tree import ProviderTree, describe
from berth.cpu.cpuinfo import read_cpuinfo
from berth.cpu.description import Cell, Machine, Topology
from berth.cpu.libvirt_xml import several_cpus
from berth.cpu.reading import MAX_DESCRIPTION_BYTES
from berth.files.text import decode_text, located, read_file
from berth.model.errors import Invalid

_CONFIDENTIAL = {
    "sev": "kvm_amd/parameters/sev",
    "sev-es": "kvm_amd/parameters/sev_es",
    "sev-snp": "kvm_amd/parameters/sev_snp",
    "tdx": "kvm_intel/parameters/tdx",
}


class LinuxDriver:
    def __init__(self, settings: AgentSettings) -> None:
        self._settings = replace(settings, disk_path=settings.disk_path or settings.root)

    def update_provider_tree(self, tree: ProviderTree) -> None:
        describe(tree, read_linux(self._settings.root), self._settings)
        tree.hypervisor_type = "linux"


def read_linux(root: Path = Path("/")) -> Machine:
    data, name = read_file(root / "proc/cpuinfo", MAX_DESCRIPTION_BYTES)
    text = decode_text(data, name)
    with located(name):
        cpu = read_cpuinfo(text, platform.machine() if root == Path("/") else None)

    # Only a CPU that is online has a topology.
    threads = {
        path.parents[1].name: (_read(path.with_name("physical_package_id")), _read(path))
        for path in root.glob("sys/devices/system/cpu/cpu[0-9]*/topology/thread_siblings_list")
    }
    cells = tuple(
        Cell(int(node.name[4:]), sum((node / n).exists() for n in threads), _memory_mb(node))
        for node in sorted(root.glob("sys/devices/system/node/node[0-9]*"))
    )
    if threads:
        cores = set(threads.values())
        sockets = len({package for package, _ in cores})
        nodes = sum(cell.cpus > 0 for cell in cells) or 1
        per_core = -(-len(threads) // len(cores))  # Rounded up, for CPUs with two kinds of core.
        topology = Topology(nodes, max(sockets // nodes, 1), len(cores) // sockets, per_core)
        cpu = replace(cpu, smt=any(several_cpus(each) for _, each in cores), topology=topology)
    modules = root / "sys/module"
    if modules.is_dir():
        on = [kind for kind, path in _CONFIDENTIAL.items() if _read(modules / path) in ("Y", "1")]
        cpu = replace(cpu, confidential=frozenset(on))

    count = len(threads) or len(re.findall(r"^processor\b", text, re.MULTILINE))
    if not count:
        raise Invalid(f"{name} lists no processor.")
    return Machine(cpu, {"VCPU": count, "MEMORY_MB": _memory_mb(root / "proc")}, cells)


def _memory_mb(folder: Path) -> int:
    found = re.search(r"MemTotal:\s+(\d{1,15}) kB", _read(folder / "meminfo"))
    if found is None:
        raise Invalid(f"{folder / 'meminfo'} is missing, or has no MemTotal.")
    return int(found[1]) >> 10


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except FileNotFoundError:
        return ""
