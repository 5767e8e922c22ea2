"""Laying extra specs over a Demand, and taking them off again."""

from difflib import get_close_matches

from msgspec.structs import replace

from berth.fleet.nova import hardware
from berth.fleet.nova.conditions import field_of, read_conditions
from berth.fleet.nova.images import IMAGE_SCOPE, unverified_guest_types
from berth.fleet.nova.needs import Needs, Specs, above_zero
from berth.model import limits
from berth.model.demand import Demand, Resources, TraitFilter
from berth.model.errors import Invalid, TooLarge, quoted
from berth.model.nova_settings import NovaSettings
from berth.model.numa import Topology
from berth.model.numa_specs import is_numa_spec, read_topology

_CPU_POLICY = "hw:cpu_policy"
_CPUS = ("VCPU", "PCPU")
# Nova's own scopes, in which its scheduler reads no key but those that Berth does.
_NOVAS_SCOPES = ("hw", "hw_rng", "hw_video", "os", "pci_passthrough", "quota", "vmware")
_STRICTEST_FIRST = ("required", "legacy", "socket", "preferred")
_OFTEN_TYPED = (*hardware.KEYS, _CPU_POLICY, "hw:mem_page_size", "hw:numa_nodes")


def with_specs(
    plain: Demand, specs: Specs, settings: NovaSettings, size: tuple[int, int] | None = None
) -> Demand:
    """The demand of a server that has these specs too. A wrong one raises Invalid, as its field.

    `size` is the guest's vCPUs and MB of memory, by default those in `plain`.
    """
    if not specs:
        return plain
    if len(specs) > limits.MAX_CONDITIONS:
        raise TooLarge(f"A flavor may have {limits.MAX_CONDITIONS} extra specs at most.")
    only_pinned = "PCPU" in plain.resources and "VCPU" not in plain.resources
    if only_pinned and any(map(is_numa_spec, specs)) and "resources:PCPU" not in specs:
        specs = {_CPU_POLICY: "dedicated", **specs}
    needs = _read(specs, settings)
    topology = _topology(specs, *(size or _guest_size(plain)))
    if topology and needs.device_policies and "hw:pci_numa_affinity_policy" not in specs:
        strictest = min(needs.device_policies, key=_STRICTEST_FIRST.index)
        topology = replace(topology, device_policy=strictest)
    parts = (*plain.parts, *needs.parts())
    if len(parts) > limits.MAX_PARTS:
        raise TooLarge(f"A server may have {limits.MAX_PARTS} request groups and devices at most.")
    return replace(
        plain,
        resources=_resources(plain.resources, needs, topology if specs.get(_CPU_POLICY) else None),
        traits=plain.traits & needs.host_traits(),
        labels=tuple(dict.fromkeys([*plain.labels, *(v for _, v in sorted(needs.labels.items()))])),
        parts=parts,
        isolate=_isolate(plain, needs, len(parts)),
        capabilities=tuple(sorted((dict(plain.capabilities) | needs.capabilities).items())),
        specs=tuple(sorted(specs.items())),
        numa=topology,
        unverified=tuple(dict.fromkeys([*plain.unverified, *needs.unverified])),
    )


def without_specs(demand: Demand, settings: NovaSettings) -> Demand:
    """The inverse of `with_specs`: a demand that gives this one when its specs are laid on it."""
    if not demand.specs:
        return demand
    specs = dict(demand.specs)
    needs = _read(specs, settings)
    implied = set(needs.host_traits().conditions())
    parts = list(reversed(demand.parts))
    for part in needs.parts():
        if part in parts:
            parts.remove(part)
    return replace(
        demand,
        resources=_sizes(demand, specs, needs),
        traits=TraitFilter.parse(c for c in demand.traits.conditions() if c not in implied),
        labels=tuple(label for label in demand.labels if label not in needs.labels.values()),
        parts=tuple(reversed(parts)),
        isolate=demand.isolate or (len(parts) < 2 and bool(needs.parts())),
        capabilities=tuple(
            test for test in demand.capabilities if test[0] not in needs.capabilities
        ),
        specs=(),
        numa=None,
        unverified=tuple(text for text in demand.unverified if text not in needs.unverified),
    )


