"""What one cycle's answer carries over to the next."""

from collections.abc import Sequence

from msgspec.structs import replace

from berth.integrations.opennebula.external.dispatch import Proposal, Waiting
from berth.integrations.opennebula.external.mirror import Reading
from berth.integrations.opennebula.external.overlay import PROPOSAL_SECONDS
from berth.integrations.opennebula.external.proposals import ProposalPage

# Beyond PROPOSAL_SECONDS, for workers whose copy of the cloud is older than this one's.
_KEPT_SECONDS = 300
_MOST_REMEMBERED = 10_000
_MOST_SHUNNED = 32


def newer_than(page: ProposalPage, moment: float) -> dict[int, Proposal]:
    return {vm: proposal for vm, proposal in page.proposals.items() if proposal.at > moment}


class Recall:
    """OpenNebula never says why a deploy failed, and has no second choice for an answered VM.

    So a VM keeps its host for PROPOSAL_SECONDS, and if it is still waiting then, shuns it.
    """

    def __init__(self, page: ProposalPage, waiting: Sequence[Waiting], now: float) -> None:
        self._page, self._now = page, now
        self.recent = newer_than(page, now - PROPOSAL_SECONDS)
        self.waiting = list(map(self._recalled, waiting))

    def next_page(self, proposals: Sequence[Proposal], reading: Reading | None) -> list[Proposal]:
        """While syncs fail nothing is forgotten, since the answers are then all that Berth has."""
        asked = {entry.vm.id: entry for entry in self.waiting}
        older = newer_than(self._page, (reading.at if reading else self._now) - _KEPT_SECONDS)
        kept = [old for vm, old in older.items() if vm not in asked]
        synced = reading.cloud.vms if reading else {}
        for new in proposals:
            old, shunned = self.recent.get(new.vm), asked[new.vm].shunned
            since = old.since if old and old.host == new.host and _was_tried(old) else self._now
            if new.host in shunned:  # No other would do, so all get another chance.
                shunned = ()
            kept.append(
                replace(new, at=self._now, since=since, shunned=shunned, synced=new.vm in synced)
            )
        return kept[-_MOST_REMEMBERED:]

    def _recalled(self, entry: Waiting) -> Waiting:
        old = self.recent.get(entry.vm.id)
        if old is None:
            return entry
        if _was_tried(old) and old.since <= self._now - PROPOSAL_SECONDS:
            del self.recent[old.vm]
            return entry._replace(shunned=(*old.shunned, old.host)[-_MOST_SHUNNED:])
        return entry._replace(shunned=old.shunned)


def _was_tried(proposal: Proposal) -> bool:
    return not (proposal.held or proposal.spare)
