"""Measured load from a Prometheus: queries for the usual exporters, and a reader that keeps up."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import httpx
import msgspec

from berth.client.client import Client
from berth.client.load import LoadClient, domain_references
from berth.http import check_url, open_client
from berth.model.errors import Forbidden, Invalid, Unavailable
from berth.model.limits import MAX_NAME
from berth.model.schema.load import HOUR, Measured, Series
from berth.model.schema.overview import FleetMap

STEP = 300
_POINTS_A_QUERY = 12  # Prometheus holds a query's whole answer in memory.
_WINDOW = "$window"


@dataclass(frozen=True)
class Query:
    """PromQL for one resource, in which `$window` stands for the time that a point covers.

    Its series are `of` hosts or of servers. By default, their `server` or `host` label says.
    """

    resource: Measured
    text: str
    of: Literal["hosts", "servers"] | None = None
    shortest_window: int = STEP


def _with_nodename(text: str) -> str:
    return _joined(text, "instance", "nodename", "node_uname_info")


def _with_uuid(text: str) -> str:
    """One libvirt exporter puts the UUID on every series, and two on a series of its own."""
    info = "libvirt_domain_info_meta or libvirt_domain_openstack_info"
    return _joined(text, _DOMAIN, "uuid, instance_id", info)


def _joined(text: str, on: str, labels: str, info: str) -> str:
    """Add labels from a metric of information, to those series that have one."""
    labelled = f"({text}) * on ({on}) group_left ({labels}) topk by ({on}) (1, {info})"
    return f"{labelled} or on ({on}) ({text})"


def _mean(metric: str) -> str:
    return f"avg_over_time({metric}[{_WINDOW}])"


_DOMAIN = "instance, domain"
_NODE_CPU = 'rate(node_cpu_seconds_total{mode!~"idle|iowait|steal"}[$window])'
_NODE_MEMORY = f"{_mean('node_memory_MemTotal_bytes')} - {_mean('node_memory_MemAvailable_bytes')}"
_DOMAIN_CPU = "rate(libvirt_domain_info_cpu_time_seconds_total[$window])"
_DOMAIN_MEMORY = (
    f"{_mean('libvirt_domain_memory_stats_rss_bytes')} > 0 "
    f"or on ({_DOMAIN}) {_mean('libvirt_domain_info_memory_usage_bytes')}"
)
_GUEST_MEMORY = (
    f"{_mean('ceilometer_memory_resident')} or on (resource) {_mean('ceilometer_memory_usage')}"
)
_CEILOMETER_WINDOW = 1200  # It polls every 5 or 10 minutes, and a rate needs two samples.

EXPORTERS: dict[str, tuple[Query, ...]] = {
    "node": (
        Query("VCPU", _with_nodename(f"sum without (cpu, mode) ({_NODE_CPU})"), "hosts"),
        Query("MEMORY_MB", _with_nodename(f"({_NODE_MEMORY}) / 2^20"), "hosts"),
    ),
    "libvirt": (
        Query("VCPU", _with_uuid(_DOMAIN_CPU), "servers"),
        Query("MEMORY_MB", _with_uuid(f"({_DOMAIN_MEMORY}) / 2^20"), "servers"),
    ),
    "ceilometer": (
        Query("VCPU", "rate(ceilometer_cpu[$window]) / 1e9", "servers", _CEILOMETER_WINDOW),
        Query("MEMORY_MB", _GUEST_MEMORY, "servers", _CEILOMETER_WINDOW),
    ),
}


class _TimeSeries(msgspec.Struct):
    metric: dict[str, str]
    values: list[tuple[float, str]] = []


class _QueryData(msgspec.Struct):
    result: list[_TimeSeries] = []


class _QueryReply(msgspec.Struct):
    status: str
    data: _QueryData = msgspec.field(default_factory=_QueryData)
    error: str = ""


class Prometheus:
    """Its HTTP API. A user and password in the address are sent as basic authentication."""

    def __init__(self, url: str, token: str | None = None) -> None:
        address = check_url(url, "The address of Prometheus")
        if token and not (token.isascii() and token.isprintable()):
            raise Invalid("The token for Prometheus must be printable ASCII.")
        headers = {"Authorization": f"Bearer {token.strip()}"} if token else {}
        self._http = open_client(address, timeout=180, headers=headers)
        self.name = str(address.copy_with(userinfo=b""))

    def close(self) -> None:
        self._http.close()

    def query(self, query: Query, first: int, last: int, step: int) -> list[_TimeSeries]:
        text = query.text.replace(_WINDOW, f"{max(step, query.shortest_window)}s")
        form = {"query": text, "start": first, "end": last, "step": step}
        try:
            reply = self._http.post("api/v1/query_range", data=form)
        except httpx.HTTPError as error:
            cause = str(error) or type(error).__name__
            raise Unavailable(f"Prometheus at {self.name} did not answer: {cause}") from None
        if reply.status_code in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
            raise Forbidden(
                f"{self.name} answered {reply.status_code}. Put a user and password in the "
                "address, or a bearer token in BERTH_PROMETHEUS_TOKEN."
            )
        kind = Unavailable if reply.is_server_error else Invalid
        try:
            answer = msgspec.json.decode(reply.content, type=_QueryReply)
        except (msgspec.DecodeError, UnicodeDecodeError):
            message = f"{self.name} answered {reply.status_code}, and not as a Prometheus does."
            raise kind(f"{message} Check the address.") from None
        if answer.status != "success":
            raise kind(f"Prometheus refused the query {text}: {answer.error}")
        return answer.data.result


class LoadReader:
    """Copies readings from Prometheus to Berth, from the time `since` on, and misses none.

    What is more than an hour or two old is read as hourly means, which is all that Berth keeps.
    """

    def __init__(
        self, prometheus: Prometheus, client: Client, queries: Sequence[Query], since: float
    ) -> None:
        self._prometheus, self._client, self._queries = prometheus, client, queries
        self._copied_to = int(since) // HOUR * HOUR

    def catch_up(self, now: float) -> str | None:
        """Read up to now. If the latest readings were of no use, return why."""
        hosts = _host_names(self._client.request("GET", "fleet/map", into=FleetMap).names)
        found = known = True
        while now - self._copied_to >= STEP:
            step = HOUR if now - self._copied_to >= 2 * HOUR else STEP
            whole = (int(now) - self._copied_to) // step - (step == HOUR)
            first = self._copied_to + step
            last = self._copied_to + step * min(whole, _POINTS_A_QUERY)
            found = known = False
            for query in self._queries:
                results = self._prometheus.query(query, first, last, step)
                series = [
                    Series({query.resource: _points(result, first, last, step)}, *named, last, step)
                    for result in results
                    for named in _subjects(query, result.metric, hosts)
                ]
                found |= bool(results)
                known |= LoadClient(self._client).send(series)
            self._copied_to = last
        if not found:
            return f"The queries find nothing at {self._prometheus.name}. Check its targets."
        return None if known else "No series in Prometheus is of a server or host that Berth knows."


def _points(result: _TimeSeries, first: int, last: int, step: int) -> list[float | None]:
    values = {round(time): float(value) for time, value in result.values}
    found = (values.get(time, math.nan) for time in range(first, last + 1, step))
    return [round(value, 3) if math.isfinite(value) else None for value in found]


def _subjects(
    query: Query, labels: Mapping[str, str], hosts: Mapping[str, str]
) -> Iterator[tuple[str | None, str | None]]:
    """What a series may be of, each as a server and a host of which one is None."""
    of = query.of or ("servers" if "server" in labels else "hosts")
    if of == "hosts":
        given = [labels.get(key, "") for key in ("host", "fqdn", "nodename")]
        given.append(labels.get("instance", "").rpartition(":")[0] or labels.get("instance", ""))
        names = [name.lower() for name in given] + [_short(name) for name in given]
        if host := next(filter(None, map(hosts.get, names)), None):
            yield None, host
        return
    keys = ("uuid", "instance_id", "resource") if query.of else ("server",)
    uuid = next(filter(None, map(labels.get, keys)), None)
    for reference in domain_references(uuid, labels.get("domain") if query.of else None):
        if len(reference) <= MAX_NAME and reference.isprintable():
            yield reference, None


def _host_names(names: Sequence[str]) -> dict[str, str]:
    """Berth's hosts by name in lower case and, where only one has it, by short name."""
    times = Counter(map(_short, names))
    by_short = {_short(name): name for name in names if times[_short(name)] == 1}
    return by_short | {name.lower(): name for name in names}


def _short(name: str) -> str:
    """Without its domain. An IP address has none."""
    return name if name.replace(".", "").isdigit() else name.partition(".")[0].lower()
