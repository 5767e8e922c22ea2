"""From Nova's extra specs to a guest's NUMA topology, with Nova's meaning."""

import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, get_args

from berth.model.errors import Invalid, quoted
from berth.model.numa import (
    MAX_NODES,
    MAX_THREADS,
    SMALL_PAGE_KB,
    DevicePolicy,
    EmulatorPolicy,
    GuestCell,
    PageSize,
    ThreadPolicy,
    Topology,
    format_cpu_set,
    parse_cpu_set,
    parse_page_size,
)

T = TypeVar("T")
Specs = Mapping[str, str]

_CPU_POLICY = "hw:cpu_policy"
_THREAD_POLICY = "hw:cpu_thread_policy"
_EMULATOR_POLICY = "hw:emulator_threads_policy"
_DEVICE_POLICY = "hw:pci_numa_affinity_policy"
_DEDICATED_MASK = "hw:cpu_dedicated_mask"
_REALTIME = "hw:cpu_realtime"
_REALTIME_MASK = "hw:cpu_realtime_mask"
_PAGE_SIZE = "hw:mem_page_size"
_NODES = "hw:numa_nodes"
_CELL_KEY = re.compile(r"hw:numa_(cpus|mem)\.[0-9]+")
_KEYS = frozenset(
    [
        *(_CPU_POLICY, _THREAD_POLICY, _EMULATOR_POLICY, _DEVICE_POLICY, _DEDICATED_MASK),
        *(_REALTIME, _REALTIME_MASK, _PAGE_SIZE, _NODES),
    ]
)
_TRUE = ("1", "t", "true", "on", "y", "yes")


class IncompleteCells(Invalid):
    """Cells that further specs could complete. Nova's API lets a flavor gain them one by one."""


def is_numa_spec(key: str) -> bool:
    """Whether `read_topology` gives this key its whole meaning."""
    return key in _KEYS or bool(_CELL_KEY.fullmatch(key))


def read_topology(specs: Specs, vcpus: int, memory_mb: int) -> Topology | None:
    """The topology that the specs imply for a guest of this size, if they imply one.

    A contradiction raises Invalid, with the key as its field.
    """
    policy = _cpu_policy(specs, vcpus)
    thread_policy = _thread_policy(specs)
    emulator = _one_of(specs, _EMULATOR_POLICY, get_args(EmulatorPolicy))
    device_policy = _one_of(specs, _DEVICE_POLICY, get_args(DevicePolicy))
    realtime = specs.get(_REALTIME, "").strip().lower() in _TRUE
    if policy == "shared":
        needs = {_THREAD_POLICY: thread_policy, _EMULATOR_POLICY: emulator == "isolate"}
        for key, needs_pinning in (needs | {_REALTIME: realtime}).items():
            if needs_pinning:
                raise _invalid(key, f"needs pinned CPUs. Set {_CPU_POLICY} to dedicated or mixed.")
    if specs.get(_DEDICATED_MASK) and policy != "mixed":
        raise _invalid(_DEDICATED_MASK, f"needs {_CPU_POLICY}=mixed.")
    page_size = _parsed(specs, _PAGE_SIZE, _page_size) if specs.get(_PAGE_SIZE) else None
    if policy == "shared" and page_size is None and _NODES not in specs:
        return None
    if not 0 < vcpus < MAX_THREADS:
        raise Invalid(f"A NUMA topology needs from 1 to {MAX_THREADS - 1:,} vCPUs, not {vcpus:,}.")
    realtime_cpus = _realtime_cpus(specs, vcpus) if realtime else set()
    dedicated = _dedicated_cpus(specs, policy, vcpus, realtime_cpus)
    return Topology(
        tuple(
            GuestCell(memory, tuple(sorted(cpus & dedicated)), tuple(sorted(cpus - dedicated)))
            for cpus, memory in _cells(specs, vcpus, memory_mb)
        ),
        page_size,
        thread_policy or "prefer",
        emulator,
        device_policy or "legacy",
        tuple(sorted(realtime_cpus)),
    )


def _invalid(key: str, problem: str) -> Invalid:
    return Invalid(f"{key} {problem}", field=(key,))


def _one_of(specs: Specs, key: str, choices: tuple[str, ...]) -> Any:
    value = specs.get(key) or None
    if value is not None and value not in choices:
        raise _invalid(key, f"cannot be {quoted(value)}. Choose from {', '.join(choices)}.")
    return value


def _parsed(specs: Specs, key: str, parse: Callable[[str], T]) -> T:
    try:
        return parse(specs[key])
    except ValueError as error:
        raise _invalid(key, f"cannot be {quoted(specs[key])}. {error}") from None


def _number(text: str) -> int:
    if not re.fullmatch(r"\s*[0-9]{1,10}\s*", text):
        raise ValueError("Write a whole number.")
    return int(text)


def _page_size(text: str) -> PageSize:
    named: dict[str, PageSize] = {"small": SMALL_PAGE_KB, "large": "large", "any": "any"}
    return named.get(text) or parse_page_size(text)


def _in_any_group(specs: Specs, prefix: str, name: str) -> list[str]:
    """The keys such as `resources:PCPU` and `resources2:PCPU`."""
    return [key for key in specs if re.fullmatch(f"{prefix}([1-9][0-9]*)?:{name}", key)]


