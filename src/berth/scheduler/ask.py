"""The question put to the scheduler: where should one server go?"""

from dataclasses import dataclass, field
from typing import NamedTuple

from berth.fleet.arrays import Mask
from berth.fleet.columns import Columns
from berth.fleet.fleet import Fleet
from berth.model.decisions import Filter
from berth.model.demand import ANY_TRAITS, Demand, Resources, TraitFilter
from berth.model.names import DISABLED, SHARED
from berth.model.records import Group, Rule


class Phrase(NamedTuple):
    """Completes a sentence about one host ("is disabled") and about several ("are disabled")."""

    one: str
    many: str


@dataclass(frozen=True, slots=True)
class Restriction:
    """One condition on hosts: which rows pass it, and what to say of those that do not.

    One that picks hosts `by_name` goes first, so that a refusal is about the hosts in question.
    """

    filter: Filter
    passes: Mask
    phrase: Phrase
    by_name: bool = False


@dataclass(slots=True)
class Effort:
    """Steps that one request has wasted on hosts whose trees turned out not to fit.

    Those `misfits` need no second look until a booking is undone.
    """

    wasted: int = 0
    misfits: set[int] = field(default_factory=set)


@dataclass(frozen=True, slots=True)
class Ask:
    """`member` is the server's id if it is booked already, so that it does not block itself."""

    demand: Demand
    group: Group | None = None
    partition: str | None = None
    member: str = ""
    restrictions: tuple[Restriction, ...] = ()
    effort: Effort | None = None

    def rules(self, *, hard: bool) -> list[Rule]:
        return [rule for rule in self.group.rules if rule.hard == hard] if self.group else []


@dataclass(frozen=True, slots=True)
class Need:
    """What one provider must serve: one of the demand's parts, or one class of its resources."""

    resources: Resources
    traits: TraitFilter
    is_part: bool
    fits: Mask


@dataclass(frozen=True, slots=True)
class Case:
    """An ask against a fleet as it is now. Equal parts are the same Need, repeated."""

    fleet: Fleet
    ask: Ask
    needs: tuple[Need, ...]

    @classmethod
    def of(cls, fleet: Fleet, ask: Ask) -> "Case":
        columns, demand = fleet.columns, ask.demand
        forbidden = TraitFilter(forbidden=demand.traits.forbidden)
        needs = [
            _need(columns, {name: amount}, ANY_TRAITS if columns.flat else forbidden, is_part=False)
            for name, amount in sorted(demand.resources.items())
        ]
        if columns.pools:
            # A server lives on its host, so a pool cannot serve all that it asks for.
            alone = len(needs) == 1 and not demand.parts
            closed = columns.has_any([SHARED]) & (alone | columns.has_any([DISABLED]))
            for need in needs:
                need.fits[closed] = False
        for index, part in enumerate(demand.parts):
            first = demand.parts.index(part)
            needs.append(
                needs[len(demand.resources) + first]
                if first < index
                else _need(columns, part.resources, part.traits, is_part=True)
            )
        return cls(fleet, ask, tuple(needs))

    @property
    def plain(self) -> bool:
        """Whether a host that passes the filters serves the whole demand itself."""
        return self.fleet.columns.flat and not self.ask.demand.parts

    @property
    def certain(self) -> bool:
        """Whether a host that passes the filters is sure to fit, with no search of its tree."""
        demand, parts = self.ask.demand, self.distinct_parts()
        return self.plain or (
            not (self.fleet.columns.pools or demand.traits.wanted())
            and len(parts) <= 1
            and (demand.isolate or len(demand.parts) <= 1)
            and all(demand.resources.keys().isdisjoint(part.resources) for part in parts)
        )

    def distinct_parts(self) -> list[Need]:
        return list({id(need): need for need in self.needs if need.is_part}.values())


def _need(columns: Columns, resources: Resources, traits: TraitFilter, *, is_part: bool) -> Need:
    (name, amount), *others = resources.items()
    fits = columns.fits(name, amount)
    for name, amount in others:
        fits &= columns.fits(name, amount)
    if traits:
        fits &= columns.matches(traits)
    return Need(resources, traits, is_part, fits)
