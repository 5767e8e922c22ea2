"""The store as requests use it, so that no API can forget limits, the audit trail or metrics."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TypeVar

from berth.fleet.fleet import Fleet
from berth.fleet.transaction import Transaction
from berth.model.errors import OutcomeUnknown, Unavailable
from berth.model.journal import AUDIT, Entry
from berth.model.records import Record
from berth.service.context import fairness
from berth.service.context import request as contexts
from berth.service.context.request import RequestContext
from berth.service.observability import audit, counters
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
        context = _admitted()
        tenant = context.tenant if context else None
        with _owning_up(context), super().read(only) as fleet, self._metered(tenant):
            yield fleet

    def write(self, work: Callable[[Transaction], T]) -> T:
        context = _admitted()
        tenant = context.tenant if context else None

        def guarded(tx: Transaction) -> tuple[T, list[Entry]]:
            with self._metered(tenant):
                result = work(tx)
            if tenant:
                fairness.check_quota(tx, tenant, self._settings)
            if context is not None:
                audit.record(tx, context)
            return result, tx.entries.copy()

        with _owning_up(context):
            result, entries = super().write(guarded)
        if context is not None:
            context.has_changed |= any(entry.journal == AUDIT for entry in entries)
        counters.count_decisions(entries)
        return result

    def _metered(self, tenant: str | None) -> AbstractContextManager[None]:
        return self._shares.spending(tenant) if tenant else nullcontext()


def _admitted() -> RequestContext | None:
    context = contexts.current.get()
    if context is not None and context.shed:
        raise Unavailable("Berth has too many requests under way. Try again shortly.")
    return context


@contextmanager
def _owning_up(context: RequestContext | None) -> Iterator[None]:
    """A plain 503 promises that nothing changed, so it must not follow a request's own write."""
    try:
        yield
    except Unavailable as error:
        if context is None or not context.has_changed or isinstance(error, OutcomeUnknown):
            raise
        raise OutcomeUnknown(
            "A change was stored, but Berth became unavailable before it could finish this "
            "request. Look before you repeat it."
        ) from error
