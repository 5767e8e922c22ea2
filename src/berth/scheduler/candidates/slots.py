"""A query, restated as slots that each take exactly one provider."""

from collections import Counter
from functools import cached_property

from msgspec import Struct

from berth.model.demand import Resources
from berth.model.schema.queries import CandidateQuery, RequestGroup


class Slot(Struct, frozen=True):
    """A suffixed group, or one class of the loose group."""

    group: RequestGroup
    resources: Resources

    @property
    def loose(self) -> bool:
        return not self.group.suffix


class Slots:
    """The slots of a query, and the conditions that tie one slot's choice to another's."""

    def __init__(self, query: CandidateQuery) -> None:
        self.query = query
        self.all: list[Slot] = []
        # Sets of traits, of which the loose slots' providers must between them have one each.
        self.wanted: list[frozenset[str]] = []
        for group in query.groups:
            if group.suffix:
                self.all.append(Slot(group, group.resources))
            else:
                self.all += (Slot(group, dict([item])) for item in group.resources.items())
                self.wanted = group.traits.wanted()

    @cached_property
    def isolated(self) -> list[int]:
        """The slots that may not share a provider."""
        return [n for n, slot in enumerate(self.all) if self.query.isolate and not slot.loose]

    @cached_property
    def contested(self) -> Resources:
        """The total of each class that several slots might take from one provider."""
        askers = Counter(name for slot in self.all for name in slot.resources)
        loose = {name for slot in self.all if slot.loose for name in slot.resources}
        return {
            name: sum(slot.resources.get(name, 0) for slot in self.all)
            for name, count in askers.items()
            if count > 1 and (name in loose or not self.query.isolate)
        }
