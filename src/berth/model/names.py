"""The vocabulary of traits and resource classes."""

import re
from collections.abc import Collection
from itertools import chain

import os_resource_classes
import os_traits

from berth.model.errors import Invalid, did_you_mean, quoted

STANDARD_TRAITS: frozenset[str] = frozenset(os_traits.get_traits())
STANDARD_CLASSES: tuple[str, ...] = tuple(os_resource_classes.STANDARDS)

DISABLED = "COMPUTE_STATUS_DISABLED"
SHARED = "MISC_SHARES_VIA_AGGREGATE"

_CUSTOM = re.compile(r"CUSTOM_[A-Z0-9_]{1,248}")


def is_custom(name: str) -> bool:
    return _CUSTOM.fullmatch(name) is not None


def check_trait(name: str, customs: Collection[str], *, allow_new: bool = False) -> None:
    if name not in STANDARD_TRAITS:
        _check_custom("trait", name, STANDARD_TRAITS, customs, allow_new)


def check_class(name: str, customs: Collection[str], *, allow_new: bool = False) -> None:
    if name not in STANDARD_CLASSES:
        _check_custom("resource class", name, STANDARD_CLASSES, customs, allow_new)


def _check_custom(
    noun: str, name: str, standards: Collection[str], customs: Collection[str], allow_new: bool
) -> None:
    if name in customs or (allow_new and is_custom(name)):
        return
    # People leave the prefix out: avx2 for HW_CPU_X86_AVX2.
    ending = [known for known in chain(standards, customs) if known.endswith(f"_{name.upper()}")]
    whole = f" Did you mean {' or '.join(sorted(ending)[:3])}?" if ending else ""
    advice = (
        did_you_mean(name, chain(standards, customs))
        or whole
        or (
            " Give it to a host or a flavor first."
            if is_custom(name)
            else " Names of your own start with CUSTOM_ and use A-Z, 0-9 and _."
        )
    )
    raise Invalid(f"Unknown {noun} {quoted(name)}.{advice}")
