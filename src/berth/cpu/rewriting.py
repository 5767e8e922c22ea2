"""Turn a test on `cpu_info:features`, such as `<all-in> avx aes`, into conditions on traits."""

from collections.abc import Collection

from berth.cpu.traits import trait_for_flag
from berth.model import operators


def to_traits(test: str, arches: Collection[str]) -> tuple[list[str], str | None]:
    """Return the conditions, and what is left of the test: the flags with no exact trait.

    `arches` are the fleet's. A flag such as `aes` has a trait on more than one of them.
    """

    def traits(flag: str) -> set[str]:
        return set(filter(None, (trait_for_flag(flag, arch, exact=True) for arch in arches)))

    word, *flags = test.split() or [""]
    if word in ("<in>", "<all-in>"):
        left = [flag for flag in flags if not traits(flag)]
        conditions = [_any_of(found) for found in map(traits, flags) if found]
        return list(dict.fromkeys(conditions)), " ".join([word, *left]) if left else None
    choices = [traits(flag) for flag in operators.choices(test) or ()]
    return ([_any_of(set().union(*choices))], None) if choices and all(choices) else ([], test)


def _any_of(traits: set[str]) -> str:
    return "in:" * (len(traits) > 1) + ",".join(sorted(traits))
