"""Heartbeats, and the watch that marks a silent host as down.

A heartbeat only moves a time in its own table. Going down and coming back are ordinary writes, of
an `Outage`, so that every replica and every snapshot agrees on which hosts are down.
"""

import logging
import threading
import time
from collections.abc import Callable, Collection

from berth.fleet.fleet import Fleet
from berth.fleet.lookup import find_host
from berth.fleet.transaction import Transaction
from berth.model.errors import Unavailable
from berth.model.records import Outage
from berth.model.schema.agents import MISSED_HEARTBEATS
from berth.service.context.access import Caller
from berth.service.context.service import Service

_TICK_SECONDS = 1.0
# A longer pause between two looks means that this process, or its database, was away.
_LONGEST_GAP_SECONDS = 5.0
# When so many agents all fall silent together, the fault is more likely on Berth's side.
_CROWD = 5
_log = logging.getLogger(__name__)


def heartbeat(service: Service, caller: Caller, reference: str, interval: float) -> None:
    host = _host_id(service, caller, reference)
    service.store.heartbeats.record(host, _now(), round(interval * 1000))
    _end_outages(service, [host])


def retire_agent(service: Service, caller: Caller, reference: str) -> None:
    """Treat a host as one that never had an agent."""
    host = _host_id(service, caller, reference)
    service.store.heartbeats.forget([host])
    _end_outages(service, [host])


class Watch:
    """Counts only silence that this process has itself seen, without a break, by its own clock.

    So a restart, a pause, a database that was away or a step of the time of day condemns no host.
    """

    def __init__(self, service: Service, clock: Callable[[], float] = time.monotonic) -> None:
        self._service = service
        self._clock = clock
        self._looked = clock()
        self._noticed: dict[tuple[str, int], float] = {}  # By host and the time it was due.
        self._holding = False

    def start(self) -> None:
        threading.Thread(target=self._run, name="berth-watch", daemon=True).start()

    def look(self) -> None:
        store = self._service.store
        before, self._noticed = self._noticed, {}  # An error leaves it empty.
        overdue = store.heartbeats.overdue(_now())
        late = self._not_yet_down(overdue) if overdue else []
        if late:
            store.heartbeats.check_writable()
        hold = len(late) >= _CROWD and store.heartbeats.count() <= len(overdue)
        if hold and not self._holding:
            _log.warning("No agent is heard any more. Hosts stay up until one is heard again.")
        self._holding = hold
        now, last = self._clock(), self._looked
        self._looked = now
        if hold or now - last > _LONGEST_GAP_SECONDS:
            return
        noticed, silent = {}, {}
        for host in late:
            due, period = overdue[host]
            since = noticed[host, due] = before.get((host, due), now)
            if now - since >= (MISSED_HEARTBEATS - 1) * period / 1000:
                silent[host] = (due - period) / 1000
        if silent:
            store.write(lambda tx: _begin_outages(tx, silent))
            # A heartbeat that came meanwhile may have found no outage to end.
            still = store.heartbeats.overdue(_now())
            _end_outages(self._service, [h for h in silent if still.get(h) != overdue[h]])
        self._noticed = noticed

    def _not_yet_down(self, hosts: Collection[str]) -> list[str]:
        with self._service.store.read() as fleet:
            deleted = [host for host in hosts if host not in fleet.providers]
            late = [host for host in hosts if host in fleet.providers and not fleet.is_down(host)]
        self._service.store.heartbeats.forget(deleted)
        return late

    def _run(self) -> None:
        while True:
            time.sleep(_TICK_SECONDS)
            try:
                self.look()
            except Unavailable:
                continue  # Requests and /readyz report it.
            except Exception:
                _log.exception("Looking for silent hosts failed")


def _host_id(service: Service, caller: Caller, reference: str) -> str:
    caller.require("service")
    with service.store.read() as fleet:
        return find_host(fleet, reference).id


def _begin_outages(tx: Transaction, last_heard: dict[str, float]) -> None:
    for host, since in last_heard.items():
        if host in tx.fleet.providers and not tx.fleet.is_down(host):
            tx.put(Outage(host, since))


def _end_outages(service: Service, hosts: Collection[str]) -> None:
    """Only those that silence began: a host that was marked down stays so."""

    def silent(fleet: Fleet) -> list[Outage]:
        return [o for o in map(fleet.all(Outage).get, hosts) if o and not o.forced]

    def work(tx: Transaction) -> None:
        for outage in silent(tx.fleet):
            tx.delete(outage)

    with service.store.read() as fleet:
        any_silent = bool(silent(fleet))
    if any_silent:
        service.store.write(work)


def _now() -> int:
    return round(time.time() * 1000)
