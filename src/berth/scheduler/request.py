"""The question put to the scheduler: where should one server go?"""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, NamedTuple

from berth.fleet.fleet import Fleet
from berth.fleet.index.arrays import Mask
from berth.fleet.index.columns import Columns
from berth.fleet.numa.room import cell_needs
from berth.model.demand import ANY_TRAITS, Demand, Part, Resources, TraitFilter
from berth.model.errors import Invalid
from berth.model.limits import MAX_NAME
from berth.model.names import DISABLED, SHARED
from berth.model.records import Flavor, Group, Membership, Rule
from berth.model.schema.decisions import Filter


class Phrase(NamedTuple):
    """Completes a sentence about one host ("is disabled") and about several ("are disabled")."""

    one: str
    many: str


class Doubt(NamedTuple):
    """Hosts that pass a restriction only because Berth cannot check them, and a sentence on why."""

    hosts: Mask
    reason: str


@dataclass(slots=True)
class Restriction:
    """One condition on hosts: which rows pass it, and what to say of those that do not.

    One that picks hosts `by_name` goes first, so that a refusal is about the hosts in question.
    One of capacity is `lasting` if an empty host would fail it too. `detail` words the failure of
    the host in a row more exactly than the phrase does.
    """

    filter: Filter
    passes: Mask
    phrase: Phrase
    by_name: bool = False
    lasting: bool = False
    doubt: Doubt | None = None
    detail: Callable[[int], str] | None = None


@dataclass(slots=True)
class FitBudget:
    """Steps that one request has wasted on hosts whose trees turned out not to fit.

    Those `misfits` need no second look until a booking is undone.
    """

    wasted: int = 0
    misfits: set[int] = field(default_factory=set)


class GroupRule(NamedTuple):
    """One rule of one of a server's groups."""

    group: Group
    rule: Rule


@dataclass(frozen=True, slots=True)
class ResolvedRequest:
    """A request with its names looked up: the one form in which anything asks the scheduler.

    `member` is the server's id if it is booked already, so that it does not block itself. The
    fields after `budget` describe new servers. With `min_count`, the largest count from there up
    to `count` that fits is placed.
    """

    demand: Demand
    groups: tuple[Group, ...] = ()
    partition: str | None = None
    member: str = ""
    restrictions: tuple[Restriction, ...] = ()
    budget: FitBudget | None = None
    _: KW_ONLY
    name: str = ""
    project: str = ""
    user: str = ""
    count: int = 1
    min_count: int | None = None
    flavor: Flavor | None = None
    metadata: dict[str, str] = field(default_factory=dict)
    extra: dict[str, Any] | None = None
    first_number: int = 0  # If the servers' numbers were taken ahead of booking.
    explained: bool = True  # If not, a choice has no reasons and no scores. A refusal always has.

    def __post_init__(self) -> None:
        if (self.min_count or 1) > self.count:
            raise Invalid("min_count must not be above max_count.")
        if self.partition is not None and not self.groups:
            message = "A partition is a part of a group. Name the group too."
            raise Invalid(message, field=("partition",))

    def rules(self, *, hard: bool) -> list[GroupRule]:
        if not self.groups:
            return []
        return [GroupRule(g, rule) for g in self.groups for rule in g.rules if rule.hard == hard]

    def restricted(self, *more: Restriction) -> "ResolvedRequest":
        return replace(self, restrictions=(*self.restrictions, *more)) if more else self

    def name_of(self, index: int) -> str:
        suffix = f"-{index + 1}" if self.count > 1 else ""
        return self.name[: MAX_NAME - len(suffix)] + suffix

    def membership(self, server_id: str) -> Membership | None:
        """The record that puts a server of this request in its groups, if it has any."""
        return Membership.of(server_id, [group.id for group in self.groups], self.partition)


@dataclass(slots=True)
class ProviderNeed:
    """What one provider must serve: one of the demand's parts, or one class of its resources."""

    resources: Resources
    traits: TraitFilter
    is_part: bool
    fits: Mask


@dataclass(slots=True)
class Evaluation:
    """A request set against a fleet as it is now: what filters, scorers and the fit work from.

    `needs` has one entry for each class of the demand's resources, and then one for each part.
    Equal parts are the same object, repeated.
    """

    fleet: Fleet
    request: ResolvedRequest
    needs: tuple[ProviderNeed, ...]

    @classmethod
    def of(cls, fleet: Fleet, request: ResolvedRequest) -> "Evaluation":
        columns, demand = fleet.columns, request.demand
        needs = [
            ProviderNeed({name: amount}, ANY_TRAITS, False, columns.fits(name, amount))
            for name, amount in sorted(demand.resources.items())
        ]
        if demand.traits.forbidden and not columns.flat:
            forbidden = TraitFilter(forbidden=demand.traits.forbidden)
            allowed = columns.matches(forbidden)
            for need in needs:
                need.traits = forbidden
                need.fits &= allowed
        if columns.pools:
            # A server lives on its host, so a pool cannot serve all that it asks for.
            alone = len(needs) == 1 and not demand.parts
            closed = columns.has_any([SHARED]) & (alone | columns.has_any([DISABLED]))
            for need in needs:
                need.fits[closed] = False
        for index, part in enumerate(demand.parts):
            first = demand.parts.index(part)
            needs.append(
                needs[len(demand.resources) + first] if first < index else _part_need(columns, part)
            )
        return cls(fleet, request, tuple(needs))

    @property
    def totals(self) -> Resources:
        demand = self.request.demand
        return demand.totals() if demand.parts else demand.resources

    @property
    def loose_needs(self) -> tuple[ProviderNeed, ...]:
        """Those that any provider of the host may serve, or a pool that is shared with it."""
        return self.needs[: len(self.request.demand.resources)]

    def distinct_needs(self) -> list[ProviderNeed]:
        return list({id(need): need for need in self.needs}.values())

    @property
    def plain(self) -> bool:
        """Whether a host that passes the filters serves the whole demand, by amounts alone."""
        demand = self.request.demand
        return self.fleet.columns.flat and not demand.parts and demand.numa is None

    @property
    def certain(self) -> bool:
        """Whether a host that passes the filters is sure to fit, with no search of its tree."""
        if self.plain:
            return True
        demand, parts = self.request.demand, self.distinct_parts()
        if demand.numa:
            return self.fleet.columns.flat and not parts and len(set(cell_needs(demand.numa))) <= 2
        return (
            not (self.fleet.columns.pools or demand.traits.wanted())
            and len(parts) <= 1
            and (demand.isolate or len(demand.parts) <= 1)
            and all(demand.resources.keys().isdisjoint(part.resources) for part in parts)
        )

    def distinct_parts(self) -> list[ProviderNeed]:
        if not self.request.demand.parts:
            return []
        return [need for need in self.distinct_needs() if need.is_part]


def _part_need(columns: Columns, part: Part) -> ProviderNeed:
    (name, amount), *others = part.resources.items()
    fits = columns.fits(name, amount)
    for name, amount in others:
        fits &= columns.fits(name, amount)
    if part.traits:
        fits &= columns.matches(part.traits)
    return ProviderNeed(part.resources, part.traits, True, fits)
