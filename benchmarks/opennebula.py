"""Time Berth as OpenNebula's driver and as its external scheduler, beside parsing alone.

python -m benchmarks.opennebula [place] [rest] [optimize] [measured] [--hosts 500] [--rounds 3]

The input comes from the tests' fake OpenNebula, which also carries out and checks each result.
Half the hosts' room is in use. Every waiting VM is in a group of five, on different hosts and
either all in one rack or each in its own.
"""

import argparse
import json
import queue
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import psutil

from berth.integrations.opennebula.placing import vm_rules
from tests.support.opennebula import pools
from tests.support.opennebula.daemon import CREDENTIALS, Scheduler, oned
from tests.support.opennebula.world import GIB, Group, Vm, World, in_group, racks
from tests.support.server import Server

RACK_SIZE, RUNNING_PER_HOST, GROUP_SIZE = 20, 5, 5
PARSE_XML = (
    "import base64, sys, xml.etree.ElementTree as tree;"
    "tree.fromstring(base64.b64decode(sys.stdin.buffer.read()))"
)


def world_of(hosts: int, waiting: int) -> World:
    rng = random.Random(1)
    world = World(racks(hosts // RACK_SIZE, RACK_SIZE, cpu=6400, memory=256 * GIB, free_threads=64))
    for number in range(hosts * RUNNING_PER_HOST):
        cores = rng.choice([2, 4, 8, 12])
        world.add(Vm(number, cores, cores * 4096, host=number % len(world.hosts)))
    for first in range(len(world.vms), len(world.vms) + waiting, GROUP_SIZE):
        cores, policy = rng.choice([0.5, 1, 2, 4]), rng.choice(["affinity", "anti-affinity"])
        ids = list(range(first, first + GROUP_SIZE))
        said = in_group(f"g{first}", policy)
        world.add(*(Vm(id_, cores, int(cores * 4096), attributes=said) for id_ in ids))
        world.groups.append(Group(first, {"all": {"VMS": ids, "POLICY": "ANTI_AFFINED"}}))
    return world


def timed(rounds, work, processor):
    """The median seconds on the clock and by `processor`, and the last result."""
    spans = []
    for _ in range(rounds):
        began, used = time.perf_counter(), processor()
        result = work()
        spans.append((time.perf_counter() - began, processor() - used))
    return medians(spans), result


def medians(spans):
    return [statistics.median(column) for column in zip(*spans, strict=True)]


def of_children():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def report(what, size, seconds, parsing, outcome, world):
    print(f"{what}, {size / 1e6:.0f} MB: {outcome}; {len(world.breaches())} rules broken")
    for clock, own, peer in zip(("elapsed", "processor"), seconds, parsing, strict=True):
        print(f"  {clock}: {own:.2f} s; parsing alone {peer:.2f} s; ratio {own / peer:.1f}")


def drive(world, rounds, what, *arguments, cluster=None):
    """Both timings are of a whole process."""
    stdin = pools.driver_input(world, cluster)

    def run(*command):
        return subprocess.run(
            [sys.executable, *command], input=stdin, capture_output=True, check=True
        )

    parsing, _ = timed(rounds, lambda: run("-c", PARSE_XML), of_children)
    seconds, result = timed(
        rounds, lambda: run("-m", "berth", "opennebula", *arguments), of_children
    )
    actions = ElementTree.fromstring(result.stdout).findall("ACTION")
    for action in actions:
        world.vms[int(action.findtext("VM_ID"))].host = int(action.findtext("HOST_ID"))
    summary = result.stderr.decode().partition("INFO: Berth: ")[2].partition(".\n")[0]
    report(what, len(stdin), seconds, parsing, summary or f"{len(actions):,} placed", world)


def place(hosts, rounds):
    drive(world_of(hosts, 2 * hosts), rounds, f"place, {2 * hosts:,} VMs", "place")


def optimize(hosts, _):
    world = world_of(hosts, 0)
    drive(world, 1, f"optimize, {len(world.vms):,} VMs", "optimize", "0", cluster=0)


def measured(hosts, _):
    world, rng = world_of(hosts, 0), random.Random(2)
    for vm in world.vms.values():
        vm.monitoring = {"CPU": round(100 * vm.cpu * rng.random())}
    drive(world, 1, f"optimize by load, {len(world.vms):,} VMs", "optimize", "0", cluster=0)


def rest(hosts, rounds):
    """Each round has a new server, since a repeated request would find its answer remembered."""
    for max_dispatch in 30, 0:
        world = world_of(hosts, 10 * hosts)
        sent = ("UID", *vm_rules.ATTRIBUTES)
        scheduler = Scheduler(world, None, sent, max_vm=0, max_dispatch=max_dispatch)
        body = scheduler.request()
        parsing, _ = timed(rounds, partial(json.loads, body), time.process_time)
        spans, replies = zip(
            *(time_request(world, body, max_dispatch) for _ in range(rounds)), strict=True
        )
        scheduler.post = {body: replies[0]}.get
        outcome = (
            f"{scheduler.cycle():,} dispatched of a possible {max_dispatch or len(world.hosts):,},"
            f" {len(scheduler.by_own_rank)} by OpenNebula's rank; {len(replies[0]):,} bytes back"
        )
        what = f"REST, {10 * hosts:,} VMs, MAX_DISPATCH {max_dispatch}"
        report(what, len(body), medians(spans), parsing, outcome, world)


def time_request(world, body, max_dispatch):
    """Time one request, once the server's first sync is over."""
    calls = queue.SimpleQueue()
    with tempfile.TemporaryDirectory() as folder, oned(world, calls.put) as url:
        (auth := Path(folder, "one_auth")).write_text(CREDENTIALS)
        flags = ["--opennebula-url", url, "--opennebula-auth-file", auth]
        flags += ["--opennebula-max-dispatch", max_dispatch, "--opennebula-sync-interval", 120]
        with Server(folder, *flags) as server, server.http(None, "") as http:
            workers = psutil.Process(server.process.pid).children(recursive=True)
            while calls.get(timeout=120) != "one.hostpool.info":
                pass
            while sum(worker.cpu_percent(1) for worker in workers) > 2:
                pass
            return timed(
                1,
                lambda: http.post("/opennebula", content=body).content,
                lambda: sum(sum(worker.cpu_times()[:2]) for worker in workers),
            )


def main():
    parts = {part.__name__: part for part in (place, rest, optimize, measured)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; default: all")
    parser.add_argument("--hosts", type=int, default=500)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - parts.keys():
        parser.error(f"there is no part {unknown.pop()}")
    for name in arguments.parts or parts:
        parts[name](arguments.hosts, arguments.rounds)


if __name__ == "__main__":
    main()
