"""The journals in which all workers share their answers to OpenNebula 6, and the rules missed."""

from collections.abc import Sequence

from berth.fleet.transaction import Transaction
from berth.model import records
from berth.model.journal import OPENNEBULA_ANSWERS, OPENNEBULA_MISSES, Entry
from berth.service.context.service import Service


def latest_answers(service: Service) -> Entry | None:
    entries = service.store.entries(OPENNEBULA_ANSWERS, None, limit=1, newest_first=True)
    return entries[0] if entries else None


def latest_misses(service: Service, limit: int) -> Sequence[Entry]:
    return service.store.entries(OPENNEBULA_MISSES, None, limit=limit, newest_first=True)


def record_answers(service: Service, after: int, answers: str, misses: Sequence[str]) -> bool:
    """Append to both journals, if the latest answers still have the number `after`."""

    def work(tx: Transaction) -> bool:
        counter = tx.fleet.all(records.Sequence).get(OPENNEBULA_ANSWERS)
        if (counter.last if counter else 0) != after:
            return False
        bodies = [(OPENNEBULA_ANSWERS, answers), *((OPENNEBULA_MISSES, miss) for miss in misses)]
        for journal, body in bodies:
            tx.entries.append(Entry(journal, tx.next_number(journal), "", body))
        return True

    return service.store.write(work)
