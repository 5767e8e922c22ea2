"""The hard rules that do not hold, found in short turns so that bookings go on meanwhile."""

from collections.abc import Iterator

from berth.model.records import Group, Rule
from berth.service.context.service import Service

_GROUPS_A_READ = 200


def broken_rules(service: Service) -> Iterator[tuple[Group, Rule]]:
    with service.store.read() as fleet:
        ids = list(fleet.in_group)
    for start in range(0, len(ids), _GROUPS_A_READ):
        with service.store.read() as fleet:
            groups = map(fleet.all(Group).get, ids[start : start + _GROUPS_A_READ])
            found = [
                (group, rule)
                for group in filter(None, groups)
                for rule in group.rules
                if rule.hard and fleet.occupancy(group.id, rule).breaches()
            ]
        yield from found
