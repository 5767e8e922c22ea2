"""What one server needs from a host, after any flavor has been resolved."""

from collections.abc import Iterable, Set

from msgspec import Struct

from berth.model.budget import checkpoint
from berth.model.numa import Topology
from berth.model.operators import check_test, passes

Resources = dict[str, int]


class TraitFilter(Struct, frozen=True, omit_defaults=True, gc=False):
    """Conditions on a set of names: traits, or Placement's `member_of` aggregates."""

    required: frozenset[str] = frozenset()
    forbidden: frozenset[str] = frozenset()
    any_of: tuple[frozenset[str], ...] = ()

    @classmethod
    def parse(cls, conditions: Iterable[str]) -> "TraitFilter":
        """Read `A` (required), `!A` (forbidden) and `in:A,B` (any of)."""
        required, forbidden, any_of = set(), set(), []
        for condition in map(str.strip, conditions):
            if condition.startswith("!"):
                forbidden.add(condition[1:].strip())
            elif condition.startswith("in:"):
                any_of.append(frozenset(map(str.strip, condition[3:].split(","))))
            else:
                required.add(condition)
        return cls(frozenset(required), frozenset(forbidden), tuple(dict.fromkeys(any_of)))

    def conditions(self) -> list[str]:
        """The inverse of `parse`."""
        return [
            *sorted(self.required),
            *(f"!{name}" for name in sorted(self.forbidden)),
            *(f"in:{','.join(sorted(names))}" for names in self.any_of),
        ]

    def names(self) -> frozenset[str]:
        return self.required.union(self.forbidden, *self.any_of)

    def wanted(self) -> list[frozenset[str]]:
        """The positive conditions, each as a set of which one name must be present."""
        return [*map(frozenset, zip(sorted(self.required))), *self.any_of]

    def accepts(self, names: Set[str]) -> bool:
        return (
            self.required <= names
            and self.forbidden.isdisjoint(names)
            and not any(map(names.isdisjoint, self.any_of))
        )

    def __and__(self, other: "TraitFilter") -> "TraitFilter":
        return TraitFilter(
            self.required | other.required,
            self.forbidden | other.forbidden,
            tuple(dict.fromkeys(self.any_of + other.any_of)),
        )

    def __bool__(self) -> bool:
        return bool(self.required or self.forbidden or self.any_of)


ANY_TRAITS = TraitFilter()


def label_items(value: str) -> set[str]:
    return {value, *map(str.strip, value.split(","))}


class LabelCondition(Struct, frozen=True, omit_defaults=True, gc=False):
    """The host has one of `values` for `key` or, when `negated`, none of them.

    With a `test` in Nova's operators, the values are those that pass it. As in Nova, a label whose
    value holds commas also has each item as a value.
    """

    key: str
    values: frozenset[str]
    negated: bool = False
    test: str | None = None

    @classmethod
    def parse(cls, key: str, condition: str) -> "LabelCondition":
        """Read `a`, `!a`, `in:a,b`, `!in:a,b`, `test:>= 4` or `!test:>= 4`."""
        text = condition.removeprefix("!")
        if text.startswith("test:"):
            check_test(text[5:])
            return cls(key, frozenset(), text != condition, text[5:])
        values = map(str.strip, text[3:].split(",")) if text.startswith("in:") else [text]
        return cls(key, frozenset(values), negated=text != condition)

    def accepts(self, value: str | None) -> bool:
        """Whether a host with this value for the key, or with none, meets the condition."""
        items = set() if value is None else label_items(value)
        return bool(self.matching(items)) != self.negated

    def matching(self, items: Set[str]) -> list[str]:
        """Those of these values that the condition names, negation aside."""
        if self.test is None:
            return [value for value in self.values if value in items]
        matching = []
        for item in items:
            checkpoint()
            if "," not in item and passes(self.test, item):
                matching.append(item)
        return matching

    def condition(self) -> str:
        """The inverse of `parse`."""
        if self.test is not None:
            return "!" * self.negated + f"test:{self.test}"
        text = ",".join(sorted(self.values))
        listed = len(self.values) > 1 or text.startswith(("in:", "test:"))
        listed |= text.startswith("!") and not self.negated
        return "!" * self.negated + "in:" * listed + text


class Part(Struct, frozen=True, omit_defaults=True, gc=False):
    """Resources that one provider of the host's tree must serve together."""

    resources: Resources
    traits: TraitFilter = ANY_TRAITS


class Preference(Struct, frozen=True, omit_defaults=True, gc=False):
    """Conditions that rank hosts, by how many each meets, and never refuse one."""

    traits: TraitFilter = ANY_TRAITS
    labels: tuple[LabelCondition, ...] = ()


class Demand(Struct, frozen=True, omit_defaults=True, gc=False):
    """Each class in `resources` comes from one provider: the host's, or a pool shared with it.

    `traits` are judged on the root and the providers that serve `resources`, taken together.
    Under `isolate`, no two `parts` share a provider. Each of `capabilities` is a path into what
    the host's agent reports, and a test of it in Nova's operators.

    `specs` are Nova's extra specs as written; the other fields already hold what they imply. Each
    of `unverified` is a sentence about a need that Berth cannot check, which its advice passes on.
    """

    resources: Resources = {}
    traits: TraitFilter = ANY_TRAITS
    labels: tuple[LabelCondition, ...] = ()
    parts: tuple[Part, ...] = ()
    isolate: bool = True
    capabilities: tuple[tuple[str, str], ...] = ()
    prefer: Preference | None = None
    specs: tuple[tuple[str, str], ...] = ()
    unverified: tuple[str, ...] = ()
    numa: Topology | None = None

    def totals(self) -> Resources:
        totals = dict(self.resources)
        for part in self.parts:
            for name, amount in part.resources.items():
                totals[name] = totals.get(name, 0) + amount
        return totals
