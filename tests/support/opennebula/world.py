"""The state of a fake OpenNebula, and a checker of its rules. Units are OpenNebula's."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import combinations

GIB = 1024 * 1024  # In KiB.


@dataclass
class Host:
    id: int
    cpu: int = 3200
    memory: int = 128 * GIB
    state: int = 2
    cluster: int = 0
    template: dict = field(default_factory=dict)
    local_disks: dict = field(default_factory=dict)
    pci: list = field(default_factory=list)  # Of (vendor, device, class, VM id or -1).
    free_threads: int = 0  # For each NUMA node, as are the huge pages.
    huge_pages: int = 0  # Of 2 MiB.
    nodes: int = 1
    threads_per_core: int = 1
    pinned: dict = field(default_factory=dict)  # The VM on each thread that has one.
    free_disk: int = 200_000
    hardware_cpu: int | None = None  # If it differs from `cpu`, which may be booked.
    monitoring: dict = field(default_factory=dict)


@dataclass
class Vm:
    id: int
    cpu: float = 1
    memory: int = 1024  # MiB.
    disk: int = 2048
    host: int | None = None
    owner: int = 2
    resched: bool = False
    state: int | None = None
    datastore: int = 0
    last_action: int = 0
    last_host: int | None = None
    attributes: dict = field(default_factory=dict)
    template: dict = field(default_factory=dict)
    hosts: list | None = None  # What its requirements allow; None is all.
    datastores: list | None = None
    auto_nics: dict = field(default_factory=dict)
    monitoring: dict = field(default_factory=dict)
    leaving: int | None = None  # While it migrates, `host` is its target and this its source.
    booting: bool = False

    @property
    def waiting(self):
        return self.resched or (self.host is None and self.state in (None, 1))


@dataclass
class Group:
    """`roles` maps a name to its fields: VMS, POLICY, HOST_AFFINED, HOST_ANTI_AFFINED."""

    id: int
    roles: dict
    affined: list = field(default_factory=list)
    anti_affined: list = field(default_factory=list)

    def members(self, names=None):
        return {vm for name in names or self.roles for vm in self.roles[name]["VMS"]}

    def pairs_apart(self):
        for role in self.roles.values():
            if role.get("POLICY") == "ANTI_AFFINED":
                yield from combinations(role["VMS"], 2)
        for rule in self.anti_affined:
            for one, other in combinations(_names(rule), 2):
                yield from ((a, b) for a in self.members([one]) for b in self.members([other]))

    def sets_together(self):
        for role in self.roles.values():
            if role.get("POLICY") == "AFFINED":
                yield set(role["VMS"])
        yield from (self.members(_names(rule)) for rule in self.affined)


def _names(rule):
    return [name.strip() for name in rule.split(",")]


@dataclass
class Datastore:
    id: int
    free: int = 10**9
    shared: bool = True
    clusters: tuple = (0,)
    type: int = 1
    state: int = 0
    template: dict = field(default_factory=dict)


@dataclass
class Network:
    id: int
    size: int = 250
    used: int = 0
    clusters: tuple = (0,)
    template: dict = field(default_factory=dict)


READY, APPLYING, DONE, ERROR = range(4)


@dataclass
class Action:
    vm: int
    operation: str
    host: int
    state: int = READY
    ticks_left: int = 0


@dataclass
class Plan:
    actions: list
    state: int = APPLYING


class World:
    def __init__(self, hosts=(), vms=(), groups=(), datastores=None, networks=(), clusters=None):
        self.hosts = {host.id: host for host in hosts}
        self.vms = {vm.id: vm for vm in vms}
        self.groups = list(groups)
        self.datastores = datastores or [Datastore(0)]
        self.networks = list(networks)
        self.clusters = clusters or {0: {}}
        self.plans = {}  # By cluster, or -1 for the placement plan.

    def add(self, *vms):
        self.vms.update({vm.id: vm for vm in vms})

    def residents(self):
        found = defaultdict(list)
        for vm in self.vms.values():
            for host in {vm.host} | {vm.leaving} - {None}:
                found[host].append(vm)
        return found

    def allowed_hosts(self, vm):
        """The enabled hosts that the VM's requirements allow, less the one it is to leave."""
        return [
            host
            for host in (self.hosts if vm.hosts is None else vm.hosts)
            if self.hosts[host].state == 2 and not (vm.resched and host == vm.host)
        ]

    def breaches(self):
        """Every broken rule: capacity, OpenNebula's groups, and the groups in attributes."""
        found = []
        for host, vms in self.residents().items():
            if host is not None:
                cpu, memory = usage(vms)
                if cpu > self.hosts[host].cpu or memory > self.hosts[host].memory:
                    found.append(f"host {host} is over capacity")
        return found + list(self._native_breaches()) + list(self._attribute_breaches())

    def _native_breaches(self):
        at = {vm.id: vm.host for vm in self.vms.values() if vm.host is not None}
        for group in self.groups:
            for a, b in group.pairs_apart():
                if a in at and at[a] == at.get(b):
                    yield f"VMs {a} and {b} share a host"
            for together in group.sets_together():
                if len({at[vm] for vm in together if vm in at}) > 1:
                    yield f"VMs {sorted(together)} are split"
            for role in group.roles.values():
                for vm in at.keys() & role["VMS"]:
                    only, never = role.get("HOST_AFFINED"), role.get("HOST_ANTI_AFFINED", ())
                    if (only and at[vm] not in only) or at[vm] in never:
                        yield f"VM {vm} is on a host that its role rules out"

    def _attribute_breaches(self):
        domains = defaultdict(Counter)
        for vm in self.vms.values():
            said = vm.attributes
            if vm.host is not None and "BERTH_POLICY" in said:
                scope = said.get("BERTH_SCOPE", "host")
                domain = vm.host if scope == "host" else self.hosts[vm.host].template.get(scope)
                most = int(said.get("BERTH_MAX", 1))
                domains[vm.owner, said["BERTH_GROUP"], said["BERTH_POLICY"], most][domain] += 1
        for (_, name, policy, most), counts in domains.items():
            if policy == "affinity" and len(counts) > 1:
                yield f"group {name} is split"
            if policy == "anti-affinity" and max(counts.values()) > most:
                yield f"group {name} is crowded"


def usage(vms):
    return sum(round(vm.cpu * 100) for vm in vms), sum(vm.memory * 1024 for vm in vms)


def racks(count, hosts_each, **settings):
    return [
        Host(number, template={"RACK": f"r{number // hosts_each}"}, **settings)
        for number in range(count * hosts_each)
    ]


def in_group(name, policy="anti-affinity", scope="RACK", **more):
    return {"BERTH_GROUP": name, "BERTH_POLICY": policy, "BERTH_SCOPE": scope, **more}
