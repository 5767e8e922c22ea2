"""Nova's meaning of aggregates: hosts kept for some projects, traits, flavors or images."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from berth.fleet.fleet import Fleet
from berth.fleet.index.arrays import Mask
from berth.fleet.index.capabilities import Capabilities
from berth.fleet.nova.conditions import aggregate_condition, field_of
from berth.fleet.nova.hardware import TPM_SECRET, TPM_SECRET_TRAITS, TPM_VERSION
from berth.fleet.nova.images import IMAGE_SCOPE, QEMU_TYPES
from berth.fleet.nova.settings import nova_settings
from berth.model.demand import LabelCondition, label_items
from berth.model.errors import Invalid
from berth.model.nova_settings import (
    AGGREGATE_IMAGE_FILTER,
    AGGREGATE_SPECS_FILTER,
    FLAVOR_NAME_FILTER,
    IMAGE_FILTER,
    TENANT_FILTER,
)
from berth.model.records import Aggregate, Record
from berth.scheduler import wording
from berth.scheduler.request import Evaluation, ResolvedRequest, Restriction

_TENANT_KEY = "filter_tenant_id"


def nova_aggregates(evaluation: Evaluation) -> Iterator[Restriction]:
    """What the hosts' aggregates, and specs that only the hosts give meaning to, rule out."""
    fleet, request = evaluation.fleet, evaluation.request
    kept = fleet.derived(_KeptAggregatesCache).current()
    settings = nova_settings(fleet)
    if kept.by_project or settings.limit_tenants_to_placement_aggregate:
        yield from _by_project(fleet, request, kept)
    if kept.by_trait and settings.enable_isolated_aggregate_filtering:
        yield from _by_trait(fleet, request, kept)
    if FLAVOR_NAME_FILTER in (settings.enabled_filters or ()):
        yield _by_flavor_name(fleet, request)
    for key, value in request.demand.specs:
        if key.startswith(IMAGE_SCOPE):
            yield from _by_image(fleet, key.removeprefix(IMAGE_SCOPE), value)
        elif ":" not in key and field_of(key) is None:
            yield from _by_unscoped_spec(fleet, key, value)
        elif key == TPM_VERSION and TPM_SECRET not in dict(request.demand.specs):
            yield from _by_default_tpm_secret(fleet)


def named_projects(fleet: Fleet) -> Collection[str]:
    """The projects that some aggregate is kept for. This filter treats all others alike."""
    return fleet.derived(_KeptAggregatesCache).current().by_project.keys()


@dataclass
class _KeptAggregates:
    """The ids of the aggregates that name each project, and that require each trait."""

    by_project: dict[str, list[str]] = field(default_factory=dict)
    by_trait: dict[str, list[str]] = field(default_factory=dict)
    for_projects: set[str] = field(default_factory=set)


class _KeptAggregatesCache:
    """Saves each decision a pass over all aggregates."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._kept: _KeptAggregates | None = None
        fleet.watch(self._changed, Aggregate)

    def current(self) -> _KeptAggregates:
        if self._kept is None:
            kept = self._kept = _KeptAggregates()
            for aggregate in self._fleet.all(Aggregate).values():
                for key, value in aggregate.metadata.items():
                    if key.startswith(_TENANT_KEY):
                        kept.for_projects.add(aggregate.id)
                        for project in label_items(value):
                            kept.by_project.setdefault(project, []).append(aggregate.id)
                    elif key.startswith("trait:") and value == "required":
                        kept.by_trait.setdefault(key[6:], []).append(aggregate.id)
        return self._kept

    def _changed(self, old: Record | None, new: Record | None) -> None:
        self._kept = None


def _by_project(
    fleet: Fleet, request: ResolvedRequest, kept: _KeptAggregates
) -> Iterator[Restriction]:
    settings = nova_settings(fleet)
    own = kept.by_project.get(request.project, [])
    in_own = fleet.columns.in_any(own)
    if settings.may_run(TENANT_FILTER):
        passes = in_own | ~fleet.columns.in_any(kept.for_projects)
        yield Restriction("labels", passes, wording.being("kept for other projects"))
    required = own or settings.placement_aggregate_required_for_tenants
    if settings.limit_tenants_to_placement_aggregate and required:
        yield Restriction("labels", in_own, wording.being("outside the project's aggregates"))


def _by_trait(
    fleet: Fleet, request: ResolvedRequest, kept: _KeptAggregates
) -> Iterator[Restriction]:
    demand = request.demand
    asked = demand.traits.required.union(*(part.traits.required for part in demand.parts))
    for trait in sorted(kept.by_trait.keys() - asked):
        phrase = wording.being(f"kept for servers that require {trait}")
        yield Restriction("labels", ~fleet.columns.in_any(kept.by_trait[trait]), phrase)


def _by_flavor_name(fleet: Fleet, request: ResolvedRequest) -> Restriction:
    passes = _unless_other(fleet, "instance_type", request.flavor.name if request.flavor else "")
    return Restriction("labels", passes, wording.being("kept for other flavors"))


def _by_image(fleet: Fleet, name: str, value: str) -> Iterator[Restriction]:
    settings = nova_settings(fleet)
    if settings.may_run(AGGREGATE_IMAGE_FILTER) and fleet.labels.has_key(name):
        phrase = wording.being(f"kept for images with another {name}")
        yield Restriction("labels", _unless_other(fleet, name, value), phrase)
    if name == "img_hv_type" and value.lower() in QEMU_TYPES and settings.may_run(IMAGE_FILTER):
        others = fleet.derived(Capabilities).matches("hypervisor_type", "s!= QEMU")
        yield Restriction("traits", ~others, wording.lacking("the image's hypervisor, QEMU"))


def _unless_other(fleet: Fleet, key: str, value: str) -> Mask:
    """The hosts that have this value for a label, or none at all."""
    labelled = LabelCondition(key, frozenset(fleet.labels.values(key)))
    wanted = LabelCondition(key, frozenset([value]))
    return fleet.labels.matches(wanted) | ~fleet.labels.matches(labelled)


def _by_unscoped_spec(fleet: Fleet, key: str, test: str) -> Iterator[Restriction]:
    """Unless Berth knows Nova's filters, a key that no aggregate has is taken for a mere note."""
    filters = nova_settings(fleet).enabled_filters
    if fleet.labels.has_key(key) if filters is None else AGGREGATE_SPECS_FILTER in filters:
        try:
            condition = aggregate_condition(key, test)
        except Invalid:  # It only looks like a test.
            condition = LabelCondition(key, frozenset([test]))
        phrase = wording.lacking(f"the label {key}={test}")
        yield Restriction("labels", fleet.labels.matches(condition), phrase)


def _by_default_tpm_secret(fleet: Fleet) -> Iterator[Restriction]:
    """A Nova too old to report how it keeps a TPM's secret does not ask for the trait either."""
    if fleet.columns.has_any(TPM_SECRET_TRAITS.values()).any():
        trait = TPM_SECRET_TRAITS["user"]
        yield Restriction("traits", fleet.columns.has_any([trait]), wording.lacking(trait))
