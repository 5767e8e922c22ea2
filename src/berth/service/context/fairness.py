"""How long one request may hold the fleet, and how a project pays for its long ones."""

import math
import time
from functools import partial

from berth.model.budget import Budget
from berth.model.errors import Throttled, TooLarge
from berth.store.store import Store

SHORT_SECONDS = 0.05
BURST_SECONDS = 5.0
SHARE = 0.25
CONTENDED_RATE = 4  # What a second costs when another project was waiting.
FLOOD_BACKLOG = 4
OPERATOR_FACTOR = 30
# On a starved machine, a write is also stopped by the clock, before other replicas give up waiting.
CLOCK_FACTOR = 3


class TimeShares:
    """The processor time that requests may use while everyone else waits for the fleet.

    A short request costs its project only its place in the queue. One over SHORT_SECONDS is a
    debt, paid off at SHARE seconds a second. While that is over BURST_SECONDS, the project's
    requests are stopped at SHORT_SECONDS, and each that is stopped adds its time to the debt. Once
    it is larger than any one request could make it, they are refused unrun.

    A flood gets no burst at others' expense: its request is stopped once the budget watches it.

    Use it under the fleet's mutex, so that requests sent together are still judged in turn.
    """

    def __init__(self, seconds: float, store: Store) -> None:
        self._seconds = seconds
        self._store = store
        self._paid_off_at: dict[str, float] = {}

    def budget(self, tenant: str | None, *, writing: bool = False) -> Budget:
        """For one read or write of a project's member or reader, or else of an operator."""
        if tenant is None:
            return Budget(self._seconds * OPERATOR_FACTOR, self._too_costly_for_anyone)
        excess = self._debt(tenant) - BURST_SECONDS
        if excess > self._seconds * CONTENDED_RATE:
            raise self._throttled(tenant)
        if excess > 0:
            return Budget(SHORT_SECONDS, partial(self._throttled, tenant))
        by_clock = self._seconds * CLOCK_FACTOR if writing else math.inf
        return Budget(self._seconds, self._too_costly, by_clock, partial(self._stop_flood, tenant))

    def charge(self, tenant: str, seconds: float) -> None:
        if seconds <= SHORT_SECONDS:
            return
        cost, debt = seconds, self._debt(tenant)
        if self._store.others_wait(tenant):
            cost += (seconds - SHORT_SECONDS) * (CONTENDED_RATE - 1)
        if self._floods(tenant):
            debt = max(debt, BURST_SECONDS)
        now = time.monotonic()
        self._paid_off_at = {p: t for p, t in self._paid_off_at.items() if t > now}
        self._paid_off_at[tenant] = now + (debt + cost) / SHARE

    def _floods(self, tenant: str) -> bool:
        return self._store.others_wait(tenant) and self._store.backlog(tenant) >= FLOOD_BACKLOG

    def _stop_flood(self, tenant: str, spent: float) -> None:
        if spent > SHORT_SECONDS and self._floods(tenant):
            raise self._throttled(tenant)

    def _debt(self, tenant: str) -> float:
        return max(0, self._paid_off_at.get(tenant, 0) - time.monotonic()) * SHARE

    def _throttled(self, tenant: str) -> Throttled:
        wait = max(0, self._debt(tenant) - BURST_SECONDS) / SHARE
        return Throttled(
            "This project's recent requests took more than its share of the scheduler's time. "
            f"Try again in {wait + 1:.0f} s, or ask for fewer servers or parts at once."
        )

    def _too_costly(self, factor: int = 1) -> TooLarge:
        return TooLarge(
            f"This request was stopped after {self._seconds * factor:g} s of the scheduler's time, "
            "and changed nothing. Ask for fewer servers, parts or conditions at once, or have an "
            "admin raise --max-request-seconds."
        )

    def _too_costly_for_anyone(self) -> TooLarge:
        return self._too_costly(OPERATOR_FACTOR)
