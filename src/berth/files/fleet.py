"""Read and write fleet files."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import Any

import msgspec

from berth.files import json_data, workbook, yaml_data
from berth.files import table as tables
from berth.files import text as texts
from berth.files.column_map import ColumnMap
from berth.files.exports import export_with, rvtools
from berth.files.fleet_parts import FleetFile, FleetPart
from berth.files.fleet_table import ProviderRows
from berth.files.request_table import read_servers
from berth.files.table import Content, HeaderTest, Row, Table
from berth.model.errors import Invalid
from berth.model.limits import MAX_FLEET_BYTES
from berth.model.schema.specs import FleetSpec
from berth.model.validation import convert

_JSON_START = re.compile(r'\s*(//|\[|\{\s*["}])')
_YAML_KEY = re.compile(rf"^({'|'.join(FleetSpec.__struct_fields__)}) *:", re.MULTILINE)


def read_fleet(*paths: str | os.PathLike[str], columns: ColumnMap | None = None) -> FleetFile:
    """Read one or more files as one fleet."""
    return _joined([texts.read_file(path, MAX_FLEET_BYTES) for path in paths], columns)


def parse_fleet(data: bytes, name: str, columns: ColumnMap | None = None) -> FleetFile:
    """`name` is for messages. Its suffix, if known, gives the format; or else the content does."""
    texts.check_size(data, name, MAX_FLEET_BYTES)
    return _joined([(data, name)], columns)


def _joined(files: Sequence[tuple[bytes, str]], columns: ColumnMap | None) -> FleetFile:
    columns, parts = columns or ColumnMap(), []
    for data, name in files:
        read = _sheets if workbook.is_workbook(data) else _text
        for origin, content in read(data, name, columns):
            with texts.located(origin, content.find):
                spec = convert(content.data, FleetSpec, strict=False)
            parts.append(FleetPart(origin, spec, content._replace(data=None)))
    columns.check_all_used()
    return FleetFile(parts)


def _sheets(data: bytes, name: str, columns: ColumnMap) -> Iterator[tuple[str, Content]]:
    """Every sheet that has a header; of RVTools' many, only the two that matter."""
    with texts.located(name):
        sheets = workbook.sheets(data)
    wanted = [sheet for sheet in sheets if sheet[0].lower() in rvtools.SHEETS] or sheets
    found = False
    for title, lines in wanted:
        with texts.located(origin := f"{name}, sheet {title}"):
            table = tables.read_table(lines, _header_test(columns, title), ragged=True)
            if table and table.rows:
                found = True
                yield origin, _table_content(columns.applied(table, title))
    if not found:
        with texts.located(name):
            raise _no_header()


def _text(data: bytes, name: str, columns: ColumnMap) -> Iterator[tuple[str, Content]]:
    text = texts.unfenced(texts.decode_text(data, name))
    suffix, is_header = PurePath(name).suffix.lower(), _header_test(columns, name)
    is_table, is_yaml = suffix in (".csv", ".tsv"), suffix in (".yaml", ".yml")
    with texts.located(name):
        if not text.strip():
            raise _empty()
        if suffix == ".json" or (not (is_table or is_yaml) and _JSON_START.match(text)):
            yield name, _document(*_json(text), name, columns)
            return
        may_be_table = is_table or not (is_yaml or _YAML_KEY.search(text))
        lines = tables.csv_lines(text, is_header) if may_be_table else None
        if table := tables.read_table(lines or (), is_header):
            tables.check_has_rows(table)
            yield name, _table_content(columns.applied(table, name))
        elif is_table:
            raise _no_header()
        else:
            yield name, _document(*_yaml(text), name, columns)


def _header_test(columns: ColumnMap, origin: str) -> HeaderTest:
    def is_header(cells: list[str]) -> bool:
        headings = columns.headings(cells, origin)
        return tables.has_name(headings) or export_with(headings) is not None

    return is_header


def _table_content(table: Table) -> Content:
    if export := export_with(table.headings):
        return export.read(table)
    if "host" in map(tables.word, table.headings):
        return read_servers(table)
    hosts = ProviderRows(table)
    return Content(hosts.data, hosts.find)


def _document(data: Any, fields: texts.FieldLines, name: str, columns: ColumnMap) -> Content:
    """A mapping is a fleet file. A list of mappings may be a table, as commands print one."""
    if data is None:
        raise _empty()
    if isinstance(data, dict):
        return Content(data, lambda field: texts.nearest(fields(), field))
    if isinstance(data, list) and all(isinstance(item, dict) for item in data):
        headings = list(dict.fromkeys(key for item in data for key in item))
        if (columns and _header_test(columns, name)(headings)) or export_with(headings):
            lines = {path: line for path, line in fields() if len(path) == 1}
            rows = [Row(lines.get((n,), 1), _cells(item)) for n, item in enumerate(data)]
            return _table_content(columns.applied(Table(1, headings, rows), name))
    raise Invalid("A fleet file is a mapping with the keys hosts, flavors, groups and servers.")


def _cells(item: dict[str, Any]) -> dict[str, str]:
    cells = ((key, str(value).strip()) for key, value in item.items() if value is not None)
    return {key: cell for key, cell in cells if cell}


def _json(text: str) -> tuple[Any, texts.FieldLines]:
    values = json_data.values(text)
    start, data = next(values, (0, None))
    for offset, _ in values:
        message = "A second JSON value starts here. A fleet file has one."
        raise texts.Misread(texts.line_at(text, offset), message)
    return data, lambda: json_data.fields(text, start)


def _yaml(text: str) -> tuple[Any, texts.FieldLines]:
    text = yaml_data.respaced(text)
    return yaml_data.load(text), lambda: yaml_data.fields(text)


def _empty() -> Invalid:
    return Invalid("The file is empty. A fleet file lists hosts, flavors, groups or servers.")


def _no_header() -> Invalid:
    return Invalid(f"{tables.no_header().message} Or map a column, as in --column Hostname=name.")


def as_json(spec: FleetSpec) -> bytes:
    return msgspec.json.format(msgspec.json.encode(spec)) + b"\n"


def as_yaml(spec: FleetSpec) -> bytes:
    return yaml_data.dump(msgspec.to_builtins(spec) or {"hosts": []}).encode()
