"""What every list command shares: fetching with progress, and a table, JSON or CSV."""

import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, TypeVar

from berth.cli.flags import WrongUsage
from berth.cli.options import Csv, Json
from berth.cli.render import output
from berth.model.limits import PAGE_SIZE

T = TypeVar("T")


class ListTable(NamedTuple):
    """The arguments of `output.table`."""

    headers: Sequence[str]
    rows: Sequence[Sequence[object]]
    empty: str = ""
    optional: Collection[str] = ()

    def show(self) -> None:
        output.table(self.headers, self.rows, empty=self.empty, optional=self.optional)


@dataclass(frozen=True)
class Form:
    json: Json = False
    csv: Csv = False

    def __post_init__(self) -> None:
        if self.json and self.csv:
            raise WrongUsage("Give only one of --json and --csv.")

    def show(self, plural: str, items: Sequence[object], table: ListTable) -> None:
        if self.json:
            output.print_json({plural: items})
        elif self.csv:
            columns = list(_spread(table))
            rows = zip(*(cells for _, cells in columns), strict=True)
            output.print_csv([heading for heading, _ in columns], rows)
        else:
            table.show()


def fetched(items: Iterator[T], limit: int = sys.maxsize) -> list[T]:
    """Shows progress once there is more than a page."""
    items = islice(items, min(limit, sys.maxsize))
    found = list(islice(items, PAGE_SIZE))
    if len(found) == PAGE_SIZE:
        with output.progress("Fetching"):
            found += items
    return found


def _spread(table: ListTable) -> Iterator[tuple[str, list[object]]]:
    """A column of mappings becomes one for each key, so that its amounts can be added up."""
    for index, header in enumerate(table.headers):
        name = header.removeprefix(">").lower().replace(" ", "_")
        cells = [row[index] for row in table.rows]
        if mappings := [cell for cell in cells if isinstance(cell, Mapping)]:
            for key in sorted({key for mapping in mappings for key in mapping}):
                yield f"{name}.{key}", [mapping.get(key) for mapping in mappings]
        else:
            yield name, cells
