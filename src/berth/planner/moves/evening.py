"""A local search for even load, which weighs many moves at once as arrays.

It lowers the *unevenness*: the standard deviations of the classes, added up, plus a smooth
stand-in for the highest load. It only proposes: the builder judges every move.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from berth.fleet.index.arrays import Floats, Mask, Rows
from berth.planner.moves.builder import PlanBuilder
from berth.planner.moves.loads import BookedLoads
from berth.planner.moves.ordering import replay, shortest_routes

_PEAK_WEIGHT = 0.5
_PEAK_SOFTNESS = 2.0  # Points. BookedLoads this near the highest count much as it does.
_WORTH_A_MOVE = 0.5  # Points by which a move must narrow the gap between its two hosts.
_PAIRS_AT_ONCE = 30_000
_SMALL_FLEET = 200  # Hosts. In a larger one, there is a good single move for nearly any server.
_EXCHANGES = 24
_SWAPS_TRIED = 12
_NOTHING = 1e-7


class _Transfer(NamedTuple):
    """Proposals as arrays that broadcast: amounts by class go from some hosts to others."""

    sources: Rows
    targets: Rows
    amounts: Floats


class _Unevenness:
    """The unevenness of the loads as they are, and what transfers would make of it."""

    def __init__(self, loads: BookedLoads, tolerance: float, may_overfill: bool) -> None:
        self._shares, self._has = loads.shares(), loads.capacity > 0
        self._points = np.where(self._has, 100 / np.maximum(loads.capacity, 1), 0)  # For one unit.
        self._tolerance = tolerance
        self._peak = self._shares.max(initial=0)
        self._ceiling = (self._peak if may_overfill else min(self._peak, 100)) + _NOTHING
        self._counts = np.maximum(self._has.sum(axis=1), 1)
        self._sums, self._squares = self._shares.sum(axis=1), (self._shares**2).sum(axis=1)
        self._heat = self._hot(self._shares)
        classes = range(len(self._shares))
        deviations = sum(self._deviation(index, 0.0, 0.0) for index in classes)
        self.value = float(deviations + self._soft_peak(0.0))

    def pressure(self) -> Floats:
        """By host, how much it would help to take load off it."""
        means = (self._sums / self._counts)[:, None]
        spreads = np.array([self._deviation(i, 0.0, 0.0) for i in range(len(means))])[:, None]
        above = (self._shares - means) / (np.maximum(spreads, _NOTHING) * self._counts[:, None])
        pressure: Floats = (above + _PEAK_WEIGHT * self._heat / self._heat.sum()).max(axis=0)
        return pressure

    def fullness(self) -> Floats:
        """By host, its shares added up."""
        fullness: Floats = self._shares.sum(axis=0)
        return fullness

    def gains(self, transfer: _Transfer) -> tuple[Floats, Mask, Mask]:
        """How much each transfer lowers it, whether that fits, and whether it is worth a move."""
        shape = np.broadcast_shapes(transfer.sources.shape, transfer.targets.shape)
        after, heat, narrowed, size = (np.zeros(shape) for _ in range(4))
        fits, is_wide = np.ones(shape, np.bool_), np.zeros(shape, np.bool_)
        for index, amount in enumerate(transfer.amounts):
            shares, points = self._shares[index], self._points[index]
            source, target = shares[transfer.sources], shares[transfer.targets]
            less, more = amount * points[transfer.sources], amount * points[transfer.targets]
            lower, higher = source - less, target + more
            squares = lower**2 - source**2 + higher**2 - target**2
            after += self._deviation(index, more - less, squares)
            heat += self._hot(lower) - self._hot(source) + self._hot(higher) - self._hot(target)
            fits &= (higher <= np.maximum(target, self._ceiling)) & (
                lower <= np.maximum(source, self._ceiling)
            )
            gap = np.abs(source - target)
            narrowed += gap - np.abs(lower - higher)
            size += np.abs(less)
            is_wide |= (gap > self._tolerance + _NOTHING) & (gap > np.abs(lower - higher))
        # A small server cannot narrow a gap by much, but many of them can.
        is_worth = is_wide & (narrowed >= np.minimum(_WORTH_A_MOVE, size / 2))
        return self.value - after - self._soft_peak(heat), fits, is_worth

    def _deviation(self, index: int, added: Floats | float, squares: Floats | float) -> Floats:
        mean = (self._sums[index] + added) / self._counts[index]
        variance = (self._squares[index] + squares) / self._counts[index] - mean**2
        deviation: Floats = np.sqrt(np.maximum(variance, 1e-8))  # Above the rounding errors.
        return deviation

    def _hot(self, shares: Floats) -> Floats:
        heat: Floats = np.exp(np.clip((shares - self._peak) / _PEAK_SOFTNESS, -20, 20))
        return heat

    def _soft_peak(self, added: Floats | float) -> Floats:
        peak: Floats = self._peak + _PEAK_SOFTNESS * np.log(self._heat.sum() + added)
        return _PEAK_WEIGHT * peak


class LoadEvener:
    """Evens out `loads` through a builder. Gaps within the `tolerance` are not worth a move."""

    def __init__(self, builder: PlanBuilder, loads: BookedLoads, tolerance: float = 0) -> None:
        self._builder, self._loads, self._tolerance = builder, loads, tolerance
        self._targets = np.flatnonzero(loads.counted)
        self._budget = builder.max_moves
        self._only_redirects = False
        self._residents: dict[int, list[str]] = {}
        self._vectors: dict[str, Floats] = {}
        self._open: dict[str, Mask] = {}  # By server, the hosts that have not turned it away.

    @property
    def is_small(self) -> bool:
        """Whether the fleet is small enough for `refine` and `redirect` to do anything."""
        return len(self._targets) <= _SMALL_FLEET

    def descend(self, spare: int = 0) -> None:
        """Make the best single move for as long as one is worth it, and leave `spare` moves."""
        builder, stuck, may_free_stuck = self._builder, ~self._loads.counted, False
        while builder.deadline.left and builder.moves_left > spare and self._targets.size:
            unevenness = self._unevenness()
            hosts, servers = self._candidates(unevenness, stuck)
            if servers and any(
                self._move_best(unevenness, servers, targets)
                for targets in self._targets_for(servers, unevenness)
            ):
                may_free_stuck |= bool(stuck[self._targets].any())
            elif hosts:
                stuck[hosts] = True
            elif may_free_stuck:
                stuck, may_free_stuck = ~self._loads.counted, False
            else:
                return

    def refine(self) -> None:
        """Look for a more even end than `descend` gave, within the same limit on moves."""
        if self.is_small and len(self._targets) > 1:
            self._rework()

    def redirect(self) -> None:
        """Give the servers that move anyway the targets that leave the most even load."""
        self._only_redirects = True
        if self._builder.moved:
            self.refine()

    def _rework(self) -> None:
        """Search with servers free to move again, and then take each straight to where it ended."""
        builder = self._builder
        keeps_soft_rules = builder.keep_soft_rules
        with builder.kept_if_better(lambda: (round(self._unevenness().value, 6),)) as give_up:
            moves = builder.moves_made
            with builder.sketching():
                builder.keep_soft_rules = True
                self._settle()
                if not self._only_redirects:
                    self._exchange()
                destinations = shortest_routes(builder)
            builder.keep_soft_rules = keeps_soft_rules
            builder.undo(0)
            if not replay(builder, destinations) or (
                self._only_redirects and builder.moves_made > moves
            ):
                give_up()
        self._forget()

    def _settle(self) -> None:
        self.descend()
        while self._builder.deadline.left and self._swap_best():
            self.descend()

    def _exchange(self) -> None:
        """Take back the moves that buy the least, and keep whatever does better in their place."""
        builder, tried = self._builder, set[str]()
        for _ in range(_EXCHANGES):
            servers = [server for server in builder.destinations() if server not in tried]
            if not servers or not builder.deadline.left:
                return
            unevenness, mark = self._unevenness(), builder.mark()
            homes = np.array([builder.home(server) for server in servers])
            gains, _, _ = unevenness.gains(self._transfer(servers, homes))
            server = servers[int(gains.argmax())]
            tried.add(server)
            if self._move(server, builder.home(server)):
                self._open[server] = builder.fleet.columns.nothing()
                self._swap_best(more_than=_NOTHING - gains.max())
                self._settle()
                del self._open[server]
                if self._unevenness().value >= unevenness.value - _NOTHING:
                    builder.undo(mark)
                    self._residents.clear()
        self._settle()

    # Proposals

    def _candidates(self, unevenness: _Unevenness, stuck: Mask) -> tuple[list[int], list[str]]:
        """As many of the hosts under most pressure as can be weighed at once, and their servers."""
        hosts: list[int] = []
        servers: list[str] = []
        has_budget = self._spare() > 0
        for row in _descending(unevenness.pressure(), ~stuck):
            hosts.append(row)
            servers += [s for s in self._residents_of(row) if has_budget or self._is_away(s)]
            if len(servers) * len(self._targets) >= _PAIRS_AT_ONCE:
                break
        return hosts, servers

    def _targets_for(self, servers: list[str], unevenness: _Unevenness) -> Iterator[Rows]:
        """In a large fleet, first only the emptiest hosts that are open to these servers."""
        if not self.is_small:
            rows = self._targets[self._open_to(servers, self._targets).any(axis=0)]
            if len(rows) > _SMALL_FLEET:
                emptiest = np.argpartition(unevenness.fullness()[rows], _SMALL_FLEET)
                yield np.sort(rows[emptiest[:_SMALL_FLEET]])
        yield self._targets

    def _move_best(self, unevenness: _Unevenness, servers: list[str], targets: Rows) -> bool:
        transfer = self._transfer(servers, targets[None, :])
        gains, fits, is_worth = unevenness.gains(transfer)
        is_free = np.array([self._is_away(server) for server in servers])[:, None]
        usable = fits & (is_worth | is_free) & (transfer.sources != transfer.targets)
        gains = self._by_memory(servers, gains * usable * self._open_to(servers, targets))
        for index, place in _best_first(gains):
            server, row = servers[index], int(targets[place])
            if self._move(server, row):
                return True
            self._turned_away(server, row)
            gains[index] *= self._open[server][targets]
        return False

    def _swap_best(self, more_than: float = 0) -> bool:
        """Let two servers change places, where neither move would help alone."""
        builder, unevenness = self._builder, self._unevenness()
        everyone = [server for row in self._targets.tolist() for server in self._residents_of(row)]
        away = [server for server in everyone if self._is_away(server)]
        hottest = self._residents_of(int(unevenness.pressure().argmax()))
        firsts = list(dict.fromkeys([*hottest, *away]))
        firsts = firsts[: 2 * _PAIRS_AT_ONCE // max(len(everyone), 1)]
        if not firsts:
            return False
        out, back = (self._transfer(servers, self._targets) for servers in (firsts, everyone))
        amounts = out.amounts[:, :, None] - back.amounts[:, None, :]
        transfer = _Transfer(out.sources[:, None], back.sources[None, :], amounts)
        gains, fits, is_worth = unevenness.gains(transfer)
        cost = np.add.outer(*([1 - self._is_away(s) for s in each] for each in (firsts, everyone)))
        usable = fits & (is_worth | (cost == 0)) & (cost <= self._spare())
        usable &= self._open_to(firsts, back.sources) & self._open_to(everyone, out.sources).T
        gains *= usable & (gains > more_than) & (transfer.sources != transfer.targets)
        for tries, (first, second) in enumerate(_best_first(gains)):
            pair = firsts[first], everyone[second]
            if tries == _SWAPS_TRIED or not builder.deadline.left:
                break
            if self._swap(*pair) or self._swap(*reversed(pair)):
                return True
        return False

    def _swap(self, first: str, second: str) -> bool:
        builder = self._builder
        mark, here, there = builder.mark(), builder.host(first), builder.host(second)
        if self._move(first, there) and self._move(second, here):
            return True
        builder.undo(mark)
        return False

    def _transfer(self, servers: list[str], targets: Rows) -> _Transfer:
        """Each server to its own target or, if `targets` is a row, to every one of them."""
        for server in servers:
            if server not in self._vectors:
                self._vectors[server] = self._loads.vector(self._builder.need(server)).astype(float)
        sources = np.array([self._builder.host(server) for server in servers], np.intp)
        amounts = np.array([self._vectors[server] for server in servers]).T
        if targets.ndim == 2:
            return _Transfer(sources[:, None], targets, amounts[:, :, None])
        return _Transfer(sources, targets, amounts)

    def _by_memory(self, servers: list[str], gains: Floats) -> Floats:
        """Tip equal gains towards the server with less memory."""
        memory = np.array([self._builder.memory(server) for server in servers])
        tipped: Floats = gains * (1 - 1e-6 * memory / max(memory.max(), 1))[:, None]
        return tipped

    # What is known of servers and hosts

    def _unevenness(self) -> _Unevenness:
        may_overfill = self._builder.mobility.rules.overcommit
        return _Unevenness(self._loads, self._tolerance, may_overfill)

    def _residents_of(self, row: int) -> list[str]:
        """One of each kind of a host's own servers, and all that the plan has brought there."""
        if row not in self._residents:
            builder = self._builder
            servers = filter(builder.may_move, builder.movable_on(row))
            if self._only_redirects:
                servers = filter(self._is_away, servers)
            kinds = {s if self._is_away(s) else builder.kind(s): s for s in servers}
            self._residents[row] = list(kinds.values())
        return self._residents[row]

    def _is_away(self, server: str) -> bool:
        """Whether a server has a move already, so that another target costs nothing."""
        builder = self._builder
        return builder.is_sketching and builder.is_away(server)

    def _spare(self) -> int:
        """How many more servers may move."""
        builder = self._builder
        if self._only_redirects:
            return 0
        return self._budget - len(builder.destinations()) if builder.is_sketching else 1

    def _open_to(self, servers: list[str], rows: Rows) -> Mask:
        for server in servers:
            if server not in self._open:
                self._open[server] = self._builder.eligible(server)
        return np.array([self._open[server] for server in servers])[:, rows]

    def _turned_away(self, server: str, row: int) -> None:
        given_room = self._builder.mobility.rules.overcommit
        self._open[server] = self._open[server] & self._builder.open_to(
            server, given_room=given_room
        )
        self._open[server][row] = False

    def _move(self, server: str, row: int) -> bool:
        source = self._builder.host(server)
        self._residents.pop(source, None)
        self._residents.pop(row, None)
        return self._builder.move({server: row})

    def _forget(self) -> None:
        self._residents.clear()
        self._open.clear()


def _descending(values: Floats, among: Mask) -> Iterator[int]:
    rows = np.flatnonzero(among)
    return map(int, rows[np.argsort(-values[rows], kind="stable")])


def _best_first(gains: Floats) -> Iterator[tuple[int, int]]:
    """The places of the positive gains, largest first. The caller may zero others meanwhile."""
    while gains.flat[best := int(gains.argmax())] > _NOTHING:
        gains.flat[best] = 0
        yield divmod(best, gains.shape[1])
