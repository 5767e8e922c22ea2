"""The extra specs that spell out a field of a Demand: amounts, traits, labels and capabilities."""

import re
from typing import Literal

from berth.fleet.index.capabilities import check_capability
from berth.fleet.nova.needs import Needs, Specs, one_of
from berth.model import limits, operators
from berth.model.demand import LabelCondition
from berth.model.errors import Invalid, at, did_you_mean, quoted
from berth.model.names import check_class, check_trait
from berth.model.nova_settings import AGGREGATE_SPECS_FILTER, CAPABILITIES_FILTER, NovaSettings

AGGREGATE_SCOPE = "aggregate_instance_extra_specs"
BERTH_LABEL = "berth:label:"
GROUP_POLICY = "group_policy"

Field = Literal["resources", "traits", "parts", "isolate", "labels", "capabilities"]

_GROUPED = re.compile(r"(resources|trait|berth:any_trait)([a-zA-Z0-9_-]{0,64})(?::(.*))?")
_NAMESPACES = ("resources", "trait", "capabilities", AGGREGATE_SCOPE)
# Nova compares these with the host's own, even without the `capabilities:` scope.
_BARE_CAPABILITIES = ("hypervisor_type", "hypervisor_version")


def field_of(key: str) -> Field | None:
    """The field of a native flavor that says what this spec does, if there is one."""
    namespace, colon, _ = key.partition(":")
    if colon and (found := _GROUPED.fullmatch(key)):
        return "parts" if found[2] else "resources" if found[1] == "resources" else "traits"
    if key == GROUP_POLICY:
        return "isolate"
    if (colon and namespace == "capabilities") or key in _BARE_CAPABILITIES:
        return "capabilities"
    return "labels" if namespace == AGGREGATE_SCOPE or key.startswith(BERTH_LABEL) else None


def label_of(key: str) -> str | None:
    """The key of the label that this spec tests, if it is a scoped test of one."""
    if field_of(key) != "labels":
        return None
    return key.removeprefix(BERTH_LABEL) if key.startswith(BERTH_LABEL) else key.partition(":")[2]


def read_conditions(specs: Specs, settings: NovaSettings, needs: Needs) -> None:
    """Take in every spec that has a field, and refuse those that look like a mistyped one."""
    if policy := one_of(specs, GROUP_POLICY, ("isolate", "none")):
        needs.isolate = policy == "isolate"
    for key, value in specs.items():
        field = field_of(key)
        if field in ("resources", "traits", "parts"):
            _read_grouped(specs, key, needs)
            continue
        with at(key):
            if field == "labels":
                _read_label(key, value, settings, needs)
            elif field == "capabilities":
                path = key.removeprefix("capabilities:")
                check_capability(path, value)
                if settings.may_run(CAPABILITIES_FILTER):
                    needs.capabilities[path] = value
            elif field is None:
                _check_namespace(key)


def aggregate_condition(key: str, test: str) -> LabelCondition:
    """A test, in Nova's operators, of the metadata of a host's aggregates."""
    operators.check_test(test)
    values = operators.choices(test)
    return LabelCondition(key, values or frozenset(), test=None if values else test)


def _read_grouped(specs: Specs, key: str, needs: Needs) -> None:
    found = _GROUPED.fullmatch(key)
    assert found is not None
    kind, suffix, name, value = found[1], found[2], found[3] or "", specs[key]
    if kind == "resources":
        with at(key):
            check_class(name, (), allow_new=True)
            if not re.fullmatch(r"[0-9]{1,10}", value) or int(value) > limits.MAX_AMOUNT:
                raise Invalid(f"Expected a number from 0 to {limits.MAX_AMOUNT:,}.")
        needs.amounts.setdefault(suffix, {})[name] = int(value)
    elif kind == "trait":
        with at(key):
            if suffix == "s":
                raise Invalid("Write trait:, not traits:, which is a group with the suffix s.")
            check_trait(name, (), allow_new=True)
        forbidden = one_of(specs, key, ("required", "forbidden")) == "forbidden"
        needs.traits.setdefault(suffix, []).append("!" * forbidden + name)
    else:
        needs.traits.setdefault(suffix, []).extend(f"in:{names}" for names in value.split())


def _read_label(key: str, value: str, settings: NovaSettings, needs: Needs) -> None:
    native, name = key.startswith(BERTH_LABEL), label_of(key)
    if not name or not value or name in needs.labels:
        raise Invalid("Give one condition for each metadata key, as PREFIX:KEY=VALUE.")
    condition = LabelCondition.parse(name, value) if native else aggregate_condition(name, value)
    if native or settings.may_run(AGGREGATE_SPECS_FILTER):
        needs.labels[name] = condition


def _check_namespace(key: str) -> None:
    namespace, colon, _ = key.partition(":")
    if namespace == "berth":
        raise Invalid("Berth's own specs are berth:any_trait and berth:label:KEY.")
    if colon and (advice := did_you_mean(namespace, _NAMESPACES)):
        raise Invalid(f"Nothing reads specs that start with {quoted(namespace)}.{advice}")