def _cpu_policy(specs: Specs, vcpus: int) -> str:
    """`resources:PCPU` is another way to say dedicated, and `resources:VCPU` to say shared."""
    policy = _one_of(specs, _CPU_POLICY, ("shared", "dedicated", "mixed"))
    pcpu, vcpu = (
        sum(_parsed(specs, key, _number) for key in _in_any_group(specs, "resources", name))
        for name in ("PCPU", "VCPU")
    )
    if policy and (pcpu or vcpu):
        raise _invalid(_CPU_POLICY, "cannot go with resources:VCPU or resources:PCPU. Drop one.")
    if pcpu and vcpu:
        raise _invalid("resources:PCPU", f"cannot go with resources:VCPU. Use {_CPU_POLICY}=mixed.")
    needed = vcpus + (specs.get(_EMULATOR_POLICY) == "isolate")
    if pcpu and pcpu != needed:
        raise _invalid(
            "resources:PCPU", f"must be {needed:,}: one for each vCPU and isolated emulator thread."
        )
    return "dedicated" if pcpu else policy or "shared"


def _thread_policy(specs: Specs) -> Any:
    """The hyperthreading trait is another way to say require or isolate."""
    policy = _one_of(specs, _THREAD_POLICY, get_args(ThreadPolicy))
    for key in _in_any_group(specs, "trait", "HW_CPU_HYPERTHREADING"):
        if policy:
            raise _invalid(_THREAD_POLICY, f"cannot go with {key}. Drop one.")
        return {"required": "require", "forbidden": "isolate"}.get(specs[key])
    return policy


def _mask(specs: Specs, key: str, vcpus: int) -> set[int]:
    """A mask that starts with an exclusion starts from all vCPUs."""
    start = f"0-{vcpus - 1}," if specs[key].strip().startswith("^") else ""
    cpus = _parsed(specs, key, lambda mask: parse_cpu_set(start + mask))
    if not cpus or max(cpus) >= vcpus:
        raise _invalid(key, f"must name some of the vCPUs 0-{vcpus - 1}, and no others.")
    return cpus


def _realtime_cpus(specs: Specs, vcpus: int) -> set[int]:
    cpus = _mask(specs, _REALTIME_MASK, vcpus) if specs.get(_REALTIME_MASK) else set(range(vcpus))
    if len(cpus) == vcpus and not specs.get(_EMULATOR_POLICY):
        fix = f"Leave one out of {_REALTIME_MASK}, or set {_EMULATOR_POLICY}."
        raise _invalid(_REALTIME, f"leaves no vCPU for the emulator. {fix}")
    return cpus


def _dedicated_cpus(specs: Specs, policy: str, vcpus: int, realtime: set[int]) -> set[int]:
    if policy != "mixed":
        return set(range(vcpus)) if policy == "dedicated" else set()
    if bool(realtime) == bool(specs.get(_DEDICATED_MASK)):
        raise _invalid(_CPU_POLICY, f"is mixed: set one of {_DEDICATED_MASK} and {_REALTIME}.")
    if realtime:
        return realtime
    dedicated = _mask(specs, _DEDICATED_MASK, vcpus)
    if len(dedicated) == vcpus:
        raise _invalid(_DEDICATED_MASK, f"leaves no vCPU shared. Use {_CPU_POLICY}=dedicated.")
    return dedicated


def _cells(specs: Specs, vcpus: int, memory_mb: int) -> list[tuple[set[int], int]]:
    """Each cell's vCPUs and memory."""
    count = _parsed(specs, _NODES, _number) if _NODES in specs else 1
    if not 1 <= count <= MAX_NODES:
        raise _invalid(_NODES, f"must be from 1 to {MAX_NODES}.")
    if "hw:numa_cpus.0" in specs or "hw:numa_mem.0" in specs:
        return _uneven_cells(specs, count, vcpus, memory_mb)
    if vcpus % count or memory_mb % count:
        raise IncompleteCells(
            f"{_NODES} cannot divide {vcpus:,} vCPUs and {memory_mb:,} MB evenly by {count}. "
            "Give each node's share in hw:numa_cpus.N and hw:numa_mem.N.",
            field=(_NODES,),
        )
    each = vcpus // count
    return [(set(range(n * each, (n + 1) * each)), memory_mb // count) for n in range(count)]


def _uneven_cells(
    specs: Specs, count: int, vcpus: int, memory_mb: int
) -> list[tuple[set[int], int]]:
    for index in range(count + 1):
        for key in f"hw:numa_cpus.{index}", f"hw:numa_mem.{index}":
            if (key in specs) != (index < count):
                problem = "is one too many" if key in specs else "is missing"
                raise IncompleteCells(f"{key} {problem}, since {_NODES} is {count}.", field=(key,))
    cells, left = [], set(range(vcpus))
    for index in range(count):
        key = f"hw:numa_cpus.{index}"
        cpus = _parsed(specs, key, parse_cpu_set)
        if wrong := format_cpu_set(cpus - left):
            raise _invalid(key, f"names {wrong}. Name each of the vCPUs 0-{vcpus - 1} once.")
        left -= cpus
        cells.append((cpus, _parsed(specs, f"hw:numa_mem.{index}", _number)))
    if left:
        raise _invalid(key, f"and the other nodes leave out vCPUs {format_cpu_set(left)}.")
    if (total := sum(memory for _, memory in cells)) != memory_mb:
        problem = f"and the other nodes add up to {total:,} MB, but the guest has {memory_mb:,}."
        raise _invalid("hw:numa_mem.0", problem)
    return cells
