"""Emptying hosts."""

from typing import TYPE_CHECKING, Any

from berth.fleet.arrays import Mask
from berth.model.plans import Figure, Leftover
from berth.planner.draft import Draft
from berth.planner.relocation import relocate
from berth.planner.search import Aim

if TYPE_CHECKING:
    from berth.planner.neighbourhood import Neighbourhood


class Draining(Aim):
    def __init__(self, draft: Draft, hosts: Mask) -> None:
        super().__init__(draft)
        draft.closed = hosts
        rows = hosts.nonzero()[0].tolist()
        self._servers = list({s.id: s for row in rows for s in self.fleet.servers_on(row)})
        choices = {s: int(draft.eligible(s).sum()) for s in self._servers if not draft.stays(s)}
        # Those with the fewest hosts to choose from go first, and among them the largest.
        self._movable = sorted(
            (server for server, count in choices.items() if count),
            key=lambda server: (choices[server].bit_length(), -draft.size(server)),
        )
        self._most = min(len(self._movable), draft.max_moves)

    def advance(self) -> None:
        draft, anywhere = self.draft, self.fleet.columns.is_host
        # Straight moves come first: under a limit, each of them gets a server out.
        for server in self._waiting():
            if draft.effort.left:
                draft.move({server: anywhere})
        failed: set[object] = set()
        for server in self._waiting():
            kind = draft.kind(server)
            if draft.effort.left and kind not in failed and not relocate(draft, server, anywhere):
                failed.update([kind], draft.gang(server))

    def score(self) -> tuple[float, ...]:
        return (sum(server not in self.draft.moved for server in self._servers),)

    def unbeatable(self) -> bool:
        draft, waiting = self.draft, self._waiting()
        gone = len(self._movable) - len(waiting)
        return gone == self._most and len(draft.moved) == gone

    def focus(self) -> list[int]:
        draft = self.draft
        detours = [s for s in draft.moved if not draft.closed[draft.home(s)]]
        candidates = self._waiting() + detours
        server = candidates[self.rng.integers(len(candidates))]
        near = [draft.host(member) for member in draft.gang(server)[:8]]
        options = draft.open_to(server, given_room=True)
        return [
            draft.host(server),
            draft.home(server),
            *near,
            *self.some(options if options.any() else draft.eligible(server), 4),
            *self.some(map(draft.host, draft.moved), 2),
            *self.roomy(draft.eligible(server), 4),
        ]

    def cost(self, part: "Neighbourhood") -> tuple[Any, int]:
        closed = [row for row in part.hosts if self.draft.closed[row]]
        staying = {s: there for row in closed for s, there in part.servers_on(row).items()}
        return sum(staying.values()), sum(server not in self.draft.moved for server in staying)

    def figures(self) -> list[Figure]:
        count = len(self._servers)
        return [Figure("servers on the drained hosts", count, self.score()[0], count - self._most)]

    def left(self) -> list[Leftover]:
        draft = self.draft
        return [
            Leftover(draft.name(server), draft.why_not_moved(server))
            for server in self._servers
            if server not in draft.moved
        ]

    def _waiting(self) -> list[str]:
        return [server for server in self._movable if server not in self.draft.moved]
