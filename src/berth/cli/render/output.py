"""Everything that commands print. Results go to stdout; progress and problems go to stderr.

Text is never read as markup, and its control characters are shown as escapes. For colour, pass
a `styled` value in place of a string.
"""

import codecs
import csv
import io
import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import chain

import msgspec
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from berth.files.formulas import guarded

# Controls, the marks that reorder a line, and surrogates, which cannot be encoded.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_RAW_IN_JSON = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_GAP = "  "
_NOTHING: tuple[object, ...] = (None, "", [], (), {})


def plain(value: object) -> str:
    """Write any value as one safe line of text."""
    match value:
        case _ if value in _NOTHING:
            return "-"
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case datetime():
            return value.astimezone().strftime("%Y-%m-%d %H:%M:%S")
        case list() | tuple():
            return ", ".join(map(plain, value))
        case Mapping():
            return " ".join(f"{plain(key)}={plain(item)}" for key, item in value.items())
    return _escaped(str(value))


def _escaped(text: str) -> str:
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def styled(value: object, style: str) -> Text:
    """A value with a Rich style, such as "bold" or "red", which shows only on a terminal."""
    return Text(plain(value), style=style)


def say(*parts: str | Text) -> None:
    """Print one line of the result."""
    _write(_console(), [_joined(parts)])


def note(*parts: str | Text) -> None:
    """Print one line that is no part of the result."""
    _write(_console(stderr=True), [_joined(parts)])


def problem(title: str, message: str) -> None:
    first, *rest = message.split("\n")
    note(styled(f"{title}: ", "bold red"), first)
    for line in rest:
        note("  ", line)


def print_json(value: object) -> None:
    """Print structs, or plain data, as indented JSON."""
    _write_json(msgspec.json.format(msgspec.json.encode(value)))


def print_json_line(value: object) -> None:
    _write_json(msgspec.json.encode(value))


def _write_json(encoded: bytes) -> None:
    text = _RAW_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", encoded.decode())
    _write_bytes(f"{text}\n".encode())


def print_csv(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    _write_bytes(as_csv(headings, rows))


def as_csv(
    headings: Sequence[str], rows: Iterable[Sequence[object]], separator: str = ","
) -> bytes:
    """Write numbers as numbers, times in UTC, and all else as text that cannot be a formula."""
    stream = io.StringIO()
    writer = csv.writer(stream, delimiter=separator)
    writer.writerows(map(_csv_cell, row) for row in chain([headings], rows))
    text = stream.getvalue()
    # Without the mark, Excel reads UTF-8 as the local code page.
    return (b"" if text.isascii() else codecs.BOM_UTF8) + text.encode()


def _csv_cell(value: object) -> object:
    if type(value) in (int, float):
        return value
    if isinstance(value, datetime):
        return value.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    if isinstance(value, Text):
        return guarded(value.plain)
    return "" if value in _NOTHING else guarded(plain(value))


def _write_bytes(data: bytes) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def table(
    headers: Sequence[str],
    rows: Iterable[Sequence[object]],
    *,
    empty: str = "",
    optional: Collection[str] = (),
) -> None:
    """Print aligned columns, or the note `empty` if there are no rows.

    A row is one line and no cell is cut, so ids can be copied and lines searched. A column of
    numbers, or one whose header starts with ">", is aligned to the right. A column named in
    `optional` is left out when it has nothing to show.
    """
    rows = list(rows)
    if not rows:
        if empty:
            note(empty)
        return
    kept = [
        index
        for index, header in enumerate(headers)
        if header not in optional or any(row[index] not in _NOTHING for row in rows)
    ]
    headers, rows = [headers[i] for i in kept], [[row[i] for i in kept] for row in rows]
    right = [
        header.startswith(">") or all(type(row[index]) in (int, float) for row in rows)
        for index, header in enumerate(headers)
    ]
    heading = [styled(header.removeprefix(">").upper(), "bold") for header in headers]
    _columns([heading, *rows], right)


def details(fields: Mapping[str, object]) -> None:
    """Print one object as names and values. Fields that are None or empty are left out."""
    rows = [
        (styled(name, "bold"), value) for name, value in fields.items() if value not in _NOTHING
    ]
    _columns(rows, [False, False])


def _columns(rows: Sequence[Sequence[object]], right: Sequence[bool]) -> None:
    # Rich's own tables wrap cells and take about a millisecond a row; a fleet has 100,000.
    console = _console()
    texts = [[cell.plain if isinstance(cell, Text) else plain(cell) for cell in r] for r in rows]
    widths = [max(map(cell_len, column)) for column in zip(*texts, strict=True)]
    lines = []
    for row, row_texts in zip(rows, texts, strict=True):
        cells = []
        for cell, text, width, to_right in zip(row, row_texts, widths, right, strict=True):
            padding = " " * (width - cell_len(text))
            shown = _rendered(console, cell) if isinstance(cell, Text) else text
            cells.append(padding + shown if to_right else shown + padding)
        lines.append(_GAP.join(cells).rstrip())
    _write(console, lines)


@contextmanager
def progress(label: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Show a bar, if stderr is a terminal. Yields a function to call with each amount done."""
    console = _console(stderr=True)
    if not console.is_terminal:
        yield lambda amount: None
        return
    from rich import progress as bars

    columns = [bars.TextColumn("{task.description}", markup=False), bars.BarColumn()]
    if total is not None:
        columns += [bars.MofNCompleteColumn(), bars.TimeRemainingColumn()]
    with bars.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(plain(label), total=total)
        yield lambda amount: bar.advance(task, amount)


def _console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def _joined(parts: Iterable[str | Text]) -> Text:
    return Text.assemble(*(part if isinstance(part, Text) else _escaped(part) for part in parts))


def _rendered(console: Console, text: Text) -> str:
    if console.color_system is None:
        return text.plain
    with console.capture() as capture:
        console.print(text, end="")
    return capture.get()


def _write(console: Console, lines: Iterable[str | Text]) -> None:
    stream = console.file
    encoding = console.encoding
    for line in lines:
        text = line if isinstance(line, str) else _rendered(console, line)
        stream.write(text.encode(encoding, "backslashreplace").decode(encoding) + "\n")
    stream.flush()
