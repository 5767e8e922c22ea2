"""Which hosts meet conditions on their labels and traits."""

from collections.abc import Iterable

from berth.fleet.demands import check_label_keys
from berth.fleet.fleet import Fleet
from berth.fleet.index.arrays import Mask
from berth.model.demand import LabelCondition, TraitFilter
from berth.model.errors import Invalid, quoted
from berth.model.names import check_trait
from berth.model.records import CustomTrait


def hosts_meeting(fleet: Fleet, labels: Iterable[str], traits: Iterable[str]) -> Mask:
    """Each label is KEY=CONDITION. A trait counts anywhere in a host's tree."""
    columns, wanted = fleet.columns, TraitFilter.parse(traits)
    for name in sorted(wanted.names()):
        check_trait(name, fleet.all(CustomTrait))
    found = columns.trees_matching(wanted)
    for label in labels:
        key, equals, condition = label.partition("=")
        if not equals:
            raise Invalid(f"Write a label as KEY=VALUE, not {quoted(label)}.")
        check_label_keys(fleet, {key: condition})
        found &= fleet.labels.matches(LabelCondition.parse(key, condition))
    return found
