"""The seeded fleets and requests on which bookings are timed, and a check of the result."""

import random
from collections import Counter
from dataclasses import dataclass

RACK, TRAIT = "affinity_zone", "HW_CPU_X86_AVX2"
ROWS = ("plain", "grouped", "varied")
_HOSTS_A_RACK, _GROUP_SIZE = 20, 5

Size = tuple[int, int, int]  # Cores, GB of memory and GB of disk.
_MACHINES = [(64, 256, 2000), (40, 192, 960), (56, 512, 1920), (80, 320, 3840), (128, 768, 7680)]
_SERVERS = [
    (1, 2, 20),
    (2, 5, 33),
    (2, 8, 50),
    (3, 11, 70),
    (4, 16, 90),
    (4, 29, 61),
    (7, 28, 200),
    (8, 32, 170),
    (12, 47, 250),
    (16, 60, 300),
]


@dataclass(frozen=True)
class Host:
    name: str
    rack: str
    size: Size
    has_trait: bool
    held: list[Size]


@dataclass(frozen=True)
class Booking:
    """One in a group must have a rack to itself within that group, and a host with TRAIT."""

    name: str
    size: Size
    group: str | None


@dataclass(frozen=True)
class Timing:
    per_second: float
    processor_ms: float  # For each booking, in all of the system's processes.


def added(sizes: list[Size]) -> Size:
    cores, memory, disk = (sum(size[part] for size in sizes) for part in range(3))
    return cores, memory, disk


def fullness(held: list[Size], size: Size) -> float:
    return max(used / has for used, has in zip(added(held), size, strict=True))


def work(row: str, hosts: int, bookings: int) -> tuple[list[Host], list[Booking]]:
    rng, fleet = random.Random(7), []
    for number in range(hosts):
        size, held = _MACHINES[0], []
        if row == "varied":
            size, goal = rng.choice(_MACHINES), rng.uniform(0.3, 0.9)
            while fullness([*held, server := rng.choice(_SERVERS)], size) <= goal:
                held.append(server)
        fleet.append(Host(f"h{number}", f"r{number // _HOSTS_A_RACK}", size, number % 4 > 0, held))
    groups = [None if row == "plain" else f"g{n // _GROUP_SIZE}" for n in range(bookings)]
    rng.shuffle(groups)
    return fleet, [Booking(f"s{n}", rng.choice(_SERVERS), g) for n, g in enumerate(groups)]


def check(fleet: list[Host], bookings: list[Booking], hosts: dict[str, str]) -> None:
    """Raise unless `hosts` puts every booking where it may be."""
    by_name = {host.name: host for host in fleet}
    held = {host.name: list(host.held) for host in fleet}
    in_rack = Counter[tuple[str | None, str]]()
    for booking in bookings:
        host = by_name[hosts[booking.name]]
        held[host.name].append(booking.size)
        in_rack[booking.group, host.rack] += 1
        rules_kept = host.has_trait and in_rack[booking.group, host.rack] == 1
        if fullness(held[host.name], host.size) > 1 or (booking.group and not rules_kept):
            raise AssertionError(f"{booking} may not be on {host}")
