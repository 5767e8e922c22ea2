"""What the readers of other systems' exports share."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from typing import Any, NamedTuple

from berth.files import table as tables
from berth.files.fleet_table import fill_host, host_field
from berth.files.request_table import fill_request, server_field
from berth.files.table import Content, Row, RowEntries, Table
from berth.files.text import Misread
from berth.model.errors import FieldPath, quoted
from berth.model.limits import MAX_NAME
from berth.model.prose import some_of

_CONTROLS = re.compile(r"[\x00-\x1f\x7f]+")


class Export(NamedTuple):
    """One kind of table. `matches` is given the words of a header."""

    matches: Callable[[Set[str]], bool]
    read: Callable[[Table], Content]


def as_label(text: str) -> str:
    """Free text from another system, cut to what a label or a metadata value may hold."""
    return _CONTROLS.sub(" ", text)[:MAX_NAME].strip()


class Cells:
    """One row, by the words of its headings."""

    def __init__(self, row: Row, headings: Mapping[str, str]) -> None:
        self.row, self._headings = row, headings

    def text(self, *words: str) -> str:
        """The first of these columns that has a value."""
        cells = (self.row.cells.get(self._headings.get(word, "")) for word in words)
        return next(filter(None, cells), "")

    def count(self, word: str) -> int:
        """A whole number; 0 if the cell is empty."""
        if not self.text(word):
            return 0
        return int(tables.number(self.row, self._headings[word], grouped=True))

    def is_true(self, word: str) -> bool:
        text = self.text(word)
        if text.lower() not in ("", "true", "false"):
            message = f"Expected True or False, not {quoted(text)}."
            raise Misread(self.row.line, message, field=(self._headings[word],))
        return text.lower() == "true"

    def labels(self, keys: Mapping[str, str]) -> dict[str, str]:
        """`keys` gives the key for each column that is worth keeping."""
        return {key: text for word, key in keys.items() if (text := as_label(self.text(word)))}


class ExportReader:
    """Collects the entries of an export. A column that the user mapped is read as in any table.

    `columns` gives, for error messages, the word of the column behind each field.
    """

    def __init__(self, table: Table, section: str, columns: Mapping[FieldPath, str]) -> None:
        self._table = table
        self._headings = {tables.word(heading): heading for heading in table.headings}
        field_of = host_field if section == "hosts" else server_field
        self._fill = fill_host if section == "hosts" else fill_request
        mapped = (h for h in table.mapped if tables.word(h) not in columns.values())
        self._mapped = {heading: field_of(table, heading) for heading in mapped}
        headings = {
            f: self._headings[word] for f, word in columns.items() if word in self._headings
        }
        self._entries = RowEntries(section, headings)
        self._noted: dict[str, list[str]] = {}

    def __iter__(self) -> Iterator[Cells]:
        return (Cells(row, self._headings) for row in self._table.rows)

    def add(self, cells: Cells, **fields: Any) -> None:
        """A field that is None or empty is left out."""
        entry = {name: value for name, value in fields.items() if value not in (None, "", {}, [])}
        if self._mapped:
            self._fill(entry, cells.row, self._mapped)
        self._entries.add(cells.row, entry)

    def note(self, warning: str, name: str) -> None:
        """Add a name to those that a warning lists."""
        self._noted.setdefault(warning, []).append(as_label(name))

    def content(self, warnings: Iterable[str] = (), **more_sections: Any) -> Content:
        noted = [f"{warning}: {some_of(names)}." for warning, names in self._noted.items()]
        data = {self._entries.section: self._entries.entries, **more_sections}
        return Content(data, self._entries.find, [*noted, *warnings])
