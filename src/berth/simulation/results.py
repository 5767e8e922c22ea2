"""What a simulation yields: a line for each server, and a summary."""

from collections import Counter
from collections.abc import Iterator, Sequence
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from berth.fleet.fleet import Fleet
from berth.fleet.numa.views import cell_views
from berth.fleet.views import by_provider_name
from berth.model.records import Server
from berth.model.schema.decisions import Filter, Refusal
from berth.model.schema.numa import NumaCellView
from berth.model.schema.views import ResourceView
from berth.scheduler.request import ResolvedRequest

_CELL_COLUMNS = ("cpus", "memory_mb", "page_size_kb")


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
    numa: tuple[NumaCellView, ...] = ()
    count: int = 1  # The refused servers that it stands for. In `--out`, always one.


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
    fleet: Fleet, number: int, request: ResolvedRequest, index: int, end: Server | Refusal
) -> Result:
    """The line for one server of a request. Its id comes from `number`, so that runs compare."""
    host = None if isinstance(end, Refusal) else fleet.host_of(end)
    return Result(
        id=f"00000000-0000-4000-8000-{number:012x}",
        name=request.name_of(index),
        host=host.name if host else None,
        allocations={} if isinstance(end, Refusal) else by_provider_name(fleet, end.allocations),
        flavor=request.flavor.name if request.flavor else None,
        group=request.groups[0].name if request.groups else None,
        partition=request.partition,
        metadata=request.metadata,
        cause=end.cause if isinstance(end, Refusal) else None,
        message=end.message if isinstance(end, Refusal) else None,
        numa=() if isinstance(end, Refusal) else cell_views(fleet, end.id),
    )


def as_table(results: Sequence[Result]) -> tuple[list[str], Iterator[list[object]]]:
    """The headings and rows of `--out` as CSV, with a column for each class that was booked.

    If any server has a NUMA topology, each node that was used adds its own columns at the end.
    """
    classes = sorted({c for line in results for held in line.allocations.values() for c in held})
    nodes = sorted({cell.node for line in results for cell in line.numa})
    first, last = ["id", "name", "host", "flavor", "group", "partition"], ["cause", "message"]

    def row(line: Result) -> list[object]:
        booked: Counter[str] = sum(map(Counter, line.allocations.values()), Counter())
        cells = {cell.node: cell for cell in line.numa}
        return [
            *attrgetter(*first)(line),
            *map(booked.get, classes),
            *attrgetter(*last)(line),
            *(value for node in nodes for value in _cell_values(cells.get(node))),
        ]

    numa = [f"numa{node}_{name}" for node in nodes for name in _CELL_COLUMNS]
    return [*first, *classes, *last, *numa], map(row, results)


def _cell_values(cell: NumaCellView | None) -> Sequence[object]:
    if cell is None:
        return [None] * len(_CELL_COLUMNS)
    # Not as a range: a spreadsheet reads `2-3` as a date.
    return " ".join(map(str, cell.cpus)), cell.memory_mb, cell.page_size_kb


def summarise(
    fleet: Fleet, results: Sequence[Result], strategy: str, seconds: float, running: int = 0
) -> Summary:
    """`running` is how many servers the fleet had before the first request."""
    causes: Counter[Filter] = Counter()
    for line in results:
        if line.cause:
            causes[line.cause] += line.count
    placed = sum(line.cause is None for line in results)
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
        deleted=running + placed - len(fleet.servers),
        refused_by_cause=dict(causes.most_common()),
        first_refusal=None if first is None else replace(results[first], count=1),
        placed_before_first_refusal=placed if first is None else first,
        hosts=int(fleet.columns.is_host.sum()),
        hosts_used=len(used),
        resources=dict(sorted(resources.items())),
        seconds=round(seconds, 3),
        decisions_per_second=round((placed + causes.total()) / seconds, 1) if seconds else 0.0,
    )
