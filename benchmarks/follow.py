"""The cost of following a large OpenStack, and of its report.

    python -m benchmarks.follow [--hosts 1000] [--instances 20000] [--latency MS]

The cloud is a stand-in in another process. Without --latency it answers far faster than Nova and
Placement do, which makes the report look slow beside the fetching.
"""

import argparse
import multiprocessing
import os
import random
import resource
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from berth.client.follower import changes
from berth.fleet.edits.reconcile import reconcile
from berth.fleet.fleet import Fleet
from berth.fleet.transaction import Transaction
from berth.integrations.openstack.cloud import OpenStackCloud
from berth.integrations.openstack.credentials import from_cloud
from berth.integrations.openstack.source import OpenStackSource
from berth.model.nova_settings import NovaSettings
from berth.model.schema.report import ReportQuery
from berth.planner.deadline import Deadline
from berth.planner.report.survey import report
from tests.support.openstack import FakeCloud

SSD = {"aggregate_instance_extra_specs:ssd": "true"}
FLAVORS = [(f"m{n}", n, 4096 * n, {}) for n in (1, 2, 4, 8)]
FLAVORS += [(f"ssd{n}", n, 4096 * n, SSD) for n in (2, 4)]


def build(hosts, instances):
    """Racks of 20 in three zones; a third of hosts have SSDs, and a tenth of instances a group."""
    cloud, rng = FakeCloud(), random.Random(1)
    for flavor in FLAVORS:
        cloud.add_flavor(*flavor)
    for n in range(hosts):
        labels = {"affinity_zone": f"r{n // 20}", "availability_zone": f"z{n // 20 % 3}"}
        labels |= {"ssd": "true"} if n % 3 == 0 else {}
        cloud.add_host(f"h{n}", vcpus=128, memory_mb=524_288, **labels)
    booted = []
    for n in range(instances):
        host = n % hosts
        flavor = rng.choice(FLAVORS if host % 3 == 0 else FLAVORS[:4])[0]
        booted.append(cloud.boot(f"vm{n}", f"h{host}", flavor, project=f"p{rng.randrange(200)}"))
    members = rng.sample(booted, instances // 10)
    for n in range(0, len(members), 4):
        apart = {cloud.host_of(id_): id_ for id_ in members[n : n + 4]}
        cloud.add_group(f"g{n}", "anti-affinity", list(apart.values()))
    return cloud


def serve(pipe, options, clouds_yaml):
    """Answer each message with the calls and bytes since the last."""
    with build(options.hosts, options.instances).running() as cloud:
        cloud.meddle = lambda *_: time.sleep(options.latency / 1000)
        pipe.send(cloud.write_clouds_yaml(clouds_yaml))
        while pipe.recv():
            pipe.send((len(cloud.calls), cloud.bytes_sent))
            cloud.calls, cloud.bytes_sent = [], 0


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--hosts", type=int, default=1000)
    parser.add_argument("--instances", type=int, default=20_000)
    parser.add_argument("--latency", type=float, default=0, help="milliseconds added to each call")
    options = parser.parse_args()
    pipe, theirs = multiprocessing.Pipe()
    rows = {}

    @contextmanager
    def measured(name):
        wall, cpu = time.perf_counter(), time.process_time()
        yield
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        pipe.send(True)
        calls, sent = pipe.recv()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        rows[name] = calls, sent, wall
        print(f"{name:12} {calls:7,} {sent / 1e6:8.2f} {wall:8.2f} {cpu:7.2f} {peak:8.0f}")

    with tempfile.TemporaryDirectory() as folder:
        arguments = theirs, options, Path(folder, "clouds.yaml")
        multiprocessing.Process(target=serve, args=arguments, daemon=True).start()
        os.environ["OS_CLIENT_CONFIG_FILE"] = pipe.recv()
        with OpenStackCloud(from_cloud("fake")) as cloud:
            source, fleet, query = OpenStackSource(cloud), Fleet(), ReportQuery()
            print(f"{'':12} {'calls':>7} {'MB read':>8} {'seconds':>8} {'CPU s':>7} {'peak MB':>8}")
            with measured("first read"):
                first = source.read(NovaSettings())
            with measured("report"):
                with Transaction(fleet) as tx:
                    reconcile(tx, "openstack", first)
                found = report(fleet, query, Deadline(query.time_limit))
            with measured("quiet round"):
                difference = changes(first, source.read(NovaSettings()))
        pipe.send(False)
    assert difference.servers == difference.providers == difference.gone == []
    (calls, sent, fetching), quiet = rows["first read"], rows["quiet round"]
    print(f"Quiet round: {quiet[0] / calls:.1%} of the calls, {quiet[1] / sent:.1%} of the bytes.")
    print(f"Fetching and the report: {1 + rows['report'][2] / fetching:.2f} times the fetching.")
    for section in found.sections:
        print(f"  {section.title}: {section.verdict}. {section.summary}")


if __name__ == "__main__":
    main()
