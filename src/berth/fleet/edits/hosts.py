"""Creating, changing and deleting hosts."""

from typing import Any
from uuid import uuid4

from msgspec.structs import replace

from berth.fleet.edits.inventory import check_inventory, contradiction
from berth.fleet.edits.vocabulary import declare_class, declare_trait
from berth.fleet.fleet import Fleet
from berth.fleet.numa.layouts import implied_traits, layout_specs, set_layout
from berth.fleet.transaction import Transaction
from berth.model.errors import Conflict, Invalid, at, quoted
from berth.model.names import DISABLED
from berth.model.records import HOST_SCOPE, ZONE, Aggregate, Inventory, Outage, Provider
from berth.model.schema.specs import HostSpec, InventorySpec, ProviderSpec

_BY_FILE = "file"  # The source of an outage that a fleet file declared.


def update_provider(tx: Transaction, provider: Provider, **fields: Any) -> Provider:
    """Change some fields and raise the generation, unless they are so already."""
    changed = replace(provider, **fields)
    if changed == provider:
        return provider
    if DISABLED not in changed.traits:
        changed = replace(changed, disabled_reason=None, disabled_by_file=False)
    changed = replace(changed, generation=provider.generation + 1, updated_at=tx.now)
    tx.put(changed)
    return changed


def set_enabled(
    tx: Transaction, host: Provider, enabled: bool, reason: str | None = None
) -> Provider:
    traits = host.traits - {DISABLED} if enabled else host.traits | {DISABLED}
    reason = None if enabled else reason
    return update_provider(tx, host, traits=traits, disabled_reason=reason, disabled_by_file=False)


def set_down(tx: Transaction, host: Provider, down: bool) -> None:
    """Mark a host dead or alive. If its agent stays silent, it soon counts as down again."""
    outage = tx.fleet.all(Outage).get(host.id)
    if down:
        tx.put(Outage(host.id, outage.since if outage else tx.now, forced=True))
    elif outage:
        tx.delete(outage)


def delete_host(tx: Transaction, host: Provider) -> None:
    columns = tx.fleet.columns
    row = columns.rows[host.id]
    if servers := len(tx.fleet.servers_on(row)):
        raise Conflict(f"{host.name} still holds {servers:,} server(s). Move or delete them first.")
    for provider in [columns.provider(below) for below in reversed(columns.subtree(row))]:
        tx.delete(provider)


def apply_provider(tx: Transaction, spec: ProviderSpec, parent: Provider | None = None) -> None:
    """Create or update a provider and its children. What the spec omits stays."""
    old = next(iter(tx.fleet.named(Provider, spec.name)), None)
    parent_id = parent.id if parent else None
    if old is not None and old.parent != parent_id:
        place = f"a child of {tx.fleet.providers[old.parent].name}" if old.parent else "a host"
        fix = "Provider names are unique across the fleet: choose another."
        raise Conflict(f"{quoted(spec.name)} is already {place}. {fix}", field=("name",))
    if old is None:
        with at("name"):
            _check_trimmed(spec.name)
    provider = old or Provider(
        str(uuid4()), tx.next_number(Provider), spec.name, parent_id, created_at=tx.now
    )
    fields: dict[str, Any] = {"inventories": _inventories(tx, provider, spec)}
    fields |= _traits(tx, provider, spec)
    if isinstance(spec, HostSpec):
        fields["aggregates"] = _relabelled(tx, provider, spec)
        nodes = layout_specs(tx.fleet, provider.id) if spec.numa is None else spec.numa
        if implied := implied_traits(nodes):
            fields["traits"] = fields.get("traits", provider.traits) | implied
    if update_provider(tx, provider, **fields) is provider and old is None:
        tx.put(provider)
    if isinstance(spec, HostSpec) and spec.down is not None:
        _apply_down(tx, provider, spec.down)
    for index, child in enumerate(spec.children):
        with at("children", index):
            apply_provider(tx, child, provider)
    if isinstance(spec, HostSpec) and spec.numa is not None:
        with at("numa"):
            set_layout(tx, provider.id, spec.numa)


