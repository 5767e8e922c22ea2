"""Which nodes a guest must be on to use a device, by `hw:pci_numa_affinity_policy`."""

from collections.abc import Iterable, Sequence

from berth.model.numa import DevicePolicy, NumaNode

Near = frozenset[int]  # Node numbers, one of which must be the guest's.

_DEVICE_CLASSES = ("PGPU", "VGPU", "FPGA", "PCI_DEVICE", "SRIOV_NET_VF")


def device_classes(classes: Iterable[str]) -> list[str]:
    """Those that are PCI devices, wherever the layout puts their providers."""
    return [name for name in classes if name in _DEVICE_CLASSES or name.startswith("CUSTOM_PCI_")]


def nodes_near(
    nodes: Sequence[NumaNode], policy: DevicePolicy, provider_name: str, classes: Iterable[str]
) -> Near | None:
    """For a guest that takes these classes from a provider. None if any node will do."""
    if policy == "preferred":
        return None
    own = next((node for node in nodes if provider_name in node.devices), None)
    if own is None:
        return frozenset() if policy != "legacy" and device_classes(classes) else None
    if policy == "socket" and own.socket is not None:
        return frozenset(node.node for node in nodes if node.socket == own.socket)
    return frozenset([own.node])


def policies_to_try(policy: DevicePolicy) -> tuple[DevicePolicy, ...]:
    """A looser policy still takes a device on the guest's own node if it can."""
    return ("legacy", policy) if policy == "preferred" else (policy,)
