"""What is known of a CPU, whichever source it was read from."""

from typing import Any

from msgspec import Struct, to_builtins


class Topology(Struct, frozen=True):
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
    topology: Topology | None = None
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


class Cell(Struct, frozen=True):
    """A NUMA node."""

    id: int
    cpus: int
    memory_mb: int


class Machine(Struct, frozen=True):
    """A CPU and, where the source gives them, totals by resource class and NUMA nodes."""

    cpu: Cpu
    totals: dict[str, int] = {}
    cells: tuple[Cell, ...] = ()
