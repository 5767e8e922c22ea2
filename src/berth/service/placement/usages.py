"""What a project uses, in all."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from berth.fleet.fleet import Fleet
from berth.model.records import Server


class ConsumersTotal(NamedTuple):
    consumers: int
    amounts: dict[str, int]


def consumers_of(fleet: Fleet, project: str, user: str | None) -> list[Server]:
    return [s for s in fleet.bookings.in_order(project) if user is None or s.user == user]


def total(consumers: Iterable[Server]) -> ConsumersTotal:
    count, amounts = 0, Counter[str]()
    for consumer in consumers:
        count += 1
        for resources in consumer.allocations.values():
            for name, amount in resources.items():
                amounts[name] += amount
    return ConsumersTotal(count, dict(amounts))
