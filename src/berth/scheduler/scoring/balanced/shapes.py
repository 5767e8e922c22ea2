"""A demand, reduced to what `balanced` counts slots for."""

from collections import Counter
from functools import lru_cache
from typing import NamedTuple

from berth.model.demand import Demand, TraitFilter

Amounts = tuple[tuple[str, int], ...]

_MOST_CONDITIONS = 8  # Tenants choose their shapes, and odd ones must not slow everybody.


class Shape(NamedTuple):
    """A demand made simple: `whole` from anywhere in a host, and `times` like parts, kept apart."""

    whole: Amounts
    part: Amounts
    times: int
    traits: tuple[str, ...]

    @classmethod
    def of(cls, demand: Demand) -> "Shape":
        whole, traits = demand.resources, demand.traits
        if not demand.parts:
            return cls(tuple(sorted(whole.items())), (), 0, _conditions(traits))
        parts = [tuple(sorted(part.resources.items())) for part in demand.parts]
        # Of unlike parts the commonest stands as the part, and the others join the whole.
        part = max(parts, key=lambda amounts: (parts.count(amounts), amounts))
        times = parts.count(part) if demand.isolate else 1
        if times < len(parts):
            whole = Counter(demand.totals()) - Counter({name: n * times for name, n in part})
        for each in demand.parts:
            if each.traits:
                traits &= TraitFilter(each.traits.required, any_of=each.traits.any_of)
        return cls(tuple(sorted(whole.items())), part, times, _conditions(traits))

    def totals(self) -> dict[str, int]:
        totals = dict(self.whole)
        for name, amount in self.part:
            totals[name] = totals.get(name, 0) + amount * self.times
        return totals

    def trait_filter(self) -> TraitFilter:
        return _parsed(self.traits)

    def band(self) -> "Shape":
        """Equal for shapes whose amounts lie between the same powers of two."""
        return _band(self)


@lru_cache(maxsize=4096)  # So that like members of groups also hold one key between them.
def _band(shape: Shape) -> Shape:
    whole = tuple((name, amount.bit_length()) for name, amount in shape.whole)
    part = tuple((name, amount.bit_length()) for name, amount in shape.part)
    return Shape(whole, part, shape.times, shape.traits)


_parsed = lru_cache(maxsize=1024)(TraitFilter.parse)


@lru_cache(maxsize=1024)
def _conditions(traits: TraitFilter) -> tuple[str, ...]:
    return tuple(sorted(traits.conditions())[:_MOST_CONDITIONS])
