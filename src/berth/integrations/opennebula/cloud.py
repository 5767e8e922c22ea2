"""What OpenNebula knows, as plain values. CPU is in hundredths of a core; sizes are in MiB.

An object that could not be read whole has a `fault`, and spoils only what depends on it.
"""

from msgspec import Struct

from berth.model.limits import MAX_AMOUNT
from berth.model.records import Power

Pci = tuple[str, str, str, str]  # Vendor, device, class and short address; "" matches any.

# Under these a guest sees its first host's CPU, and cannot move to a lesser one while it runs.
_HOST_CPU_MODELS = ("host-passthrough", "host-model", "maximum")


class Core(Struct, frozen=True):
    """`free` is how many more virtual CPUs may be pinned to it. An `idle` core has none yet."""

    free: int
    idle: bool


class HostNode(Struct, frozen=True):
    """What is free on one NUMA node of a host. `free_pages` pairs sizes in KiB with counts."""

    id: int
    cores: tuple[Core, ...]
    free_memory: int
    free_pages: tuple[tuple[int, int], ...]


class Host(Struct, frozen=True):
    """`cpu` and `memory` are what may be booked, with reservation and overcommit applied.

    The totals are the hardware's.
    `attributes` are its template's and its cluster's. `figures` are oned's own counts and
    readings, in oned's units, for ranks to use. `nodes` are read only if some VM has a topology.
    """

    id: int
    name: str
    enabled: bool = False
    cluster: int = -1
    cpu: int = 0
    memory: int = 0
    total_cpu: int = 0
    total_memory: int = 0
    cpu_used: int = 0
    memory_used: int = 0
    vms: frozenset[int] = frozenset()
    attributes: dict[str, str] = {}
    figures: dict[str, str] = {}
    down: bool = False
    cpu_features: frozenset[str] = frozenset()
    cpu_models: frozenset[str] = frozenset()
    free_disk: int = 0
    free_by_datastore: dict[int, int] = {}
    free_pci: tuple[Pci, ...] = ()
    nodes: tuple[HostNode, ...] = ()
    fault: str = ""


class GuestNode(Struct, frozen=True):
    vcpus: int
    memory: int


class GuestTopology(Struct, frozen=True):
    """A VM's TOPOLOGY and NUMA_NODEs. `pin_policy` is CORE, THREAD, SHARED or empty.

    `threads` is how many of each core it asks for, and `page_size` is in KiB; 0 is no demand.
    `affinity` is the host's node that it must be on.
    """

    nodes: tuple[GuestNode, ...]
    pin_policy: str = ""
    threads: int = 0
    page_size: int = 0
    affinity: int | None = None


class MeasuredUse(Struct, frozen=True):
    """The latest reading of a VM or a host, taken `at` a time, and OpenNebula's forecast."""

    cpu: float
    memory: float | None = None
    cpu_forecast: float | None = None
    at: float | None = None


class Vm(Struct, frozen=True):
    """`host` is where it holds capacity. `attributes` are those that speak to Berth.

    It counts on `other_hosts` too: each is the other end of an action that is under way or queued.
    `sent_to` is the host that an earlier placement plan named for it, and `failed_on` has those
    that oned then rejected. A `blocked` VM is one that its owner keeps out of `optimize`.
    """

    id: int
    owner: int | None = None
    cpu: int = 0
    memory: int = 0
    host: int | None = None
    attributes: dict[str, str] = {}
    name: str = ""
    owner_name: str = ""
    vcpus: int = 1
    priority: float = 0
    pending: bool = False
    running: bool = False
    power: Power = "running"
    rescheduled: bool = False
    resuming: bool = False
    blocked: bool = False
    other_hosts: frozenset[int] = frozenset()
    sent_to: int | None = None
    failed_on: frozenset[int] = frozenset()
    last_error: str = ""
    vm_group: int | None = None
    datastore: int | None = None
    system_disk: int = 0
    image_disks: dict[int, int] = {}
    pci: tuple[Pci, ...] = ()
    has_vgpu_profile: bool = False
    has_requirements: bool = False
    cpu_model: str = ""
    cpu_features: frozenset[str] = frozenset()
    topology: GuestTopology | None = None
    rank: str = ""
    datastore_rank: str = ""
    nic_ranks: dict[int, str] = {}
    usage: MeasuredUse | None = None
    fault: str = ""

    @property
    def waiting(self) -> bool:
        """Whether OpenNebula wants a host, or another host, for it."""
        return self.rescheduled or (self.pending and self.host is None)

    @property
    def sees_host_cpu(self) -> bool:
        return self.cpu_model in _HOST_CPU_MODELS


class Role(Struct, frozen=True):
    name: str
    policy: str
    vms: frozenset[int]
    only_hosts: frozenset[int]
    never_hosts: frozenset[int]
    fault: str = ""


class VmGroup(Struct, frozen=True):
    """`together` and `apart` are the rules between roles, each a set of role names."""

    id: int
    name: str
    owner: int = 0
    owner_name: str = ""
    roles: tuple[Role, ...] = ()
    together: tuple[frozenset[str], ...] = ()
    apart: tuple[frozenset[str], ...] = ()
    fault: str = ""


class Datastore(Struct, frozen=True):
    """`figures` are its fields and its template's attributes, for ranks to use."""

    id: int
    takes_vms: bool = False
    shared: bool = True
    clusters: frozenset[int] = frozenset()
    free: int = 0
    figures: dict[str, str] = {}
    fault: str = ""


class Network(Struct, frozen=True):
    id: int
    clusters: frozenset[int] = frozenset()
    free_leases: int = 0
    figures: dict[str, str] = {}


class Offer(Struct, frozen=True):
    """What access lists and requirement expressions leave open to a VM. `networks` is by NIC."""

    hosts: frozenset[int]
    datastores: frozenset[int] = frozenset()
    networks: dict[int, frozenset[int]] = {}


class ClusterPlan(Struct, frozen=True):
    """A cluster's `optimize` plan. `targets` has the host for each VM that has yet to move."""

    under_way: bool = False
    targets: dict[int, int] = {}


class Cloud(Struct, frozen=True):
    """`complete` is false for a driver's input, which leaves out hosts and VMs of no concern.

    `drs` has each cluster's ONE_DRS, and `plans` an entry for each cluster whose plan is known.
    `faults` has a sentence for each thing, other than a VM, that could not be read.
    """

    hosts: dict[int, Host]
    vms: dict[int, Vm]
    groups: tuple[VmGroup, ...] = ()
    datastores: dict[int, Datastore] = {}
    networks: dict[int, Network] = {}
    drs: dict[int, dict[str, str]] = {}
    complete: bool = True
    plans: dict[int, ClusterPlan] = {}
    faults: tuple[str, ...] = ()


def amount(value: float) -> int:
    """Bring a size into the range that a fleet can hold."""
    return int(max(0, min(value, MAX_AMOUNT)))


def hundredths(cores: float) -> int:
    """OpenNebula truncates. The nudge undoes binary rounding: 0.29 arrives as 0.28999999."""
    return amount(min(cores, MAX_AMOUNT) * 100 + 0.01)


def mebibytes(kibibytes: int) -> int:
    return amount(-(-kibibytes // 1024))
