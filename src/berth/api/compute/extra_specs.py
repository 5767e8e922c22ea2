"""Between a Demand and Nova's way of writing it: sizes, and extra specs that amend them.

The Demand is the truth. What an admin wrote is kept only as its spelling, and is shown for as
long as it still means the same; after a change through another API it is derived afresh.
"""

import math
import re
from dataclasses import dataclass, field

import msgspec
from msgspec import Struct

from berth.model import limits, operators
from berth.model.demand import Demand, LabelCondition, Part, Resources, TraitFilter
from berth.model.errors import Invalid, TooLarge, at, did_you_mean, quoted
from berth.model.names import check_class, check_trait
from berth.model.records import Flavor

EXTRA_KEY = "nova"

_LABEL = "aggregate_instance_extra_specs"
_GROUPED = re.compile(r"(resources|trait|berth:any_trait)([a-zA-Z0-9_-]{0,64})(?::(.*))?")
_NAMESPACES = ("resources", "trait", "capabilities", _LABEL)
_BERTH_LABEL = "berth:label:"


class Spelling(Struct, frozen=True, omit_defaults=True):
    vcpus: int = 0
    ram: int = 0
    disk: int = 0
    ephemeral: int = 0
    swap: int = 0
    specs: dict[str, str] = {}

    def sizes(self) -> Resources:
        disk = self.disk + self.ephemeral + math.ceil(self.swap / 1024)
        return {"VCPU": self.vcpus, "MEMORY_MB": self.ram, "DISK_GB": disk}


def spelling_of(flavor: Flavor) -> Spelling:
    written = msgspec.convert(flavor.extra.get(EXTRA_KEY, {}), Spelling)
    if to_demand(written) == flavor.demand:
        return written
    inert = {key: value for key, value in written.specs.items() if not _Reader().read(key, value)}
    derived = derive(flavor.demand, inert)
    # A change of traits or labels alone leaves the sizes, swap and all, as they were written.
    zeros = {k: v for k, v in written.specs.items() if k.startswith("resources:") and v == "0"}
    same_sizes = msgspec.structs.replace(written, specs=zeros | derived.specs)
    return same_sizes if written.vcpus and to_demand(same_sizes) == flavor.demand else derived


def to_demand(spelling: Spelling) -> Demand:
    if len(spelling.specs) > limits.MAX_CONDITIONS:
        raise TooLarge(f"A flavor may have {limits.MAX_CONDITIONS} extra specs at most.")
    reader = _Reader()
    for key, value in spelling.specs.items():
        with at(key):
            reader.read(key, value)
    return reader.demand(spelling.sizes())


def derive(demand: Demand, inert: dict[str, str] | None = None) -> Spelling:
    totals, specs = demand.totals(), dict(inert or {})
    vcpus = totals.get("VCPU", 0) + totals.get("PCPU", 0)
    plain = Spelling(vcpus, totals.get("MEMORY_MB", 0), totals.get("DISK_GB", 0))
    sizes = plain.sizes()
    if "PCPU" in totals:
        del sizes["VCPU"]  # Nova takes a flavor's vCPUs to be those pinned ones.
    own = {name: n for name, n in demand.resources.items() if sizes.get(name) != n}
    for index, part in enumerate([Part(own, demand.traits), *demand.parts]):
        suffix, traits = index or "", part.traits
        specs |= {f"resources{suffix}:{name}": str(n) for name, n in part.resources.items()}
        specs |= {f"trait{suffix}:{name}": "required" for name in sorted(traits.required)}
        specs |= {f"trait{suffix}:{name}": "forbidden" for name in sorted(traits.forbidden)}
        if traits.any_of:
            sets = (",".join(sorted(names)) for names in traits.any_of)
            specs[f"berth:any_trait{suffix}"] = " ".join(sets)
    if len(demand.parts) > 1:
        specs["group_policy"] = "isolate" if demand.isolate else "none"
    specs |= dict(map(_label_spec, demand.labels))
    specs |= {f"capabilities:{path}": test for path, test in demand.capabilities}
    return msgspec.structs.replace(plain, specs=specs)


def _label_spec(label: LabelCondition) -> tuple[str, str]:
    values = sorted(label.values)
    test = label.test or (values[0] if len(values) == 1 else f"<or> {' <or> '.join(values)}")
    try:
        if _label(label.key, test) == label:
            return f"{_LABEL}:{label.key}", test
    except Invalid:
        pass  # The value reads as an operator.
    return _BERTH_LABEL + label.key, label.condition()


