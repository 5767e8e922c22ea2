"""CSV as spreadsheets save it: any common separator, a title above the header, empty rows."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import islice
from typing import NamedTuple

from berth.files.formulas import unguarded
from berth.files.text import Misread
from berth.model.errors import Invalid, did_you_mean, quoted
from berth.model.names import STANDARD_CLASSES

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50
_HEADER_CHARACTERS = 1 << 18
_TOTALS = {"total", "totals", "grand total", "sum"}
_NUMBER = re.compile(r"[+-]?(\d{1,20}(\.\d{0,20})?|\.\d{1,20})(e[+-]?\d{1,2})?", re.I | re.A)
_SPACED = re.compile(r"\d{1,3}([ '_]\d{3})+([.,]\d+)?")
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,]\d{3})+")
# What people call the common classes. The unit is theirs to state, so these are only suggested.
_MEANT = {
    **dict.fromkeys(["CPU", "CPUS", "VCPUS", "CORES"], "VCPU"),
    **dict.fromkeys(["RAM", "RAM_MB", "RAM_GB", "MEM", "MEMORY", "MEMORY_GB"], "MEMORY_MB"),
    **dict.fromkeys(["DISK", "DISK_MB", "DISK_TB"], "DISK_GB"),
}


class Row(NamedTuple):
    line: int
    cells: dict[str, str]  # By heading. Empty cells are left out.


class Table(NamedTuple):
    line: int
    headings: list[str]
    rows: list[Row]


def word(heading: str) -> str:
    """Spell a heading as a field: `Affinity Zone` and `Memory (MB)` become snake case."""
    return re.sub(r"[\s()-]+", "_", unicodedata.normalize("NFKC", heading).lower()).strip("_")


def resource_class(heading: str) -> str | None:
    name = word(heading).upper()
    return name if name in STANDARD_CLASSES or name.startswith("CUSTOM_") else None


def prefixed(heading: str, prefix: str) -> str | None:
    """The key of a heading such as `label:Row`, exactly as written."""
    start, colon, key = heading.partition(":")
    return key.strip() if colon and word(start) == prefix else None


def check_not_misspelt(table: Table, heading: str, reserved: Iterable[str], prefix: str) -> None:
    """Refuse a free column that is nearly a reserved one, or a resource under another name."""
    name = word(heading)
    advice = did_you_mean(name, reserved)
    values = [row.cells[heading] for row in table.rows if heading in row.cells]
    if not advice and values and all(_NUMBER.fullmatch(value) for value in values):
        meant = _MEANT.get(name.upper())
        advice = f" Did you mean {meant}?" if meant else did_you_mean(name, STANDARD_CLASSES)
    if advice:
        keep = f"If it is meant as it stands, head it {prefix}:{name}."
        raise Misread(table.line, f"Unknown column {quoted(heading)}.{advice} {keep}")


def check_distinct(table: Table, meanings: Iterable[object]) -> None:
    seen: dict[object, str] = {}
    for heading, meaning in zip(table.headings, meanings, strict=True):
        if meaning in seen:
            message = f"The columns {quoted(seen[meaning])} and {quoted(heading)} are the same."
            raise Misread(table.line, f"{message} Remove one.")
        seen[meaning] = heading


def number(row: Row, heading: str, *, whole: bool = True) -> int | float:
    cell = row.cells[heading]
    text = unicodedata.normalize("NFKC", cell)
    if (unit := word(heading)[-3:]) in ("_mb", "_gb"):
        text = text.lower().removesuffix(unit[1:]).rstrip()
    if _SPACED.fullmatch(text):
        text = re.sub("[ '_]", "", text)
    if whole and _GROUPED.fullmatch(text):
        message = f"{quoted(cell)} may hold thousands or decimals. Write it with digits alone."
        raise Misread(row.line, message, field=(heading,))
    text = text.replace(",", ".")
    if _NUMBER.fullmatch(text):
        value = Decimal(text)
        if not whole:
            return float(value)
        if value == value.to_integral_value():
            return int(value)
    expected = "a whole number" if whole else "a number"
    raise Misread(row.line, f"Expected {expected}, not {quoted(cell)}.", field=(heading,))


def has_header(text: str) -> bool:
    return _find_header(text) is not None


def read_table(text: str) -> Table:
    """Read the rows below the first one that has a cell `name`."""
    found = _find_header(text)
    if found is None:
        raise Invalid("No row is a header with a column called name. Add one above the data.")
    separator, header_line, header = found
    headings = [heading for heading in header if heading]
    width = max(index for index, heading in enumerate(header) if heading) + 1
    table = Table(header_line, headings, [])
    check_distinct(table, headings)
    for line, cells in _rows(text, separator):
        comment = cells[0].startswith("#") and not any(cells[1:])
        if line <= header_line or comment or cells == header:
            continue
        named = {heading: cell for heading, cell in zip(header, cells, strict=False) if cell}
        if len(cells) < width or any(cells[width:]):
            counts = f"This row has {len(cells)} cells, but the header has {width}."
            raise Misread(line, f"{counts} A cell that holds {separator!r} needs quotes.")
        if "" in named:
            raise Misread(line, f"The cell {quoted(named[''])} is in a column with no heading.")
        table.rows.append(Row(line, named))
    if not table.rows:
        raise Misread(header_line, "There are no rows below the header.")
    _check_no_totals(table)
    return table


def _check_no_totals(table: Table) -> None:
    for row in table.rows[1:][-1:]:
        words = [cell for cell in row.cells.values() if not _NUMBER.fullmatch(cell)]
        if len(words) == 1 and words[0].lower().rstrip(":") in _TOTALS:
            raise Misread(row.line, "This looks like a row of totals. Remove it.")


def _find_header(text: str) -> tuple[str, int, list[str]] | None:
    headers = []
    for separator in _SEPARATORS:
        try:
            for line, cells in islice(_rows(text[:_HEADER_CHARACTERS], separator), _HEADER_WITHIN):
                if any(word(cell) == "name" for cell in cells):
                    headers.append((separator, line, cells))
                    break
        except Misread:
            continue  # Quotes make no sense under the wrong separator.
    return max(headers, key=lambda header: len(header[2]), default=None)


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            cells = [unguarded(cell.strip()).replace("\xa0", " ") for cell in row]
            if any(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise Misread(line, f"This is not valid CSV: {error}. Is a quote left open?") from None
