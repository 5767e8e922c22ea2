"""Tables as people save them: any common separator, a title above the header, empty rows."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import islice
from typing import Any, NamedTuple

from berth.files.formulas import unguarded
from berth.files.text import Finder, Misread, Place
from berth.model.errors import FieldPath, Invalid, did_you_mean, quoted
from berth.model.names import STANDARD_CLASSES

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50
_HEADER_CHARACTERS = 1 << 18
_TOTALS = {"total", "totals", "grand total", "sum"}
_NUMBER = re.compile(r"[+-]?(\d{1,20}(\.\d{0,20})?|\.\d{1,20})(e[+-]?\d{1,2})?", re.I | re.A)
_RULE = re.compile(r"\+[-+]+\+")  # As drawn around the tables that commands print.
_SPACED = re.compile(r"\d{1,3}([ '_]\d{3})+([.,]\d+)?")
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,]\d{3})+")
# What people call the common classes. The unit is theirs to state, so these are only suggested.
CLASS_MEANT = {
    **dict.fromkeys(["CPU", "CPUS", "VCPUS", "CORES"], "VCPU"),
    **dict.fromkeys(["RAM", "RAM_MB", "RAM_GB", "MEM", "MEMORY", "MEMORY_GB"], "MEMORY_MB"),
    **dict.fromkeys(["DISK", "DISK_MB", "DISK_TB"], "DISK_GB"),
}


class Row(NamedTuple):
    line: int
    cells: dict[str, str]  # By heading. Empty cells are left out.


class Table(NamedTuple):
    """`mapped` are the headings that the user gave in place of the file's own."""

    line: int
    headings: list[str]
    rows: list[Row]
    mapped: Sequence[str] = ()

    def column(self, heading: str) -> Iterator[str]:
        return (row.cells[heading] for row in self.rows if heading in row.cells)


Lines = Iterable[tuple[int, list[str]]]  # The rows that are not empty, each with its number.
HeaderTest = Callable[[list[str]], bool]


class Content(NamedTuple):
    """What a file or sheet says, in the shape of a YAML fleet file.

    `host_labels` are for hosts that another file describes, by whole or short name.
    """

    data: Any
    find: Finder
    warnings: Sequence[str] = ()
    host_labels: dict[str, dict[str, str]] | None = None


class RowEntries:
    """A section of a fleet file that has one entry for each row. `headings` is by field."""

    def __init__(self, section: str, headings: dict[FieldPath, str]) -> None:
        self.section, self.headings = section, headings
        self.entries: list[dict[str, Any]] = []
        self._lines: list[int] = []

    def add(self, row: Row, entry: dict[str, Any]) -> None:
        self.entries.append(entry)
        self._lines.append(row.line)

    def place(self, line: int, field: FieldPath) -> Place:
        heading = self.headings.get(field[:2]) or self.headings.get(field[:1])
        return line, (heading,) if heading else field

    def find(self, field: FieldPath) -> Place:
        match field:
            case (self.section, int(index), *rest):
                return self.place(self._lines[index], tuple(rest))
        return None, field


def word(heading: str) -> str:
    """Spell a heading as a field: `Affinity Zone` and `Memory (MB)` become snake case."""
    return re.sub(r"[\s()-]+", "_", unicodedata.normalize("NFKC", heading).lower()).strip("_")


def _holds_numbers(table: Table, heading: str) -> bool:
    return all(map(_NUMBER.fullmatch, table.column(heading)))


def resource_class(table: Table, heading: str) -> str | None:
    """The class that a heading names. A column of addresses is not the class IPV4_ADDRESS."""
    name = word(heading).upper()
    if name == "IPV4_ADDRESS" and any(cell.count(".") == 3 for cell in table.column(heading)):
        return None
    return name if name in STANDARD_CLASSES or name.startswith("CUSTOM_") else None


def prefixed(heading: str, prefix: str) -> str | None:
    """The key of a heading such as `label:Row`, exactly as written."""
    start, colon, key = heading.partition(":")
    return key.strip() if colon and word(start) == prefix else None


def check_not_misspelt(table: Table, heading: str, reserved: Iterable[str], prefix: str) -> None:
    """Refuse a free column that is nearly a reserved one, or a resource under another name."""
    name = word(heading)
    advice = did_you_mean(name, reserved)
    if not advice and any(table.column(heading)) and _holds_numbers(table, heading):
        meant = CLASS_MEANT.get(name.upper())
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


