"""List, lazily, the ways in which the providers of one host can fill the slots of a query.

This is a depth-first search. Two things keep it out of dead ends, and neither costs anything
until one is met: a matching proves that too few providers are left, and a failed state is
remembered in a form that does not tell like providers, or like slots, apart.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate

from msgspec import Struct

from berth.model.budget import checkpoint
from berth.model.errors import Invalid
from berth.model.limits import MAX_DEAD_ENDS
from berth.scheduler.candidates.slots import Slots

Solution = tuple[int, ...]  # For each slot, the index of a member.

_STEPS_A_SHAPE = 200


class TreeProvider(Struct, frozen=True, gc=False):
    """All that the search needs to know of a provider. Sets are bit masks."""

    slots: int  # Those it could fill, each taken alone.
    covers: int  # Of `Slots.wanted`.
    room: tuple[int, ...]  # For each of `Slots.contested`.
    parent: int  # The nearest member above it, or -1.
    tree: int
    pool: int  # Its row if it is a shared pool, or -1.


class DeadEndBudget:
    """Bounds the futile work of one query: packing unlike devices is hard in general."""

    def __init__(self) -> None:
        self._left = MAX_DEAD_ENDS

    def grant(self) -> None:
        """Each kind of host may waste a little, or a large fleet would use it all up in crumbs."""
        self._left = min(self._left + _STEPS_A_SHAPE, MAX_DEAD_ENDS)

    def spend(self, steps: int) -> None:
        checkpoint()
        self._left -= steps
        if self._left < 0:
            raise Invalid(
                "This request has too many ways to almost fit, and the search was stopped."
                " Ask for fewer groups, or narrow them with traits or in_tree."
            )


class _Level(Struct, gc=False):
    """A slot, at its place in the order of search."""

    slot: int
    options: list[int]
    needs: tuple[tuple[int, int], ...]  # (contested class, amount)
    isolated: bool
    loose: bool
    consumes: bool
    subtrees: tuple[int, ...]


class Solver:
    def __init__(
        self, slots: Slots, members: Sequence[TreeProvider], budget: DeadEndBudget
    ) -> None:
        self._members = members
        self._budget = budget
        budget.grant()
        self._one_per_tree = slots.query.one_per_tree
        self._all_covered = (1 << len(slots.wanted)) - 1
        levels = (_level(slots, index, members) for index in range(len(slots.all)))
        self._levels = sorted(levels, key=lambda level: len(level.options))
        self._above = _ancestors(members) if slots.query.same_subtree else []
        self._room = [list(member.room) for member in members]
        self._taken = [False] * len(members)
        self._chosen = [-1] * len(slots.all)
        self._found = 0
        self._dead: list[set[object]] = [set() for _ in self._levels]
        self._tied = bool(self._above or self._all_covered or self._one_per_tree)
        self._likeness: tuple[list[int], list[int]] | None = None

    def solutions(self) -> Iterator[Solution]:
        return self._descend(0)

    def _descend(self, depth: int) -> Iterator[Solution]:
        dead = self._dead[depth]
        if dead and self._state(depth) in dead:
            return
        level = self._levels[depth]
        last = depth + 1 == len(self._levels)
        at_start, doubted = self._found, False
        for member in level.options:
            if not self._allows(level, member, depth):
                continue
            self._chosen[level.slot] = member
            if last:
                self._found += 1
                yield tuple(self._chosen)
                continue
            self._take(level, member, 1)
            yield from self._descend(depth + 1)
            self._take(level, member, -1)
            if self._found == at_start and not doubted:
                doubted = True
                if not self._can_match(depth):
                    break
        if self._found == at_start and depth:
            dead.add(self._state(depth))

    def _take(self, level: _Level, member: int, sign: int) -> None:
        for column, amount in level.needs:
            self._room[member][column] -= sign * amount
        if level.isolated:
            self._taken[member] = sign > 0

    def _allows(self, level: _Level, member: int, depth: int) -> bool:
        """Whether `level` may take `member`, given the choices above `depth`."""
        if level.isolated and self._taken[member]:
            return False
        room = self._room[member]
        for column, amount in level.needs:
            if room[column] < amount:
                return False
        if not self._tied:
            return True
        picks = [(done, self._chosen[done.slot]) for done in self._levels[:depth]]
        picks.append((level, member))
        rest = [other for other in self._levels[depth:] if other is not level]
        return (
            (not level.loose or self._can_cover(picks, rest))
            and all(self._can_nest(subtree, picks, rest) for subtree in level.subtrees)
            and (not self._one_per_tree or self._one_in_each_tree(picks))
        )

    def _can_cover(self, picks: list[tuple[_Level, int]], rest: list[_Level]) -> bool:
        members = [member for level, member in picks if level.loose]
        members += (member for level in rest if level.loose for member in level.options)
        covered = 0
        for member in members:
            covered |= self._members[member].covers
        return covered == self._all_covered

    def _can_nest(self, subtree: int, picks: list[tuple[_Level, int]], rest: list[_Level]) -> bool:
        """Whether a common ancestor of the picks is one of them, or may yet be picked."""
        members = [member for level, member in picks if subtree in level.subtrees]
        common = -1
        for member in members:
            common &= self._above[member]
        later = (level.options for level in rest if subtree in level.subtrees)
        return any(common >> top & 1 for tops in (members, *later) for top in tops)

    def _one_in_each_tree(self, picks: list[tuple[_Level, int]]) -> bool:
        members = {member for level, member in picks if level.consumes}
        return len({self._members[member].tree for member in members}) == len(members)

    def _state(self, depth: int) -> object:
        """The choices so far, in a form that is equal for choices that mirror each other."""
        self._budget.spend(depth)
        if self._likeness is None:
            self._likeness = _kinds_of_member(self._members), _kinds_of_level(self._levels)
        member_kinds, level_kinds = self._likeness
        loads: dict[int, list[int]] = {}
        for level, kind in zip(self._levels[:depth], level_kinds, strict=False):
            loads.setdefault(self._chosen[level.slot], []).append(kind)
        return tuple(sorted((member_kinds[m], *sorted(load)) for m, load in loads.items()))

    def _can_match(self, depth: int) -> bool:
        """A test that the remaining slots must pass. It is exact when they ask for the same."""
        levels = self._levels[depth:]
        self._budget.spend(sum(len(level.options) for level in levels) // 4)
        options = [[m for m in lv.options if self._allows(lv, m, depth)] for lv in levels]
        pairs = list(zip(levels, options, strict=True))
        isolated = [members for level, members in pairs if level.isolated]
        if not all(options) or not _has_matching(isolated, [1] * len(self._members)):
            return False
        for column in range(len(self._room[0])):
            asks = [(n, ms) for level, ms in pairs for c, n in level.needs if c == column]
            if not _may_pack(asks, [room[column] for room in self._room]):
                return False
        return True


def _level(slots: Slots, index: int, members: Sequence[TreeProvider]) -> _Level:
    slot, query = slots.all[index], slots.query
    return _Level(
        slot=index,
        options=[number for number, member in enumerate(members) if member.slots >> index & 1],
        needs=tuple(
            (column, slot.resources[name])
            for column, name in enumerate(slots.contested)
            if name in slot.resources
        ),
        isolated=index in slots.isolated,
        loose=slot.loose,
        consumes=bool(slot.resources),
        subtrees=tuple(n for n, ties in enumerate(query.same_subtree) if slot.group.suffix in ties),
    )


def _ancestors(members: Sequence[TreeProvider]) -> list[int]:
    """For each member, the set of itself and those above it."""
    sets = []
    for index in range(len(members)):
        bits, above = 0, index
        while above >= 0:
            bits |= 1 << above
            above = members[above].parent
        sets.append(bits)
    return sets


def _kinds_of_member(members: Sequence[TreeProvider]) -> list[int]:
    """Number the members so that two with one number could swap places in any solution."""
    parents = {member.parent for member in members}
    kinds: dict[object, int] = {}
    return [
        kinds.setdefault(n if n in parents else (m.slots, m.covers, m.room, m.parent, m.tree), n)
        for n, m in enumerate(members)
    ]


def _kinds_of_level(levels: Sequence[_Level]) -> list[int]:
    """Number the levels so that two with one number leave the same mark on a member."""
    kinds: dict[object, int] = {}
    return [
        kinds.setdefault((level.needs, level.loose, level.consumes, level.subtrees), n)
        for n, level in enumerate(levels)
    ]


def _may_pack(asks: list[tuple[int, list[int]]], room: list[int]) -> bool:
    """Check, for each size, that the asks of at least that size have the room and the seats."""
    for least in {amount for amount, _ in asks}:
        large = [ask for ask in asks if ask[0] >= least]
        sums = list(accumulate(sorted(amount for amount, _ in large)))
        options = [members for _, members in large]
        if sums[-1] > sum(room[member] for member in set().union(*options)):
            return False
        if not _has_matching(options, [sum(total <= free for total in sums) for free in room]):
            return False
    return True


def _has_matching(options: list[list[int]], seats: list[int]) -> bool:
    """Whether each asker can sit at one of its options, by augmenting paths."""
    seated: list[list[int]] = [[] for _ in seats]

    def seat(asker: int, tried: set[int]) -> bool:
        for member in options[asker]:
            if len(seated[member]) < seats[member]:
                seated[member].append(asker)
                return True
        for member in options[asker]:
            if member not in tried:
                tried.add(member)
                for place, other in enumerate(seated[member]):
                    if seat(other, tried):
                        seated[member][place] = asker
                        return True
        return False

    return all(seat(asker, set()) for asker in range(len(options)))
