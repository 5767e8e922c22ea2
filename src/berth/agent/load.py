"""Measuring what this host and its guests use."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from berth.agent.api import Api
from berth.agent.settings import AgentSettings
from berth.client.load import domain_references
from berth.model.errors import BerthError, Conflict, NotFound
from berth.model.schema.load import HOUR, LoadSpec, Measured, Series

_INTERVAL_SECONDS = 300
_TICKS_A_SECOND = 100  # In /proc/stat, on every architecture that runs KVM.
_BUSY = 0, 1, 2, 5, 6  # user, nice, system, irq and softirq. Guests' time is part of the first two.

_Subject = tuple[str | None, str | None]  # A server or a host.


@dataclass(frozen=True)
class _Counters:
    cpu_seconds: float
    memory_mb: float


class LoadMeter:
    """Reads libvirt for the guests, and /proc for the host if the agent runs on the host itself."""

    def __init__(self, api: Api, settings: AgentSettings) -> None:
        self._api = api
        is_here = {"linux", "libvirt"} & set(settings.drivers)
        is_remote = urlsplit(settings.connect or "").hostname
        self._proc = settings.root / "proc" if is_here and not is_remote else None
        self._before: dict[_Subject, _Counters] = {}
        self._read_at = self._due = time.monotonic()
        self.warnings: list[str] = []  # Of the last reading. No round should fail for these.

    def send(self, host_id: str, libvirt: Any | None) -> None:
        """Send the use since the last reading, if one is due. `libvirt` is an open connection."""
        if time.monotonic() < self._due:
            return
        self.warnings = []
        before, self._before = self._before, dict(chain(self._host(host_id), self._guests(libvirt)))
        then, self._read_at = self._read_at, time.monotonic()
        seconds = self._read_at - then
        series = [
            Series(_use(before[subject], now, seconds), *subject, step=min(max(seconds, 1), HOUR))
            for subject, now in self._before.items()
            if subject in before
        ]
        if not series:
            return
        self._due = self._read_at + _INTERVAL_SECONDS
        try:
            self._api.write_native("POST", "/load", LoadSpec(series))
        except (NotFound, Conflict):
            pass  # Berth knows none of these guests, or is of a release that takes no load.
        except BerthError as error:
            self.warnings.append(f"Load was not sent: {error}")

    def _host(self, host_id: str) -> Iterator[tuple[_Subject, _Counters]]:
        try:
            if self._proc:
                yield (None, host_id), _read_proc(self._proc)
        except (OSError, ValueError, LookupError) as error:
            self.warnings.append(f"The host's load cannot be read from {self._proc}: {error}.")

    def _guests(self, connection: Any | None) -> Iterator[tuple[_Subject, _Counters]]:
        if connection is None:
            return
        import libvirt

        wanted = libvirt.VIR_DOMAIN_STATS_CPU_TOTAL | libvirt.VIR_DOMAIN_STATS_BALLOON
        which = libvirt.VIR_CONNECT_GET_ALL_DOMAINS_STATS_ACTIVE
        try:
            if connection.getType() == "QEMU":
                # Waiting for a guest that is busy migrating would hold up the next heartbeat.
                which |= libvirt.VIR_CONNECT_GET_ALL_DOMAINS_STATS_NOWAIT
            for domain, stats in connection.getAllDomainStats(wanted, which):
                counters = _read_domain(domain, stats)
                for reference in domain_references(domain.UUIDString(), domain.name()):
                    yield (reference, None), counters
        except libvirt.libvirtError as error:
            self.warnings.append(f"The guests' load cannot be read from libvirt: {error}.")


def _use(before: _Counters, now: _Counters, seconds: float) -> dict[Measured, list[float | None]]:
    """A counter that went back, because the guest was started again, leaves a gap."""
    busy = (now.cpu_seconds - before.cpu_seconds) / seconds
    return {"VCPU": [round(busy, 3) if busy >= 0 else None], "MEMORY_MB": [round(now.memory_mb)]}


def _read_proc(proc: Path) -> _Counters:
    ticks = (proc / "stat").read_text().partition("\n")[0].split()[1:]
    lines = (line.split() for line in (proc / "meminfo").read_text().splitlines())
    kb = {name: int(amount) for name, amount, *_ in lines}
    busy = sum(int(ticks[column]) for column in _BUSY) / _TICKS_A_SECOND
    return _Counters(busy, (kb["MemTotal:"] - kb["MemAvailable:"]) / 1024)


def _read_domain(domain: Any, stats: dict[str, int]) -> _Counters:
    """Memory is what the guest takes of the host or, if libvirt cannot tell, all that it has."""
    if "cpu.time" in stats and (kb := stats.get("balloon.rss") or stats.get("balloon.current")):
        return _Counters(stats["cpu.time"] / 1e9, kb / 1024)
    _, _, kb, _, nanoseconds = domain.info()
    return _Counters(nanoseconds / 1e9, kb / 1024)
