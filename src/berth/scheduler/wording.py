"""How refusals name things."""

from collections.abc import Iterable
from functools import lru_cache

from berth.model.demand import Resources
from berth.model.records import HOST_SCOPE, Rule
from berth.scheduler.request import Phrase

_NOUNS = {"CUSTOM_CPU_HUNDREDTHS": "CPU", "MEMORY_MB": "memory", "DISK_GB": "disk"}
_UNITS = {"MEMORY_MB": "MB", "DISK_GB": "GB of disk"}


def lacking(what: str) -> Phrase:
    return Phrase(f"lacks {what}", f"lack {what}")


def having(what: str) -> Phrase:
    return Phrase(f"has {what}", f"have {what}")


def being(what: str) -> Phrase:
    return Phrase(f"is {what}", f"are {what}")


def either(names: Iterable[str]) -> str:
    return " or ".join(sorted(names))


def resource_noun(name: str) -> str:
    return _NOUNS.get(name, name)


@lru_cache(maxsize=1024)
def short_of(resource_class: str) -> Phrase:
    return lacking(resource_noun(resource_class))


def amounts(resources: Resources) -> str:
    return " and ".join(f"{n:,} {_UNITS.get(name, name)}" for name, n in resources.items())


@lru_cache(maxsize=4096)
def barred_by(group_name: str, rule: Rule) -> Phrase:
    name = f"group {group_name}"
    if rule.scope == HOST_SCOPE:
        if not rule.apart:
            return being(f"not the host that {name} is on")
        held = "a member" if rule.max == 1 else f"the {rule.max} allowed members"
        return Phrase(f"already holds {held} of {name}", f"already hold {held} of {name}")
    domain = rule.scope.replace("_", " ")
    if not rule.apart:
        return being(f"outside the {domain} that {name} is in")
    used = "already uses" if rule.max == 1 else f"has filled to its max of {rule.max}"
    article = "an" if domain[0] in "aeiou" else "a"
    plural = domain + ("es" if domain.endswith(("s", "ch", "sh", "x")) else "s")
    return Phrase(
        f"is in {article} {domain} that {name} {used}", f"are in {plural} that {name} {used}"
    )
