"""What is known of a CPU, whichever source it was read from."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from msgspec import Struct, to_builtins


class CpuTopology(Struct, frozen=True):
    """Sockets per NUMA cell, cores per socket and threads per core, as Nova counts them."""

    cells: int
    sockets: int
    cores: int
    threads: int


class Cpu(Struct, frozen=True):
    """`features` are in libvirt's spelling. A field is None when the source does not say.

    `confidential` holds those of `sev`, `sev-es`, `sev-snp` and `tdx` that are switched on.
    `covers` lists the only features that the source could have shown, if it has such a limit.
    Under `cut_off` the features listed are there, but there may be more.
    `notes` tell the reader of anything that was assumed or left out.
    """

    arch: str
    features: frozenset[str]
    vendor: str | None = None
    model: str | None = None
    smt: bool | None = None
    confidential: frozenset[str] | None = None
    topology: CpuTopology | None = None
    covers: frozenset[str] | None = None
    cut_off: bool = False
    notes: tuple[str, ...] = ()

    def info(self) -> dict[str, Any]:
        """This CPU in the shape of Nova's `cpu_info`."""
        return {
            "arch": self.arch,
            "model": self.model,
            "vendor": self.vendor,
            "features": sorted(self.features),
            "topology": to_builtins(self.topology) or {},
        }


class Thread(NamedTuple):
    """A logical CPU, with its socket and the list of its core's threads, as text."""

    id: int
    socket: str
    siblings: str


class Cell(Struct, frozen=True):
    """A NUMA node. `cores` has each core's online threads; `huge_pages` counts by size in KiB."""

    id: int
    cores: tuple[tuple[int, ...], ...]
    memory_mb: int
    huge_pages: dict[int, int] = {}
    socket: int | None = None

    @classmethod
    def of(
        cls, id_: int, threads: Iterable[Thread], memory_mb: int, huge_pages: Mapping[int, int]
    ) -> "Cell":
        """As in Nova, a node that spans sockets has none."""
        cores: dict[object, list[int]] = {}
        sockets = set()
        for thread in sorted(threads, key=lambda thread: thread.id):
            cores.setdefault(thread.siblings or thread.id, []).append(thread.id)
            sockets.add(int(thread.socket) if re.fullmatch("[0-9]{1,3}", thread.socket) else None)
        pages = {size: count for size, count in huge_pages.items() if count}
        socket = sockets.pop() if len(sockets) == 1 else None
        return cls(id_, tuple(map(tuple, cores.values())), memory_mb, pages, socket)

    @property
    def threads(self) -> list[int]:
        return [thread for core in self.cores for thread in core]


class Machine(Struct, frozen=True):
    """A CPU and, where the source gives them, totals by resource class and NUMA nodes."""

    cpu: Cpu
    totals: dict[str, int] = {}
    cells: tuple[Cell, ...] = ()
