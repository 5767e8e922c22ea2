"""What a simulation yields: a line for each server, and a summary."""

from collections import Counter
from collections.abc import Sequence
from uuid import UUID

from msgspec import Struct

from berth.fleet.fleet import Fleet
from berth.fleet.views import by_provider_name
from berth.model.records import Server
from berth.model.schema.decisions import Filter, Refusal
from berth.model.schema.views import ResourceView
from berth.scheduler.request import ResolvedRequest


class Result(Struct, frozen=True, omit_defaults=True, gc=False):
    """One line of `--out`. A refused server has no host, and a `cause` and `message` instead."""

    id: str
    name: str
    host: str | None
    allocations: dict[str, dict[str, int]]
    flavor: str | None = None
    group: str | None = None
    partition: str | None = None
    metadata: dict[str, str] = {}
    cause: Filter | None = None
    message: str | None = None


class Summary(Struct, frozen=True):
    """Counts are of servers. `resources` and `hosts_used` are as the last request left them."""

    strategy: str
    placed: int
    refused: int
    deleted: int
    refused_by_cause: dict[Filter, int]
    first_refusal: Result | None
    placed_before_first_refusal: int
    hosts: int
    hosts_used: int
    resources: dict[str, ResourceView]
    seconds: float
    decisions_per_second: float


def result(
    fleet: Fleet, number: int, order: ResolvedRequest, index: int, end: Server | Refusal
) -> Result:
    """The line for one server of an order. Its id comes from `number`, so that runs compare."""
    host = None if isinstance(end, Refusal) else fleet.host_of(end)
    return Result(
        id=str(UUID(int=number, version=4)),
        name=order.name_of(index),
        host=host.name if host else None,
        allocations={} if isinstance(end, Refusal) else by_provider_name(fleet, end.allocations),
        flavor=order.flavor.name if order.flavor else None,
        group=order.groups[0].name if order.groups else None,
        partition=order.partition,
        metadata=order.metadata,
        cause=end.cause if isinstance(end, Refusal) else None,
        message=end.message if isinstance(end, Refusal) else None,
    )


def summarise(fleet: Fleet, results: Sequence[Result], strategy: str, seconds: float) -> Summary:
    causes = Counter(line.cause for line in results if line.cause)
    placed = len(results) - causes.total()
    first = next((index for index, line in enumerate(results) if line.cause), None)
    used = {row for server in fleet.servers.values() for row in fleet.host_rows(server.allocations)}
    resources = {
        name: ResourceView(stock.total_capacity, stock.total_used)
        for name, stock in fleet.columns.stocks.items()
        if stock.total_capacity
    }
    return Summary(
        strategy=strategy,
        placed=placed,
        refused=causes.total(),
        deleted=placed - len(fleet.servers),
        refused_by_cause=dict(causes.most_common()),
        first_refusal=None if first is None else results[first],
        placed_before_first_refusal=placed if first is None else first,
        hosts=int(fleet.columns.is_host.sum()),
        hosts_used=len(used),
        resources=dict(sorted(resources.items())),
        seconds=round(seconds, 3),
        decisions_per_second=round(len(results) / seconds, 1) if seconds else 0.0,
    )
