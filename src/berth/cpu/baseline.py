"""What a set of hosts has in common, which hosts hold it back, and the model that suits all."""

import re
from collections.abc import Sequence

from msgspec import Struct

from berth.cpu.description import Cpu
from berth.cpu.flags import PPC64LE, X86, X86_64, flag_set
from berth.cpu.models import Model, built_in_models
from berth.cpu.table import TABLES
from berth.cpu.traits import traits_for_flags
from berth.model.errors import Invalid

# Features that some models need but /proc/cpuinfo does not print. None is an instruction.
_HIDDEN_BY_LINUX = flag_set(
    """amd-psfd auto-ibrs core-capability fbsdp-no fsrc fsrs fzrm ibrs-all lfence-always-serializing
    mds-no no-nested-data-bp null-sel-clr-base pschange-mc-no psdp-no rdctl-no sbdr-ssdp-no
    skip-l1dfl-vmentry stibp-always-on taa-no xfd"""
)
# A model is still worth running without these: MPX, which Intel withdrew, nested virtualization,
# and what a hypervisor below may hide.
_DISPENSABLE = flag_set("mpx npt nrip-save perfctr_core svm svme-addr-chk vme vnmi")
_ONLY_FROM_LINUX = frozenset({"constant_tsc", "nopl", "rep_good"})
# Numbered versions need a recent libvirt on every host, and QEMU has dropped the others.
_NOT_OFFERED = re.compile(r".*-v\d+|Icelake-Client.*|cpu64-rhel\d")
# Not to be suggested: nested virtualization is a policy, and SGX needs set-up on the host.
_NOT_SUGGESTED = frozenset({"vmx", "svm", "sgx"})


class BaselineHost(Struct, frozen=True):
    """A host's CPU traits and, if known, its hardware."""

    name: str
    traits: frozenset[str]
    cpu: Cpu | None = None


class Holdback(Struct, frozen=True):
    """Every host but these has `traits`."""

    hosts: list[str]
    traits: list[str]


class Baseline(Struct, frozen=True):
    """All hosts can run `model` with `extra_flags`, if they have the `unconfirmed` features."""

    hosts: int
    traits: list[str]
    holdbacks: list[Holdback]
    model: str | None = None
    extra_flags: list[str] = []
    unconfirmed: list[str] = []
    no_model_because: str | None = None


def baseline(members: Sequence[BaselineHost]) -> Baseline:
    if not members:
        raise Invalid("There are no hosts to compare.")
    common = frozenset.intersection(*(member.traits for member in members))
    found = (len(members), sorted(common), _holdbacks(members, common))
    cpus = [member.cpu for member in members if member.cpu]
    if unknown := [member.name for member in members if member.cpu is None]:
        more = f" and {len(unknown) - 1} more" if len(unknown) > 1 else ""
        return Baseline(*found, no_model_because=f"no agent has described {unknown[0]}{more}")
    arches = sorted({X86_64 if cpu.arch in X86 else cpu.arch for cpu in cpus})
    if len(arches) > 1:
        return Baseline(*found, no_model_because=f"the hosts mix {' and '.join(arches)}")
    if arches == [PPC64LE] and (oldest := _oldest_power(cpus)):
        return Baseline(*found, model=oldest)
    if arches != [X86_64]:
        return Baseline(*found, no_model_because=f"Berth knows no named models for {arches[0]}")

    seen = frozenset.intersection(*(cpu.features for cpu in cpus))
    vendors = {cpu.vendor for cpu in cpus}
    vendor = vendors.pop() if len(vendors) == 1 else None
    model = _best_model(frozenset.intersection(*map(_possible, cpus)), vendor)
    if model is None:
        return Baseline(*found, no_model_because="the hosts share too few known features")
    useful = {
        flag
        for row in TABLES[X86_64]
        for flag in row.flags
        if not row.custom and row.vendor in (None, vendor) and seen.issuperset(row.needs)
    }
    unseen = model.features - seen
    extra = sorted((seen & useful) - model.features - _NOT_SUGGESTED)
    extra += [f"-{flag}" for flag in sorted(unseen & _DISPENSABLE)]
    return Baseline(*found, model.name, extra, sorted(unseen - _DISPENSABLE))


def _holdbacks(members: Sequence[BaselineHost], common: frozenset[str]) -> list[Holdback]:
    """Group the traits that are not common by the hosts that lack them, fewest hosts first."""
    groups: dict[tuple[str, ...], list[str]] = {}
    for trait in sorted(frozenset.union(*(member.traits for member in members)) - common):
        lacking = tuple(member.name for member in members if trait not in member.traits)
        groups.setdefault(lacking, []).append(trait)
    holdbacks = [Holdback(sorted(hosts), traits) for hosts, traits in groups.items()]
    return sorted(holdbacks, key=lambda each: (len(each.hosts), -len(each.traits), each.hosts))


def _possible(cpu: Cpu) -> frozenset[str]:
    from_linux = not cpu.features.isdisjoint(_ONLY_FROM_LINUX)
    return cpu.features | _HIDDEN_BY_LINUX if from_linux else cpu.features


def _best_model(features: frozenset[str], vendor: str | None) -> Model | None:
    def merit(model: Model) -> tuple[int, int, bool]:
        kept = model.features & features
        return len(traits_for_flags(kept, vendor=vendor)), len(kept), model.vendor == vendor

    fitting = [
        model
        for model in built_in_models().values()
        if model.features - _DISPENSABLE <= features
        and not _NOT_OFFERED.fullmatch(model.name)
        and (vendor is None or model.vendor in (None, vendor))
    ]
    return max(fitting, key=merit, default=None)


def _oldest_power(cpus: Sequence[Cpu]) -> str | None:
    generations = [re.findall(r"\bpower(\d{1,2})\b", " ".join(cpu.features)) for cpu in cpus]
    return f"POWER{min(int(each[0]) for each in generations)}" if all(generations) else None
