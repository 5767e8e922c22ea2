"""What only /sys says, for the drivers that run on the host itself."""

from pathlib import Path

_CONFIDENTIAL = {
    "sev": "kvm_amd/parameters/sev",
    "sev-es": "kvm_amd/parameters/sev_es",
    "sev-snp": "kvm_amd/parameters/sev_snp",
    "tdx": "kvm_intel/parameters/tdx",
}


def memory_encryption(root: Path) -> frozenset[str] | None:
    """The kinds that are switched on in KVM. None if the modules cannot be seen."""
    modules = root / "sys/module"
    on = (kind for kind, path in _CONFIDENTIAL.items() if read(modules / path) in ("Y", "1"))
    return frozenset(on) if modules.is_dir() else None


def pci_nodes(root: Path) -> dict[str, int]:
    """The NUMA node of each PCI device that has one, by its address in capitals."""
    nodes = {path.parent.name: read(path) for path in root.glob("sys/bus/pci/devices/*/numa_node")}
    return {address.upper(): int(node) for address, node in nodes.items() if node.isdecimal()}


def read(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except FileNotFoundError:
        return ""