def _traits(tx: Transaction, provider: Provider, spec: ProviderSpec) -> dict[str, Any]:
    enabled = spec.enabled if isinstance(spec, HostSpec) else None
    if spec.traits is None and enabled is None:
        return {}
    for index, name in enumerate(spec.traits or ()):
        with at("traits", index):
            declare_trait(tx, name)
    traits = provider.traits if spec.traits is None else frozenset(spec.traits)
    disabled = DISABLED in traits if enabled is None else not enabled
    # Applying the usual file must not bring a host back from maintenance.
    in_maintenance = DISABLED in provider.traits and not provider.disabled_by_file
    return {
        "traits": traits | {DISABLED} if disabled or in_maintenance else traits - {DISABLED},
        "disabled_by_file": disabled and not in_maintenance,
    }


def _apply_down(tx: Transaction, host: Provider, down: bool) -> None:
    outage = tx.fleet.all(Outage).get(host.id)
    if down and not (outage and outage.forced):
        tx.put(Outage(host.id, tx.now, forced=True, source=_BY_FILE))
    elif not down and outage and outage.source == _BY_FILE:
        tx.delete(outage)


def _check_trimmed(text: str) -> None:
    """A space that nobody sees would make a second host, or a failure domain of its own."""
    if not text.strip():
        raise Invalid("This cannot be empty, or spaces alone.")
    if text != text.strip():
        raise Invalid(f"{quoted(text)} starts or ends with a space. Remove it.")


def _inventories(tx: Transaction, provider: Provider, spec: ProviderSpec) -> dict[str, Inventory]:
    inventories = dict(provider.inventories)
    for name, amount in spec.resources.items():
        with at("resources", name):
            declare_class(tx, name)
            if isinstance(amount, InventorySpec):
                inventories[name] = _inventory(amount)
            elif amount:
                inventories[name] = Inventory(amount)
            else:
                inventories.pop(name, None)
    return inventories


def _inventory(spec: InventorySpec) -> Inventory:
    inventory = Inventory(**{name: getattr(spec, name) for name in Inventory.__struct_fields__})
    check_inventory(inventory)
    if not spec.unchecked and (error := contradiction(inventory)):
        raise error
    return inventory


def _wanted_labels(tx: Transaction, host: Provider, spec: HostSpec) -> dict[str, str | None]:
    wanted = {key: None if value is None else str(value) for key, value in spec.labels.items()}
    present = tx.fleet.labels.of(host)
    for key, value in list(wanted.items()):
        held = present.get(key, set())
        if len(held) > 1 and value == ",".join(sorted(held)):
            del wanted[key]  # This is how a host's view shows several values, so nothing changes.
        elif value is not None and value not in held:
            with at("labels", key):
                _check_trimmed(key)
                _check_trimmed(value)
    return wanted


def _relabelled(tx: Transaction, host: Provider, spec: HostSpec) -> frozenset[str]:
    wanted = _wanted_labels(tx, host, spec)
    joined, held = set(host.aggregates), set[str]()
    for aggregate in filter(None, map(tx.fleet.all(Aggregate).get, host.aggregates)):
        if all(wanted.get(key, value) == value for key, value in aggregate.metadata.items()):
            held.update(aggregate.metadata)
        else:
            joined.remove(aggregate.id)
            # What the file omits stays, even if it came from the aggregate that the host leaves.
            wanted = aggregate.metadata | wanted
    for key, value in wanted.items():
        if value is not None and key not in held:
            with at("labels", key):
                joined.add(_label_aggregate(tx, key, value).id)
    return frozenset(joined)


def check_label(fleet: Fleet, key: str, value: str) -> None:
    if key == HOST_SCOPE:
        raise Invalid("`host` is the built-in scope of single hosts. Choose another key.")
    if fleet.is_scope(key) and not value.strip():
        raise Invalid(f"{key} must not be empty. Give it a value, or remove the key.")
    if key == ZONE and ":" in value:
        raise Invalid("A zone's name cannot hold a colon, which Nova's requests use for ZONE:HOST.")


def _label_aggregate(tx: Transaction, key: str, value: str) -> Aggregate:
    check_label(tx.fleet, key, value)
    name = f"{key}={value}"
    for aggregate in tx.fleet.named(Aggregate, name):
        if aggregate.metadata.get(key) != value:
            raise Conflict(f"Aggregate {quoted(name)} has another value for {key}. Rename it.")
        return aggregate
    aggregate = Aggregate(str(uuid4()), tx.next_number(Aggregate), name, {key: value}, tx.now)
    tx.put(aggregate)
    return aggregate
