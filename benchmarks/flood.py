"""What one project feels while another floods a replica with its costliest legal requests.

python -m benchmarks.flood [--hosts 5000] [--seconds 20] [--on DATABASE] [FLOOD ...]

It starts two replicas on loopback. 128 connections of one project repeat a request on the first, as
fast as they are answered. Another project books and deletes a server on each replica in turn, and
/readyz is asked of both. The peer is the same with no flood.
"""

import argparse
import json
import tempfile
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack

from benchmarks.clients import Client, Tally, drive
from berth.model import limits
from tests.support.databases import DATABASES, database_server
from tests.support.fleets import group, host
from tests.support.server import Server

_CONNECTIONS = 128
_PAUSE = 0.02
_SMALL = {"name": "x", "resources": {"VCPU": 1}}
_TRAITS = [f"CUSTOM_TRAIT_{number}" for number in range(250)]
_TESTS = _SMALL | {"count": limits.MAX_COUNT, "labels": {"serial": "test:<all-in>" + " N" * 2000}}
_WIDE = ["in:" + ",".join(_TRAITS[n % 50 :][:200]) for n in range(limits.MAX_CONDITIONS)]
FLOODS = {
    "none": None,
    "modest": ("explain", _SMALL | {"count": 40}),
    "explain": ("explain", _SMALL | {"count": limits.MAX_COUNT, "group": "apart"}),
    "tests": ("explain", _TESTS),
    "book": ("servers", _TESTS),
    "refused": ("servers", _SMALL | {"count": limits.MAX_COUNT, "group": "racks"}),
    "large": ("explain", _SMALL | {"traits": _WIDE}),
}


def _flood(name: str, port: int, seconds: float) -> Tally:
    route, body = FLOODS[name]
    data = json.dumps(body).encode()

    async def step(client: Client) -> None:
        await client.call("POST", f"/berth/v1/{route}", data, token=f"ann:{name}")

    return drive(step, [port], _CONNECTIONS, seconds)


async def _bystander(client: Client) -> None:
    if reply := await client.call("POST", "/berth/v1/servers", _SMALL, token="bob:bolt"):
        path = f"/berth/v1/servers/{json.loads(reply)['servers'][0]['id']}"
        for method in "GET", "DELETE":
            await client.call(method, path, token="bob:bolt")


async def _readiness(client: Client) -> None:
    await client.call("GET", "/readyz")


def measure(name: str, servers: list[Server], seconds: float) -> str:
    ports = [server.port for server in servers]
    for rule, scope in ("apart", "host"), ("racks", "affinity_zone"):
        with servers[0].http(f"ann:{name}") as tenant:
            tenant.post("/groups", json=group(rule, ("anti-affinity", scope))).raise_for_status()
    with ProcessPoolExecutor(1) as flooder, ThreadPoolExecutor() as pool:
        flood = flooder.submit(_flood, name, ports[0], seconds) if FLOODS[name] else None
        felt = [pool.submit(drive, _bystander, [port], 1, seconds, _PAUSE) for port in ports]
        unready = drive(_readiness, ports, len(ports), seconds, 10 * _PAUSE).failures.total()
        answers = flood.result() if flood else Tally()
    line = f"{name:9}"
    for tally in (future.result() for future in felt):
        line += f"{tally.milliseconds(0.99):9.0f}{tally.milliseconds(1):7.0f}"
        line += f"{tally.failures.total():7}"
    return f"{line}{unready:9}  {len(answers.latencies)} served, {dict(answers.failures)}"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "floods", nargs="*", metavar="FLOOD", default=FLOODS, help=", ".join(FLOODS)
    )
    parser.add_argument("--hosts", type=int, default=5_000)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--on", choices=DATABASES, default="sqlite")
    options = parser.parse_args()
    if unknown := set(options.floods) - set(FLOODS):
        parser.error(f"there is no flood {min(unknown)}")
    hosts = [
        host(f"h{n}", 256, traits=_TRAITS[: 250 * (n == 0)], serial=f"SN{n}")
        for n in range(options.hosts)
    ]
    for number, each in enumerate(hosts):
        each["labels"]["affinity_zone"] = f"r{number // 20}"
    with ExitStack() as stack:
        folder, db = stack.enter_context(tempfile.TemporaryDirectory()), None
        if options.on != "sqlite":
            db = stack.enter_context(database_server(options.on)).create()
        servers = [stack.enter_context(Server(folder, db=db)) for _ in range(2)]
        with servers[0].http() as admin:
            admin.post("/fleet", json={"hosts": hosts}).raise_for_status()
            admin.put("/tenant-labels", json={"keys": ["serial"]}).raise_for_status()
        drive(_bystander, [server.port for server in servers], 2, 1)  # Builds the caches.
        print("            flooded replica, ms      other replica, ms")
        print(
            "flood          p99  worst failed      p99  worst failed  unready  the flood's answers"
        )
        for name in options.floods:
            print(measure(name, servers, options.seconds), flush=True)


if __name__ == "__main__":
    main()
