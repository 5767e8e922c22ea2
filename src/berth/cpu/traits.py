"""Apply the table: a CPU's traits, and the trait that a flag stands for."""

from collections.abc import Iterable

from berth.cpu.description import Cpu
from berth.cpu.flags import X86, X86_64, arch_name, evident_vendor, spelling, spellings, vendor_name
from berth.cpu.table import CONFIDENTIAL, HYPERTHREADING, TABLES, TraitRow

_ROWS = tuple(dict.fromkeys(row for table in TABLES.values() for row in table))

# Nova puts the traits of memory encryption on child providers of its own.
MANAGED_BY_NOVA = frozenset(
    [*(row.trait for row in _ROWS if row.nova), HYPERTHREADING, *CONFIDENTIAL.values()]
)


def traits_of(cpu: Cpu, *, custom: bool = False) -> dict[str, str]:
    """Return the CPU's traits in order, each with the flags it came from."""
    found = {}
    for row in TABLES.get(cpu.arch, ()):
        if (custom or not row.custom) and (source := _source(row, cpu)):
            found[row.trait] = source
    for name in cpu.confidential or ():
        found[CONFIDENTIAL[name]] = f"{name} enabled"
    if cpu.smt:
        found[HYPERTHREADING] = "several threads per core"
    return dict(sorted(found.items()))


def judged_traits(cpu: Cpu) -> frozenset[str]:
    """Return the traits on which `traits_of` gives a verdict: one that it omits is absent."""
    names = {row.trait for row in _ROWS}
    if cpu.covers is not None:
        names -= {row.trait for row in _ROWS if not cpu.covers.issuperset(row.flags + row.needs)}
    if cpu.vendor is None and cpu.arch in X86:
        names -= {row.trait for row in _ROWS if row.vendor}
    if cpu.confidential is not None:
        names.update(CONFIDENTIAL.values())
    if cpu.smt is not None:
        names.add(HYPERTHREADING)
    return frozenset(names)


def traits_for_flags(
    flags: Iterable[str], arch: str = X86_64, vendor: str | None = None
) -> frozenset[str]:
    """Return the standard traits of a CPU with these flags, in any spelling."""
    features = spellings(flags)
    vendor = vendor_name(vendor or "") or evident_vendor(features)
    return frozenset(traits_of(Cpu(arch_name(arch), features, vendor)))


def trait_for_flag(flag: str, arch: str = X86_64, *, exact: bool = False) -> str | None:
    """Return the standard trait to ask for in place of a flag, or None if there is none.

    Under `exact`, only a trait that every CPU with the flag has, and no other, will do: not
    `HW_CPU_X86_INTEL_PCID` for `pcid`, which AMD builds too.
    """
    name = spelling(flag)
    for row in TABLES.get(arch_name(arch), ()):
        loose = row.needs or row.vendor or len(row.flags) > 1
        if name in row.flags and not row.custom and not (exact and loose):
            return row.trait
    return None


def is_cpu_trait(name: str) -> bool:
    return name.startswith(("HW_CPU_", "CUSTOM_HW_CPU_"))


def _source(row: TraitRow, cpu: Cpu) -> str | None:
    if row.vendor not in (None, cpu.vendor) or not cpu.features.issuperset(row.needs):
        return None
    flag = next((flag for flag in row.flags if flag in cpu.features), None)
    return flag and " ".join((flag, *row.needs))
