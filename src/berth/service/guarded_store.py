"""The store as requests use it, so that no API can forget limits, the audit trail or metrics."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TypeVar

from berth.fleet.fleet import Fleet
from berth.fleet.transaction import Transaction
from berth.model.errors import OutcomeUnknown, Unavailable
from berth.model.journal import AUDIT, Entry
from berth.model.records import Record
from berth.service import audit, counters, fairness
from berth.service import visit as visits
from berth.service.visit import Visit
from berth.settings import Settings
from berth.store.store import Store

T = TypeVar("T")


class GuardedStore(Store):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings.database())
        self._settings = settings
        self._shares = fairness.TimeShares()

    @contextmanager
    def read(self, only: type[Record] | None = None) -> Iterator[Fleet]:
        visit = _admitted()
        tenant = visit.tenant if visit else None
        with _owning_up(visit), super().read(only) as fleet, self._metered(tenant):
            yield fleet

    def write(self, work: Callable[[Transaction], T]) -> T:
        visit = _admitted()
        tenant = visit.tenant if visit else None

        def guarded(tx: Transaction) -> tuple[T, list[Entry]]:
            with self._metered(tenant):
                result = work(tx)
            if tenant:
                fairness.check_quota(tx, tenant, self._settings)
            if visit is not None:
                audit.record(tx, visit)
            return result, tx.entries.copy()

        with _owning_up(visit):
            result, entries = super().write(guarded)
        if visit is not None:
            visit.has_changed |= any(entry.journal == AUDIT for entry in entries)
        counters.count_decisions(entries)
        return result

    def _metered(self, tenant: str | None) -> AbstractContextManager[None]:
        return self._shares.spending(tenant) if tenant else nullcontext()


def _admitted() -> Visit | None:
    visit = visits.current.get()
    if visit is not None and visit.shed:
        raise Unavailable("Berth has too many requests under way. Try again shortly.")
    return visit


@contextmanager
def _owning_up(visit: Visit | None) -> Iterator[None]:
    """A plain 503 promises that nothing changed, so it must not follow a request's own write."""
    try:
        yield
    except Unavailable as error:
        if visit is None or not visit.has_changed or isinstance(error, OutcomeUnknown):
            raise
        raise OutcomeUnknown(
            "A change was stored, but Berth became unavailable before it could finish this "
            "request. Look before you repeat it."
        ) from error
