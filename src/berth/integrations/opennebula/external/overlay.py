"""Bringing a copy of the cloud up to date with a request and with Berth's recent answers."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from berth.integrations.opennebula.cloud import Cloud, Vm
from berth.integrations.opennebula.external.dispatch import Proposal, Waiting, in_dispatch_order
from berth.integrations.opennebula.external.mirror import Reading

# How long after an answer OpenNebula may still be acting on it.
PROPOSAL_SECONDS = 60


def overlay(
    reading: Reading, waiting: Sequence[Waiting], proposals: Iterable[Proposal]
) -> tuple[Cloud, list[Waiting]]:
    """Return the cloud, and the waiting VMs with all that is known of them, in dispatch order."""
    hosts, vms = reading.cloud.hosts, dict(reading.cloud.vms)
    merged = [entry._replace(vm=_merged(entry, vms.get(entry.vm.id))) for entry in waiting]
    # A VM that is asked about again was not dispatched, so its old proposal does not count.
    asked = {entry.vm.id for entry in waiting}
    for proposal in proposals:
        known, host = vms.get(proposal.vm), hosts.get(proposal.host)
        if host and proposal.vm not in asked and _unconfirmed(proposal, known, reading.at):
            vm = known or Vm(proposal.vm, proposal.owner, proposal.cpu, proposal.memory)
            vms[vm.id] = replace(vm, host=host.id, attributes=proposal.attributes)
    vms.update({entry.vm.id: entry.vm for entry in merged})
    return replace(reading.cloud, vms=vms), in_dispatch_order(merged)


def _merged(entry: Waiting, known: Vm | None) -> Vm:
    """The request is the newer, but in a VM group its capacity may be a whole affined set's."""
    said = entry.vm
    if known is None:
        return said
    sized = said if known.vm_group is None else known
    return replace(
        known,
        cpu=sized.cpu or known.cpu,
        memory=sized.memory or known.memory,
        system_disk=sized.system_disk or known.system_disk,
        other_hosts=frozenset(),
        host=known.host if said.rescheduled and said.host is None else said.host,
        attributes=known.attributes | said.attributes,
        priority=said.priority or known.priority,
    )


def _unconfirmed(proposal: Proposal, known: Vm | None, synced_at: float) -> bool:
    """Whether the VM may have gone to this host without the copy showing it."""
    if proposal.held or synced_at > proposal.at + PROPOSAL_SECONDS:
        return False
    synced_since = synced_at > proposal.at
    if known is None:
        return not (synced_since and proposal.synced)  # If so, it has been deleted.
    settled = synced_since and known.host is not None and not known.rescheduled
    return known.host != proposal.host and not settled
