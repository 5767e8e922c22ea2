"""From the words of a flavor or request to a checked Demand, and back."""

from collections.abc import Mapping

from msgspec.structs import replace

from berth.fleet.fleet import Fleet
from berth.fleet.index.capabilities import check_capability
from berth.fleet.nova.conditions import field_of
from berth.fleet.nova.settings import nova_settings
from berth.fleet.nova.specs import with_specs, without_specs
from berth.model.demand import (
    ANY_TRAITS,
    Demand,
    LabelCondition,
    Part,
    Preference,
    Resources,
    TraitFilter,
)
from berth.model.errors import Invalid, at, did_you_mean, quoted
from berth.model.names import STANDARD_CLASSES, STANDARD_TRAITS, check_class, check_trait
from berth.model.records import HOST_SCOPE, CustomClass, CustomTrait
from berth.model.schema.specs import FlavorSpec, PartSpec, PreferSpec, Request

_HOST_IS_NO_LABEL = "`host` is a scope for groups, not a label. Give the hosts a label."


def read_demand(fleet: Fleet, spec: FlavorSpec | Request, base: Demand | None = None) -> Demand:
    """Lay a spec over `base`. A request's conditions and specs add to it; a flavor's replace."""
    base = base or Demand()
    resized = spec.resources or spec.parts is not None
    if not spec.specs and not (base.specs and (resized or isinstance(spec, FlavorSpec))):
        return _checked_size(spec, _read_fields(fleet, spec, base))
    settings = nova_settings(fleet)
    plain = without_specs(base, settings)
    if "PCPU" in (spec.resources or {}) and "VCPU" not in base.resources:
        # The pinned CPUs that the flavor shows are the ones being overridden.
        plain = replace(plain, resources=plain.resources | {"VCPU": 0})
    plain = _read_fields(fleet, spec, plain)
    with at("specs"):
        demand = with_specs(plain, specs_after(spec, base), settings)
        check_demand(fleet, demand)
    return _checked_size(spec, demand)


def specs_after(spec: FlavorSpec | Request, base: Demand | None) -> dict[str, str]:
    """The extra specs that hold once `spec` is laid over `base`. A field that it gives wins."""
    given = {
        key: str(value).lower() if isinstance(value, bool) else str(value)
        for key, value in (spec.specs or {}).items()
    }
    if base is None or (isinstance(spec, FlavorSpec) and spec.specs is not None):
        return given
    return {key: value for key, value in base.specs if not _overrides(spec, key)} | given


def check_demand(fleet: Fleet, demand: Demand) -> None:
    """Refuse unknown names and contradictions in a demand that was not read from its fields."""
    for part in Part(demand.resources, demand.traits), *demand.parts:
        for name in part.resources:
            check_class(name, fleet.all(CustomClass))
        for name in sorted(part.traits.names()):
            check_trait(name, fleet.all(CustomTrait))
        _satisfiable(part.traits)
    if any(label.key == HOST_SCOPE for label in demand.labels):
        raise Invalid(_HOST_IS_NO_LABEL)


def _overrides(spec: FlavorSpec | Request, key: str) -> bool:
    field = field_of(key)
    if field == "resources":
        return key.removeprefix("resources:") in (spec.resources or {})
    if field is None or (isinstance(spec, Request) and field != "parts"):
        return False
    return getattr(spec, field) is not None


def _checked_size(spec: FlavorSpec | Request, demand: Demand) -> Demand:
    if not demand.resources and not demand.parts:
        fix = "a flavor, resources or parts" if isinstance(spec, Request) else "resources or parts"
        raise Invalid(f"{quoted(spec.name)} asks for nothing. Give it {fix}.")
    return demand


def _read_fields(fleet: Fleet, spec: FlavorSpec | Request, base: Demand) -> Demand:
    adding = isinstance(spec, Request)
    with at("resources"):
        resources = _resources(fleet, base.resources | (spec.resources or {}))
    traits = base.traits if adding or spec.traits is None else ANY_TRAITS
    if spec.traits or traits.forbidden:
        with at("traits"):
            traits = _traits(fleet, spec.traits or [], traits)
    labels = base.labels if adding or spec.labels is None else ()
    if spec.labels:
        labels = _labels(spec.labels, labels)
        if adding:
            check_label_keys(fleet, spec.labels)
    parts = base.parts
    if spec.parts is not None:
        parts = tuple(_part(fleet, index, part) for index, part in enumerate(spec.parts))
    isolate, capabilities = base.isolate or spec.parts is not None, base.capabilities
    if isinstance(spec, FlavorSpec):
        isolate = isolate if spec.isolate is None else spec.isolate
        if spec.capabilities is not None:
            capabilities = _capabilities(spec.capabilities)
    prefer = base.prefer
    if spec.prefer is not None:
        with at("prefer"):
            prefer = _preference(fleet, spec.prefer, prefer if adding else None)
            if adding:
                check_label_keys(fleet, spec.prefer.labels)
    return replace(
        base,
        resources=resources,
        traits=traits,
        labels=labels,
        parts=parts,
        isolate=isolate,
        capabilities=capabilities,
        prefer=prefer,
    )


