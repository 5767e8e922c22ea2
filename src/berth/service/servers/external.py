"""Asking a user's own scheduler, in the format of OpenNebula's external scheduler call."""

import logging
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgspec

from berth.http import CallFailed, Endpoint
from berth.model.demand import Demand
from berth.model.errors import Invalid, did_you_mean, quoted
from berth.model.limits import MAX_BODY_BYTES, MAX_REQUESTS_UNDER_WAY
from berth.model.schema.decisions import Fault
from berth.model.schema.external import Message, Question, VmSize
from berth.model.validation import decode_json
from berth.settings import Settings

log = logging.getLogger(__name__)

FIELDS = ("name", "project", "user", "flavor", "group", "partition")
_METADATA = "metadata"
MOST_CALLS = MAX_REQUESTS_UNDER_WAY // 2

# By server number: the host that was named, or why none was. Or else why there is no answer.
Advice = dict[int, int | Fault] | Fault


class _LenientAnswer(Message, frozen=True):
    vms: list[Any]


class ExternalScheduler:
    """Calls block their thread, so only MOST_CALLS are made at once, and one after a time-out."""

    def __init__(self, settings: Settings) -> None:
        headers = {"Content-Type": "application/json", "Accept": "application/json"}
        if token := settings.external_scheduler_token:
            if not (token.isascii() and token.isprintable()) or token != token.strip():
                raise Invalid("The external scheduler's token must be printable ASCII.")
            headers["Authorization"] = f"Bearer {token}"
        self._endpoint = Endpoint(
            settings.external_scheduler,
            "--external-scheduler",
            headers=headers,
            timeout=settings.external_scheduler_timeout,
            max_reply_bytes=MAX_BODY_BYTES,
            proxy=settings.external_scheduler_proxy,
            ca_file=settings.external_scheduler_ca_file or None,
        )
        self.refuses = settings.external_scheduler_on_failure == "refuse"
        self._sent = _read_selection(settings.external_scheduler_attributes)
        self._lock = threading.Lock()
        self._calls = 0
        self._trouble: str | None = None
        self._stalled = False

    def attributes(self, fields: dict[str, str | None], metadata: dict[str, str]) -> dict[str, str]:
        """A field outranks metadata of the same name, which the server's owner chooses."""
        found = dict(metadata) if _METADATA in self._sent.values() else {}
        for name, source in self._sent.items():
            if source != _METADATA:
                key = source.removeprefix(f"{_METADATA}.")
                found[name] = (fields[key] if key == source else metadata.get(key)) or ""
        return {name: value for name, value in found.items() if value}

    def ask(self, question: Question) -> Advice:
        with self._turn() as granted:
            if not granted:
                return "busy"
            try:
                advice = read_reply(self._endpoint.post(msgspec.json.encode(question)))
            except CallFailed as error:
                return self._failed(error.fault, error.message)
            except Invalid as error:
                return self._failed("bad_reply", f"sent a reply that cannot be used. {error}")
        self._trouble, self._stalled = None, False
        return advice

    @contextmanager
    def _turn(self) -> Iterator[bool]:
        with self._lock:
            granted = self._calls < (1 if self._stalled else MOST_CALLS)
            self._calls += granted
        try:
            yield granted
        finally:
            with self._lock:
                self._calls -= granted

    def _failed(self, fault: Fault, message: str) -> Fault:
        """Details go to the log, once: tenants read decisions, and details can hold addresses."""
        if message != self._trouble:
            log.warning("The external scheduler %s", message)
        self._trouble, self._stalled = message, fault == "timeout"
        return fault


def read_reply(body: bytes) -> dict[int, int | Fault]:
    """As in OpenNebula, a bad entry spoils no other, and a server's last usable entry wins."""
    advice: dict[int, int | Fault] = {}
    for entry in decode_json(body, _LenientAnswer).vms:
        if isinstance(entry, dict) and type(number := entry.get("ID")) is int:
            if type(host := entry.get("HOST_ID")) is int:
                advice[number] = host
            elif host is not None:
                advice.setdefault(number, "bad_reply")
    return advice


def capacity_of(demand: Demand) -> VmSize:
    totals = Counter(demand.totals())
    return VmSize(
        cpu=float(totals["VCPU"] + totals["PCPU"]),
        memory=totals["MEMORY_MB"] * 1024,
        disk_size=totals["DISK_GB"] * 1024,
    )


def _read_selection(written: str) -> dict[str, str]:
    """Read `project,metadata.tier:TIER` into sources by attribute name."""
    selection = {}
    for item in filter(None, map(str.strip, written.split(","))):
        source, name = item.rsplit(":", 1) if ":" in item else (item, "")
        kind, dot, key = source.partition(".")
        if source not in (*FIELDS, _METADATA) and not (kind == _METADATA and key):
            advice = did_you_mean(source, FIELDS) or f" Use {', '.join(FIELDS)} or metadata[.KEY]."
            raise Invalid(f"Cannot send {quoted(source)} to the external scheduler.{advice}")
        selection[name or (key if dot else source.upper())] = source
    return selection
