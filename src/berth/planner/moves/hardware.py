"""What a guest keeps of its host's hardware when it moves: CPU, architecture and kind of device."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from msgspec.structs import replace

from berth.fleet.fleet import Fleet
from berth.fleet.guest_cpu import seen_by
from berth.fleet.index.arrays import Mask
from berth.model.demand import Demand, Part, TraitFilter
from berth.model.prose import some_of
from berth.model.records import HostFacts, Provider, Server
from berth.model.schema.plans import How
from berth.scheduler import wording
from berth.scheduler.request import Restriction

_NOT_DEVICES = frozenset(["VCPU", "PCPU", "MEMORY_MB", "DISK_GB", "CUSTOM_CPU_HUNDREDTHS"])
_ARCH = "HW_ARCH_"
_ARCH_OF_CPU_TRAITS = {
    "HW_CPU_X86_": "X86_64",
    "HW_CPU_AARCH64_": "AARCH64",
    "HW_CPU_PPC64LE_": "PPC64LE",
}
_MOST_TRAITS_NAMED = 6


@lru_cache(maxsize=4096)
def _cpu_traits(traits: frozenset[str]) -> frozenset[str]:
    # Threads are the host's layout, not something that a running guest's code can depend on.
    return frozenset(t for t in traits if t.startswith("HW_CPU_")) - {"HW_CPU_HYPERTHREADING"}


def started_with(fleet: Fleet, server: Server) -> frozenset[str]:
    """The CPU traits that the guest may be using: its own if known, or else its host's."""
    if (seen := seen_by(fleet, server)) is not None:
        return seen
    host = fleet.host_of(server)
    return _cpu_traits(host.traits) if host else frozenset()


def cpu_after(fleet: Fleet, server: Server, how: How) -> frozenset[str] | None:
    """A guest's `cpu_traits` once it has moved. One that starts on its target starts afresh."""
    return started_with(fleet, server) if how == "live" else None


@lru_cache(maxsize=4096)
def _architecture_in(traits: frozenset[str]) -> str | None:
    if stated := min((t for t in traits if t.startswith(_ARCH)), default=None):
        return stated.removeprefix(_ARCH)
    families = _ARCH_OF_CPU_TRAITS.items()
    return next((arch for prefix, arch in families for t in traits if t.startswith(prefix)), None)


def architecture_of(fleet: Fleet, host: Provider) -> str | None:
    """A host's architecture, by its traits or else its agent's report. None if neither tells."""
    facts = fleet.all(HostFacts).get(host.id)
    reported = facts.cpu_info.get("arch") if facts else None
    return _architecture_in(host.traits) or (str(reported).upper() if reported else None)


def guest_architecture(fleet: Fleet, server: Server) -> str | None:
    host = fleet.host_of(server)
    of_host = architecture_of(fleet, host) if host else None
    return of_host or _architecture_in(server.cpu_traits or frozenset())


def with_architecture(fleet: Fleet, architecture: str) -> Restriction:
    """A restriction against the hosts that are known to be of another architecture."""
    passes = fleet.columns.is_host.copy()
    for row in np.flatnonzero(passes).tolist():
        passes[row] = architecture_of(fleet, fleet.columns.provider(row)) in (None, architecture)
    return Restriction("traits", passes, wording.being(f"not {architecture.lower()}"))


def with_cpu_traits(fleet: Fleet, traits: frozenset[str], among: Mask) -> Restriction:
    """A restriction to hosts with a guest's CPU. It names the traits that hosts `among` lack."""
    columns = fleet.columns
    passes = columns.matches(TraitFilter(traits))
    failing = np.flatnonzero(among & ~passes)
    lacked = sorted(t for t in traits if len(failing) and not columns.has_any([t])[failing].all())
    named = some_of(lacked, _MOST_TRAITS_NAMED)
    return Restriction(
        "traits", passes, wording.lacking(f"a CPU trait that it started with ({named})")
    )


class DeviceKinds:
    """The traits that say what kind a device is, such as a GPU's model or a port's network."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._goes_with: dict[tuple[str, str], bool] = {}

    def kept(self, server: Server, demand: Demand) -> Demand:
        """The demand, narrowed to devices of the kinds that the server has now."""
        if not demand.parts and demand.resources.keys() <= _NOT_DEVICES:
            return demand
        unclaimed = {id_: dict(amounts) for id_, amounts in self._fleet.held_by(server).items()}
        parts = []
        # The choosiest part first, so that no other is taken to be on its provider.
        for part in sorted(demand.parts, key=lambda part: -len(part.traits.names())):
            provider = self._serving(part, unclaimed)
            traits = frozenset(self._of(provider, part.resources) if provider else ())
            parts.append(Part(part.resources, part.traits & TraitFilter(traits)))
        loose = frozenset(
            trait
            for id_, amounts in unclaimed.items()
            for trait in self._of(self._fleet.providers[id_], amounts)
            if amounts.keys() & demand.resources.keys()
        )
        return replace(demand, parts=tuple(parts), traits=demand.traits & TraitFilter(loose))

    def _serving(self, part: Part, unclaimed: dict[str, dict[str, int]]) -> Provider | None:
        """The provider that serves a part, whose amounts are then taken off `unclaimed`."""
        options = [
            self._fleet.providers[id_]
            for id_, held in unclaimed.items()
            if all(held.get(name, 0) >= n for name, n in part.resources.items())
        ]
        provider = max(
            options,
            key=lambda p: (part.traits.accepts(p.traits), unclaimed[p.id] == part.resources),
            default=None,
        )
        if provider:
            held = unclaimed[provider.id]
            left = {name: n - part.resources.get(name, 0) for name, n in held.items()}
            unclaimed[provider.id] = {name: n for name, n in left.items() if n}
        return provider

    def _of(self, provider: Provider, amounts: dict[str, int]) -> Iterator[str]:
        columns = self._fleet.columns
        classes = amounts.keys() - _NOT_DEVICES
        if not classes or columns.rows[provider.id] in columns.pools:
            return
        for trait in provider.traits:
            if provider.parent is not None:
                if not trait.startswith("COMPUTE_"):
                    yield trait
            elif trait.startswith(("CUSTOM_", "HW_GPU_", "HW_NIC_")) and any(
                self._describes(trait, name) for name in classes
            ):
                yield trait

    def _describes(self, trait: str, name: str) -> bool:
        """Whether a host's own trait may be about its device: no host without one has it."""
        if (trait, name) not in self._goes_with:
            columns = self._fleet.columns
            self._goes_with[trait, name] = not (
                columns.has_any([trait]) & ~columns.offers(name)
            ).any()
        return self._goes_with[trait, name]
