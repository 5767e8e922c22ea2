"""The driver's `place`: a host, a datastore and networks for each waiting VM."""

from collections.abc import Iterable, Iterator, Mapping

from msgspec.structs import replace

from berth.integrations.opennebula.cloud import Cloud, Offer, Vm
from berth.integrations.opennebula.driver.protocol import Action, DriverPlan, Note, interleaved
from berth.integrations.opennebula.placing import vm_rules as wishes
from berth.integrations.opennebula.placing.companions import Companions
from berth.integrations.opennebula.placing.placer import Placer
from berth.integrations.opennebula.placing.snapshot import Snapshot
from berth.integrations.opennebula.placing.supplies import Supplies
from berth.model.errors import quoted
from berth.scheduler.scoring import Strategy

# oned checks these on a deploy but not on a migration, and Berth checks them only in part.
UNSAFE_TO_MOVE = frozenset({"TOPOLOGY", "PCI/PROFILE"})
_UNMODELLED = {
    "TOPOLOGY": "Berth counts free threads and huge pages by host, not by NUMA node.",
    "PCI/PROFILE": "Berth matches PCI devices, but not their vGPU profiles.",
}


def with_the_rest(cloud: Cloud, whole: Cloud) -> Cloud:
    """Add the hosts and VMs that a driver's input leaves out. The input has the last word."""
    hosts, vms = {**whole.hosts, **cloud.hosts}, {**whole.vms, **cloud.vms}
    return replace(cloud, hosts=hosts, vms=vms, complete=True)


def needs_the_rest(cloud: Cloud) -> bool:
    return any(wishes.GROUP in vm.attributes for vm in cloud.vms.values())


def place(cloud: Cloud, offers: Mapping[int, Offer], strategy: Strategy) -> DriverPlan:
    snapshot = Snapshot(cloud)
    placer = Placer(snapshot, strategy, offers, Supplies(snapshot))
    vms = (cloud.vms[id_] for id_ in offers)
    waiting = [vm for vm in vms if vm.host is None or vm.rescheduled]
    refused = dict(unverifiable(snapshot, waiting))
    companions = Companions(placer, (vm for vm in waiting if vm.id not in refused))
    # Within a priority, a VM with few hosts to choose from picks before those with many.
    for vm in sorted(waiting, key=lambda vm: (-vm.priority, len(offers[vm.id].hosts), vm.id)):
        if vm.id not in placer.spots and vm.id not in refused:
            together = companions.of(vm)
            if reason := companions.place(together):
                refused.update({member.id: reason for member in together})
    notes = [Note("ERROR", vm, reason) for vm, reason in sorted(refused.items())]
    return DriverPlan(actions_of(placer), [*caveats(placer), *notes])


def actions_of(placer: Placer) -> list[Action]:
    actions = []
    for vm, (host, share) in placer.spots.items():
        assert share is not None
        is_new = placer.snapshot.cloud.vms[vm].host is None
        actions.append(
            Action(vm, "deploy" if is_new else "migrate", host, share.datastore, share.networks)
        )
    return interleaved(actions)


def unverifiable(snapshot: Snapshot, vms: Iterable[Vm]) -> Iterator[tuple[int, str]]:
    """The VMs with a hard need that Berth cannot check and oned will not, each with the reason."""
    cloud = snapshot.cloud
    hidden = not cloud.complete and any(host.vms - cloud.vms.keys() for host in snapshot.hosts)
    for vm in vms:
        tie = snapshot.named_ties.get(vm.id)
        if vm.host is not None and (needs := sorted(UNSAFE_TO_MOVE.intersection(vm.unmodelled))):
            yield vm.id, f"{_UNMODELLED[needs[0]]} Migrate this VM by hand."
        elif (
            hidden and tie and vm.id not in snapshot.roles and any(r.hard for r in tie.group.rules)
        ):
            yield vm.id, _out_of_sight(tie.group.name)


def caveats(placer: Placer) -> Iterator[Note]:
    """What the plan does not take into account."""
    snapshot = placer.snapshot
    cloud = snapshot.cloud
    for vm in map(cloud.vms.__getitem__, sorted(placer.spots)):
        for name in vm.unmodelled:
            message = _UNMODELLED.get(name, f"Berth ranks by its own strategy, and not by {name}.")
            yield Note("WARN", vm.id, message)
        tie = snapshot.named_ties.get(vm.id)
        if tie and not cloud.complete and vm.id not in snapshot.roles:
            yield Note("WARN", vm.id, _out_of_sight(tie.group.name))
        if vm.host is None:
            for store in sorted(vm.image_disks.keys() - cloud.datastores.keys()):
                yield Note("WARN", vm.id, f"Room on image datastore {store} was not checked.")


def _out_of_sight(group: str) -> str:
    return (
        f"OpenNebula does not send the running members of group {quoted(group)}. Put all its"
        " members in one VM group, or install Berth's driver with --opennebula-url."
    )
