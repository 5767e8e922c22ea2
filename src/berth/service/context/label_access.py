"""Which of the hosts' labels a tenant may use and see."""

from collections.abc import Iterable, Mapping

from berth.fleet.fleet import Fleet
from berth.fleet.nova.conditions import field_of
from berth.fleet.nova.images import IMAGE_SCOPE
from berth.model import operators
from berth.model.demand import Demand, LabelCondition
from berth.model.errors import Forbidden, quoted
from berth.model.records import ZONE, TenantLabel
from berth.service.context.access import Caller


class LabelAccess:
    """Availability zones are public, and so are the keys that an admin has listed.

    Until there is a list, a tenant may also name exact values of any other key. It may never test
    one, since tests such as `s>= m` would let it spell the value out.
    """

    def __init__(self, fleet: Fleet, caller: Caller) -> None:
        self._operator = caller.is_operator
        self._listed = frozenset(fleet.all(TenantLabel))
        self.public = self._listed | {ZONE}

    def may_see(self, key: str) -> bool:
        return self._operator or key in self.public

    def may_use(self, condition: LabelCondition) -> bool:
        return self.may_see(condition.key) or not (self._listed or condition.test is not None)

    def check_keys(self, keys: Iterable[str]) -> None:
        """Refuse a private key in the same words whether or not any host has it."""
        for key in keys if self._listed else ():
            if not self.may_see(key):
                raise self._refusal(key)

    def check_specs(self, specs: Mapping[str, object]) -> None:
        """Check the specs that test a host without being a condition on a label."""
        for key, value in specs.items():
            field = field_of(key)
            if field == "capabilities" and self._listed:
                raise Forbidden(
                    "Members and readers may not test hosts' capabilities. Ask for a trait, "
                    "or ask an admin for a flavor with this spec.",
                    field=("specs", key),
                )
            # An image's property, or a key with no scope, is matched against the label so named.
            if key.startswith(IMAGE_SCOPE):
                self.check_keys([key.removeprefix(IMAGE_SCOPE)])
            elif field is None and ":" not in key:
                test = str(value) if operators.choices(str(value)) is None else None
                if not self.may_use(LabelCondition(key, frozenset(), test=test)):
                    raise self._refusal(key)

    def check_conditions(self, demand: Demand, flavor: Demand | None) -> None:
        """Check what a request has added to its flavor."""
        given = set(label_conditions(flavor)) if flavor else ()
        for condition in label_conditions(demand):
            if condition not in given and not self.may_use(condition):
                raise self._refusal(condition.key)

    def _refusal(self, key: str) -> Forbidden:
        allowed = f"Use {' or '.join(sorted(self.public))}" if self._listed else "Name exact values"
        return Forbidden(
            f"Members and readers may not {'use' if self._listed else 'test'} the label "
            f"{quoted(key)}. {allowed}, or ask an admin to add it with `berth tenant-labels set`.",
            field=("labels", key),
        )


def label_conditions(demand: Demand) -> tuple[LabelCondition, ...]:
    return demand.labels + (demand.prefer.labels if demand.prefer else ())
