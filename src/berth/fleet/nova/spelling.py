"""From a Demand back to Nova's way of writing it: sizes, and extra specs that amend them.

The Demand is the truth. What an admin wrote is kept only as its spelling, and is shown for as
long as it still means the same; after a change through another API it is derived afresh.
"""

import msgspec
from msgspec.structs import replace

from berth.fleet.nova.conditions import (
    AGGREGATE_SCOPE,
    BERTH_LABEL,
    GROUP_POLICY,
    aggregate_condition,
    field_of,
)
from berth.fleet.nova.flavors import EXTRA_KEY, NovaFlavor, found_demand
from berth.fleet.nova.specs import bears_on_scheduling, without_specs
from berth.model.demand import Demand, LabelCondition, Part
from berth.model.errors import Invalid
from berth.model.nova_settings import NovaSettings
from berth.model.records import Flavor


def spelling_of(flavor: Flavor, settings: NovaSettings) -> NovaFlavor:
    """The flavor as Nova's API shows it."""
    written = msgspec.convert(flavor.extra.get(EXTRA_KEY, {}), NovaFlavor)
    demand = replace(flavor.demand, prefer=None)  # Nova has no word for it.
    if demand == found_demand(written, settings) or _is_as_first_stored(demand, written, settings):
        return written
    inert = {key: value for key, value in written.specs.items() if not bears_on_scheduling(key)}
    derived = derive(demand, settings)
    derived = replace(derived, specs=inert | derived.specs)
    # A change of traits or labels alone leaves the sizes, swap and all, as they were written.
    zeros = {k: v for k, v in written.specs.items() if k.startswith("resources:") and v == "0"}
    same_sizes = replace(written, specs=zeros | derived.specs)
    return same_sizes if written.vcpus and found_demand(same_sizes, settings) == demand else derived


def derive(demand: Demand, settings: NovaSettings) -> NovaFlavor:
    """A flavor of Nova's that means this demand."""
    kept = {key: value for key, value in demand.specs if not field_of(key)}
    plain = without_specs(replace(demand, specs=tuple(kept.items())), settings)
    totals, specs = plain.totals(), dict[str, str]()
    vcpus = totals.get("VCPU", 0) + totals.get("PCPU", 0)
    flavor = NovaFlavor(vcpus, totals.get("MEMORY_MB", 0), totals.get("DISK_GB", 0))
    sizes = flavor.sizes()
    if "PCPU" in totals:
        del sizes["VCPU"]  # Nova takes a flavor's vCPUs to be those pinned ones.
    own = {name: n for name, n in plain.resources.items() if sizes.get(name) != n}
    for index, part in enumerate([Part(own, plain.traits), *plain.parts]):
        specs |= _group_specs(str(index or ""), part)
    if len(demand.parts) > 1:
        specs[GROUP_POLICY] = "isolate" if demand.isolate else "none"
    specs |= dict(map(_label_spec, plain.labels))
    specs |= {f"capabilities:{path}": test for path, test in plain.capabilities}
    return replace(flavor, specs=kept | specs)


def _is_as_first_stored(demand: Demand, written: NovaFlavor, settings: NovaSettings) -> bool:
    """Format 1 read only the specs that have a field, and its flavors stay so until edited."""
    read = {key: value for key, value in written.specs.items() if field_of(key)}
    meant = found_demand(replace(written, specs=read), settings)
    return demand == replace(meant, specs=(), unverified=(), numa=None)


def _group_specs(suffix: str, part: Part) -> dict[str, str]:
    traits = part.traits
    specs = {f"resources{suffix}:{name}": str(n) for name, n in part.resources.items()}
    specs |= {f"trait{suffix}:{name}": "required" for name in sorted(traits.required)}
    specs |= {f"trait{suffix}:{name}": "forbidden" for name in sorted(traits.forbidden)}
    if traits.any_of:
        sets = (",".join(sorted(names)) for names in traits.any_of)
        specs[f"berth:any_trait{suffix}"] = " ".join(sets)
    return specs


def _label_spec(label: LabelCondition) -> tuple[str, str]:
    values = sorted(label.values)
    test = label.test or (values[0] if len(values) == 1 else f"<or> {' <or> '.join(values)}")
    try:
        if aggregate_condition(label.key, test) == label:
            return f"{AGGREGATE_SCOPE}:{label.key}", test
    except Invalid:
        pass  # The value reads as an operator.
    return BERTH_LABEL + label.key, label.condition()
