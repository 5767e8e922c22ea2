"""How OpenNebula 6 acts on an answer, and what an answer is made of."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from msgspec import Struct

from berth.integrations.opennebula.cloud import Vm, amount, hundredths, mebibytes
from berth.integrations.opennebula.placing import vm_rules
from berth.model.errors import Invalid
from berth.model.schema.external import Question, WaitingVm

# OpenNebula parses only the last piece of a reply. Its client splits one at about 16 KiB, and a
# network may split it after the first packet. Both figures leave room for the headers.
_LOCAL_REPLY_BYTES, _REMOTE_REPLY_BYTES = 15_500, 1_200
OWNER = "UID"
# In seconds: how long a request may wait for a sync, and so how long OpenNebula must wait.
SYNC_PATIENCE, TIMEOUT = 15, 30
_ENVELOPE, _ENTRY = len('{"VMS":[]}'), len('{"ID":,"HOST_ID":},')


class Waiting(NamedTuple):
    """`hosts` are the candidates, best last. `described` says whether attributes were sent.

    `shunned` are hosts on which OpenNebula did not deploy it, for a reason that Berth cannot see.
    """

    vm: Vm
    hosts: tuple[int, ...]
    described: bool
    shunned: tuple[int, ...] = ()


class Proposal(Struct, frozen=True, omit_defaults=True, gc=False):
    """A host named for a VM, with enough of the VM to count it before a sync shows it there.

    `held` is why the host is one that must fail. `missed` is why a hard rule was not honoured.
    """

    vm: int
    host: int
    at: float = 0
    cpu: int = 0
    memory: int = 0
    owner: int | None = None
    attributes: dict[str, str] = {}
    former_host: int | None = None
    synced: bool = False  # Whether a sync had shown the VM.
    held: str = ""
    missed: str = ""
    sent: bool = True
    spare: bool = False  # Not expected to be dispatched in its cycle.
    since: float = 0  # When this host was first named for it.
    shunned: tuple[int, ...] = ()

    @classmethod
    def of(cls, vm: Vm, host: int, *, held: str = "", missed: str = "") -> "Proposal":
        return cls(
            vm.id,
            host,
            cpu=vm.cpu,
            memory=vm.memory,
            owner=vm.owner,
            attributes=vm.attributes,
            former_host=vm.host,
            held=held,
            missed=missed,
        )


@dataclass(frozen=True)
class DispatchLimits:
    """MAX_HOST and MAX_DISPATCH, and how many entries fit in a reply."""

    per_host: int
    per_cycle: int
    entries: int

    @classmethod
    def of(
        cls, waiting: Sequence[Waiting], max_host: int, max_dispatch: int, size: int
    ) -> "DispatchLimits":
        vm = max((entry.vm.id for entry in waiting), default=0)
        host = max((max(entry.hosts) for entry in waiting), default=0)
        # One more digit, since a VM may be held on a host that it was not offered.
        fitting = entries_in(size, len(f"{vm}{host}") + 1)
        return cls(max_host, max_dispatch or len(waiting), fitting)


def reply_bytes(*, local: bool) -> int:
    return _LOCAL_REPLY_BYTES if local else _REMOTE_REPLY_BYTES


def entries_in(size: int, digits: int) -> int:
    return max(1, (size - _ENVELOPE) // (_ENTRY + digits))


class DeployCounts:
    """The deploys of one cycle so far."""

    def __init__(self, limits: DispatchLimits) -> None:
        self.busy: set[int] = set()
        self.left = limits.per_cycle
        self._per_host = limits.per_host
        self._deploys: Counter[int] = Counter()

    def deploy(self, host: int) -> bool:
        """Count a deploy, unless a limit forbids it."""
        if not self.left or host in self.busy:
            return False
        self.left -= 1
        self._deploys[host] += 1
        if self._deploys[host] == self._per_host:
            self.busy.add(host)
        return True

    def own_choice(self, hosts: Sequence[int]) -> int | None:
        """Where OpenNebula would put a VM that the reply leaves out."""
        if not self.left or self.busy.issuperset(hosts):
            return None
        return next(host for host in reversed(hosts) if host not in self.busy)


def read_question(question: Question) -> list[Waiting]:
    """The VMs for which an answer has any effect."""
    repeated = [vm for vm, n in Counter(entry.id for entry in question.vms).items() if n > 1]
    if repeated:
        raise Invalid(f"VM {repeated[0]} is listed twice.", field=("VMS",))
    return [entry for entry in map(_waiting, question.vms) if entry.hosts]


def _waiting(entry: WaitingVm) -> Waiting:
    said = {**(entry.attributes or {}), **(entry.vm_attributes or {})}
    owner = str(said.get(OWNER, ""))[:12]
    host = None if entry.host_id in (None, -1) else entry.host_id
    vm = Vm(
        id=entry.id,
        owner=amount(int(owner)) if owner.isdecimal() else None,
        cpu=hundredths(entry.capacity.cpu or 0),
        memory=mebibytes(int(entry.capacity.memory or 0)),
        host=host,
        attributes=vm_rules.addressed_to_berth(said),
        priority=vm_rules.priority(said),
        system_disk=amount(entry.capacity.disk_size or entry.capacity.disk or 0),
        pending=host is None,
        running=entry.state in ("ACTIVE", "RUNNING"),
        rescheduled=host is not None or entry.state not in ("", "PENDING"),
    )
    hosts = entry.host_ids
    if host is not None and host in hosts:
        hosts = tuple(other for other in hosts if other != host)
    return Waiting(vm, hosts, described=vm.owner is not None)


def followers_in(question: Question) -> set[int]:
    """The VMs that wait for the first of an affined set, which is sent with all their capacity."""
    return {vm.id for vm in question.vms if not (vm.host_ids or vm.capacity.memory)}


def in_dispatch_order(waiting: Iterable[Waiting]) -> list[Waiting]:
    return sorted(waiting, key=lambda entry: (-entry.vm.priority, entry.vm.id))
