"""An answer from the request alone: spread the batch, so that the most VMs can be dispatched."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from berth.integrations.opennebula.external.dispatch import DispatchLimits, Proposal, Waiting
from berth.integrations.opennebula.placing import vm_rules


def spread(
    waiting: Sequence[Waiting], limits: DispatchLimits, remembered: Mapping[int, Proposal], why: str
) -> list[Proposal]:
    """`waiting` is in dispatch order. `why` says what keeps Berth from honouring a rule."""
    matching = _Matching(limits.per_host, remembered)
    most = min(limits.per_cycle, limits.entries)
    passed_over = []
    for entry in waiting:
        if len(matching.hosts) == most:
            break
        if not matching.add(entry):
            passed_over.append(entry)
    # These wait for another cycle, unless MAX_HOST is higher than Berth was told.
    dispatched = set(matching.hosts)
    for entry in passed_over[: most - len(dispatched)]:
        matching.seat(entry, matching.preferred(entry)[0])
    named = (entry.vm for entry in waiting if entry.vm.id in matching.hosts)
    return [
        replace(
            Proposal.of(vm, matching.hosts[vm.id], missed=why * vm_rules.is_strict(vm.attributes)),
            spare=vm.id not in dispatched,
        )
        for vm in named
    ]


class _Matching:
    """VMs to hosts, at most `per_host` on each. A VM may push earlier ones to other hosts."""

    def __init__(self, per_host: int, remembered: Mapping[int, Proposal]) -> None:
        self.hosts: dict[int, int] = {}
        self._per_host = per_host
        self._former = {vm: proposal.host for vm, proposal in remembered.items()}
        self._load = Counter(self._former.values())
        self._seated: dict[int, dict[int, Waiting]] = defaultdict(dict)
        self._closed: set[int] = set()  # Full, and no push can change that.

    def preferred(self, entry: Waiting) -> list[int]:
        """The host it was given last time, then the least used, then by OpenNebula's rank."""
        former, load = self._former.get(entry.vm.id), self._load
        best_first = entry.hosts[::-1]
        return sorted(
            best_first, key=lambda host: (host != former, host in entry.shunned, load[host])
        )

    def seat(self, entry: Waiting, host: int) -> None:
        vm = entry.vm.id
        if (left := self.hosts.get(vm, self._former.get(vm))) is not None:
            self._load[left] -= 1
            self._seated[left].pop(vm, None)
        self.hosts[vm] = host
        self._load[host] += 1
        self._seated[host][vm] = entry

    def add(self, entry: Waiting) -> bool:
        """Search breadth first for the shortest chain of pushes that ends on a host with room."""
        if self._closed.issuperset(entry.hosts):
            return False
        claims: dict[int, Waiting] = {}
        queue = [entry]
        for mover in queue:
            for host in self.preferred(mover):
                if host in claims or host in self._closed:
                    continue
                claims[host] = mover
                if len(self._seated[host]) < self._per_host:
                    self._push(claims, host)
                    return True
                queue += self._seated[host].values()
        self._closed.update(claims)
        return False

    def _push(self, claims: Mapping[int, Waiting], free: int | None) -> None:
        while free is not None:
            mover = claims[free]
            vacated = self.hosts.get(mover.vm.id)
            self.seat(mover, free)
            free = vacated
