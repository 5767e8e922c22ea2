"""Make Placement agree with a provider tree, changing only what the tree speaks of."""

import uuid
from collections.abc import Set
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import tenacity
from msgspec import Struct

from berth.agent.api import Api
from berth.agent.settings import AgentSettings
from berth.agent.tree import ARCH_TRAITS, Node, ProviderTree
from berth.cpu.table import CONFIDENTIAL
from berth.cpu.traits import MANAGED_BY_NOVA
from berth.model.errors import Conflict, Invalid, NotFound, StaleGeneration
from berth.model.names import is_custom

# A provider's id follows from its name, which tells the agent's providers from anyone else's.
_NAMESPACE = uuid.UUID("b3e27c1a-5f0d-4c59-9d46-7a8e0f6b21d4")
_SET_BY_NOVA_COMPUTE = "COMPUTE_NODE"

# Read, merge and write again when someone else wrote in between.
_retried = tenacity.Retrying(
    retry=tenacity.retry_if_exception_type(StaleGeneration),
    stop=tenacity.stop_after_attempt(10),
    wait=tenacity.wait_random_exponential(multiplier=0.02, max=0.2),
    reraise=True,
)

Inventories = dict[str, dict[str, Any]]


class _Provider(Struct):
    uuid: str
    name: str
    parent_provider_uuid: str | None = None


class _Providers(Struct):
    resource_providers: list[_Provider]


class _Traits(Struct):
    traits: set[str]
    resource_provider_generation: int = 0


class _Inventories(Struct):
    inventories: Inventories
    resource_provider_generation: int = 0


class _Usages(Struct):
    usages: dict[str, int]


class ProviderChange(Struct, frozen=True):
    provider: str
    change: str


