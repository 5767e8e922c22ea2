"""Keeping each consumer's Pinning in step with its allocations, and checking the result.

The transaction does both for every write of a server, so no way of booking can forget the pins.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from berth.fleet.fleet import Fleet
from berth.fleet.numa.fit import needed_nodes, pin
from berth.fleet.numa.nodes import FreeNode, PinningsByHost, free_nodes
from berth.model.errors import OverCapacity, quoted
from berth.model.numa import SMALL_PAGE_KB, PinnedCell, Topology, format_cpu_set, format_page_size
from berth.model.records import NumaLayout, Pinning, Server

Write = Callable[[type[Pinning], str, Pinning | None], None]


class _GivenUp(NamedTuple):
    pinning: Pinning
    topology: Topology | None


class Pinner:
    """Writes the pinnings that follow from one transaction's other writes.

    It remembers those that were given up, so that the two consumers of a move can hand them over:
    a guest that was started on its holder's threads must be recorded on those very threads.
    """

    def __init__(self, fleet: Fleet) -> None:
        self._fleet, self._pinnings = fleet, fleet.all(Pinning)
        self.given_up: dict[tuple[str, str], _GivenUp] = {}  # By moving server and host.

    def unpin(self, consumer_id: str, new: Server | None, write: Write) -> None:
        """Before a consumer is changed or deleted, drop its pinning if that will not hold."""
        pinning, old = self._pinnings.get(consumer_id), self._fleet.servers.get(consumer_id)
        if pinning is None or old is None:
            return
        topology = topology_of(self._fleet, old)
        if new is None or topology != topology_of(self._fleet, new) or self._left(pinning, new):
            owner = self._fleet.moving_server(consumer_id)
            self.given_up[owner, pinning.host] = _GivenUp(pinning, topology)
            write(Pinning, consumer_id, None)

    def pin(self, consumer_id: str, write: Write) -> None:
        """After a consumer is written, pin it if it needs that.

        One that does not fit gets a pinning without cells, which `check_pins` refuses.
        """
        fleet, server = self._fleet, self._fleet.servers.get(consumer_id)
        if server is None or consumer_id in self._pinnings:
            return
        topology = topology_of(fleet, server)
        if (topology or self.given_up) and (host := fleet.host_of(server)):
            if handed := self._handed_over(server, topology, host.id):
                write(Pinning, consumer_id, Pinning(consumer_id, host.id, handed.cells))
            elif topology:
                cells = pin(fleet, free_nodes(fleet, host.id), topology, server.allocations)
                write(Pinning, consumer_id, Pinning(consumer_id, host.id, cells or ()))

    def pin_waiting(self, host_id: str, write: Write) -> None:
        """Once a host has a layout, pin what Berth booked there without one, oldest first."""
        fleet = self._fleet
        waiting = [
            fleet.servers[p.id] for p in fleet.derived(PinningsByHost)[host_id] if not p.cells
        ]
        for server in sorted(waiting, key=lambda server: server.number):
            if server.origin == "berth":
                guessed = self._pinnings[server.id].guessed
                write(Pinning, server.id, None)
                self.pin(server.id, write)
                if guessed and (pinning := self._pinnings.get(server.id)):
                    write(Pinning, server.id, replace(pinning, guessed=True))

    def _left(self, pinning: Pinning, server: Server) -> bool:
        """Whether a consumer is on another host, or has devices that are far from its nodes."""
        fleet, host = self._fleet, self._fleet.host_of(server)
        if host is None or host.id != pinning.host:
            return True
        layout, topology = fleet.all(NumaLayout).get(host.id), topology_of(fleet, server)
        if server.allocations == fleet.servers[server.id].allocations or not (layout and topology):
            return False
        needed = needed_nodes(fleet, layout.nodes, topology.device_policy, server.allocations)
        return any(near.isdisjoint(cell.node for cell in pinning.cells) for near in needed)

    def _handed_over(
        self, server: Server, topology: Topology | None, host_id: str
    ) -> Pinning | None:
        """A plan's holder hands its pins to the server; Nova's instance, to its migration."""
        owner = self._fleet.moving_server(server.id)
        given = self.given_up.get((owner, host_id))
        if given is None or given.pinning.id == server.id:
            return None
        takes = given.topology == topology if owner == server.id else server.origin == "placement"
        return self.given_up.pop((owner, host_id)).pinning if takes else None


def topology_of(fleet: Fleet, consumer: Server) -> Topology | None:
    """A stand-in has the topology of the server that it stands for."""
    if consumer.demand is None and consumer.id in fleet.migrations:
        consumer = fleet.servers.get(fleet.moving_server(consumer.id), consumer)
    return consumer.demand.numa if consumer.demand else None


def check_pins(fleet: Fleet, before: Mapping[str, Pinning | None]) -> None:
    """Refuse a new pinning that did not fit, or that takes a thread or huge page a second time.

    Pins that only changed hands are not new. Nova does its own pinning, so what it claims through
    Placement is never refused.
    """
    held = Counter((old.host, old.cells) for old in before.values() if old)
    for pinning in filter(None, map(fleet.all(Pinning).get, before)):
        held[pinning.host, pinning.cells] -= 1
        server = fleet.servers[pinning.id]
        if held[pinning.host, pinning.cells] >= 0 or server.origin != "berth":
            continue
        nodes = free_nodes(fleet, pinning.host, without=pinning.id)
        if nodes and (lack := next(lacking(nodes, pinning.cells), None)):
            host = fleet.providers[pinning.host].name
            message = f"{host} lacks {lack} for {quoted(server.name or server.id)}."
            raise OverCapacity(message, pinning.host)


def lacking(nodes: Sequence[FreeNode], cells: Sequence[PinnedCell]) -> Iterator[str]:
    """What these cells hold that is not free. Small pages may be overcommitted."""
    if not cells:
        yield "room on its NUMA nodes"
    by_number = {node.layout.node: node for node in nodes}
    for cell in cells:
        node, size = by_number.get(cell.node), cell.page_size_kb
        if node is None:
            yield f"a NUMA node {cell.node}"
        elif taken := set(cell.threads).difference(node.threads):
            yield f"the free dedicated threads {format_cpu_set(taken)} on node {cell.node}"
        elif size != SMALL_PAGE_KB and node.memory_kb.get(size, 0) < cell.memory_mb * 1024:
            yield f"enough free {format_page_size(size)} pages on node {cell.node}"
