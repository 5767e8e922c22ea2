"""NUMA on the wire: the layout that users and agents write, and what they read of its use."""

from typing import Annotated

from msgspec import Meta, Struct

from berth.model.limits import MAX_AMOUNT, MAX_PROVIDER_NAME
from berth.model.numa import MAX_NODES, MAX_THREADS, SMALL_PAGE_KB

_Amount = Annotated[int, Meta(ge=0, le=MAX_AMOUNT)]
_Id = Annotated[int, Meta(ge=0, lt=MAX_THREADS)]
_Core = Annotated[list[_Id], Meta(min_length=1, max_length=8)]
_Name = Annotated[str, Meta(min_length=1, max_length=MAX_PROVIDER_NAME)]


class NumaNodeSpec(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """One node of a host. `dedicated` lists cores, each as its threads.

    `huge_pages` counts pages by size, as in `{1GB: 32}`; they are part of `memory_mb`. `devices`
    names the host's child providers that are attached to this node.
    """

    node: _Id
    memory_mb: _Amount
    dedicated: Annotated[list[_Core], Meta(max_length=MAX_THREADS)] = []
    shared: Annotated[list[_Id], Meta(max_length=MAX_THREADS)] = []
    huge_pages: Annotated[dict[_Name, _Amount], Meta(max_length=8)] = {}
    socket: _Id | None = None
    devices: Annotated[list[_Name], Meta(max_length=1_024)] = []


NumaNodes = Annotated[list[NumaNodeSpec], Meta(max_length=MAX_NODES)]


class NumaLayoutSpec(Struct, frozen=True, forbid_unknown_fields=True):
    """A host's whole layout. With no nodes, its layout is not known."""

    nodes: NumaNodes


class NumaCellSpec(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """What a running server holds on one node: its vCPUs' threads in order, then any others."""

    node: _Id
    cpus: Annotated[list[_Id], Meta(max_length=MAX_THREADS)] = []
    memory_mb: _Amount | None = None
    page_size_kb: Annotated[int, Meta(ge=SMALL_PAGE_KB, le=MAX_AMOUNT)] | None = None


NumaCells = Annotated[list[NumaCellSpec], Meta(max_length=MAX_NODES)]


class NumaCellView(Struct, frozen=True, omit_defaults=True):
    """What a server holds on one node. `cpus` are the host threads that it alone holds.

    They are `guessed` if it was found running, and nobody gave its pins.
    """

    node: int
    cpus: list[int]
    memory_mb: int
    page_size_kb: int
    guessed: bool = False


class NumaNodeView(Struct, frozen=True):
    """One node of a host, and what servers with a NUMA topology have left of it."""

    layout: NumaNodeSpec
    free_cpus: list[int]
    free_small_pages_mb: int
    free_huge_pages: dict[str, int]


class LibvirtTuning(Struct, frozen=True):
    """The elements of a libvirt domain that put a server on its nodes, threads and pages."""

    xml: str
