"""What one tenant may take: servers, groups and the scheduler's time."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from berth.fleet.transaction import Transaction
from berth.model.errors import OverQuota, Throttled
from berth.model.records import Group, Server
from berth.settings import Settings

FREE_SECONDS = 0.05
BURST_SECONDS = 5.0
SHARE = 0.25


def check_quota(tx: Transaction, project: str, settings: Settings) -> None:
    """Refuse a transaction that adds to a project which is then past a limit."""
    fleet, before = tx.fleet, tx.before()
    if None in before.get(Server, {}).values():
        _check(fleet.bookings.count(project), settings.max_project_servers, "servers")
    if None in before.get(Group, {}).values():
        groups = sum(group.project == project for group in fleet.all(Group).values())
        _check(groups, settings.max_project_groups, "groups")


def _check(count: int, limit: int, noun: str) -> None:
    if count > limit:
        raise OverQuota(
            f"A project may have {limit:,} {noun}. Delete some, or ask an admin to raise "
            f"--max-project-{noun}."
        )


class TimeShares:
    """Everyone waits while a request holds the fleet, so a project's costly ones are rationed.

    Only processor time beyond FREE_SECONDS a request counts, which ordinary requests never reach.
    A project may run up BURST_SECONDS of it, and pays that off at SHARE seconds a second.
    Use it under the fleet's mutex, so that requests sent together are still judged in turn.
    """

    def __init__(self) -> None:
        self._paid_off_at: dict[str, float] = {}

    @contextmanager
    def spending(self, project: str) -> Iterator[None]:
        now = time.monotonic()
        wait = self._paid_off_at.get(project, now) - now - BURST_SECONDS / SHARE
        if wait > 0:
            raise Throttled(
                "This project's recent requests took more than its share of the scheduler's time. "
                f"Try again in {wait + 1:.0f} s, or ask for fewer servers or parts at once."
            )
        start = time.thread_time()
        try:
            yield
        finally:
            if (cost := time.thread_time() - start - FREE_SECONDS) > 0:
                debts = self._paid_off_at = {p: t for p, t in self._paid_off_at.items() if t > now}
                debts[project] = debts.get(project, now) + cost / SHARE
