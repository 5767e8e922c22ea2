"""What all workers share: the recent answers, and each case of a hard rule not honoured."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from berth.fleet.views import moment
from berth.integrations.opennebula.external.dispatch import Proposal
from berth.model.schema.opennebula import MissedRule
from berth.service.context.service import Service
from berth.service.servers import opennebula as journals

log = logging.getLogger(__name__)


class ProposalPage(NamedTuple):
    """The recent answers by VM, as one numbered entry of the journal."""

    number: int
    proposals: dict[int, Proposal]


class ProposalStore:
    def __init__(self, service: Service) -> None:
        self._service = service

    def latest(self) -> ProposalPage:
        if (entry := journals.latest_answers(self._service)) is None:
            return ProposalPage(0, {})
        proposals = msgspec.json.decode(entry.body, type=list[Proposal])
        return ProposalPage(entry.number, {proposal.vm: proposal for proposal in proposals})

    def turn(self, page: ProposalPage, proposals: Sequence[Proposal]) -> bool:
        """Replace the latest page, unless that is no longer `page`. Return whether it was."""
        known = {vm for vm, old in page.proposals.items() if old.missed}
        misses = [missed_rule(new) for new in proposals if new.missed and new.vm not in known]
        answers, *bodies = (msgspec.json.encode(each).decode() for each in (proposals, *misses))
        if not journals.record_answers(self._service, page.number, answers, bodies):
            return False
        for miss in misses:
            log.warning("A hard rule of VM %d was not honoured: %r", miss.vm, miss.reason)
        return True

    def misses(self, limit: int) -> tuple[int, list[MissedRule]]:
        """How many there have ever been, and the latest, newest first."""
        entries = journals.latest_misses(self._service, limit)
        misses = [msgspec.json.decode(entry.body, type=MissedRule) for entry in entries]
        return entries[0].number if entries else 0, misses


def missed_rule(proposal: Proposal) -> MissedRule:
    return MissedRule(
        proposal.vm, proposal.host, moment(proposal.at), proposal.missed or proposal.held
    )
