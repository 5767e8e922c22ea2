"""Counters that each worker keeps, and that /metrics adds up."""

import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import msgspec
from prometheus_client import CollectorRegistry, Counter, Histogram, multiprocess, values
from prometheus_client.registry import Collector

from berth.model.journal import DECISIONS, Entry
from berth.model.schema.decisions import Consultation

_SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)

_registry = CollectorRegistry()
_requests = Counter(
    "berth_requests", "Requests answered.", ["api", "method", "status"], registry=_registry
)
_latency = Histogram(
    "berth_request_seconds",
    "Time to answer a request.",
    ["api", "method"],
    buckets=_SECONDS,
    registry=_registry,
)
_decisions = Counter(
    "berth_decisions",
    "Decisions committed. The cause is the filter that removed the last host.",
    ["action", "outcome", "cause"],
    registry=_registry,
)
_lapses = Counter(
    "berth_external_scheduler_faults",
    "Servers for which the external scheduler's answer could not be followed.",
    ["fault"],
    registry=_registry,
)
_load_series = Counter(
    "berth_load_series",
    "Series of measured load, by whether Berth knew their server or host.",
    ["outcome"],
    registry=_registry,
)


class _Refusal(msgspec.Struct):
    cause: str


class _Decision(msgspec.Struct):
    action: str
    refusal: _Refusal | None = None
    external: Consultation | None = None


def share_between_workers(folder: Path) -> None:
    """Keep this process's counters in a folder where any worker can read them all."""
    os.environ[_SHARED_FOLDER] = str(folder)
    values.ValueClass = values.MultiProcessValue()  # type: ignore[no-untyped-call]


def of_all_workers() -> Collector:
    if _SHARED_FOLDER not in os.environ:
        return _registry
    return multiprocess.MultiProcessCollector(None)  # type: ignore[no-untyped-call]


def count_request(api: str, method: str, status: str, seconds: float) -> None:
    count, latency = _series(api, method, status)
    count.inc()
    latency.observe(seconds)


@cache
def _series(api: str, method: str, status: str) -> tuple[Counter, Histogram]:
    return _requests.labels(api, method, status), _latency.labels(api, method)


def count_decisions(entries: Iterable[Entry]) -> None:
    for entry in entries:
        if entry.journal == DECISIONS:
            decision = msgspec.json.decode(entry.body, type=_Decision)
            labels = ("refused", decision.refusal.cause) if decision.refusal else ("placed", "")
            _decision_series(decision.action, *labels).inc()
            for lapse in decision.external.lapses if decision.external else ():
                _lapses.labels(lapse.fault).inc(lapse.servers)


@cache
def _decision_series(action: str, outcome: str, cause: str) -> Counter:
    return _decisions.labels(action, outcome, cause)


def count_series(taken: int, unknown: int) -> None:
    _load_series.labels("taken").inc(taken)
    _load_series.labels("unknown").inc(unknown)