def words_in(cell: str) -> list[str]:
    return re.findall(r"[^\s,;|]+", cell)


def number(row: Row, heading: str, *, whole: bool = True, grouped: bool = False) -> int | float:
    """With `grouped`, the column is known to hold no fractions, so `4,096` has one meaning."""
    cell = row.cells[heading]
    text = unicodedata.normalize("NFKC", cell)
    if (unit := word(heading)[-3:]) in ("_mb", "_gb"):
        text = text.lower().removesuffix(unit[1:]).rstrip()
    if _SPACED.fullmatch(text):
        text = re.sub("[ '_]", "", text)
    if grouped and _GROUPED.fullmatch(text):
        text = re.sub("[.,]", "", text)
    elif whole:
        _check_not_grouped(row, heading, text)
    text = text.replace(",", ".")
    if _NUMBER.fullmatch(text):
        value = Decimal(text)
        if not whole:
            return float(value)
        if value == value.to_integral_value():
            return int(value)
    expected = "a whole number" if whole else "a number"
    raise Misread(row.line, f"Expected {expected}, not {quoted(cell)}.", field=(heading,))


def scaled(row: Row, heading: str, times: int, per: int = 1) -> str:
    """A cell's amount in another unit."""
    _check_not_grouped(row, heading, row.cells[heading])
    return str(round(number(row, heading, whole=False) * times / per))


def _check_not_grouped(row: Row, heading: str, text: str) -> None:
    if _GROUPED.fullmatch(text):
        cell = quoted(row.cells[heading])
        message = f"{cell} may hold thousands or decimals. Write it with digits alone."
        raise Misread(row.line, message, field=(heading,))


def has_name(cells: list[str]) -> bool:
    return any(word(cell) == "name" for cell in cells)


def csv_lines(text: str, is_header: HeaderTest = has_name) -> Lines | None:
    """The rows under the separator that gives the widest header; None if none gives one."""
    widths = {}
    for separator in _SEPARATORS:
        try:
            start = islice(_rows(text[:_HEADER_CHARACTERS], separator), _HEADER_WITHIN)
            if header := next((cells for _, cells in start if is_header(cells)), None):
                widths[separator] = len(header)
        except Misread:
            continue  # Quotes make no sense under the wrong separator.
    return _rows(text, max(widths, key=widths.__getitem__)) if widths else None


def no_header() -> Invalid:
    return Invalid("No row is a header with a column called name. Add one above the data.")


def read_table(
    lines: Lines, is_header: HeaderTest = has_name, *, ragged: bool = False
) -> Table | None:
    """The rows below the first header, if there is one. `ragged` rows may stop short."""
    lines = iter(lines)
    found = next(((n, c) for n, c in islice(lines, _HEADER_WITHIN) if is_header(c)), None)
    if found is None:
        return None
    header_line, header = found
    width = max(index for index, heading in enumerate(header) if heading) + 1
    table = Table(header_line, [heading for heading in header if heading], [])
    for line, cells in lines:
        remark = (cells[0].startswith("#") or _RULE.fullmatch(cells[0])) and not any(cells[1:])
        if remark or cells == header:
            continue
        named = {heading: cell for heading, cell in zip(header, cells, strict=False) if cell}
        if not ragged and (len(cells) < width or any(cells[width:])):
            counts = f"This row has {len(cells)} cells, but the header has {width}."
            raise Misread(line, f"{counts} A cell that holds the separator needs quotes.")
        if stray := named.get("") or next(filter(None, cells[width:]), None):
            raise Misread(line, f"The cell {quoted(stray)} is in a column with no heading.")
        table.rows.append(Row(line, named))
    _check_no_totals(table)
    return table


def check_has_rows(table: Table) -> None:
    if not table.rows:
        raise Misread(table.line, "There are no rows below the header.")


def _check_no_totals(table: Table) -> None:
    for row in table.rows[1:][-1:]:
        words = [cell for cell in row.cells.values() if not _NUMBER.fullmatch(cell)]
        if len(words) == 1 and words[0].lower().rstrip(":") in _TOTALS:
            raise Misread(row.line, "This looks like a row of totals. Remove it.")


def tidied(cell: str) -> str:
    return unguarded(cell.strip()).replace("\xa0", " ")


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            cells = list(map(tidied, row))
            if any(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise Misread(line, f"This is not valid CSV: {error}. Is a quote left open?") from None