def implied_by(specs: Specs, settings: NovaSettings) -> Demand:
    """The resources, traits and parts that specs name, whatever the size of the guest."""
    needs = _read(specs, settings)
    return Demand(needs.amounts.get("", {}), needs.host_traits(), parts=tuple(needs.parts()))


def bears_on_scheduling(key: str) -> bool:
    """Whether a filter may read this spec. `quota:cpu_shares`, say, only shapes the guest."""
    return _is_modelled(key) or key.partition(":")[0] not in _NOVAS_SCOPES


def _is_modelled(key: str) -> bool:
    """A key with no scope is matched against aggregates when a host is chosen."""
    unscoped = ":" not in key or key.startswith(IMAGE_SCOPE)
    return unscoped or key in hardware.KEYS or is_numa_spec(key) or field_of(key) is not None


def _read(specs: Specs, settings: NovaSettings) -> Needs:
    needs = Needs()
    read_conditions(specs, settings, needs)
    hardware.read_hardware(specs, settings, needs)
    needs.unverified += unverified_guest_types(specs, settings)
    for key in sorted(specs):
        if _is_modelled(key):
            continue
        if near := get_close_matches(key, _OFTEN_TYPED, n=1, cutoff=0.9):
            raise Invalid(f"Nothing reads this spec. Did you mean {near[0]}?", field=(key,))
        if bears_on_scheduling(key):
            needs.unverified.append(f"Berth does not model the spec {quoted(key)}.")
    return needs


def _topology(specs: Specs, vcpus: int, memory_mb: int) -> Topology | None:
    """Without a NUMA spec, amounts of PCPU that Nova could not pin are simply amounts."""
    try:
        return read_topology(specs, vcpus, memory_mb)
    except Invalid:
        if any(map(is_numa_spec, specs)):
            raise
        return None


def _guest_size(plain: Demand) -> tuple[int, int]:
    totals = plain.totals() | plain.resources
    return sum(totals.get(name, 0) for name in _CPUS), totals.get("MEMORY_MB", 0)


def _isolate(plain: Demand, needs: Needs, parts: int) -> bool:
    """Nova's groups may share a provider unless told otherwise; Berth's own parts may not."""
    if parts > 1 and needs.isolate is not None:
        return needs.isolate
    return plain.isolate and not len(plain.parts) < 2 <= parts


def _resources(sizes: Resources, needs: Needs, by_policy: Topology | None) -> Resources:
    # As in Nova, naming a class in any group takes it out of the flavor's own sizes.
    named = needs.classes()
    named |= {"VCPU"} if "PCPU" in named else set()
    own = {name: n for name, n in sizes.items() if name not in named} | needs.amounts.get("", {})
    if by_policy is not None and by_policy.pinned:
        own |= dict.fromkeys(_CPUS, 0) | by_policy.cpu_resources()
    return above_zero(own)


def _sizes(demand: Demand, specs: Specs, needs: Needs) -> Resources:
    """A demand's own resources less those that its specs name, with the guest's size put back."""
    named = needs.classes()
    held = Demand(demand.resources, parts=tuple(needs.parts())).totals()
    sizes = {name: n for name, n in demand.resources.items() if name not in named}
    sizes |= {name: held.get(name, 0) for name in named & {"VCPU", "MEMORY_MB", "DISK_GB"}}
    pinning = specs.get(_CPU_POLICY) in ("dedicated", "mixed") or "PCPU" in named
    if pinning and "PCPU" in held:
        emulator = specs.get("hw:emulator_threads_policy") == "isolate"
        sizes |= {"PCPU": 0, "VCPU": held.get("VCPU", 0) + held["PCPU"] - emulator}
    return above_zero(sizes)