def as_written(fleet: Fleet, name: str, demand: Demand) -> FlavorSpec:
    """The inverse of `read_demand`, for files: the specs, and what they do not imply."""
    spec = write_demand(name, without_specs(demand, nova_settings(fleet)))
    return replace(spec, specs=dict(demand.specs) or None)


def write_demand(name: str, demand: Demand) -> FlavorSpec:
    """A demand's fields in words, what its specs imply included."""
    return FlavorSpec(
        name,
        dict(demand.resources) or None,
        demand.traits.conditions() or None,
        {label.key: label.condition() for label in demand.labels} or None,
        [PartSpec(dict(p.resources), p.traits.conditions()) for p in demand.parts] or None,
        None if demand.isolate else False,
        dict(demand.capabilities) or None,
        None
        if demand.prefer is None
        else PreferSpec(
            demand.prefer.traits.conditions(),
            {label.key: label.condition() for label in demand.prefer.labels},
        ),
    )


def _preference(fleet: Fleet, spec: PreferSpec, base: Preference | None) -> Preference | None:
    base = base or Preference()
    with at("traits"):
        traits = _traits(fleet, spec.traits, base.traits)
    labels = _labels(spec.labels, base.labels)
    return Preference(traits, labels) if traits or labels else None


def _labels(
    conditions: Mapping[str, object], base: tuple[LabelCondition, ...]
) -> tuple[LabelCondition, ...]:
    with at("labels"):
        more = [_label(key, str(conditions[key])) for key in sorted(conditions)]
    return tuple(dict.fromkeys([*base, *more]))


def _label(key: str, condition: str) -> LabelCondition:
    with at(key):
        if key == HOST_SCOPE:
            raise Invalid(_HOST_IS_NO_LABEL)
        return LabelCondition.parse(key, condition)


def _capabilities(tests: dict[str, str]) -> tuple[tuple[str, str], ...]:
    for path, test in tests.items():
        with at("capabilities", path):
            check_capability(path, test)
    return tuple(sorted(tests.items()))


def _part(fleet: Fleet, index: int, spec: PartSpec) -> Part:
    with at("parts", index, "resources"):
        resources = _resources(fleet, spec.resources)
        if not resources:
            raise Invalid("A part needs at least one amount above 0.")
    with at("parts", index, "traits"):
        return Part(resources, _traits(fleet, spec.traits, ANY_TRAITS))


def _resources(fleet: Fleet, amounts: Resources) -> Resources:
    for name in amounts:
        if name not in STANDARD_CLASSES:
            with at(name):
                check_class(name, fleet.all(CustomClass))
    # Sorted, so that equal demands are decided and explained alike, however they were written.
    return {name: amount for name, amount in sorted(amounts.items()) if amount}


def _traits(fleet: Fleet, conditions: list[str], base: TraitFilter) -> TraitFilter:
    traits = TraitFilter.parse(conditions)
    if not traits.names() <= STANDARD_TRAITS:
        for index, condition in enumerate(conditions):
            with at(index):
                for name in sorted(TraitFilter.parse([condition]).names()):
                    check_trait(name, fleet.all(CustomTrait))
    return _satisfiable(base & traits if base else traits)


def _satisfiable(traits: TraitFilter) -> TraitFilter:
    for options in traits.wanted() if traits.forbidden else ():
        if options <= traits.forbidden:
            raise Invalid(f"{', '.join(sorted(options))} is both required and forbidden.")
    return traits


def check_label_keys(fleet: Fleet, conditions: Mapping[str, object]) -> None:
    """A mistyped key in a `!` condition would otherwise pass every host in silence."""
    for key in sorted(conditions):
        if key == HOST_SCOPE or not (fleet.labels.has_key(key) or fleet.is_scope(key)):
            advice = did_you_mean(key, fleet.labels.keys())
            raise Invalid(f"No host has the label {quoted(key)}.{advice}", field=("labels", key))