def _label(key: str, test: str) -> LabelCondition:
    operators.check_test(test)
    values = operators.choices(test)
    return LabelCondition(key, values or frozenset(), test=None if values else test)


@dataclass
class _Reader:
    """Groups are by suffix; the unnumbered one is under ""."""

    amounts: dict[str, Resources] = field(default_factory=dict)
    traits: dict[str, list[str]] = field(default_factory=dict)
    labels: dict[str, LabelCondition] = field(default_factory=dict)
    capabilities: dict[str, str] = field(default_factory=dict)
    isolate: bool = False

    def read(self, key: str, value: str) -> bool:
        """Take in one extra spec. False if it has no bearing on scheduling."""
        namespace, colon, name = key.partition(":")
        if (found := _GROUPED.fullmatch(key)) and colon:
            self._read_grouped(found[1], found[2], found[3] or "", value)
        elif key == "group_policy":
            self.isolate = _one_of(value, "isolate", "none") == "isolate"
        elif namespace == "capabilities" and colon:
            self.capabilities[name] = value
        elif namespace == _LABEL or key.startswith(_BERTH_LABEL):
            self._read_label(key, value)
        elif namespace == "berth":
            raise Invalid("Berth's own specs are berth:any_trait and berth:label:KEY.")
        elif colon and (advice := did_you_mean(namespace, _NAMESPACES)):
            raise Invalid(f"Nothing reads specs that start with {quoted(namespace)}.{advice}")
        else:
            return False
        return True

    def _read_grouped(self, kind: str, suffix: str, name: str, value: str) -> None:
        if kind == "resources":
            check_class(name, (), allow_new=True)
            if not re.fullmatch(r"[0-9]{1,10}", value) or int(value) > limits.MAX_AMOUNT:
                raise Invalid(f"Expected a number from 0 to {limits.MAX_AMOUNT:,}.")
            self.amounts.setdefault(suffix, {})[name] = int(value)
            return
        if kind != "trait":
            conditions = [f"in:{names}" for names in value.split()]
        elif suffix == "s":
            raise Invalid("Write trait:, not traits:, which would be a group with the suffix s.")
        else:
            check_trait(name, (), allow_new=True)
            conditions = ["!" * (_one_of(value, "required", "forbidden") == "forbidden") + name]
        self.traits.setdefault(suffix, []).extend(conditions)

    def _read_label(self, key: str, value: str) -> None:
        native = key.startswith(_BERTH_LABEL)
        name = key.removeprefix(_BERTH_LABEL) if native else key.partition(":")[2]
        if not name or not value or name in self.labels:
            raise Invalid("Give one condition for each metadata key, as PREFIX:KEY=VALUE.")
        self.labels[name] = LabelCondition.parse(name, value) if native else _label(name, value)

    def demand(self, sizes: Resources) -> Demand:
        # As in Nova, naming a class in any group takes it out of the flavor's own sizes.
        named = {name for amounts in self.amounts.values() for name in amounts}
        named |= {"VCPU"} if "PCPU" in named else set()
        own = {name: n for name, n in sizes.items() if name not in named} | self.amounts.get("", {})
        loose, parts = list(self.traits.get("", [])), []
        for suffix in sorted({*self.amounts, *self.traits} - {""}, key=lambda s: (len(s), s)):
            conditions = self.traits.get(suffix, [])
            if resources := _above_zero(self.amounts.get(suffix, {})):
                parts.append(Part(resources, TraitFilter.parse(conditions)))
            else:
                loose += conditions  # Until the group has resources, its traits bind the host.
        return Demand(
            _above_zero(own),
            TraitFilter.parse(loose),
            tuple(label for _, label in sorted(self.labels.items())),
            tuple(parts),
            self.isolate or len(parts) < 2,
            tuple(sorted(self.capabilities.items())),
        )


def _above_zero(amounts: Resources) -> Resources:
    return {name: amount for name, amount in sorted(amounts.items()) if amount}


def _one_of(value: str, *allowed: str) -> str:
    if value not in allowed:
        raise Invalid(f"Expected {' or '.join(allowed)}, not {quoted(value)}.")
    return value
