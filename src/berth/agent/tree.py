"""The driver interface: a driver says what is true of a host by updating a provider tree."""

import shutil
from dataclasses import dataclass, field
from typing import Any, Protocol

from berth.agent.layout import cpu_totals, node_spec, offline_warning
from berth.agent.settings import AgentSettings
from berth.cpu.cpuinfo import cut_off
from berth.cpu.description import Machine
from berth.cpu.traits import judged_traits, traits_of
from berth.model.errors import Invalid
from berth.model.names import STANDARD_TRAITS
from berth.model.schema.numa import NumaNodeSpec

ARCH_TRAITS = frozenset(name for name in STANDARD_TRAITS if name.startswith("HW_ARCH_"))
_DIVISIBLE = ("VCPU", "MEMORY_MB", "DISK_GB")


@dataclass
class Node:
    """What a driver knows of one provider. Whatever it does not mention is left alone.

    `traits` says whether each is present. `totals` is by resource class; 0 removes the class.
    `numa_node` is the node that a child, such as a GPU, is attached to.
    """

    name: str
    traits: dict[str, bool] = field(default_factory=dict)
    totals: dict[str, int] = field(default_factory=dict)
    numa_node: int | None = None


@dataclass
class ProviderTree:
    """A host and its child providers. It starts empty for every report."""

    host: Node
    children: dict[str, Node] = field(default_factory=dict)
    cpu_info: dict[str, Any] = field(default_factory=dict)
    hypervisor_type: str | None = None
    hypervisor_version: int | None = None
    warnings: list[str] = field(default_factory=list)
    layout: list[NumaNodeSpec] = field(default_factory=list)
    pci_nodes: dict[str, int] = field(default_factory=dict)  # By PCI address.

    def child(self, suffix: str) -> Node:
        """Return the child named `HOST_suffix`, adding it if need be."""
        name = f"{self.host.name}_{suffix}"
        return self.children.setdefault(name, Node(name))


class Driver(Protocol):
    """Name a callable that makes one from a dict of options in the entry points `berth.drivers`."""

    def update_provider_tree(self, tree: ProviderTree) -> None:
        """Probe the host. Raise if that fails: nothing is then reported."""


def describe(tree: ProviderTree, machine: Machine, settings: AgentSettings) -> None:
    """Put a machine's CPU traits and inventory into the tree, in the shape that was asked for."""
    cpu = machine.cpu
    if cpu.cut_off:
        raise cut_off("in its list of flags")
    present = {*traits_of(cpu, custom=settings.custom_traits), f"HW_ARCH_{cpu.arch.upper()}"}
    # Custom traits that are no longer asked for go too: left behind, they could turn false.
    traits = {name: name in present for name in judged_traits(cpu) | ARCH_TRAITS}
    tree.host.traits |= traits
    if cpu.covers != frozenset():  # An empty list of features would say that it has none.
        tree.cpu_info = cpu.info()
    tree.warnings += cpu.notes

    if settings.resource_class:
        tree.host.totals |= dict.fromkeys(_DIVISIBLE, 0) | {settings.resource_class: 1}
        return
    tree.host.totals |= machine.totals
    if named := settings.dedicated_cpus | settings.shared_cpus:
        tree.host.totals |= cpu_totals(named, settings)
    if warning := offline_warning(machine.cells, settings):
        tree.warnings.append(warning)
    else:
        tree.layout = [node_spec(cell, settings) for cell in machine.cells]
    if settings.disk_path:
        tree.host.totals["DISK_GB"] = shutil.disk_usage(settings.disk_path).total >> 30
    if settings.numa:
        if not machine.cells:
            raise Invalid("The driver found no NUMA nodes. Leave out --numa.")
        tree.host.totals |= cpu_totals((), settings) | {"MEMORY_MB": 0}
        for cell in machine.cells:
            node = tree.child(f"NUMA{cell.id}")
            node.totals |= cpu_totals(cell.threads, settings) | {"MEMORY_MB": cell.memory_mb}
            node.numa_node = cell.id
            # Placement looks for a required trait only on providers that serve the request.
            node.traits |= traits | {"HW_NUMA_ROOT": True}
