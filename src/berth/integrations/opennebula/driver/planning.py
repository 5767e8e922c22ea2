"""What `place` and `optimize` share: booking the actions of one plan, and saying what it omits."""

from collections.abc import Iterator, Mapping

from berth.integrations.opennebula.cloud import Cloud, Offer, Vm
from berth.integrations.opennebula.driver.protocol import Action, Note, interleaved
from berth.integrations.opennebula.placing.placer import LOOK_IT_UP, Placer
from berth.integrations.opennebula.placing.ranks import RankConf, parse_rank
from berth.integrations.opennebula.placing.scorers import HostRanks
from berth.integrations.opennebula.placing.snapshot import Snapshot
from berth.integrations.opennebula.placing.supplies.devices import Devices
from berth.integrations.opennebula.placing.supplies.networks import Networks
from berth.integrations.opennebula.placing.supplies.numa import NumaNodes
from berth.integrations.opennebula.placing.supplies.storage import Storage
from berth.model.errors import Invalid, quoted
from berth.scheduler.scoring import Strategy

_PROFILE = "Berth matches PCI devices, but not their vGPU profiles."


class DriverPlacer(Placer):
    """A placer with every supply, since a driver picks datastores and networks too."""

    def __init__(
        self, cloud: Cloud, offers: Mapping[int, Offer], strategy: Strategy | None, conf: RankConf
    ) -> None:
        snapshot = Snapshot(cloud)
        self._storage = Storage(snapshot, cloud.datastores, conf)
        self._networks = Networks(snapshot, conf)
        supplies = self._storage, self._networks, Devices(snapshot), NumaNodes(snapshot)
        super().__init__(snapshot, HostRanks(snapshot, strategy, conf.hosts), offers, supplies)
        self._cloud = cloud
        self._hides_vms = not cloud.complete and any(
            not host.vms <= cloud.vms.keys() for host in snapshot.hosts
        )

    def obstacle(self, vm: Vm) -> str | None:
        """Also any hard need that Berth cannot check and oned will not."""
        if vm.host is not None and vm.has_vgpu_profile:
            return f"{_PROFILE} Migrate this VM by hand."
        named = self.snapshot.groups.named.get(vm.id)
        if self._hides_vms and named and any(rule.hard for rule in named.rules):
            return self._unseen_members(vm) or super().obstacle(vm)
        return super().obstacle(vm)

    def actions(self) -> list[Action]:
        return interleaved(
            Action(
                vm,
                "deploy" if self._cloud.vms[vm].host is None else "migrate",
                host,
                self._storage.chosen[vm],
                self._networks.chosen[vm],
            )
            for vm, host in self.targets.items()
        )

    def caveats(self) -> Iterator[Note]:
        """What the plan does not take into account."""
        for vm in map(self._cloud.vms.__getitem__, sorted(self.targets)):
            yield from (Note("WARN", vm.id, caveat) for caveat in self._caveats(vm))

    def _caveats(self, vm: Vm) -> Iterator[str]:
        if vm.has_vgpu_profile:
            yield _PROFILE
        ranks = {"SCHED_RANK": vm.rank, "SCHED_DS_RANK": vm.datastore_rank}
        ranks |= {f"The SCHED_RANK of NIC {nic}": rank for nic, rank in vm.nic_ranks.items()}
        for name, rank in ranks.items():
            try:
                parse_rank(rank or "0")
            except Invalid as error:
                yield f"{name} is not used. {error}"
        if unseen := self._unseen_members(vm):
            yield unseen
        if vm.host is None:
            for store in sorted(vm.image_disks.keys() - self._cloud.datastores.keys()):
                yield f"Room on image datastore {store} was not checked."

    def _unseen_members(self, vm: Vm) -> str | None:
        """oned sends the other members of a VM group, but knows nothing of a BERTH_GROUP."""
        groups = self.snapshot.groups
        if self._cloud.complete or vm.id in groups.roles or vm.id not in groups.named:
            return None
        return (
            f"oned hides its group's other VMs. {LOOK_IT_UP} Or put all members of"
            f" {quoted(groups.named[vm.id].name)} in one VM group."
        )
