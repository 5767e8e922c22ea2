"""Applying a fleet file, and writing the fleet out as one."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter
from typing import Any, TypeVar

from msgspec.structs import asdict

from berth.fleet.demands import write_demand
from berth.fleet.edits.flavors import apply_flavor
from berth.fleet.edits.groups import apply_group, declare_scope
from berth.fleet.edits.hosts import apply_provider
from berth.fleet.fleet import Fleet
from berth.fleet.transaction import Transaction
from berth.model.errors import FieldPath, Invalid, at, quoted
from berth.model.records import Flavor, Group, Inventory, Provider, Record, Scope
from berth.model.schema.specs import (
    FlavorSpec,
    FleetSpec,
    GroupSpec,
    HostSpec,
    InventorySpec,
    ProviderSpec,
    RuleSpec,
)
from berth.model.schema.views import Applied, Tally

_Spec = TypeVar("_Spec", HostSpec, FlavorSpec, GroupSpec)
_KINDS: dict[str, type[Record]] = {"hosts": Provider, "flavors": Flavor, "groups": Group}
_by_number = attrgetter("number")


def apply_fleet(tx: Transaction, spec: FleetSpec, project: str, user: str) -> Applied:
    """Create or update what the file names. Its groups belong to `project`."""
    fleet = tx.fleet

    def apply_all(section: str, specs: Sequence[_Spec], apply: Callable[[_Spec], object]) -> Tally:
        _check_unique(section, specs)
        tally: Counter[str] = Counter()
        for index, item in enumerate(specs):
            mark, known = tx.mark(), fleet.named(_KINDS[section], item.name)
            existed = any(getattr(record, "project", project) == project for record in known)
            with at(section, index):
                apply(item)
            changed = "updated" if existed else "created"
            tally["unchanged" if tx.mark() == mark else changed] += 1
        return Tally(**tally)

    hosts = apply_all("hosts", spec.hosts, lambda host: apply_provider(tx, host))
    for index, key in enumerate(spec.scopes):
        if not fleet.is_scope(key):
            with at("scopes", index):
                declare_scope(tx, key)
    flavors = apply_all("flavors", spec.flavors, lambda flavor: apply_flavor(tx, flavor))
    groups = apply_all("groups", spec.groups, lambda group: apply_group(tx, group, project, user))
    return Applied(hosts, flavors, groups)


def export_fleet(fleet: Fleet, project: str) -> FleetSpec:
    """Hosts, scopes, flavors and the project's groups, in creation order."""
    roots = (p for p in fleet.columns.providers if p is not None and p.parent is None)
    flavors = sorted(fleet.all(Flavor).values(), key=_by_number)
    groups = sorted((g for g in fleet.all(Group).values() if g.project == project), key=_by_number)
    return FleetSpec(
        [HostSpec(**_provider_fields(fleet, p), labels=_single_labels(fleet, p)) for p in roots],
        [key for key in sorted(fleet.all(Scope)) if fleet.labels.in_use(key)],
        [write_demand(flavor.name, flavor.demand) for flavor in flavors],
        [GroupSpec(g.name, [RuleSpec(**asdict(rule)) for rule in g.rules]) for g in groups],
    )


def _check_unique(section: str, specs: Sequence[ProviderSpec | FlavorSpec | GroupSpec]) -> None:
    seen = set()
    for path, name in _names((section,), specs):
        if name in seen:
            message = f"{quoted(name)} is named twice. Merge the two entries, or rename one."
            raise Invalid(message, field=(*path, "name"))
        seen.add(name)


def _names(
    path: FieldPath, specs: Sequence[ProviderSpec | FlavorSpec | GroupSpec]
) -> Iterator[tuple[FieldPath, str]]:
    for index, spec in enumerate(specs):
        yield (*path, index), spec.name
        if isinstance(spec, ProviderSpec) and spec.children:
            yield from _names((*path, index, "children"), spec.children)


def _provider_fields(fleet: Fleet, provider: Provider) -> dict[str, Any]:
    children = map(fleet.columns.provider, sorted(fleet.columns.children.get(provider.id, ())))
    return {
        "name": provider.name,
        "resources": {name: _amount(value) for name, value in provider.inventories.items()},
        "traits": sorted(provider.traits) or None,
        "children": [ProviderSpec(**_provider_fields(fleet, child)) for child in children],
    }


def _amount(inventory: Inventory) -> int | InventorySpec:
    usual = asdict(Inventory(inventory.total))
    terms = {name: value for name, value in asdict(inventory).items() if value != usual[name]}
    return InventorySpec(inventory.total, **terms) if terms else inventory.total


def _single_labels(fleet: Fleet, host: Provider) -> dict[str, str | int | None]:
    """A file cannot give a key two values. Leaving such a key out leaves it alone on apply."""
    labels = sorted(fleet.labels.of(host).items())
    single = ((key, min(values)) for key, values in labels if len(values) == 1)
    return {key: value for key, value in single if key.strip() and value.strip()}
