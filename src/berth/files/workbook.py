"""The sheets of an .xlsx workbook, as rows of text."""

import io
import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime, time
from typing import Any
from zipfile import ZipFile

from berth.files.table import Lines, tidied
from berth.model.errors import BerthError, Invalid, TooLarge

MAX_UNPACKED_BYTES = 1 << 30
MAX_CELLS = 50_000_000  # In one sheet. Empty ones before a row's last count too.
_LAST_ROW = 1 << 20


def is_workbook(data: bytes) -> bool:
    return data.startswith(b"PK\x03\x04")


def sheets(data: bytes) -> list[tuple[str, Lines]]:
    """Each visible sheet's title and rows. A sheet is read only as its rows are asked for."""
    from openpyxl import load_workbook  # Slow to import.

    with _unreadable():
        with ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise TooLarge("The workbook is larger than the limit of 1 GiB when unpacked.")
        book = load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
    visible = (sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
    return [(sheet.title, _lines(sheet)) for sheet in visible]


def _lines(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # Many programs state a wrong size.
    cells_read = 0
    with _unreadable(), closing(sheet.iter_rows(values_only=True)) as rows:
        for line, values in enumerate(rows, 1):
            cells_read += len(values)
            if cells_read > MAX_CELLS or line > _LAST_ROW:
                raise TooLarge(f"A sheet may have {_LAST_ROW:,} rows and {MAX_CELLS:,} cells.")
            if any(cells := list(map(_text, values))):
                yield line, cells


def _text(value: object) -> str:
    match value:
        case None:
            return ""
        case str():
            return tidied(unicodedata.normalize("NFC", value))
        case float():
            # A fourth decimal keeps 1.125 from looking like a number with thousands.
            text = f"{value:.15g}"
            return text + "0" * (len(text.partition(".")[2]) == 3)
        case datetime() if value.time() == time():
            return value.date().isoformat()
    return str(value)


@contextmanager
def _unreadable() -> Iterator[None]:
    """openpyxl has no error of its own: a damaged file raises whatever its parsers do."""
    warnings.filterwarnings("ignore", module="openpyxl")  # About styles and extensions.
    try:
        yield
    except BerthError:
        raise
    except Exception as error:
        message = f"This is not a readable .xlsx workbook ({error}). Save it again, or as CSV."
        raise Invalid(message) from None
