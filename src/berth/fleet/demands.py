"""From the words of a flavor or request to a checked Demand, and back."""

from collections.abc import Mapping

from berth.fleet.fleet import Fleet
from berth.fleet.index.capabilities import check_capability
from berth.model.demand import Demand, LabelCondition, Part, Preference, Resources, TraitFilter
from berth.model.errors import Invalid, at, did_you_mean, quoted
from berth.model.names import check_class, check_trait
from berth.model.records import HOST_SCOPE, CustomClass, CustomTrait
from berth.model.schema.specs import FlavorSpec, PartSpec, PreferSpec, Request


def read_demand(fleet: Fleet, spec: FlavorSpec | Request, base: Demand | None = None) -> Demand:
    """Lay a spec over `base`. A request's traits and labels add to it; a flavor's replace."""
    base = base or Demand()
    adding = isinstance(spec, Request)
    with at("resources"):
        resources = _resources(fleet, {**base.resources, **(spec.resources or {})})
    with at("traits"):
        keep = adding or spec.traits is None
        traits = _traits(fleet, spec.traits or [], base.traits if keep else TraitFilter())
    with at("labels"):
        labels = tuple(_label(k, str(v)) for k, v in sorted((spec.labels or {}).items()))
    if adding or spec.labels is None:
        labels = tuple(dict.fromkeys(base.labels + labels))
    if adding:
        check_label_keys(fleet, spec.labels or {})
    parts = base.parts
    if spec.parts is not None:
        parts = tuple(_part(fleet, index, part) for index, part in enumerate(spec.parts))
    if not resources and not parts:
        fix = "a flavor, resources or parts" if adding else "resources or parts"
        raise Invalid(f"{quoted(spec.name)} asks for nothing. Give it {fix}.")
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
    return Demand(resources, traits, labels, parts, isolate, capabilities, prefer)


def write_demand(name: str, demand: Demand) -> FlavorSpec:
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
    with at("labels"):
        labels = tuple(_label(key, str(value)) for key, value in sorted(spec.labels.items()))
    labels = tuple(dict.fromkeys(base.labels + labels))
    return Preference(traits, labels) if traits or labels else None


def _label(key: str, condition: str) -> LabelCondition:
    with at(key):
        if key == HOST_SCOPE:
            raise Invalid("`host` is a scope for groups, not a label. Give the hosts a label.")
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
        return Part(resources, _traits(fleet, spec.traits, TraitFilter()))


def _resources(fleet: Fleet, amounts: Resources) -> Resources:
    for name in amounts:
        with at(name):
            check_class(name, fleet.all(CustomClass))
    # Sorted, so that equal demands are decided and explained alike, however they were written.
    return {name: amount for name, amount in sorted(amounts.items()) if amount}


def _traits(fleet: Fleet, conditions: list[str], base: TraitFilter) -> TraitFilter:
    for index, condition in enumerate(conditions):
        with at(index):
            for name in sorted(TraitFilter.parse([condition]).names()):
                check_trait(name, fleet.all(CustomTrait))
    traits = base & TraitFilter.parse(conditions)
    for options in traits.wanted():
        if options <= traits.forbidden:
            raise Invalid(f"{', '.join(sorted(options))} is both required and forbidden.")
    return traits


def check_label_keys(fleet: Fleet, conditions: Mapping[str, object]) -> None:
    """A mistyped key in a `!` condition would otherwise pass every host in silence."""
    for key in sorted(conditions):
        if key == HOST_SCOPE or not (fleet.labels.has_key(key) or fleet.is_scope(key)):
            advice = did_you_mean(key, fleet.labels.keys())
            raise Invalid(f"No host has the label {quoted(key)}.{advice}", field=("labels", key))
