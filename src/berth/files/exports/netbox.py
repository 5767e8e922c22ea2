"""NetBox's list of devices. It has no capacity of its own, but custom fields may give some."""

from collections.abc import Set

from berth.files import table as tables
from berth.files.exports.export import Export, as_label
from berth.files.fleet_table import ProviderRows, label_key
from berth.files.table import Content, Row, Table
from berth.model.prose import some_of

# Custom fields whose name says what they count, and in what unit.
_RESOURCES = {
    **dict.fromkeys(["vcpus", "threads", "cpu_threads"], ("VCPU", 1)),
    **dict.fromkeys(["ram_mb"], ("MEMORY_MB", 1)),
    **dict.fromkeys(["ram_gb", "memory_gb"], ("MEMORY_MB", 1024)),
}
_NO_USE_AS_LABELS = {
    *("comments", "created", "last_updated", "latitude", "longitude", "contacts"),
    *("console_ports", "console_server_ports", "power_ports", "power_outlets", "interfaces"),
    *("front_ports", "rear_ports", "device_bays", "module_bays", "inventory_items"),
}
_OLDER_NAMES = {"rack_name": "rack"}
_DOWN = ("offline", "failed")
_NOT_IN_SERVICE = ("planned", "staged", "inventory", "decommissioning")


def _devices(table: Table) -> Content:
    by_word = {tables.word(heading): heading for heading in table.headings}
    columns = {h: column for h in table.headings if (column := _column(table, h))}
    amounts = {h: to for h, (to, _) in columns.items() if not to.startswith("label:")}
    tables.check_distinct(table._replace(headings=list(amounts)), amounts.values())
    named = [row for row in table.rows if by_word["name"] in row.cells]
    rows = [
        Row(row.line, dict(_cell(row, h, *columns[h]) for h in row.cells if h in columns))
        for row in named
    ]
    headings = list(dict.fromkeys(heading for heading, _ in columns.values()))
    hosts = ProviderRows(Table(table.line, headings, rows))
    states = {row.cells[by_word["name"]]: row.cells.get(by_word["status"], "") for row in named}
    unknown = set()
    for host in hosts.data["hosts"]:
        status = tables.word(states[host["name"]])
        if status in ("active", *_DOWN, *_NOT_IN_SERVICE):
            host |= {"enabled": status not in _NOT_IN_SERVICE, "down": status in _DOWN}
        elif status:
            unknown.add(as_label(states[host["name"]]))
    warnings = []
    if nameless := len(table.rows) - len(named):
        warnings.append(f"Devices with no name are left out: {nameless:,}.")
    if unknown:
        warnings.append(f"These statuses do not disable a host: {some_of(sorted(unknown))}.")
    return Content(hosts.data, hosts.find, warnings)


def _column(table: Table, heading: str) -> tuple[str, int] | None:
    """The heading in a table of Berth's own, and the factor for its amounts."""
    name = tables.word(heading)
    custom = name.removeprefix("cf_")
    resource = tables.resource_class(table, heading.partition(".")[0])
    if name in _NO_USE_AS_LABELS or not any(table.column(heading)):
        return None
    if resource or name in ("name", "parent", "traits") or tables.prefixed(heading, "label"):
        return heading, 1
    meant, factor = _RESOURCES.get(custom) or (tables.resource_class(table, custom), 1)
    has_own_column = any(tables.resource_class(table, other) == meant for other in table.headings)
    if meant and not has_own_column and any(c[0].isdecimal() for c in table.column(heading)):
        return meant, factor
    return f"label:{_OLDER_NAMES.get(name) or label_key(heading)}", 1


def _cell(row: Row, heading: str, target: str, factor: int) -> tuple[str, str]:
    if factor != 1:
        return target, tables.scaled(row, heading, factor)
    cell = row.cells[heading]
    return target, as_label(cell) if target.startswith("label:") else cell


def _is_device_list(words: Set[str]) -> bool:
    usual = ("rack", "rack_name", "role", "device_role", "manufacturer", "device_type")
    return (
        {"name", "status", "site"} <= words and "host" not in words and not words.isdisjoint(usual)
    )


DEVICES = Export(_is_device_list, _devices)
