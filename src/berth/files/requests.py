"""Read request files: JSON lines, or a table of flat requests."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import PurePath
from typing import Any

from berth.files import json_data, workbook
from berth.files import table as tables
from berth.files import text as texts
from berth.files.request_table import fill_request, request_fields
from berth.files.text import Finder
from berth.model.errors import FieldPath, Invalid
from berth.model.limits import MAX_REQUESTS_BYTES
from berth.model.schema.specs import Deletion, Request
from berth.model.validation import convert

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")

_JSON_START = re.compile(r"(?:\s+|(?:#|//)[^\n]*)*+[\[{]")


@dataclass(frozen=True)
class RequestFile:
    requests: list[Request | Deletion]
    name: str
    _finders: list[Finder]

    def located(self, index: int) -> AbstractContextManager[None]:
        """Make any error raised inside name the file and the line of this request."""
        return texts.located(self.name, self._finders[index])

    def batch(self) -> list[Request]:
        """The requests, for placing all at once."""
        for index, line in enumerate(self.requests):
            if isinstance(line, Deletion):
                with self.located(index):
                    message = "A batch is placed all at once, so it has no deletions. Remove it."
                    raise Invalid(message, field=("delete",))
        return [line for line in self.requests if isinstance(line, Request)]


def read_requests(path: str | os.PathLike[str], labels: Collection[str] = ()) -> RequestFile:
    return parse_requests(*texts.read_file(path, MAX_REQUESTS_BYTES), labels)


def parse_requests(data: bytes, name: str, labels: Collection[str] = ()) -> RequestFile:
    """`labels` are the fleet's label keys: a CSV column named as one is a condition on it."""
    texts.check_size(data, name, MAX_REQUESTS_BYTES)
    entries = _entries(data, name, labels)
    file = RequestFile([], name, [])
    while True:
        with texts.located(name):
            entry = next(entries, None)
        if entry is None:
            break
        content, find = entry
        with texts.located(name, find):
            if isinstance(content, dict) and "delete" in content:
                file.requests.append(convert(content, Deletion, strict=False))
            else:
                file.requests.append(convert(content, Request, strict=False))
        file._finders.append(find)
    if not file.requests:
        raise Invalid(f"{name}: The file holds no requests.")
    return file


def _entries(data: bytes, name: str, labels: Collection[str]) -> Iterator[tuple[Any, Finder]]:
    if workbook.is_workbook(data):
        sheets = workbook.sheets(data)
        found = (tables.read_table(lines, ragged=True) for _, lines in sheets)
        yield from _from_table(next(filter(None, found), None), labels)
        return
    text = texts.unfenced(texts.decode_text(data, name))
    if (
        PurePath(name).suffix.lower() in JSON_SUFFIXES
        or _JSON_START.match(text)
        or not text.strip()
    ):
        yield from _from_json(text)
    else:
        yield from _from_table(tables.read_table(tables.csv_lines(text) or ()), labels)


def _from_json(text: str) -> Iterator[tuple[Any, Finder]]:
    def find(start: int, within: FieldPath, field: FieldPath) -> texts.Place:
        return texts.nearest(json_data.fields(text, start), within + field)[0], field

    for start, value in json_data.values(text):
        if isinstance(value, list):
            for index, item in enumerate(value):
                yield item, partial(find, start, (index,))
        else:
            yield value, partial(find, start, ())


def _from_table(
    table: tables.Table | None, labels: Collection[str]
) -> Iterator[tuple[Any, Finder]]:
    if table is None:
        raise tables.no_header()
    tables.check_has_rows(table)
    fields = request_fields(table, labels)
    places = tables.RowEntries("requests", {field: heading for heading, field in fields.items()})
    for row in table.rows:
        request: dict[str, Any] = {}
        fill_request(request, row, fields)
        if "delete" in request:
            request.pop("metadata", None)
        yield request, partial(places.place, row.line)
