"""What OpenNebula knows, as plain values. CPU is in hundredths of a core; sizes are in MiB."""

from msgspec import Struct

from berth.model.limits import MAX_AMOUNT

Pci = tuple[str, str, str, str]  # Vendor, device, class and short address; "" matches any.


class Host(Struct, frozen=True):
    """`cpu` and `memory` are what may be booked, with reservation and overcommit applied."""

    id: int
    name: str
    enabled: bool = False
    cluster: int = -1
    cpu: int = 0
    memory: int = 0
    cpu_used: int = 0
    memory_used: int = 0
    vms: frozenset[int] = frozenset()
    attributes: dict[str, str] = {}
    cpu_features: frozenset[str] = frozenset()
    cpu_models: frozenset[str] = frozenset()
    free_disk: int = 0
    free_by_datastore: dict[int, int] = {}
    free_pci: tuple[Pci, ...] = ()
    free_threads: int = 0
    free_huge_pages: dict[int, int] = {}  # MiB, by page size in KiB.


class Vm(Struct, frozen=True):
    """`host` is where it holds capacity. `attributes` are those that speak to Berth."""

    id: int
    owner: int | None = None
    cpu: int = 0
    memory: int = 0
    host: int | None = None
    attributes: dict[str, str] = {}
    priority: float = 0
    running: bool = False
    rescheduled: bool = False
    resuming: bool = False
    pinned: bool = False
    datastore: int | None = None
    system_disk: int = 0
    image_disks: dict[int, int] = {}
    pci: tuple[Pci, ...] = ()
    cpu_model: str = ""
    cpu_features: frozenset[str] = frozenset()
    pinned_threads: int = 0
    huge_page_size: int = 0
    unmodelled: tuple[str, ...] = ()
    fault: str = ""  # Why its template cannot be read.


class Role(Struct, frozen=True):
    name: str
    policy: str
    vms: frozenset[int]
    only_hosts: frozenset[int]
    never_hosts: frozenset[int]
    fault: str = ""  # Why its lists of hosts cannot be read.


class VmGroup(Struct, frozen=True):
    """`together` and `apart` are the rules between roles, each a set of role names."""

    id: int
    name: str
    roles: tuple[Role, ...]
    together: tuple[frozenset[str], ...]
    apart: tuple[frozenset[str], ...]


class Datastore(Struct, frozen=True):
    id: int
    takes_vms: bool
    shared: bool
    clusters: frozenset[int]
    free: int


class Network(Struct, frozen=True):
    id: int
    clusters: frozenset[int]
    free_leases: int


class Offer(Struct, frozen=True):
    """What access lists and requirement expressions leave open to a VM. `networks` is by NIC."""

    hosts: frozenset[int]
    datastores: frozenset[int] = frozenset()
    networks: dict[int, frozenset[int]] = {}


class Cloud(Struct, frozen=True):
    """`complete` is false for a driver's input, which leaves out hosts and VMs of no concern."""

    hosts: dict[int, Host]
    vms: dict[int, Vm]
    groups: tuple[VmGroup, ...] = ()
    datastores: dict[int, Datastore] = {}
    networks: dict[int, Network] = {}
    drs: dict[int, dict[str, str]] = {}  # Each cluster's ONE_DRS.
    complete: bool = True


def amount(value: float) -> int:
    """Bring a size into the range that a fleet can hold."""
    return int(max(0, min(value, MAX_AMOUNT)))


def hundredths(cores: float) -> int:
    """OpenNebula truncates. The nudge undoes binary rounding: 0.29 arrives as 0.28999999."""
    return amount(min(cores, MAX_AMOUNT) * 100 + 0.01)


def mebibytes(kibibytes: int) -> int:
    return amount(-(-kibibytes // 1024))
