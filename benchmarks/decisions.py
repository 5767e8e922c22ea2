"""Time one decision, with traits and a group rule, beside a plain loop over the hosts.

python -m benchmarks.decisions [--sizes 1000 10000 100000] [--strategy balanced]

Each size runs in a process of its own, with five servers a host, so that peak memory is its own.
The write is the whole of the work in memory: try it, check it, undo it, and apply the commit.
"""

import argparse
import random
import resource
import statistics
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from uuid import uuid4

import msgspec

from berth.fleet.fleet import Fleet
from berth.fleet.transaction import Transaction
from berth.model.demand import Demand, TraitFilter
from berth.model.records import (
    Aggregate,
    Group,
    Inventory,
    Provider,
    Record,
    Rule,
    Sequence,
    Server,
)
from berth.scheduler.book import book
from berth.scheduler.request import ResolvedRequest
from berth.scheduler.schedule import Pick, choose
from berth.scheduler.scoring import strategy_named
from berth.store import codec

AVX2, OLD = "HW_CPU_X86_AVX2", "HW_CPU_X86_3DNOW"
TOTALS = {"VCPU": 96, "MEMORY_MB": 393_216, "DISK_GB": 2_000}
SIZES = [{"VCPU": n, "MEMORY_MB": 4096 * n, "DISK_GB": 20 * n} for n in (2, 4, 8, 16)]
RACK_SIZE, SERVERS_PER_HOST, ROUNDS = 20, 5, 41


def records(hosts: int) -> Iterator[Record]:
    """Each is read back from JSON, so that it takes the memory that a stored one would."""
    rng, number = random.Random(1), 0
    for index in range(hosts):
        rack = f"rack-{index // RACK_SIZE}"
        if index % RACK_SIZE == 0:
            yield Aggregate(rack, index + 1, rack, {"affinity_zone": rack})
        host = Provider(
            str(uuid4()),
            index + 1,
            f"host-{index}",
            inventories={name: Inventory(total) for name, total in TOTALS.items()},
            traits=frozenset([AVX2] * (index % 5 > 0) + [OLD] * (index % 7 == 0)),
            aggregates=frozenset([rack]),
        )
        yield codec.DECODERS["providers"](msgspec.json.encode(host))
        for size in rng.choices(SIZES, k=SERVERS_PER_HOST):
            number += 1
            server = Server(
                str(uuid4()),
                number,
                "p",
                "u",
                {host.id: size},
                name=f"vm-{number}",
                demand=Demand(size),
            )
            yield codec.DECODERS["servers"](msgspec.json.encode(server))
    yield Sequence("Server", number)


@dataclass
class PlainHost:
    name: str
    rack: str
    traits: frozenset[str]
    inventories: dict[str, Inventory]
    used: Counter[str]


def plain_choice(hosts: list[PlainHost], demand: Demand, taken: set[str]) -> str:
    """The usual way: test each host in turn, then weigh those that pass by their free room."""
    passed = [
        host
        for host in hosts
        if "COMPUTE_STATUS_DISABLED" not in host.traits
        and demand.traits.accepts(host.traits)
        and all(
            host.inventories[name].allows(amount)
            and host.used[name] + amount <= host.inventories[name].capacity
            for name, amount in demand.resources.items()
        )
        and host.rack not in taken
    ]
    names = sorted(demand.resources)
    free = [[host.inventories[n].capacity - host.used[n] for n in names] for host in passed]
    most = [max(column) for column in zip(*free, strict=True)]
    weights = [sum(room / top for room, top in zip(row, most, strict=True)) for row in free]
    return passed[weights.index(max(weights))].name


def plain_hosts(fleet: Fleet) -> list[PlainHost]:
    hosts = {
        p.id: PlainHost(p.name, min(p.aggregates), p.traits, p.inventories, Counter())
        for p in filter(None, fleet.columns.providers)
    }
    for server in fleet.servers.values():
        for provider, amounts in server.allocations.items():
            hosts[provider].used.update(amounts)
    return list(hosts.values())


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - start)


def measure(hosts: int, strategy_name: str) -> dict[str, float]:
    strategy = strategy_named(strategy_name)
    group = Group("db", 1, "db", "p", "u", (Rule("anti-affinity", "affinity_zone"),))
    fleet = Fleet([*records(hosts), group])
    demand = Demand(SIZES[1], TraitFilter.parse([AVX2, f"!{OLD}"]))
    order = ResolvedRequest(demand, (group,), name="db", project="p", user="u")
    picks: list[Pick] = []

    def decide() -> None:
        pick = choose(fleet, order, strategy)
        assert isinstance(pick, Pick)
        picks.append(pick)

    def write() -> None:
        with Transaction(fleet) as tx:
            book(tx, order, 0, picks[-1])
        changes = tx.changes()
        tx.rollback()
        fleet.apply(changes)

    decide()
    rounds = [[milliseconds(step) for step in (write, decide, decide)] for _ in range(ROUNDS)]
    wrote, after_write, at_rest = map(statistics.median, zip(*rounds, strict=True))
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024

    plain = plain_hosts(fleet)
    taken = {plain[pick.row].rack for pick in picks[:-2]}
    spread = choose(fleet, order, strategy_named("spread"))
    assert isinstance(spread, Pick)
    assert plain_choice(plain, demand, taken) == spread.choice.host, "the two disagree"
    loop = statistics.median(
        milliseconds(lambda: plain_choice(plain, demand, taken)) for _ in "12345"
    )
    return {
        "hosts": hosts,
        "loop ms": loop,
        "at rest ms": at_rest,
        "ratio": loop / at_rest,
        "after write ms": after_write,
        "ratio after": loop / after_write,
        "write ms": wrote,
        "peak MB": megabytes,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1_000, 10_000, 100_000])
    parser.add_argument("--strategy", default="balanced")
    arguments = parser.parse_args()
    for index, hosts in enumerate(arguments.sizes):
        with ProcessPoolExecutor(1) as pool:
            row = pool.submit(measure, hosts, arguments.strategy).result()
        if index == 0:
            print("".join(f"{heading:>16}" for heading in row))
        print(
            "".join(f"{value:16,.{2 if value < 100 else 0}f}" for value in row.values()), flush=True
        )


if __name__ == "__main__":
    main()
