"""Read request files: JSON lines, or CSV for flat requests."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import PurePath
from typing import Any

from berth.files import json_data
from berth.files import table as tables
from berth.files import text as texts
from berth.files.fleet import Finder
from berth.model.errors import FieldPath, Invalid
from berth.model.limits import MAX_REQUESTS_BYTES
from berth.model.schema.specs import Deletion, Request
from berth.model.validation import convert

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")

_JSON_START = re.compile(r"(?:\s+|(?:#|//)[^\n]*)*+[\[{]")
_RESERVED = ("name", "count", "flavor", "group", "partition", "traits", "delete")
_CONDITION = re.compile(r"in:\s*[^\s,;|]+(?:\s*,\s*(?!!|in:)[^\s,;|]+)*|[^\s,;|]+")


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


@texts.collector_paused()
def parse_requests(data: bytes, name: str, labels: Collection[str] = ()) -> RequestFile:
    """`labels` are the fleet's label keys: a CSV column named as one is a condition on it."""
    texts.check_size(data, name, MAX_REQUESTS_BYTES)
    text = texts.unfenced(texts.decode_text(data, name))
    suffix = PurePath(name).suffix.lower()
    is_json = suffix in JSON_SUFFIXES or _JSON_START.match(text)
    entries = _from_json(text) if is_json or not text.strip() else _from_csv(text, labels)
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


def _from_json(text: str) -> Iterator[tuple[Any, Finder]]:
    def find(start: int, within: FieldPath, field: FieldPath) -> texts.Place:
        return texts.nearest(json_data.fields(text, start), within + field)[0], field

    for start, value in json_data.values(text):
        if isinstance(value, list):
            for index, item in enumerate(value):
                yield item, partial(find, start, (index,))
        else:
            yield value, partial(find, start, ())


def _from_csv(text: str, labels: Collection[str]) -> Iterator[tuple[Any, Finder]]:
    table = tables.read_table(text)
    fields = {heading: _field(table, heading, labels) for heading in table.headings}
    tables.check_distinct(table, fields.values())
    headings = {field: heading for heading, field in fields.items()}

    def find(line: int, field: FieldPath) -> texts.Place:
        heading = headings.get(field[:2]) or headings.get(field[:1])
        return line, (heading,) if heading else field

    for row in table.rows:
        request: dict[Any, Any] = {}
        for heading, cell in row.cells.items():
            match fields[heading]:
                case ("resources", name):
                    request.setdefault("resources", {})[name] = tables.number(row, heading)
                case ("count",):
                    request["count"] = tables.number(row, heading)
                case ("traits",):
                    request["traits"] = _CONDITION.findall(cell)
                case (section, key):
                    request.setdefault(section, {})[key] = cell
                case (key,):
                    request[key] = cell
        if "delete" in request:
            request.pop("metadata", None)
        yield request, partial(find, row.line)


def _field(table: tables.Table, heading: str, labels: Collection[str]) -> FieldPath:
    """The field of a request that a column fills."""
    name = tables.word(heading)
    if name in _RESERVED:
        return (name,)
    if key := tables.prefixed(heading, "label"):
        return ("labels", key)
    if key := tables.prefixed(heading, "metadata"):
        return ("metadata", key)
    if resource := tables.resource_class(heading):
        return ("resources", resource)
    for key in (heading, *labels):
        if key in labels and tables.word(key) == name:
            return ("labels", key)
    tables.check_not_misspelt(table, heading, (*_RESERVED, *labels), "metadata")
    return ("metadata", name)
