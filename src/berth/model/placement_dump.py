"""Everything that a Placement service stores, as one value to copy or compare."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from berth.model.errors import Invalid
from berth.model.limits import MAX_NAME, MAX_PROVIDER_NAME
from berth.model.records import Allocations, Inventory

_Name = Annotated[str, Meta(min_length=1, max_length=MAX_NAME)]
_Generation = Annotated[int, Meta(ge=0, lt=2**62)]


class ProviderEntry(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    name: Annotated[str, Meta(min_length=1, max_length=MAX_PROVIDER_NAME)]
    parent: str | None = None
    generation: _Generation = 0
    inventories: dict[str, Inventory] = {}
    traits: frozenset[str] = frozenset()
    aggregates: frozenset[str] = frozenset()


class ConsumerEntry(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    project: _Name
    user: _Name
    allocations: Allocations
    generation: _Generation = 1
    consumer_type: _Name | None = None


class PlacementDump(Struct, frozen=True, forbid_unknown_fields=True):
    """`classes` and `traits` are the custom ones. Providers and consumers are keyed by UUID."""

    classes: tuple[str, ...] = ()
    traits: tuple[str, ...] = ()
    providers: dict[str, ProviderEntry] = {}
    consumers: dict[str, ConsumerEntry] = {}

    def layers(self) -> list[list[str]]:
        """The roots, then their children, and so on."""
        children: dict[str | None, list[str]] = {}
        for uuid, provider in self.providers.items():
            children.setdefault(provider.parent, []).append(uuid)
        layers = [children.pop(None, [])]
        while layer := [child for uuid in layers[-1] for child in children.pop(uuid, ())]:
            layers.append(layer)
        for parent, (uuid, *_) in children.items():
            raise Invalid(
                f"The parent {parent} of provider {uuid} is missing, or is part of a loop."
            )
        return layers


class DumpDifference(Struct, frozen=True):
    subject: str
    source: str
    copy: str


def differences(
    source: PlacementDump, copy: PlacementDump, *, generations: bool
) -> list[DumpDifference]:
    ignored = () if generations else ("generation",)
    sides = (
        ("resource class", dict.fromkeys(source.classes), dict.fromkeys(copy.classes)),
        ("trait", dict.fromkeys(source.traits), dict.fromkeys(copy.traits)),
        ("provider", source.providers, copy.providers),
        ("consumer", source.consumers, copy.consumers),
    )
    return [found for noun, one, other in sides for found in _compare(noun, one, other, ignored)]


def _compare(
    noun: str, source: Mapping[str, Any], copy: Mapping[str, Any], ignored: tuple[str, ...]
) -> Iterator[DumpDifference]:
    for key in {**source, **copy}:
        if key not in copy:
            yield DumpDifference(f"{noun} {key}", "present", "missing")
        elif key not in source:
            yield DumpDifference(f"{noun} {key}", "missing", "present")
        elif source[key] != copy[key]:
            for field in source[key].__struct_fields__:
                one, other = getattr(source[key], field), getattr(copy[key], field)
                if one != other and field not in ignored:
                    yield DumpDifference(f"{noun} {key}: {field}", _show(one), _show(other))


def _show(value: object) -> str:
    return msgspec.json.encode(value, order="sorted").decode()
