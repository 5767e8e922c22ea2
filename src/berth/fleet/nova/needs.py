"""What a set of extra specs asks for, gathered as they are read."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from berth.model.demand import LabelCondition, Part, Resources, TraitFilter
from berth.model.errors import Invalid, quoted
from berth.model.numa import DevicePolicy

Specs = Mapping[str, str]


@dataclass
class Needs:
    """Amounts and trait conditions are by the suffix of their request group; "" has none."""

    amounts: dict[str, Resources] = field(default_factory=dict)
    traits: dict[str, list[str]] = field(default_factory=dict)
    labels: dict[str, LabelCondition] = field(default_factory=dict)
    capabilities: dict[str, str] = field(default_factory=dict)
    devices: list[Part] = field(default_factory=list)
    device_policies: set[DevicePolicy] = field(default_factory=set)
    isolate: bool | None = None
    unverified: list[str] = field(default_factory=list)

    def require(self, condition: str) -> None:
        self.traits.setdefault("", []).append(condition)

    def take(self, resource_class: str, amount: int) -> None:
        self.amounts.setdefault("", {})[resource_class] = amount

    def classes(self) -> set[str]:
        """The resource classes that any group names, even with an amount of 0."""
        return {name for amounts in self.amounts.values() for name in amounts}

    def parts(self) -> list[Part]:
        groups = [
            Part(above_zero(self.amounts[suffix]), TraitFilter.parse(self.traits.get(suffix, [])))
            for suffix in self._filled_groups()
        ]
        return groups + self.devices

    def host_traits(self) -> TraitFilter:
        """Until a group has resources, its traits bind the host."""
        filled = self._filled_groups()
        loose = (conditions for suffix, conditions in self.traits.items() if suffix not in filled)
        return TraitFilter.parse(condition for conditions in loose for condition in conditions)

    def _filled_groups(self) -> list[str]:
        filled = (suffix for suffix, amounts in self.amounts.items() if any(amounts.values()))
        return sorted(filter(None, filled), key=lambda suffix: (len(suffix), suffix))


def above_zero(amounts: Resources) -> Resources:
    return {name: amount for name, amount in sorted(amounts.items()) if amount}


def one_of(specs: Specs, key: str, allowed: Collection[str]) -> str | None:
    """The value of a spec that has a fixed set of them, if it is set."""
    value = specs.get(key)
    if value is not None and value not in allowed:
        raise Invalid(f"Expected {' or '.join(allowed)}, not {quoted(value)}.", field=(key,))
    return value


def is_true(value: str | None) -> bool:
    """As oslo reads a boolean: anything else is false."""
    return (value or "").strip().lower() in ("1", "t", "true", "on", "y", "yes")
