"""Hosts as a table: a row for each provider."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import asdict

from berth.files import table as tables
from berth.files.table import Row, Table
from berth.files.text import Misread, Place
from berth.fleet.edits.inventory import contradiction
from berth.model.errors import FieldPath, did_you_mean, quoted
from berth.model.limits import MAX_TREE_DEPTH
from berth.model.records import BUILT_IN_SCOPES, Inventory
from berth.model.schema.specs import InventorySpec
from berth.model.schema.views import HostView

_RESERVED = ("name", "parent", "traits")


class ProviderRows:
    """`data` has the shape of a YAML fleet file; `find` leads from a field back to its cell."""

    def __init__(self, table: Table) -> None:
        fields = [host_field(table, heading) for heading in table.headings]
        tables.check_distinct(table, fields)
        self._fields = dict(zip(table.headings, fields, strict=True))
        self._headings = dict(zip(fields, table.headings, strict=True))
        self._rows: dict[str, Row] = {}
        providers = {}
        for row in table.rows:
            provider = self._provider(row)
            providers[provider["name"]] = provider
        self.data = {"hosts": self._trees(providers)}

    def find(self, field: FieldPath) -> Place:
        holder: Any = self.data
        while field[:1] in (("hosts",), ("children",)) and len(field) > 1:
            holder, field = holder[field[0]][field[1]], field[2:]
        if holder is self.data:
            return None, field
        near = (field[:3], (*field[:2], "total"), field[:2], field[:1])
        heading = next((self._headings[path] for path in near if path in self._headings), None)
        return self._rows[holder["name"]].line, (heading,) if heading else field

    def _provider(self, row: Row) -> dict[str, Any]:
        provider: dict[str, Any] = {}
        fill_host(provider, row, self._fields)
        name = provider.get("name")
        if name is None:
            raise Misread(row.line, "This row has no name.")
        if name in self._rows:
            raise Misread(row.line, f"{quoted(name)} is also on line {self._rows[name].line}.")
        self._rows[name] = row
        return provider

    def _trees(self, providers: dict[str, dict[str, Any]]) -> list[dict[str, Any]]:
        parents = {name: row.pop("parent") for name, row in providers.items() if "parent" in row}
        for name, parent in parents.items():
            if parent not in providers:
                advice = did_you_mean(parent, providers) or " Add one; its name is enough."
                raise self._wrong(name, ("parent",), f"No row is named {quoted(parent)}.{advice}")
            providers[parent].setdefault("children", []).append(providers[name])
            inherited = providers[self._root(name, parents)].get("labels", {})
            for key, value in providers[name].pop("labels", {}).items():
                if inherited.get(key) != value:
                    raise self._wrong(name, ("labels", key), "Labels go on the host's own row.")
        return [provider for name, provider in providers.items() if name not in parents]

    def _root(self, name: str, parents: dict[str, str]) -> str:
        root = name
        for _ in range(MAX_TREE_DEPTH + 1):
            if root not in parents:
                return root
            root = parents[root]
        message = f"The parents form a loop, or a tree more than {MAX_TREE_DEPTH} deep."
        raise self._wrong(name, ("parent",), message)

    def _wrong(self, name: str, field: FieldPath, message: str) -> Misread:
        return Misread(self._rows[name].line, message, field=(self._headings[field],))


def host_field(table: Table, heading: str) -> FieldPath:
    """The field of a provider that a column fills."""
    name = tables.word(heading)
    if name in _RESERVED:
        return (name,)
    if key := tables.prefixed(heading, "label"):
        return ("labels", key)
    start, dot, end = heading.partition(".")
    if resource := tables.resource_class(table, start):
        part, parts = tables.word(end) if dot else "total", InventorySpec.__struct_fields__
        if part not in (*parts, "used"):
            advice = did_you_mean(part, parts) or f" After the dot comes one of {', '.join(parts)}."
            raise Misread(table.line, f"Unknown column {quoted(heading)}.{advice}")
        return ("resources", resource, part)
    tables.check_not_misspelt(table, heading, _RESERVED, "label")
    return ("labels", label_key(heading))


def label_key(heading: str) -> str:
    name = tables.word(heading)
    return name if name in BUILT_IN_SCOPES else "_".join(heading.lower().split())


def fill_host(host: dict[str, Any], row: Row, fields: Mapping[str, FieldPath], /) -> None:
    """Put a row's cells into the fields that their columns stand for."""
    inventories: dict[str, dict[Any, Any]] = {}
    for heading, cell in row.cells.items():
        match fields.get(heading):
            case ("resources", _, "used"):
                pass  # `host list --csv` writes it, and only bookings change it.
            case ("resources", str(resource), part):
                amount = tables.number(row, heading, whole=part != "allocation_ratio")
                inventories.setdefault(resource, {})[part] = amount
            case ("labels", key):
                host.setdefault("labels", {})[key] = cell
            case ("traits",):
                host["traits"] = tables.words_in(cell)
            case (str(key),):
                host[key] = cell
    for resource, inventory in inventories.items():
        if resource in host.setdefault("resources", {}):
            inventory.setdefault("total", host["resources"][resource])
        bare = inventory.keys() == {"total"} or inventory.get("total") == 0
        host["resources"][resource] = inventory["total"] if bare else inventory


def as_table(hosts: Sequence[HostView]) -> tuple[list[str], list[list[object]]]:
    """The headings and rows that read back as these hosts, with what is used of each class."""
    usual = asdict(InventorySpec(1))
    columns: set[tuple[str, str]] = set()
    records = []
    for host in hosts:
        for provider in host.providers:
            cells: dict[object, object] = {
                "name": provider.name,
                "parent": provider.parent,
                "traits": " ".join(provider.traits),
            }
            for name, inventory in provider.resources.items():
                fields = asdict(inventory)
                stored = Inventory(**{part: fields[part] for part in Inventory.__struct_fields__})
                fields["unchecked"] = int(contradiction(stored) is not None)
                for part in (*usual, "used"):
                    value = cells[name, part] = fields[part]
                    if part == "total" or value != usual.get(part):
                        columns.add((name, part))
            if provider.parent is None:
                cells |= {f"label:{key}": value for key, value in host.labels.items()}
            records.append(cells)
    amounts = sorted(columns, key=lambda column: (column[0], [*usual, "used"].index(column[1])))
    labels = sorted({f"label:{key}" for host in hosts for key in host.labels})
    headings = [name if part == "total" else f"{name}.{part}" for name, part in amounts]
    keys = [*_RESERVED, *amounts, *labels]
    return [*_RESERVED, *headings, *labels], [list(map(cells.get, keys)) for cells in records]
