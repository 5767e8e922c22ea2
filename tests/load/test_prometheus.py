"""Against a real Prometheus, whose database is filled with what the exporters would have said."""

import subprocess
import time
from collections import defaultdict
from contextlib import closing

import httpx
import pytest
import tenacity

from berth.client.client import Client
from berth.integrations.prometheus import EXPORTERS, LoadReader, Prometheus, Query
from berth.model.errors import Invalid, Unavailable
from tests.load.fleets import HOUR, host, record, server
from tests.support.outside import program
from tests.support.ports import START_SECONDS, free_port
from tests.support.server import Server

MB = 2**20
IDS = {name: f"00000000-0000-4000-8000-00000000000{n}" for n, name in enumerate("abcde")}
CPU_TIME = "libvirt_domain_info_cpu_time_seconds_total"
NODE = 'instance="192.0.2.1:9100"'
DOMAINS = {name: f'instance="h0:9177",domain="instance-0000000{name}"' for name in "abc"}


def restarted(age):
    """1.5 busy threads, on a counter that began again two hours ago."""
    return 1.5 * (2 * HOUR - age if age < 2 * HOUR else 4 * HOUR - age)


def counter(rate):
    return lambda age: rate * (1e6 - age)


# Each series is a constant, or a function of a sample's age.
SERIES = {
    f'node_cpu_seconds_total{{{NODE},cpu="0",mode="user"}}': counter(0.75),
    f'node_cpu_seconds_total{{{NODE},cpu="0",mode="idle"}}': counter(0.25),
    f'node_cpu_seconds_total{{{NODE},cpu="1",mode="system"}}': counter(0.5),
    f'node_cpu_seconds_total{{{NODE},cpu="1",mode="iowait"}}': counter(0.5),
    f'node_uname_info{{{NODE},nodename="H0"}}': 1,
    f"node_memory_MemTotal_bytes{{{NODE}}}": 9000 * MB,
    f"node_memory_MemAvailable_bytes{{{NODE}}}": 1000 * MB,
    'node_cpu_seconds_total{instance="h1:9100",cpu="0",mode="user"}': counter(1),
    f'{CPU_TIME}{{{DOMAINS["a"]},uuid="{IDS["a"]}"}}': restarted,
    f'libvirt_domain_info_memory_usage_bytes{{{DOMAINS["a"]},uuid="{IDS["a"]}"}}': 4000 * MB,
    f"{CPU_TIME}{{{DOMAINS['b']}}}": counter(2),
    f'libvirt_domain_info_meta{{{DOMAINS["b"]},uuid="{IDS["b"]}"}}': 1,
    f"libvirt_domain_info_memory_usage_bytes{{{DOMAINS['b']}}}": 8000 * MB,
    f"libvirt_domain_memory_stats_rss_bytes{{{DOMAINS['b']}}}": 2000 * MB,
    f"{CPU_TIME}{{{DOMAINS['c']}}}": counter(3),
    f'libvirt_domain_openstack_info{{{DOMAINS["c"]},instance_id="{IDS["c"]}"}}': 1,
    f'{CPU_TIME}{{instance="h1:9177",domain="d"}}': counter(4),
    f'{CPU_TIME}{{instance="h1:9177",domain="stranger"}}': counter(4),
    f'ceilometer_cpu{{resource="{IDS["e"]}"}}': counter(5e9),
    f'ceilometer_memory_usage{{resource="{IDS["e"]}"}}': 512,
    'busy_threads{server="own"}': 6,
}


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    folder, now, port = tmp_path_factory.mktemp("prometheus"), int(time.time()), free_port()
    families = defaultdict(list)
    for name, value in SERIES.items():
        for age in range(4 * HOUR, -600, -60):
            sample = value(age) if callable(value) else value
            families[name.partition("{")[0]].append(f"{name} {sample} {now - age}\n")
    (folder / "samples").write_text("".join(map("".join, families.values())) + "# EOF\n")
    (folder / "prometheus.yml").write_text("{}\n")
    fill = [program("promtool", "prometheus"), "tsdb", "create-blocks-from", "openmetrics"]
    subprocess.run([*fill, "samples", "data"], cwd=folder, check=True, capture_output=True)
    flags = "--config.file=prometheus.yml", "--storage.tsdb.path=data"
    command = [
        program("prometheus", "prometheus"),
        *flags,
        f"--web.listen-address=127.0.0.1:{port}",
    ]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as process:
        try:
            url = f"http://127.0.0.1:{port}"
            patiently = tenacity.Retrying(
                stop=tenacity.stop_after_delay(START_SECONDS), wait=tenacity.wait_fixed(0.1)
            )
            patiently(lambda: httpx.get(f"{url}/-/ready", trust_env=False).raise_for_status())
            yield url
        finally:
            process.kill()


@pytest.fixture(scope="module")
def berth(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("berth")) as running, running.http() as http:
        servers = [server(name, "h1", id=id_) for name, id_ in IDS.items()]
        record(http, [host("h0.example.org"), host("h1")], [*servers, server("own", "h1")])
        yield running


def shown(berth, path):
    with berth.http() as http:
        return http.get(f"{path}/load").json()["use"]


def read(berth, url, queries):
    with closing(Prometheus(url)) as source, Client(berth.url, "admin") as client:
        return LoadReader(source, client, queries, time.time() - 300).catch_up(time.time())


def test_the_ready_queries_read_every_exporter(berth, prometheus):
    done = berth.run("load", "prometheus", prometheus, "--once", "--days", 1)
    assert "5 of 6 running servers have fresh readings" in done.stdout, done.stderr
    paths = ["/hosts/h0.example.org", "/hosts/h1", *(f"/servers/{name}" for name in IDS)]
    latest = [tuple(use["latest"] for use in shown(berth, path).values()) for path in paths]
    assert latest == [
        (1.25, 8000),
        (1, None),
        (1.5, 4000),
        (2, 2000),
        (3, None),
        (4, None),
        (5, 512),
    ]
    whole_hours = shown(berth, "/servers/a")["VCPU"]["history"][-4:-1]
    assert whole_hours == pytest.approx([1.5] * 3, rel=0.06)
    assert "1.25" in berth.run("load", "host", "h0.example.org").stdout


def test_a_query_of_ones_own(berth, prometheus):
    assert read(berth, prometheus, [Query("VCPU", "avg_over_time(busy_threads[$window])")]) is None
    assert shown(berth, "/servers/own")["VCPU"]["latest"] == 6


def test_queries_that_bring_nothing_say_why(berth, prometheus):
    assert "find nothing" in read(berth, prometheus, [Query("VCPU", "no_such_metric")])
    assert "that Berth knows" in read(berth, prometheus, [Query("VCPU", "ceilometer_cpu")])


def test_a_wrong_query_or_address_is_named(berth, prometheus):
    with pytest.raises(Invalid, match="parse error"):
        read(berth, prometheus, [Query("VCPU", "rate(")])
    with pytest.raises(Invalid, match="not as a Prometheus does"):
        read(berth, f"{prometheus}/elsewhere", EXPORTERS["node"])
    with pytest.raises(Unavailable, match="did not answer") as raised:
        read(berth, f"http://user:secret@127.0.0.1:{free_port()}", EXPORTERS["node"])
    assert "secret" not in str(raised.value)
