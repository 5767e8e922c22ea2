"""What all workers share: the recent answers, and each case of a hard rule not honoured."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from berth.fleet.transaction import Transaction
from berth.fleet.views import moment
from berth.integrations.opennebula.external.dispatch import Proposal
from berth.model.journal import OPENNEBULA_ANSWERS, OPENNEBULA_MISSES, Entry
from berth.model.records import Sequence as Counter
from berth.model.schema.opennebula import MissedRule
from berth.store.store import Store

log = logging.getLogger(__name__)


class ProposalPage(NamedTuple):
    number: int
    proposals: dict[int, Proposal]


class ProposalStore:
    def __init__(self, store: Store) -> None:
        self._store = store

    def latest(self) -> ProposalPage:
        for entry in self._store.entries(OPENNEBULA_ANSWERS, None, limit=1, newest_first=True):
            proposals = msgspec.json.decode(entry.body, type=list[Proposal])
            return ProposalPage(entry.number, {proposal.vm: proposal for proposal in proposals})
        return ProposalPage(0, {})

    def turn(self, page: ProposalPage, proposals: Sequence[Proposal]) -> bool:
        """Replace the latest page, unless that is no longer `page`. Return whether it was."""
        body = msgspec.json.encode(proposals).decode()
        known = {vm for vm, old in page.proposals.items() if old.missed}
        misses = [case_of(new) for new in proposals if new.missed and new.vm not in known]

        def work(tx: Transaction) -> bool:
            counter = tx.fleet.all(Counter).get(OPENNEBULA_ANSWERS)
            if (counter.last if counter else 0) != page.number:
                return False
            _append(tx, OPENNEBULA_ANSWERS, body)
            for miss in misses:
                _append(tx, OPENNEBULA_MISSES, msgspec.json.encode(miss).decode())
            return True

        if not self._store.write(work):
            return False
        for miss in misses:
            log.warning("A hard rule of VM %d was not honoured: %r", miss.vm, miss.reason)
        return True

    def misses(self, limit: int) -> tuple[int, list[MissedRule]]:
        """How many there have ever been, and the latest, newest first."""
        entries = self._store.entries(OPENNEBULA_MISSES, None, limit=limit, newest_first=True)
        cases = [msgspec.json.decode(entry.body, type=MissedRule) for entry in entries]
        return entries[0].number if entries else 0, cases


def case_of(proposal: Proposal) -> MissedRule:
    return MissedRule(
        proposal.vm, proposal.host, moment(proposal.at), proposal.missed or proposal.held
    )


def _append(tx: Transaction, journal: str, body: str) -> None:
    tx.entries.append(Entry(journal, tx.next_number(journal), "", body))
