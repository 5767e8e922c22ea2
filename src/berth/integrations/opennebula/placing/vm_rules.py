"""The BERTH_* attributes by which a VM asks for a group or for traits."""

import math
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import cast, get_args

from msgspec import Struct

from berth.cpu.flags import spelling
from berth.cpu.traits import trait_for_flag
from berth.integrations.opennebula.xml.documents import words
from berth.model import limits
from berth.model.demand import ANY_TRAITS, TraitFilter
from berth.model.errors import Invalid, at, did_you_mean, quoted
from berth.model.names import STANDARD_TRAITS, check_trait
from berth.model.records import HOST_SCOPE, Policy, Rule

GROUP, POLICY, SCOPE, MAX, PARTITION, TRAITS = ATTRIBUTES = (
    "BERTH_GROUP",
    "BERTH_POLICY",
    "BERTH_SCOPE",
    "BERTH_MAX",
    "BERTH_PARTITION",
    "BERTH_TRAITS",
)
PRIORITY = "USER_PRIORITY"
_POLICIES: tuple[str, ...] = get_args(Policy)
_ALIASES = {"affined": "affinity", "anti-affined": "anti-affinity"}
_LONGEST_VALUE = 4096
_FLAG = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")


class VmRules(Struct, frozen=True):
    """What one VM's attributes ask for.

    A VM that names a group but no rules follows those of the other members. `flags` are the CPU
    flags in its traits that no standard trait stands for: see `trait_of_flag`.
    """

    group: str | None = None
    rules: tuple[Rule, ...] = ()
    partition: str | None = None
    traits: TraitFilter = ANY_TRAITS
    flags: frozenset[str] = frozenset()


def addressed_to_berth(attributes: Mapping[str, object]) -> dict[str, str]:
    found = (
        (name.upper(), str(value).strip()[: _LONGEST_VALUE + 1])
        for name, value in attributes.items()
        if name[:6].upper() == "BERTH_" and value is not None
    )
    return {name: value for name, value in found if value}


def priority(attributes: Mapping[str, object]) -> float:
    try:
        value = float(str(attributes.get(PRIORITY, 0)))
    except ValueError:
        return 0
    return value if math.isfinite(value) else 0


def is_strict(attributes: Mapping[str, str]) -> bool:
    """Whether these attributes hold, or may hold, a need that OpenNebula itself would break."""
    try:
        asked = read_rules(attributes)
    except Invalid:
        return True
    follows_others = asked.group is not None and not asked.rules
    return bool(asked.traits) or follows_others or any(rule.hard for rule in asked.rules)


def read_rules(attributes: Mapping[str, str]) -> VmRules:
    """Raise `Invalid` for whatever is not understood: a misspelt rule must not pass for none."""
    outcome = _rules_or_fault(tuple(attributes.items()))
    if isinstance(outcome, str):
        raise Invalid(outcome)
    return outcome


@lru_cache(maxsize=8192)
def _rules_or_fault(items: tuple[tuple[str, str], ...]) -> VmRules | str:
    """The same VMs come back every cycle, and suggesting a spelling is slow."""
    try:
        return _vm_rules(dict(items))
    except Invalid as error:
        return str(error)


def _vm_rules(attributes: Mapping[str, str]) -> VmRules:
    for name, value in attributes.items():
        if name not in ATTRIBUTES:
            raise Invalid(f"Unknown attribute {quoted(name)}.{did_you_mean(name, ATTRIBUTES)}")
        if len(value) > (most := _LONGEST_VALUE if name == TRAITS else limits.MAX_NAME):
            raise Invalid(f"{name} is over {most} characters long.")
        if name != TRAITS and GROUP not in attributes:
            raise Invalid(f"{name} needs a {GROUP}.")
        if name in (SCOPE, MAX) and POLICY not in attributes:
            raise Invalid(f"{name} needs a {POLICY}.")
    with at(TRAITS):
        written = attributes.get(TRAITS, "")
        traits = _traits(written)
    names = words(written.replace("!", " ").replace("|", " "))
    flags = frozenset(spelling(word) for word in names if _named_trait(word) is None)
    group, partition = attributes.get(GROUP), attributes.get(PARTITION)
    return VmRules(group, _rules(attributes), partition, traits, flags)


def _rules(attributes: Mapping[str, str]) -> tuple[Rule, ...]:
    policies = [_policy(word) for word in words(attributes.get(POLICY, ""))]
    scopes = words(attributes.get(SCOPE, "")) or [HOST_SCOPE] * len(policies)
    maxima = words(attributes.get(MAX, "")) or ["1"] * len(policies)
    if not len(policies) == len(scopes) == len(maxima):
        raise Invalid(f"{SCOPE} and {MAX} need one value for each policy in {POLICY}.")
    if len(policies) > limits.MAX_RULES:
        raise Invalid(f"A group may have at most {limits.MAX_RULES} rules.")
    rules = []
    for policy, scope, most in zip(policies, scopes, maxima, strict=True):
        if not (most.isdecimal() and 1 <= int(most) <= limits.MAX_AMOUNT):
            raise Invalid(f"{MAX} must be a whole number from 1 up, not {quoted(most)}.")
        if int(most) > 1 and policy != "anti-affinity":
            raise Invalid(f"{MAX} is for anti-affinity only; give 1 for {policy}.")
        # OpenNebula keeps the names of attributes in capitals.
        key = HOST_SCOPE if scope.lower() == HOST_SCOPE else scope.upper()
        rules.append(Rule(policy, key, int(most)))
    return tuple(rules)


def _policy(word: str) -> Policy:
    name = word.lower().replace("_", "-")
    name = _ALIASES.get(name, name)
    if name not in _POLICIES:
        raise Invalid(f"Unknown {POLICY} {quoted(word)}. Use one of {', '.join(_POLICIES)}.")
    return cast(Policy, name)


def _traits(written: str) -> TraitFilter:
    conditions = []
    for word in words(written):
        if word.startswith("!"):
            conditions.append(f"!{_trait(word[1:])}")
        elif "|" in word:
            conditions.append(f"in:{','.join(map(_trait, word.split('|')))}")
        else:
            conditions.append(_trait(word))
    return TraitFilter.parse(conditions) if conditions else ANY_TRAITS


def _trait(word: str) -> str:
    return _named_trait(word) or trait_of_flag(spelling(word))


def _named_trait(word: str) -> str | None:
    """The trait that a word names or exactly stands for. None if it can only be a CPU flag."""
    name = trait_for_flag(word, exact=True) or word.upper()
    if name in STANDARD_TRAITS or name.startswith(("CUSTOM_", "HW_")) or not _FLAG.fullmatch(word):
        check_trait(name, (), allow_new=True)
        return name
    return None


def trait_of_flag(flag: str) -> str:
    """A custom trait for a CPU flag, such as CUSTOM_HW_CPU_RDRAND."""
    return f"CUSTOM_HW_CPU_{re.sub('[.-]', '_', flag).upper()}"
