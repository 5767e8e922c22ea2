"""Applying a fleet file, and writing the fleet out as one."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from operator import attrgetter
from typing import Any, TypeVar

from msgspec.structs import asdict, replace

from berth.fleet.demands import as_written, write_demand
from berth.fleet.edits.flavors import apply_flavor
from berth.fleet.edits.groups import apply_group, declare_scope
from berth.fleet.edits.hosts import apply_provider
from berth.fleet.edits.inventory import contradiction
from berth.fleet.edits.nova_settings import configure_nova
from berth.fleet.edits.reconcile import Reconciler
from berth.fleet.edits.spare import keep_spare
from berth.fleet.fleet import Fleet
from berth.fleet.nova.settings import nova_settings
from berth.fleet.numa.layouts import layout_specs
from berth.fleet.server_entries import record_servers, server_entries
from berth.fleet.transaction import Transaction
from berth.model.errors import FieldPath, Invalid, at, quoted
from berth.model.nova_settings import NovaSettings
from berth.model.prose import some_of
from berth.model.records import (
    Flavor,
    Group,
    Inventory,
    Outage,
    Provider,
    Record,
    Scope,
    Server,
    SpareScope,
)
from berth.model.schema.specs import (
    FlavorSpec,
    FleetSpec,
    GroupSpec,
    HostSpec,
    InventorySpec,
    ProviderSpec,
    RuleSpec,
)
from berth.model.schema.views import Applied

_Spec = TypeVar("_Spec", HostSpec, FlavorSpec, GroupSpec)
_Named = ProviderSpec | FlavorSpec | GroupSpec
_KINDS: dict[str, type[Record]] = {"hosts": Provider, "flavors": Flavor, "groups": Group}
_by_number = attrgetter("number")


def apply_fleet(
    tx: Transaction, spec: FleetSpec, project: str, user: str, source: str | None = None
) -> Applied:
    """Create or update what the file names. `project` owns the groups and servers that name none.

    With a `source`, what that source gave before and the file no longer names is removed.
    """
    fleet, reconciler = tx.fleet, Reconciler(tx, source)
    named: defaultdict[type[Record], set[str]] = defaultdict(set)

    def apply_all(section: str, specs: Sequence[_Spec], apply: Callable[[_Spec], object]) -> None:
        kind = _KINDS[section]

        def records_of(name: str, owner: str) -> list[Any]:
            found = fleet.named(kind, name)
            return [record for record in found if getattr(record, "project", owner) == owner]

        def write(item: _Spec) -> None:
            apply(item)
            for _, (owner, name) in _names((), [item], project) if source else ():
                for record in records_of(name, owner):
                    reconciler.put(replace(record, source=source))
                    named[kind].add(record.id)

        _check_unique(section, specs, project)
        for index, item in enumerate(specs):
            with at(section, index):
                existed = bool(records_of(item.name, _owner(item, project)))
                reconciler.count(kind, existed, partial(write, item))

    if spec.nova is not None:
        with at("nova"):
            configure_nova(tx, spec.nova)
    apply_all("hosts", spec.hosts, lambda host: apply_provider(tx, host))
    _apply_scopes(tx, spec)
    apply_all("flavors", spec.flavors, lambda flavor: apply_flavor(tx, flavor))
    apply_all("groups", spec.groups, lambda g: apply_group(tx, g, _owner(g, project), user))
    named[Server] = record_servers(reconciler, spec.servers, project, user)
    kind: Any
    for kind in (Server, Group, Flavor, Provider):
        reconciler.remove(kind, [i for i in reconciler.owned(kind) if i not in named[kind]])
    _warn_of_empty_hosts(reconciler, spec.hosts)
    if spec.servers:
        _warn_of_overfull_hosts(reconciler)
    return reconciler.finish()


def _apply_scopes(tx: Transaction, spec: FleetSpec) -> None:
    for index, key in enumerate(spec.scopes):
        if not tx.fleet.is_scope(key):
            with at("scopes", index):
                declare_scope(tx, key)
    if spec.keep_spare is not None:
        with at("keep_spare"):
            keep_spare(tx, spec.keep_spare)


def export_fleet(
    fleet: Fleet, project: str, *, servers: bool = False, spell_out_specs: bool = False
) -> FleetSpec:
    """Hosts, scopes, flavors and the project's groups, in creation order.

    With `servers`, every project's servers and groups, and which hosts are marked down. With
    `spell_out_specs`, a flavor has what its extra specs imply in place of the specs.
    """
    write_flavor = write_demand if spell_out_specs else partial(as_written, fleet)
    roots = (p for p in fleet.columns.providers if p is not None and p.parent is None)
    flavors = sorted(fleet.all(Flavor).values(), key=_by_number)
    groups = (g for g in fleet.all(Group).values() if servers or g.project == project)
    return FleetSpec(
        [_host_spec(fleet, host, with_state=servers) for host in roots],
        [key for key in sorted(fleet.all(Scope)) if fleet.labels.in_use(key)],
        [write_flavor(flavor.name, flavor.demand) for flavor in flavors],
        [_group_spec(group, project) for group in sorted(groups, key=_by_number)],
        server_entries(fleet, project) if servers else [],
        None if nova_settings(fleet) == NovaSettings() else nova_settings(fleet),
        sorted(fleet.all(SpareScope)) or None,
    )


def _host_spec(fleet: Fleet, host: Provider, *, with_state: bool) -> HostSpec:
    outage = fleet.all(Outage).get(host.id)
    down = True if with_state and outage and outage.forced else None
    return HostSpec(
        **_provider_fields(fleet, host),
        labels=_single_labels(fleet, host),
        down=down,
        numa=layout_specs(fleet, host.id) or None,
    )


def _group_spec(group: Group, project: str) -> GroupSpec:
    rules = [RuleSpec(**asdict(rule)) for rule in group.rules]
    return GroupSpec(group.name, rules, None if group.project == project else group.project)


def _warn_of_empty_hosts(reconciler: Reconciler, hosts: Sequence[HostSpec]) -> None:
    fleet, empty = reconciler.fleet, []
    for host in hosts:
        tree = fleet.columns.subtree(fleet.columns.rows[fleet.named(Provider, host.name)[0].id])
        if not any(
            i.capacity for row in tree for i in fleet.columns.provider(row).inventories.values()
        ):
            empty.append(host.name)
    if empty:
        reconciler.warn(
            f"Nothing can be booked on {some_of(empty)}: no resources are given. "
            "Add some, such as VCPU and MEMORY_MB."
        )


def _warn_of_overfull_hosts(reconciler: Reconciler) -> None:
    columns = reconciler.fleet.columns
    for name, stock in sorted(columns.stocks.items()):
        if over := (stock.free[: len(columns)] < 0).nonzero()[0].tolist():
            reconciler.warn(
                f"More {name} is in use than there is capacity on "
                f"{some_of([columns.provider(row).name for row in over])}. "
                "If that is meant, give the hosts an allocation ratio."
            )


def _owner(spec: _Named, project: str) -> str:
    return getattr(spec, "project", None) or project


def _check_unique(section: str, specs: Sequence[_Named], project: str) -> None:
    seen = set()
    for path, key in _names((section,), specs, project):
        if key in seen:
            message = f"{quoted(key[1])} is named twice. Merge the two entries, or rename one."
            raise Invalid(message, field=(*path, "name"))
        seen.add(key)


def _names(
    path: FieldPath, specs: Sequence[_Named], project: str
) -> Iterator[tuple[FieldPath, tuple[str, str]]]:
    """The place of each entry and of its children, with its project and name."""
    for index, spec in enumerate(specs):
        yield (*path, index), (_owner(spec, project), spec.name)
        if isinstance(spec, ProviderSpec) and spec.children:
            yield from _names((*path, index, "children"), spec.children, project)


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
    unchecked = contradiction(inventory) is not None
    return (
        InventorySpec(inventory.total, **terms, unchecked=unchecked) if terms else inventory.total
    )


def _single_labels(fleet: Fleet, host: Provider) -> dict[str, str | int | None]:
    """A file cannot give a key two values. Leaving such a key out leaves it alone on apply."""
    labels = sorted(fleet.labels.of(host).items())
    single = ((key, min(values)) for key, values in labels if len(values) == 1)
    return {key: value for key, value in single if key.strip() and value.strip()}
