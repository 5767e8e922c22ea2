"""The user's word on what the columns of a table mean."""

import re
from collections.abc import Mapping
from pathlib import PurePath
from typing import NamedTuple

from berth.files import table as tables
from berth.files.table import Row, Table
from berth.model.errors import Invalid, did_you_mean, quoted

_LEFT_OUT = "-"
_TARGET = re.compile(r"(.+?)(?:\s*([*/])\s*([1-9]\d{0,11}))?")


class _Target(NamedTuple):
    heading: str
    times: int = 1
    per: int = 1


class ColumnMap:
    """From a heading in a file to one that Berth knows, as in `{"RAM (GB)": "MEMORY_MB*1024"}`.

    A target of `-` leaves the column out. `vms.csv!Node` is the column of one file or sheet only.
    """

    def __init__(self, columns: Mapping[str, str] | None = None) -> None:
        self._targets: dict[str, _Target] = {}
        self._unused = {tables.word(heading): heading for heading in columns or {}}
        self._seen: set[str] = set()
        for heading, target in (columns or {}).items():
            found = _TARGET.fullmatch(target)
            if found is None:
                raise Invalid(f"Say what {quoted(heading)} means, or write - to leave it out.")
            name, operator, factor = found.groups()
            scale = {"times" if operator == "*" else "per": int(factor or 1)}
            self._targets[tables.word(heading)] = _Target(name, **scale)

    def __bool__(self) -> bool:
        return bool(self._targets)

    def headings(self, cells: list[str], origin: str) -> list[str]:
        """A row as it reads if it is the header. `origin` is the file's or sheet's name."""
        return [self._targets[key].heading if (key := self._key(c, origin)) else c for c in cells]

    def applied(self, table: Table, origin: str) -> Table:
        keys = {heading: key for heading in table.headings if (key := self._key(heading, origin))}
        self._seen.update(table.headings)
        if not keys:
            return table
        for key in keys.values():
            self._unused.pop(key, None)
        targets = {h: self._targets[keys[h]] if h in keys else _Target(h) for h in table.headings}
        kept = {heading: to for heading, to in targets.items() if to.heading != _LEFT_OUT}
        headings = [target.heading for target in kept.values()]
        tables.check_distinct(table._replace(headings=list(kept)), headings)
        rows = [
            Row(
                row.line,
                {kept[h].heading: _scaled(row, h, kept[h]) for h in row.cells if h in kept},
            )
            for row in table.rows
        ]
        return Table(table.line, headings, rows, [kept[h].heading for h in keys if h in kept])

    def check_all_used(self) -> None:
        for heading in self._unused.values():
            advice = did_you_mean(heading, self._seen)
            raise Invalid(f"No table has a column {quoted(heading)} to map.{advice}")

    def _key(self, heading: str, origin: str) -> str | None:
        keys = (f"{PurePath(origin).name}!{heading}", heading) if self._targets else ()
        return next((key for key in map(tables.word, keys) if key in self._targets), None)


def _scaled(row: Row, heading: str, target: _Target) -> str:
    if target.times == target.per:
        return row.cells[heading]
    return tables.scaled(row, heading, target.times, target.per)
