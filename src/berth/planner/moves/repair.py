"""Bringing groups back within their rules."""

from collections import defaultdict
from typing import TYPE_CHECKING, Any

from berth.fleet.index.occupancy import Occupancy
from berth.model.records import Group, Rule
from berth.model.schema.plans import Ending, Figure, Leftover
from berth.planner.moves.builder import PlanBuilder
from berth.planner.moves.relocation import make_room, move_gang
from berth.planner.moves.search import SolvedObjective
from berth.scheduler.request import GroupRule

if TYPE_CHECKING:
    from berth.planner.moves.neighbourhood import Neighbourhood

_DOMAINS_TRIED = 4


def excess(occupancy: Occupancy) -> int:
    """How many members, or partitions, are where a rule does not let them be."""
    if occupancy.rule.apart:
        return sum(occupancy.load[domain] - occupancy.rule.max for domain in occupancy.breaches())
    return len(occupancy.seats) - max(occupancy.members.values(), default=0)


class RestoreRules(SolvedObjective):
    """The fewest members against a hard rule of their group, by the fewest moves."""

    def __init__(self, builder: PlanBuilder, groups: list[Group]) -> None:
        super().__init__(builder)
        self._groups = [group for group in groups if self._excess(group)]
        self._before = self.score()[0]
        # A move mends at most one unit of each rule, in each of its server's groups.
        needed = [max(map(excess, self._rules(group))) for group in self._groups]
        broken = {group.id for group in self._groups}
        members = (self.fleet.memberships[m] for id_ in broken for m in self.fleet.in_group[id_])
        shared = max((len(broken.intersection(m.groups)) for m in members), default=1)
        self._fewest = max([-(-sum(needed) // shared), *needed])

    def advance(self) -> None:
        for group in self._groups:
            # Affinity first, and wide scopes before narrow: those moves often mend the rest.
            for rule in sorted(self._rules(group), key=lambda o: (o.rule.apart, len(o.load))):
                if excess(rule) and self.builder.deadline.left:
                    (self._part if rule.rule.apart else self._gather)(group, rule)

    def score(self) -> tuple[float, ...]:
        return (sum(map(self._excess, self._groups)),)

    def unbeatable(self) -> bool:
        return not self.score()[0] and self.builder.moves_made <= self._fewest

    def focus(self) -> list[int]:
        builder = self.builder
        groups = [group for group in self._groups if self._excess(group)] or self._groups
        group = groups[self.rng.integers(len(groups))]
        members = [m for m in sorted(self._rules(group)[0].seats) if m in self.fleet.servers]
        movable = [member for member in members if not builder.stays(member)]
        if not movable:
            return []
        member = movable[self.rng.integers(len(movable))]
        return [
            builder.host(member),
            *self.some(map(builder.host, movable), 8),
            *self.some(builder.open_to(member, given_room=True), 3),
            *self.roomy(builder.eligible(member), 4),
        ]

    def cost(self, part: "Neighbourhood") -> tuple[Any, int]:
        groups = [group for group in self._groups if group.id in part.excess]
        return sum(part.excess[group.id] for group in groups), sum(map(self._excess, groups))

    def figures(self) -> list[Figure]:
        broken = sum(bool(self._excess(group)) for group in self._groups)
        figures = [
            Figure("groups in breach", len(self._groups), broken),
            Figure("members out of place", self._before, self.score()[0]),
        ]
        if not broken:
            figures.append(Figure("moves", 0, self.builder.moves_made, self._fewest))
        return figures

    def left(self) -> list[Leftover]:
        return [
            Leftover(group.name, self._why(rule))
            for group in self._groups
            for rule in self._rules(group)
            if excess(rule)
        ]

    def _rules(self, group: Group) -> list[Occupancy]:
        return [self.fleet.occupancy(group.id, rule) for rule in group.rules if rule.hard]

    def _excess(self, group: Group) -> int:
        return sum(map(excess, self._rules(group)))

    def _in_domain(self, occupancy: Occupancy, domain: int) -> list[str]:
        found = (m for m, seat in occupancy.seats.items() if domain in seat.domains)
        return sorted(found, key=lambda m: getattr(self.fleet.servers.get(m), "number", 0))

    def _shift(self, members: list[str], among: Any) -> bool:
        """Move all of them, or none."""
        builder, mark = self.builder, self.builder.mark()
        if all(map(builder.may_move, members)) and all(
            builder.move({member: among}) or make_room(builder, member, among) for member in members
        ):
            return True
        builder.undo(mark)
        return False

    def _part(self, group: Group, occupancy: Occupancy) -> None:
        """Send the smallest partitions, or single members, out of each crowded domain."""
        rule = occupancy.rule
        for domain in sorted(occupancy.breaches()):
            units: dict[object, list[str]] = defaultdict(list)
            for member in self._in_domain(occupancy, domain):
                partition = occupancy.seats[member].partition
                units[(partition,) if occupancy.pools(partition) else member].append(member)
            outside = self.fleet.labels.domains(rule.scope) != domain
            waiting = list(units.values())
            while waiting and self.builder.deadline.left:
                occupancy = self.fleet.occupancy(group.id, rule)
                if domain not in occupancy.breaches():
                    break
                unit = min(
                    waiting,
                    key=lambda u: (len(u), -self._breaches_of(group, u[0]), self._memory(u)),
                )
                waiting.remove(unit)
                self._shift(unit, outside)

    def _memory(self, members: list[str]) -> int:
        return sum(self.builder.memory(m) for m in members if m in self.fleet.servers)

    def _most_members_first(self, occupancy: Occupancy) -> list[int]:
        """A group's domains. Between equals, that with more memory is first, and so stays."""
        memory = {d: self._memory(self._in_domain(occupancy, d)) for d in occupancy.members}
        return sorted(memory, key=lambda d: (-occupancy.members[d], -memory[d], d))

    def _breaches_of(self, group: Group, member: str) -> int:
        rules = self._rules(group)
        return sum(not o.breaches().isdisjoint(o.seats[member].domains) for o in rules)

    def _gather(self, group: Group, occupancy: Occupancy) -> None:
        """Bring the strays to the domain with most members, or else everyone to a new one."""
        domain_of, seats = self.fleet.labels.domains(occupancy.rule.scope), dict(occupancy.seats)
        domains = self._most_members_first(occupancy)
        for domain in domains[:_DOMAINS_TRIED]:
            strays = [m for d in domains if d != domain for m in self._in_domain(occupancy, d)]
            if self._shift(strays, domain_of == domain):
                return
        if all(map(self.builder.may_move, seats)):
            move_gang(self.builder, min(seats), self.fleet.columns.is_host)

    def _why(self, occupancy: Occupancy) -> str:
        rule, builder = occupancy.rule, self.builder
        # The smallest part of an affinity group is the one that should have moved.
        domain = min(occupancy.breaches(), key=lambda d: (occupancy.members[d], d))
        members = [m for m in self._in_domain(occupancy, domain) if m in self.fleet.servers]
        broken = f"Its {rule.policy} rule over {rule.scope} still does not hold."
        if not members:
            return f"{broken} A member is being moved."
        member = max(members, key=builder.may_move)
        return f"{broken} {builder.name(member)} stays: {builder.why_not_moved(member)}"


class RestoreSoftRules(RestoreRules):
    """Mend the hard rules, and then bring each soft rule as near as moves can get it."""

    def __init__(self, builder: PlanBuilder, groups: list[Group]) -> None:
        super().__init__(builder, groups)
        self._soft = [(group, rule) for group in groups for rule in group.rules if not rule.hard]
        self._soft_before = self._soft_excess()
        occupancies = (self.fleet.occupancy(group.id, rule) for group, rule in self._soft)
        self._fewest_soft = max(map(excess, occupancies), default=0)

    def improve(self) -> Ending:
        builder, ended = self.builder, super().improve()
        if not self._soft_excess():
            return ended
        builder.keep_soft_rules, made = True, -1
        # One group's move may make room for another's.
        while made < builder.moves_made:
            made = builder.moves_made
            for group, rule in self._soft:
                while builder.deadline.left and self._ease(group, rule):
                    pass
        is_mended = not (self._groups or self._soft_excess())
        is_least = is_mended and builder.moves_made <= self._fewest_soft
        return "optimal" if is_least else self.cut_short() or "settled"

    def figures(self) -> list[Figure]:
        hard = [figure for figure in super().figures() if figure.name != "moves"]
        return [*hard, Figure("members against soft rules", self._soft_before, self._soft_excess())]

    def left(self) -> list[Leftover]:
        reason = self.builder.out_of_means() or "No move of a member was found that helps."
        return super().left() + [
            Leftover(group.name, f"Its {rule.policy} rule over {rule.scope} is not met. {reason}")
            for group, rule in self._soft
            if excess(self.fleet.occupancy(group.id, rule))
        ]

    def _soft_excess(self) -> int:
        return sum(excess(self.fleet.occupancy(group.id, rule)) for group, rule in self._soft)

    def _ease(self, group: Group, rule: Rule) -> bool:
        """Move one member to a domain that the rule likes better."""
        builder, occupancy = self.builder, self.fleet.occupancy(group.id, rule)
        if not excess(occupancy):
            return False
        domains = [d for d in self._most_members_first(occupancy) if d in occupancy.breaches()]
        for domain in domains if rule.apart else reversed(domains):
            members = filter(builder.may_move, self._in_domain(occupancy, domain))
            for member in sorted(members, key=builder.memory):
                disliked = builder.dislike(member, GroupRule(group, rule))
                better = disliked < disliked[builder.host(member)]
                if better.any() and (
                    builder.move({member: better}) or make_room(builder, member, better)
                ):
                    return True
        return False
