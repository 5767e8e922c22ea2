"""What a libvirt guest gets, for each CPU mode."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from berth.cpu.description import Cpu
from berth.cpu.flags import AARCH64, AMD, I686, PPC64LE, X86, X86_64, power_features, without
from berth.cpu.models import Expand
from berth.cpu.traits import traits_of
from berth.model.errors import Invalid, did_you_mean, quoted

Mode = Literal["none", "host-model", "host-passthrough", "custom"]

_DEFAULT_MODELS = {X86_64: "qemu64", I686: "qemu32", PPC64LE: "POWER8"}
_ANY_ARM = frozenset({"fp", "asimd"})
# It would pin a guest to its host, so libvirt gives it only when asked by name.
_ONLY_ON_REQUEST = frozenset({"invtsc"})


class Hypervisor(Struct, frozen=True):
    """What libvirt says of a host.

    `offered` is the most that a guest can get, and `modes` those that it may use; both are None
    if the hypervisor does not say. `models` tells whether each can run, or None if not known.
    """

    host: Cpu
    offered: Cpu | None
    modes: frozenset[str] | None
    models: dict[str, bool | None]


class GuestSettings(Struct, frozen=True):
    mode: Mode | None = None
    models: Sequence[str] = ()
    added: frozenset[str] = frozenset()
    removed: frozenset[str] = frozenset()


def guest_cpu(hypervisor: Hypervisor, settings: GuestSettings, expand: Expand) -> Cpu:
    host = hypervisor.host
    usual: Mode = "host-passthrough" if host.arch == AARCH64 else "host-model"
    mode = settings.mode or ("custom" if settings.models else usual)
    if (mode == "custom") != bool(settings.models):
        raise Invalid("The CPU mode custom needs one or more models, and no other mode takes any.")
    if mode == "none":
        cpu = _default_model(hypervisor, expand)
        if settings.added or settings.removed:
            cpu = _noted(cpu, "Extra flags have no effect when the CPU mode is none.")
    else:
        _check_added(hypervisor, settings.added)
        if mode == "custom":
            cpu = _named_models(hypervisor, settings, expand)
        else:
            cpu = _like_host(hypervisor, mode)
        cpu = replace(cpu, features=without(cpu.features | settings.added, settings.removed))
    return replace(cpu, smt=host.smt, confidential=host.confidential)


def _default_model(hypervisor: Hypervisor, expand: Expand) -> Cpu:
    host = hypervisor.host
    if host.arch not in _DEFAULT_MODELS:
        return Cpu(host.arch, _ANY_ARM if host.arch == AARCH64 else frozenset(), host.vendor)
    return _as_run(hypervisor, _expanded(host, _DEFAULT_MODELS[host.arch], expand))


def _like_host(hypervisor: Hypervisor, mode: Mode) -> Cpu:
    if hypervisor.modes is not None and mode not in hypervisor.modes:
        modes = sorted(hypervisor.modes & {"host-model", "host-passthrough", "custom"} | {"none"})
        raise Invalid(
            f"This hypervisor cannot start a guest in the CPU mode {mode}. "
            f"It can in: {', '.join(modes)}."
        )
    cpu = hypervisor.offered or hypervisor.host
    if cpu.model is None and not cpu.features:
        raise Invalid(
            f"libvirt names no CPU for this host, so what {mode} gives a guest is not known. "
            "Name the guests' model with --cpu-model."
        )
    return replace(cpu, features=cpu.features - _ONLY_ON_REQUEST, notes=())


def _named_models(hypervisor: Hypervisor, settings: GuestSettings, expand: Expand) -> Cpu:
    cpus = [_runnable(hypervisor, name, settings, expand) for name in settings.models]
    richest = max(cpus, key=lambda cpu: len(traits_of(cpu)))
    union = replace(richest, features=frozenset().union(*(cpu.features for cpu in cpus)))
    if beyond := sorted(traits_of(union).keys() - traits_of(richest).keys()):
        union = _noted(
            union,
            f"No one model has every trait: {richest.model} lacks {', '.join(beyond)}. "
            "A flavor that needs traits of two models will be placed here, but cannot get both.",
        )
    if hypervisor.modes is None:
        union = _noted(union, "This hypervisor does not say which models it can run.")
    return union


def _runnable(hypervisor: Hypervisor, given: str, settings: GuestSettings, expand: Expand) -> Cpu:
    name = next((name for name in hypervisor.models if name.lower() == given.lower()), None)
    if name is None:
        advice = did_you_mean(given, hypervisor.models)
        raise Invalid(f"libvirt has no CPU model {quoted(given)}.{advice} {_choices(hypervisor)}")
    cpu = _expanded(hypervisor.host, name, expand)
    usable, offered = hypervisor.models[name], hypervisor.offered
    lacking = cpu.features - offered.features if offered and cpu.arch in X86 else frozenset()
    blockers = without(lacking, settings.removed)
    # A model that does not run as it is does run once all that the host lacks is taken off it.
    if not usable and (blockers or (usable is False and not lacking)):
        why = f": it lacks {', '.join(sorted(blockers))}" if blockers else ""
        raise Invalid(f"This host cannot run the CPU model {name}{why}. {_choices(hypervisor)}")
    return _as_run(hypervisor, cpu)


def _expanded(host: Cpu, name: str, expand: Expand) -> Cpu:
    if host.arch not in X86:
        features = _ANY_ARM if host.arch == AARCH64 else power_features(name)
        return Cpu(host.arch, features, host.vendor, name)
    model = expand(name)
    return Cpu(host.arch, model.features, model.vendor or host.vendor, name)


def _as_run(hypervisor: Hypervisor, cpu: Cpu) -> Cpu:
    """QEMU silently drops what the host cannot give, such as qemu64's `svm` on Intel."""
    if hypervisor.offered is None or cpu.arch not in X86:
        return cpu
    return replace(cpu, features=cpu.features & hypervisor.offered.features)


def _check_added(hypervisor: Hypervisor, added: frozenset[str]) -> None:
    offered = hypervisor.offered
    if offered and AMD in (offered.vendor, hypervisor.host.vendor):
        added -= {"topoext"}  # KVM gives it to a guest that asks, but never lists it in host-model.
    if offered and offered.arch in X86 and (lacking := sorted(added - offered.features)):
        raise Invalid(
            f"This host cannot give guests {', '.join(lacking)}. Take that out of the extra flags."
        )


def _choices(hypervisor: Hypervisor) -> str:
    names = [name for name, usable in hypervisor.models.items() if usable is not False]
    verb = "can run" if hypervisor.modes is not None else "knows"
    return f"The hypervisor {verb}: {', '.join(sorted(names, key=str.lower)) or 'no named model'}."


def _noted(cpu: Cpu, note: str) -> Cpu:
    return replace(cpu, notes=(*cpu.notes, note))