@dataclass
class AgentReport:
    """What one report changed or, in a dry run, would. `host_id` is None until the host exists."""

    host_id: str | None = None
    beside_nova: bool = False
    changes: list[ProviderChange] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class Reporter:
    """Makes one report. After an error, `report` holds what had been done by then."""

    def __init__(self, api: Api, settings: AgentSettings, *, dry_run: bool = False) -> None:
        self._api = api
        self._settings = settings
        self._dry_run = dry_run
        self.report = AgentReport()

    def send(self, tree: ProviderTree) -> None:
        self.report.warnings += tree.warnings
        found = self._find(name=tree.host.name)
        if found and found[0].parent_provider_uuid:
            raise Invalid(f"{tree.host.name} is a child provider, not a host. Give another --name.")
        host_id = found[0].uuid if found else None
        # Together: a host that may be Nova's must not be taken for one that wants heartbeats.
        self.report.host_id, self.report.beside_nova = host_id, self._is_novas(host_id)
        if self.report.beside_nova:
            self._send_beside_nova(host_id, tree.host)
            return

        self._check_classes(tree)
        host_id = self.report.host_id = host_id or self._create(tree.host.name, None)
        present = {each.name: each.uuid for each in self._find(in_tree=host_id)} if host_id else {}
        self._send_traits(host_id, tree.host)
        # Capacity that moves between the host and its children leaves before it arrives.
        own = {name: id_ for name, id_ in present.items() if host_id != id_ == _own_id(name)}
        self._delete({name: id_ for name, id_ in own.items() if name not in tree.children})
        self._send_inventory(host_id, tree.host)
        for node in tree.children.values():
            child = present.get(node.name) or self._create(node.name, host_id)
            self._send_traits(child, node)
            self._send_inventory(child, node)

    def _is_novas(self, host_id: str | None) -> bool:
        if self._settings.beside_nova is not None:
            return self._settings.beside_nova
        return _SET_BY_NOVA_COMPUTE in self._read_traits(host_id).traits

    def _send_beside_nova(self, host_id: str | None, host: Node) -> None:
        if "ironic" in self._settings.drivers:
            raise Invalid(
                "Nova replaces an Ironic node's traits with the node's own list. Add the output of "
                "`berth cpu-traits` to that, with `openstack baremetal node add trait`."
            )
        if host_id is None:
            # Under another id, its name would stop nova-compute from registering.
            raise NotFound(
                f"nova-compute has registered no provider named {host.name}. Wait for it, give its "
                "--name, or pass --standalone if Nova does not run on this host."
            )
        novas = (MANAGED_BY_NOVA | ARCH_TRAITS) & host.traits.keys()
        held = self._send_traits(
            host_id, Node(host.name, {k: v for k, v in host.traits.items() if k not in novas})
        )
        # Older Novas set no HW_ARCH trait, and newer ones put SEV and TDX on child providers.
        compared = sorted(novas.difference(ARCH_TRAITS, CONFIDENTIAL.values()))
        if false := [name for name in compared if name in held and not host.traits[name]]:
            self._warn(f"Nova reports {', '.join(false)}, which guests of this host do not get.")
        if missing := [name for name in compared if name not in held and host.traits[name]]:
            self._warn(f"Nova does not report {', '.join(missing)}, which guests of this host get.")

    def _find(self, **query: str) -> list[_Provider]:
        try:
            return self._api.get("/resource_providers", _Providers, **query).resource_providers
        except NotFound:
            raise self._api.not_placement() from None

    def _create(self, name: str, parent: str | None) -> str | None:
        created = None
        if not self._dry_run:
            created = _own_id(name)
            body = {"name": name, "uuid": created, "parent_provider_uuid": parent}
            self._api.write("POST", "/resource_providers", body)
        self._note(name, "register")
        return created

    def _delete(self, ids: dict[str, str]) -> None:
        for name, provider_id in ids.items():
            if any(self._usages(provider_id).values()):
                raise Conflict(f"{name} is no longer reported, but is in use. Drain it first.")
        for name, provider_id in sorted(ids.items()):
            if not self._dry_run:
                self._api.write("DELETE", f"/resource_providers/{provider_id}")
            self._note(name, "delete")

    def _usages(self, provider_id: str | None) -> dict[str, int]:
        return self._api.get(f"/resource_providers/{provider_id}/usages", _Usages).usages

    def _read_traits(self, provider_id: str | None) -> _Traits:
        if provider_id is None:
            return _Traits(set())
        return self._api.get(f"/resource_providers/{provider_id}/traits", _Traits)

    def _send_traits(self, provider_id: str | None, node: Node) -> set[str]:
        """Return the traits that the provider had."""
        wanted = {name for name, present in node.traits.items() if present}
        held: set[str] = set()

        def attempt() -> None:
            nonlocal held
            current = self._read_traits(provider_id)
            held = current.traits
            added = self._usable_traits(wanted - held)
            removed = (held & node.traits.keys()) - wanted
            if (added or removed) and not self._dry_run:
                current.traits = (held | added) - removed
                self._api.write("PUT", f"/resource_providers/{provider_id}/traits", current)
            for sign, names in (("+", added), ("-", removed)):
                for name in sorted(names):
                    self._note(node.name, f"{sign} {name}")

        _retried(attempt)
        return held

    def _usable_traits(self, names: Set[str]) -> set[str]:
        """Create the custom ones. One standard name that the server lacks would fail the PUT."""
        if not names:
            return set()
        known = self._api.get("/traits", _Traits, name=f"in:{','.join(sorted(names))}").traits
        customs = set(filter(is_custom, names))
        for name in sorted(customs - known):
            self._define(f"/traits/{name}")
        if unknown := sorted(names - known - customs):
            self._warn(f"Left out, as the server does not know them: {', '.join(unknown)}.")
        return set(names) - set(unknown)

    def _send_inventory(self, provider_id: str | None, node: Node) -> None:
        path = f"/resource_providers/{provider_id}/inventories"

        def attempt() -> None:
            current = self._api.get(path, _Inventories) if provider_id else _Inventories({})
            old = current.inventories
            new = current.inventories = self._merged(old, node)
            for name in sorted(old.keys() - new.keys()):
                if self._usages(provider_id).get(name):
                    raise Conflict(f"{name} must leave {node.name}, but is in use. Drain it first.")
            if new != old and not self._dry_run:
                for name in sorted(filter(is_custom, new.keys() - old.keys())):
                    self._define(f"/resource_classes/{name}")
                self._api.write("PUT", path, current)
            for name in sorted(old.keys() | new.keys()):
                if old.get(name) != new.get(name):
                    self._note(node.name, _inventory_change(name, old.get(name), new.get(name)))

        if node.totals:
            _retried(attempt)

    def _merged(self, old: Inventories, node: Node) -> Inventories:
        """Keep other classes, and whatever an operator has set on these."""
        new = dict(old)
        for name, total in node.totals.items():
            fields = dict(new.pop(name, {}))
            if total == 0:
                continue
            # Overcommit must not let one server outgrow the hardware.
            if fields.get("max_unit") == fields.get("total"):
                fields["max_unit"] = total
            fields["total"] = total
            if name in self._settings.reserved:
                fields["reserved"] = self._settings.reserved[name]
            if name in self._settings.ratios:
                fields["allocation_ratio"] = self._settings.ratios[name]
            new[name] = fields
        return new

    def _check_classes(self, tree: ProviderTree) -> None:
        nodes = (tree.host, *tree.children.values())
        totals = [(name, total) for node in nodes for name, total in node.totals.items() if total]
        for name in sorted(
            {*self._settings.reserved, *self._settings.ratios} - dict(totals).keys()
        ):
            raise Invalid(f"This host has no {name} to reserve or overcommit.")
        for name, total in totals:
            if self._settings.reserved.get(name, 0) > total:
                raise Invalid(f"More {name} is reserved than the {total:,} that there is.")

    def _define(self, path: str) -> None:
        if not self._dry_run:
            with suppress(Conflict):  # Another host's agent got there first.
                self._api.write("PUT", path)

    def _note(self, provider: str, change: str) -> None:
        self.report.changes.append(ProviderChange(provider, change))

    def _warn(self, warning: str) -> None:
        if warning not in self.report.warnings:
            self.report.warnings.append(warning)


def _own_id(name: str) -> str:
    return str(uuid.uuid5(_NAMESPACE, name))


def _inventory_change(name: str, old: dict[str, Any] | None, new: dict[str, Any] | None) -> str:
    if old is None or new is None:
        fields = " ".join(f"{key}={value}" for key, value in sorted((old or new or {}).items()))
        return f"{'+' if new else '-'} {name} {fields}"
    differing = [
        f"{k} {old.get(k)} -> {value}" for k, value in sorted(new.items()) if old.get(k) != value
    ]
    return f"~ {name} {', '.join(differing)}"
