"""Time Berth beside OpenStack Placement on PostgreSQL, on the same fleets, in one run.

    .venv/bin/python -m benchmarks.placement [flat:1000 numa:10000 gpu:100 ...]

Placement is installed in a cached environment of its own. PostgreSQL must be installed.
"""

import argparse
import itertools
import json
import statistics
import tempfile
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path

import msgspec

from benchmarks.placement_fleets import KINDS, Kind, build, load_into_placement
from berth.model.placement_dump import PlacementDump
from tests.placement.upstream import placement
from tests.support.databases import database_server
from tests.support.server import Server

FLEETS = ["flat:1000", "flat:10000", "numa:10000", "gpu:100"]
LIMIT, CLIENTS = 1000, 8
_HEADERS = {
    "x-auth-token": "admin",
    "content-type": "application/json",
    "openstack-api-version": "placement 1.39",
}
_megabytes = itertools.count(2048)  # So that no query is asked twice.


def connect(url: str) -> closing[HTTPConnection]:
    return closing(HTTPConnection(url.removeprefix("http://"), timeout=900))


def call(
    connection: HTTPConnection, method: str, path: str, body: object = None
) -> tuple[int, bytes]:
    connection.request(method, path, None if body is None else msgspec.json.encode(body), _HEADERS)
    reply = connection.getresponse()
    return reply.status, reply.read()


def claim(connection: HTTPConnection, provider: str) -> bool:
    body = {
        "allocations": {provider: {"resources": {"MEMORY_MB": 1}}},
        "project_id": "bench",
        "user_id": "bench",
        "consumer_generation": None,
        "consumer_type": "INSTANCE",
    }
    return call(connection, "PUT", f"/allocations/{uuid.uuid4()}", body)[0] == 204


def time_candidates(urls: list[str], kind: Kind, provider: str, rounds: int) -> list[float]:
    """Median seconds to the last byte, each straight after a claim. The first round warms up."""
    seconds: dict[str, list[float]] = {url: [] for url in urls}
    for _ in range(rounds + 1):
        path = f"/allocation_candidates?limit={LIMIT}&{kind.query(next(_megabytes))}"
        counts = set()
        for url in urls:
            with connect(url) as connection:
                if not claim(connection, provider):
                    raise SystemExit(f"{url} refused a claim.")
                start = time.perf_counter()
                status, body = call(connection, "GET", path)
                seconds[url].append(time.perf_counter() - start)
            counts.add(len(json.loads(body)["allocation_requests"]) if status == 200 else 0)
        if 0 in counts or len(counts) > 1:
            raise SystemExit(f"The servers gave {sorted(counts)} candidates for {path}.")
    return [statistics.median(seconds[url][1:]) for url in urls]


def time_claims(url: str, providers: list[str], count: int) -> tuple[float, int]:
    """Seconds for each accepted claim, and the number refused. All of them have room."""
    targets = list(itertools.islice(itertools.cycle(providers), count))

    def client(number: int) -> int:
        with connect(url) as connection:
            return sum(claim(connection, provider) for provider in targets[number::CLIENTS])

    start = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as pool:
        accepted = sum(pool.map(client, range(CLIENTS)))
    return (time.perf_counter() - start) / max(accepted, 1), count - accepted


def start_placement(stack: ExitStack, folder: Path, ledger: PlacementDump, wide: bool) -> str:
    """At its best: two workers and its options for wide trees, without which `gpu` never ends."""
    database = stack.enter_context(database_server("postgresql")).create()
    settings = {
        "OS_PLACEMENT_DATABASE__CONNECTION": database.replace(":", "+psycopg2:", 1),
        "OS_PLACEMENT__ALLOCATION_CANDIDATES_GENERATION_STRATEGY": "breadth-first",
        "OS_PLACEMENT__MAX_ALLOCATION_CANDIDATES": str(LIMIT if wide else -1),
        "OS_WORKAROUNDS__OPTIMIZE_FOR_WIDE_PROVIDER_TREES": "true",
        "PGOPTIONS": "-c work_mem=64MB -c jit=off",
    }
    with placement(folder, settings):  # One worker makes the tables.
        load_into_placement(database, ledger)
    return stack.enter_context(placement(folder, settings | {"WEB_CONCURRENCY": "2"}))


def measure(fleet: str, options: argparse.Namespace) -> Iterator[tuple[str, list[float], str]]:
    name, _, hosts = fleet.partition(":")
    kind = KINDS[name]
    ledger = build(kind, int(hosts))
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        urls = [stack.enter_context(Server(folder)).url]
        with connect(urls[0]) as connection:
            status, body = call(connection, "POST", "/berth/v1/placement/import", ledger)
        if status != 204:
            raise SystemExit(f"Berth did not take the fleet: {body.decode()}")
        if not options.alone:
            urls.append(start_placement(stack, folder / "placement", ledger, name == "gpu"))

        roomy = [key for key, entry in ledger.providers.items() if "MEMORY_MB" in entry.inventories]
        yield f"{LIMIT:,} candidates", time_candidates(urls, kind, roomy[0], options.rounds), ""
        for work, providers in ("claims, many hosts", roomy), ("claims, one host", roomy[:1]):
            if name == "flat":
                results = [time_claims(url, providers, options.claims) for url in urls]
                seconds, refused = zip(*results, strict=True)
                yield work, list(seconds), f"refused: {' and '.join(map(str, refused))}"


def fleet_argument(text: str) -> str:
    name, _, hosts = text.partition(":")
    if name not in KINDS or not hosts.isdecimal() or not int(hosts):
        raise argparse.ArgumentTypeError(f"write KIND:HOSTS, with one of {', '.join(KINDS)}")
    return text


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("fleets", nargs="*", type=fleet_argument, metavar="KIND:HOSTS")
    parser.add_argument("--rounds", type=int, default=5, help="queries to time on each fleet")
    parser.add_argument("--claims", type=int, default=400, help="claims to time")
    parser.add_argument("--alone", action="store_true", help="time Berth only")
    options = parser.parse_args()
    print(f"{'fleet':12}{'work':20}{'Berth ms':>10}{'Placement ms':>14}{'ratio':>8}")
    for fleet in options.fleets or FLEETS:
        for work, (ours, *theirs), remark in measure(fleet, options):
            peer = f"{theirs[0] * 1000:14.1f}{theirs[0] / ours:8.0f}" if theirs else " " * 22
            print(f"{fleet:12}{work:20}{ours * 1000:10.2f}{peer}  {remark}".rstrip(), flush=True)


if __name__ == "__main__":
    main()
