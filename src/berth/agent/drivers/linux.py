"""Describe a machine from /proc and /sys: bare metal, or a host without libvirt."""

import platform
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from berth.agent.drivers.sysfs import memory_encryption, pci_nodes, read
from berth.agent.settings import AgentSettings
from berth.agent.tree import ProviderTree, describe
from berth.cpu.cpuinfo import read_cpuinfo
from berth.cpu.description import Cell, CpuTopology, Machine, Thread
from berth.cpu.libvirt_xml import several_cpus
from berth.cpu.reading import MAX_DESCRIPTION_BYTES
from berth.files.text import decode_text, located, read_file
from berth.model.errors import Invalid


class LinuxDriver:
    def __init__(self, settings: AgentSettings) -> None:
        self._settings = replace(settings, disk_path=settings.disk_path or settings.root)

    def update_provider_tree(self, tree: ProviderTree) -> None:
        describe(tree, read_linux(self._settings.root), self._settings)
        tree.hypervisor_type = "linux"
        tree.pci_nodes = pci_nodes(self._settings.root)


def read_linux(root: Path = Path("/")) -> Machine:
    data, name = read_file(root / "proc/cpuinfo", MAX_DESCRIPTION_BYTES)
    text = decode_text(data, name)
    with located(name):
        cpu = read_cpuinfo(text, platform.machine() if root == Path("/") else None)

    threads = list(_online_threads(root))
    nodes = sorted(_numbered(root / "sys/devices/system/node", "node{}").items())
    cells = tuple(_cell(number, folder, threads) for number, folder in nodes)
    if threads:
        cores = {(thread.socket, thread.siblings) for thread in threads}
        sockets = len({package for package, _ in cores})
        with_cpus = sum(bool(cell.cores) for cell in cells) or 1
        per_core = -(-len(threads) // len(cores))  # Rounded up, for CPUs with two kinds of core.
        topology = CpuTopology(
            with_cpus, max(sockets // with_cpus, 1), len(cores) // sockets, per_core
        )
        cpu = replace(cpu, smt=any(several_cpus(each) for _, each in cores), topology=topology)
    cpu = replace(cpu, confidential=memory_encryption(root))

    count = len(threads) or len(re.findall(r"^processor\b", text, re.MULTILINE))
    if not count:
        raise Invalid(f"{name} lists no processor.")
    return Machine(cpu, {"VCPU": count, "MEMORY_MB": _memory_mb(root / "proc")}, cells)


def _online_threads(root: Path) -> Iterator[Thread]:
    """Only a CPU that is online has a topology."""
    for number, folder in _numbered(root / "sys/devices/system/cpu", "cpu{}").items():
        siblings = folder / "topology/thread_siblings_list"
        if siblings.exists():
            yield Thread(number, read(siblings.with_name("physical_package_id")), read(siblings))


def _cell(number: int, folder: Path, threads: list[Thread]) -> Cell:
    own = _numbered(folder, "cpu{}")
    sizes = _numbered(folder / "hugepages", "hugepages-{}kB")
    counts = {size: read(path / "nr_hugepages") for size, path in sizes.items()}
    pages = {size: int(count) for size, count in counts.items() if count.isdecimal()}
    return Cell.of(number, (each for each in threads if each.id in own), _memory_mb(folder), pages)


def _numbered(folder: Path, pattern: str) -> dict[int, Path]:
    """The entries whose name has a number where the pattern has braces, by that number."""
    entries = folder.glob(pattern.format("[0-9]*"))
    found = ((re.fullmatch(pattern.format("([0-9]+)"), path.name), path) for path in entries)
    return {int(match[1]): path for match, path in found if match}


def _memory_mb(folder: Path) -> int:
    found = re.search(r"MemTotal:\s+(\d{1,15}) kB", read(folder / "meminfo"))
    if found is None:
        raise Invalid(f"{folder / 'meminfo'} is missing, or has no MemTotal.")
    return int(found[1]) >> 10
