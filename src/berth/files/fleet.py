"""Read and write fleet files."""

import os
import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import msgspec

from berth.files import json_data, table, yaml_data
from berth.files import text as texts
from berth.files.fleet_table import FleetTable
from berth.model.errors import FieldPath, Invalid
from berth.model.limits import MAX_FLEET_BYTES
from berth.model.schema.specs import FleetSpec
from berth.model.validation import convert

Finder = Callable[[FieldPath], texts.Place]

_JSON_START = re.compile(r'\s*(//|\[|\{\s*["}])')
_YAML_KEY = re.compile(rf"^({'|'.join(FleetSpec.__struct_fields__)}) *:", re.MULTILINE)


@dataclass(frozen=True)
class FleetFile:
    spec: FleetSpec
    name: str
    _find: Finder

    def located(self) -> AbstractContextManager[None]:
        """Make any error raised inside that has a field of `spec` name its file and line."""
        return texts.located(self.name, self._find, fields_only=True)


def read_fleet(path: str | os.PathLike[str]) -> FleetFile:
    return parse_fleet(*texts.read_file(path, MAX_FLEET_BYTES))


@texts.collector_paused()
def parse_fleet(data: bytes, name: str) -> FleetFile:
    """Read YAML, JSON or CSV. `name` is for messages; its suffix, if known, gives the format."""
    texts.check_size(data, name, MAX_FLEET_BYTES)
    text = texts.unfenced(texts.decode_text(data, name))
    with texts.located(name):
        content, find = _reader(text, name)(text) if text.strip() else (None, None)
        if content is None or find is None:
            raise Invalid("The file is empty. A fleet file lists hosts, flavors or groups.")
    with texts.located(name, find):
        if not isinstance(content, dict):
            raise Invalid("A fleet file is a mapping with the keys hosts, flavors and groups.")
        return FleetFile(convert(content, FleetSpec, strict=False), name, find)


def _reader(text: str, name: str) -> Callable[[str], tuple[Any, Finder]]:
    suffix = PurePath(name).suffix.lower()
    if suffix in (".csv", ".tsv"):
        return _csv
    if suffix == ".json" or (suffix not in (".yaml", ".yml") and _JSON_START.match(text)):
        return _json
    if suffix in (".yaml", ".yml") or _YAML_KEY.search(text) or not table.has_header(text):
        return _yaml
    return _csv


def _csv(text: str) -> tuple[Any, Finder]:
    fleet = FleetTable(text)
    return fleet.data, fleet.find


def _json(text: str) -> tuple[Any, Finder]:
    values = json_data.values(text)
    start, content = next(values, (0, None))
    for offset, _ in values:
        message = "A second JSON value starts here. A fleet file has one."
        raise texts.Misread(texts.line_at(text, offset), message)
    return content, lambda field: texts.nearest(json_data.fields(text, start), field)


def _yaml(text: str) -> tuple[Any, Finder]:
    text = yaml_data.respaced(text)
    return yaml_data.load(text), lambda field: texts.nearest(yaml_data.fields(text), field)


def as_json(spec: FleetSpec) -> bytes:
    return msgspec.json.format(msgspec.json.encode(spec)) + b"\n"


def as_yaml(spec: FleetSpec) -> bytes:
    return yaml_data.dump(msgspec.to_builtins(spec) or {"hosts": []}).encode()
