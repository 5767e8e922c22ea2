"""The store as requests use it, so that no API can forget limits, the audit trail or metrics."""

from __future__ import annotations  # Or each call would evaluate those of its closures.

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from berth.fleet.fleet import Fleet
from berth.fleet.transaction import Transaction
from berth.model.errors import OutcomeUnknown, Unauthenticated, Unavailable
from berth.model.journal import AUDIT, Entry
from berth.model.records import Record, Token
from berth.service.context import fairness, quotas
from berth.service.context.request import RequestContext, current
from berth.service.observability import audit, counters
from berth.settings import Settings
from berth.store.fair_share import SYSTEM
from berth.store.store import Store

T = TypeVar("T")

UNKNOWN_TOKEN = "The token is unknown or was revoked. Ask an admin for a new one."


class GuardedStore(Store):
    """A Store that holds each request to its budget and its project's quotas, and audits it."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings.database())
        self._settings = settings
        self._shares = fairness.TimeShares(settings.max_request_seconds, self)

    @contextmanager
    def read(self, only: type[Record] | None = None) -> Iterator[Fleet]:
        context = _admitted()
        try:
            with super().read(only) as fleet, self._shares.budget(context.tenant) as budget:
                try:
                    _confirm_token(fleet, context)
                    yield fleet
                finally:
                    if context.tenant:
                        self._shares.charge(context.tenant, budget.spent)
        except Unavailable as error:
            _own_up(error, context)
            raise

    def write(self, work: Callable[[Transaction], T]) -> T:
        context = _admitted()
        tenant = context.tenant

        def guarded(tx: Transaction) -> tuple[T, list[Entry]]:
            _confirm_token(tx.fleet, context)
            with self._shares.budget(tenant, writing=True) as budget:
                try:
                    result = work(tx)
                finally:
                    if tenant:
                        self._shares.charge(tenant, budget.spent)
            quotas.check_resources(tx)
            if tenant:
                quotas.check_counts(tx, tenant, self._settings)
            audit.record(tx, context)
            return result, tx.entries.copy()

        try:
            result, entries = super().write(guarded)
        except Unavailable as error:
            _own_up(error, context)
            raise
        # The audit entry, if there is one, was added last.
        context.has_changed |= bool(entries) and entries[-1].journal == AUDIT
        counters.count_decisions(entries)
        return result

    def _party(self) -> str:
        context = current.get()
        return context.caller.project if context and context.caller else SYSTEM


def _admitted() -> RequestContext:
    """Work that Berth starts by itself counts as a request with no caller."""
    context = current.get() or RequestContext("", "", "")
    if context.shed:
        raise Unavailable("Berth has too many requests under way. Try again shortly.")
    return context


def _confirm_token(fleet: Fleet, context: RequestContext) -> None:
    if context.unconfirmed_token and context.unconfirmed_token not in fleet.all(Token):
        raise Unauthenticated(UNKNOWN_TOKEN)


def _own_up(error: Unavailable, context: RequestContext) -> None:
    """A plain 503 promises that nothing changed, so it must not follow a request's own write."""
    if context.has_changed and not isinstance(error, OutcomeUnknown):
        raise OutcomeUnknown(
            "A change was stored, but Berth became unavailable before it could finish this "
            "request. Look before you repeat it."
        ) from error
