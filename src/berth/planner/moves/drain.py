"""Emptying hosts."""

from typing import TYPE_CHECKING, Any

from berth.fleet.index.arrays import Mask
from berth.model.schema.plans import Figure, Leftover
from berth.planner.moves.builder import PlanBuilder
from berth.planner.moves.relocation import relocate
from berth.planner.moves.search import Objective

if TYPE_CHECKING:
    from berth.planner.moves.neighbourhood import Neighbourhood


class EmptyHosts(Objective):
    def __init__(self, builder: PlanBuilder, hosts: Mask) -> None:
        super().__init__(builder)
        builder.closed = hosts
        rows = hosts.nonzero()[0].tolist()
        self._servers = list({s.id: s for row in rows for s in self.fleet.servers_on(row)})
        choices = {s: int(builder.eligible(s).sum()) for s in self._servers if not builder.stays(s)}
        # Those with the fewest hosts to choose from go first, and among them the largest.
        self._movable = sorted(
            (server for server, count in choices.items() if count),
            key=lambda server: (choices[server].bit_length(), -builder.size(server)),
        )
        self._most = min(len(self._movable), builder.max_moves)

    def advance(self) -> None:
        builder, anywhere = self.builder, self.fleet.columns.is_host
        # Straight moves come first: under a limit, each of them gets a server out.
        for server in self._waiting():
            if builder.deadline.left:
                builder.move({server: anywhere})
        failed: set[object] = set()
        for server in self._waiting():
            kind = builder.kind(server)
            if (
                builder.deadline.left
                and kind not in failed
                and not relocate(builder, server, anywhere)
            ):
                failed.update([kind], builder.gang(server))

    def score(self) -> tuple[float, ...]:
        return (sum(server not in self.builder.moved for server in self._servers),)

    def unbeatable(self) -> bool:
        builder, waiting = self.builder, self._waiting()
        gone = len(self._movable) - len(waiting)
        return gone == self._most and len(builder.moved) == gone

    def focus(self) -> list[int]:
        builder = self.builder
        detours = [s for s in builder.moved if not builder.closed[builder.home(s)]]
        candidates = self._waiting() + detours
        server = candidates[self.rng.integers(len(candidates))]
        near = [builder.host(member) for member in builder.gang(server)[:8]]
        options = builder.open_to(server, given_room=True)
        return [
            builder.host(server),
            builder.home(server),
            *near,
            *self.some(options if options.any() else builder.eligible(server), 4),
            *self.some(map(builder.host, builder.moved), 2),
            *self.roomy(builder.eligible(server), 4),
        ]

    def cost(self, part: "Neighbourhood") -> tuple[Any, int]:
        closed = [row for row in part.hosts if self.builder.closed[row]]
        staying = {s: there for row in closed for s, there in part.servers_on(row).items()}
        return sum(staying.values()), sum(server not in self.builder.moved for server in staying)

    def figures(self) -> list[Figure]:
        count = len(self._servers)
        return [Figure("servers on the drained hosts", count, self.score()[0], count - self._most)]

    def left(self) -> list[Leftover]:
        builder = self.builder
        return [
            Leftover(builder.name(server), builder.why_not_moved(server))
            for server in self._servers
            if server not in builder.moved
        ]

    def _waiting(self) -> list[str]:
        return [server for server in self._movable if server not in self.builder.moved]
