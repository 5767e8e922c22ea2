"""Tables whose rows are servers: those that are asked for, and those that already run."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from berth.files import table as tables
from berth.files.table import Content, Row, RowEntries, Table
from berth.files.text import Misread
from berth.model.errors import FieldPath, quoted

_COMMON = ("name", "flavor", "group", "partition", "traits")
# A near miss of these is not refused: `cost` is no slip for `host`.
_EXACT = ("host", "groups", "prefer", "specs")
_PREFIXES: dict[str, FieldPath] = {
    "label": ("labels",),
    "metadata": ("metadata",),
    "prefer": ("prefer", "labels"),
    "spec": ("specs",),
}
_NOVA_SPEC = re.compile(
    r"(hw|hw_rng|hw_video|os|quota|accel|pci_passthrough|capabilities"
    r"|aggregate_instance_extra_specs|(trait|resources)[\w-]*):\S+"
)
_SERVER_COLUMNS = {
    **{name: name for name in ("id", "project", "power", "cpu_traits", "cpu_model")},
    "lost_traits": "lost_traits",
    "uuid": "id",
}
_POWER_COLUMNS = ("power_state", "powerstate", "state", "status")
POWER_WORDS = {
    **dict.fromkeys(["running", "on", "poweredon", "powered_on", "active", "up"], "running"),
    **dict.fromkeys(["paused"], "paused"),
    **dict.fromkeys(["stopped", "off", "poweredoff", "powered_off", "suspended"], "stopped"),
    **dict.fromkeys(["shutoff", "shut_off", "shutdown", "halted", "offline"], "stopped"),
}

_CONDITION = re.compile(r"in:\s*[^\s,;|]+(?:\s*,\s*(?!!|in:)[^\s,;|]+)*|[^\s,;|]+")
_BEFORE_A_KEY = re.compile(r"(?<![\s,;])[\s,;]++(?=[^\s,;=<>!]++=(?!=))")


def request_fields(table: Table, labels: Collection[str]) -> dict[str, FieldPath]:
    """The field that each column fills. One named as a key of `labels` is a condition on it."""
    own = (*_COMMON, "count", "delete")
    fields = [_field(table, heading, own, labels) for heading in table.headings]
    tables.check_distinct(table, fields)
    return dict(zip(table.headings, fields, strict=True))


def server_field(table: Table, heading: str) -> FieldPath:
    name = tables.word(heading)
    if name == "count":
        raise Misread(table.line, "A row is one server that runs, so it has no count.")
    if meant := tables.CLASS_MEANT.get(name.upper()):
        raise Misread(
            table.line,
            f"Unknown column {quoted(heading)}. If it holds {meant}, rename it or map it with "
            f"--column. If it is meant as it stands, head it metadata:{name}.",
        )
    if heading.startswith("booked."):
        return ("booked", heading.removeprefix("booked."))
    if name in _SERVER_COLUMNS:
        return (_SERVER_COLUMNS[name],)
    return _field(table, heading, _COMMON, ())


def read_servers(table: Table) -> Content:
    fields = [server_field(table, heading) for heading in table.headings]
    by_word = {tables.word(heading): index for index, heading in enumerate(table.headings)}
    for index in (by_word[name] for name in _POWER_COLUMNS if name in by_word):
        states = {tables.word(cell) for cell in set(table.column(table.headings[index]))}
        if ("power",) not in fields and states <= POWER_WORDS.keys():
            fields[index] = ("power",)
    tables.check_distinct(table, fields)
    by_heading = dict(zip(table.headings, fields, strict=True))
    servers = RowEntries("servers", dict(zip(fields, table.headings, strict=True)))
    for row in table.rows:
        server: dict[str, Any] = {}
        fill_request(server, row, by_heading)
        # `berth server list --csv` writes these two. What is booked includes a flavor's amounts.
        booked, _ = server.pop("booked", None), server.pop("lost_traits", None)
        if booked and "flavor" not in server:
            server.setdefault("resources", booked)
        servers.add(row, server)
    return Content({"servers": servers.entries}, servers.find)


def fill_request(request: dict[str, Any], row: Row, fields: Mapping[str, FieldPath], /) -> None:
    """Put a row's cells into the fields that their columns stand for."""
    for heading in filter(fields.__contains__, row.cells):
        *outer, key = fields[heading]
        holder: Any = request
        for step in outer:
            holder = holder.setdefault(step, {})
        value = _value(row, heading, fields[heading])
        holder[key] = holder.get(key, {}) | value if isinstance(value, dict) else value


def _value(row: Row, heading: str, field: FieldPath) -> object:
    cell = row.cells[heading]
    match field:
        case ("resources" | "booked", _) | ("count",):
            return tables.number(row, heading)
        case ("specs",):
            return _pairs(row, heading)
        case ("traits",) | ("cpu_traits",):
            return _CONDITION.findall(cell)
        case ("prefer",):
            return {"traits": _CONDITION.findall(cell)}
        case ("groups",):
            return _names(cell)
        case ("power",):
            return POWER_WORDS.get(tables.word(cell), cell)
    return cell


def _names(cell: str) -> list[str]:
    """A name may hold spaces if some other mark separates the names."""
    names = re.split("[,;|]", cell)
    return cell.split() if len(names) == 1 else list(filter(None, map(str.strip, names)))


def _pairs(row: Row, heading: str) -> dict[str, str]:
    """Read `a=1 b=2`. A value may hold spaces and commas."""
    pairs = {}
    for item in _BEFORE_A_KEY.split(row.cells[heading]):
        key, equals, value = item.partition("=")
        if not equals or key.strip() in pairs:
            message = f"Write each key once, as KEY=VALUE, not {quoted(item)}."
            raise Misread(row.line, message, field=(heading,))
        pairs[key.strip()] = value.strip()
    return pairs


def _field(table: Table, heading: str, own: Collection[str], labels: Collection[str]) -> FieldPath:
    name = tables.word(heading)
    if name in own or name in _EXACT:
        return (name,)
    for prefix, field in _PREFIXES.items():
        if key := tables.prefixed(heading, prefix):
            return (*field, key)
    if resource := tables.resource_class(table, heading):
        return ("resources", resource)
    for key in (heading, *labels):
        if key in labels and tables.word(key) == name:
            return ("labels", key)
    if _NOVA_SPEC.fullmatch(heading):
        return ("specs", heading)
    tables.check_not_misspelt(table, heading, (*own, *labels), "metadata")
    return ("metadata", name)
