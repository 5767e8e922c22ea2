"""NUMA as values: a host's nodes, the cells that a guest needs, and where those were put.

They are stored inside records, so add fields with defaults and never rename. As in Nova, a host
has nodes and a guest has cells; a thread is a host's logical CPU and a vCPU is a guest's.
"""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import Literal

from msgspec import Struct

SMALL_PAGE_KB = 4
MAX_NODES = 64
MAX_THREADS = 8_192  # Linux's own limit.

ThreadPolicy = Literal["prefer", "require", "isolate"]
EmulatorPolicy = Literal["share", "isolate"]
DevicePolicy = Literal["legacy", "required", "socket", "preferred"]
PageSize = int | Literal["large", "any"]  # In KiB.

_CPU_RANGE = re.compile(r"(\^?)\s*([0-9]{1,9})(?:\s*-\s*([0-9]{1,9}))?")


class NumaNode(Struct, frozen=True, omit_defaults=True, gc=False):
    """One node of a host. `dedicated` lists cores, each as its threads.

    `huge_pages` counts pages by their size in KiB, and they are part of `memory_mb`. `devices`
    names the host's child providers that are attached to this node.
    """

    node: int
    memory_mb: int
    dedicated: tuple[tuple[int, ...], ...] = ()
    shared: tuple[int, ...] = ()
    huge_pages: dict[int, int] = {}
    socket: int | None = None
    devices: tuple[str, ...] = ()

    def memory_kb(self) -> dict[int, int]:
        """The node's memory by page size."""
        huge = {size: size * count for size, count in self.huge_pages.items()}
        return {SMALL_PAGE_KB: self.memory_mb * 1024 - sum(huge.values()), **huge}


class GuestCell(Struct, frozen=True, omit_defaults=True, gc=False):
    """What one node must serve: memory, vCPUs that get a thread each, and vCPUs that float."""

    memory_mb: int
    dedicated: tuple[int, ...] = ()
    shared: tuple[int, ...] = ()


class Topology(Struct, frozen=True, omit_defaults=True, gc=False):
    """A guest's cells, each of which needs a node of its own.

    Without a `page_size` it takes small pages, which an unpinned guest may overcommit.
    """

    cells: tuple[GuestCell, ...]
    page_size: PageSize | None = None
    thread_policy: ThreadPolicy = "prefer"
    emulator: EmulatorPolicy | None = None
    device_policy: DevicePolicy = "legacy"
    realtime: tuple[int, ...] = ()

    @property
    def pinned(self) -> bool:
        """Whether the CPU policy is dedicated or mixed."""
        return any(cell.dedicated for cell in self.cells)

    @property
    def floats(self) -> bool:
        """Whether the CPU policy is shared or mixed."""
        return any(cell.shared for cell in self.cells)

    @property
    def vcpus(self) -> int:
        return sum(len(cell.dedicated) + len(cell.shared) for cell in self.cells)

    def cpu_resources(self) -> dict[str, int]:
        """The PCPU and VCPU that Nova allocates. An amount of 0 is left out."""
        shared = sum(len(cell.shared) for cell in self.cells)
        amounts = {"PCPU": self.vcpus - shared + (self.emulator == "isolate"), "VCPU": shared}
        return {name: amount for name, amount in amounts.items() if amount}


class PinnedCell(Struct, frozen=True, omit_defaults=True, gc=False):
    """A guest's cell on a host's node.

    `pins` pairs vCPUs with threads, and `shared` lists the vCPUs that float. `reserved` threads
    are held but run no vCPU: Berth reserves one for an isolated emulator.
    """

    node: int
    memory_mb: int
    page_size_kb: int = SMALL_PAGE_KB
    pins: tuple[tuple[int, int], ...] = ()
    shared: tuple[int, ...] = ()
    reserved: tuple[int, ...] = ()

    @property
    def threads(self) -> list[int]:
        """The host threads that this cell alone holds."""
        return sorted({*(thread for _, thread in self.pins), *self.reserved})


def parse_cpu_set(text: str) -> set[int]:
    """Read a list such as `0-7,^2,12`, as Nova and Linux write them. Raises ValueError."""
    included, excluded = set[int](), set[int]()
    for rule in filter(None, map(str.strip, text.split(","))):
        match = _CPU_RANGE.fullmatch(rule)
        if not match or not int(match[2]) <= int(match[3] or match[2]) < MAX_THREADS:
            raise ValueError(f"Write CPUs below {MAX_THREADS:,} as in 0-7,^2,12.")
        cpus = range(int(match[2]), int(match[3] or match[2]) + 1)
        (excluded if match[1] else included).update(cpus)
    return included - excluded


def format_cpu_set(cpus: Iterable[int]) -> str:
    """The inverse of `parse_cpu_set`."""
    by_offset = groupby(enumerate(sorted(set(cpus))), lambda item: item[1] - item[0])
    runs = ([cpu for _, cpu in run] for _, run in by_offset)
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def parse_page_size(text: str) -> int:
    """Read `2MB`, `1GiB` or a bare number of KiB, as Nova does. Raises ValueError."""
    match = re.fullmatch(r"([0-9]{1,9})(?:([KMG])i?B)?", text)
    if not match or not int(match[1]):
        raise ValueError("Write a page size as 2MB, 1GB or a number of KiB.")
    return int(match[1]) << 10 * "KMG".index(match[2] or "K")


def format_page_size(size_kb: int) -> str:
    """The inverse of `parse_page_size`."""
    units = (("GB", 1 << 20), ("MB", 1 << 10), ("KB", 1))
    return next(f"{size_kb // kb}{unit}" for unit, kb in units if size_kb % kb == 0)
