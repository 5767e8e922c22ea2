"""The driver's `place`: a host, a datastore and networks for each waiting VM."""

from collections.abc import Iterator, Mapping

from berth.integrations.opennebula.cloud import Cloud, Offer, Vm
from berth.integrations.opennebula.driver.planning import DriverPlacer
from berth.integrations.opennebula.driver.protocol import DriverPlan, Note
from berth.integrations.opennebula.placing.companions import Companions
from berth.integrations.opennebula.placing.placer import LONGEST_MESSAGE, LOOK_IT_UP
from berth.integrations.opennebula.placing.ranks import STOCK_CONF, RankConf
from berth.scheduler.scoring import Strategy


def place(
    cloud: Cloud,
    offers: Mapping[int, Offer],
    strategy: Strategy | None = None,
    conf: RankConf = STOCK_CONF,
) -> DriverPlan:
    """Plan for the VMs that still wait. Without a `strategy`, hosts go by the rank in `conf`."""
    placer = DriverPlacer(cloud, offers, strategy, conf)
    waiting = [cloud.vms[id_] for id_ in offers if cloud.vms[id_].waiting]
    companions = Companions(placer, waiting)
    _repeat_earlier_plans(placer, companions, waiting)
    refused: dict[int, str] = {}
    # Within a priority, a VM with few hosts to choose from picks before those with many.
    for vm in sorted(waiting, key=lambda vm: (-vm.priority, len(offers[vm.id].hosts), vm.id)):
        if vm.id not in placer.targets and vm.id not in refused:
            together = companions.of(vm)
            if reason := _place_together(placer, companions, together):
                refused |= {member.id: reason for member in together}
    notes = [*_unseen_plans(placer), *placer.caveats()]
    for id_, reason in sorted(refused.items()):
        notes.append(Note("ERROR", id_, reason))
        if len(reason) > LONGEST_MESSAGE:  # A warning reaches the VM's log whole.
            notes.append(Note("WARN", id_, reason))
    return DriverPlan(placer.actions(), notes)


def _place_together(placer: DriverPlacer, companions: Companions, vms: list[Vm]) -> str | None:
    """A host that oned has rejected, for a cause that Berth cannot see, is the last resort."""
    failed_on = vms[0].failed_on
    if failed_on and companions.place(vms, placer.avoiding(failed_on)) is None:
        return None
    return companions.place(vms)


def _repeat_earlier_plans(placer: DriverPlacer, companions: Companions, waiting: list[Vm]) -> None:
    """Send VMs where they were sent before, so that it does not matter which plan oned runs."""
    tried: set[int] = set()
    for vm in waiting:
        if vm.sent_to is not None and vm.id not in tried:
            together = [other for other in companions.of(vm) if other.sent_to is not None]
            tried.update(other.id for other in together)
            companions.place_again(together)


def _unseen_plans(placer: DriverPlacer) -> Iterator[Note]:
    cloud = placer.snapshot.cloud
    for cluster in sorted({cloud.hosts[host].cluster for host in placer.targets.values()}):
        automation = cloud.drs.get(cluster, {}).get("AUTOMATION", "").lower()
        if automation in ("partial", "full") and cluster not in cloud.plans:
            message = f"Moves that are queued in cluster {cluster} were not counted. {LOOK_IT_UP}"
            yield Note("WARN", None, message)
