"""Flat clusters as plain lists, on which plans are replayed and scored without Berth's help."""

import statistics
from collections.abc import Iterable
from dataclasses import dataclass

from berth.fleet.fleet import Fleet
from berth.model.demand import Demand
from berth.model.records import Inventory, Provider, Server
from berth.model.schema.plans import Move

Size = tuple[int, int]  # VCPUs and MB.


@dataclass(frozen=True)
class Cluster:
    """Hosts and guests are known by their places in these lists."""

    hosts: list[Size]
    guests: list[Size]
    start: list[int]
    ratio: int = 1  # VCPUs for each thread.

    def used(self, where: list[int], host: int) -> list[int]:
        held = [size for size, at in zip(self.guests, where, strict=True) if at == host]
        return [sum(size[index] for size in held) for index in (0, 1)]

    def fits(self, where: list[int], host: int, size: Size) -> bool:
        triples = zip(self.used(where, host), size, self.hosts[host], strict=True)
        return all(used + more <= total for used, more, total in triples)

    def replay(self, moves: Iterable[tuple[int, int]], where: list[int]) -> list[int]:
        for guest, host in moves:
            if not self.fits(where, host, self.guests[guest]):
                raise SystemExit(f"The move of vm{guest} overbooks h{host}.")
            where[guest] = host
        return where

    def score(self, moves: Iterable[tuple[int, int]]) -> tuple[float, float]:
        """The highest load, and the standard deviations of CPU and memory added up, in points."""
        where = self.replay(moves, list(self.start))
        shares = [
            [100 * used / total for used, total in zip(self.used(where, host), size, strict=True)]
            for host, size in enumerate(self.hosts)
        ]
        return max(map(max, shares)), sum(map(statistics.pstdev, zip(*shares, strict=True)))

    def fleet(self) -> Fleet:
        records: list[Provider | Server] = []
        for n, (vcpus, mb) in enumerate(self.hosts):
            threads = Inventory(vcpus // self.ratio, allocation_ratio=self.ratio)
            stock = {"VCPU": threads, "MEMORY_MB": Inventory(mb)}
            records.append(Provider(f"h{n}", n, f"h{n}", inventories=stock))
        for n, (vcpus, mb) in enumerate(self.guests):
            need = {"VCPU": vcpus, "MEMORY_MB": mb}
            held = {f"h{self.start[n]}": need}
            records.append(Server(f"vm{n}", n, "p", "u", held, name=f"vm{n}", demand=Demand(need)))
        return Fleet(records)


def routes(moves: Iterable[Move]) -> list[tuple[int, int]]:
    """Each move as its guest and its target."""
    return [(int(move.name[2:]), int(move.target[1:])) for move in moves]
