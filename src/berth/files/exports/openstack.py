"""What `openstack hypervisor list`, `server list` and `flavor list` print with `--long`."""

import ast
import math
import re
from collections.abc import Set
from contextlib import suppress

from berth.files.exports.export import Cells, Export, ExportReader, as_label
from berth.files.request_table import POWER_WORDS
from berth.files.table import Content, Table, word
from berth.files.text import Misread
from berth.model.errors import FieldPath
from berth.model.limits import MAX_METADATA
from berth.model.records import ZONE

_HYPERVISOR_COLUMNS: dict[FieldPath, str] = {
    ("name",): "hypervisor_hostname",
    ("resources", "VCPU"): "vcpus",
    ("resources", "MEMORY_MB"): "memory_mb",
}
_SERVER_COLUMNS: dict[FieldPath, str] = {
    **{(name,): name for name in ("name", "host", "id", "flavor")},
    ("project",): "project_id",
    ("metadata",): "properties",
}
_FLAVOR_COLUMNS: dict[FieldPath, str] = {
    ("name",): "name",
    ("specs",): "properties",
    ("resources", "VCPU"): "vcpus",
    ("resources", "MEMORY_MB"): "ram",
    ("resources", "DISK_GB"): "disk",
}
# Nova's numbers, which the client writes in CSV and JSON.
_POWER_STATES = {"1": "running", "3": "paused", "4": "stopped", "6": "stopped", "7": "stopped"}
_PROPERTY = re.compile(r"(?:^|, )([^=,]+)='(.*?)'(?=, |$)")


def _hypervisors(table: Table) -> Content:
    hosts = ExportReader(table, "hosts", _HYPERVISOR_COLUMNS)
    for row in hosts:
        name = row.text("hypervisor_hostname")
        amounts = {"VCPU": row.count("vcpus"), "MEMORY_MB": row.count("memory_mb")}
        if not any(amounts.values()):
            hosts.note(
                "Only `openstack --os-compute-api-version 2.87 hypervisor list --long` or older "
                "gives capacity, and this list has none for",
                name,
            )
        hosts.add(
            row,
            name=name,
            resources={resource: amount for resource, amount in amounts.items() if amount},
            labels=row.labels({"hypervisor_type": "hypervisor_type", "host_ip": "host_ip"}),
            down={"up": False, "down": True}.get(word(row.text("state"))),
            enabled={"enabled": True, "disabled": False}.get(word(row.text("status"))),
        )
    return hosts.content()


def _servers(table: Table) -> Content:
    if "host" not in map(word, table.headings):
        raise Misread(
            table.line,
            "This list of servers does not say where they run. "
            "As an admin, run `openstack server list --all-projects --long -f csv`.",
        )
    servers, zones = ExportReader(table, "servers", _SERVER_COLUMNS), {}
    for row in servers:
        name, host = row.text("name", "id"), row.text("host")
        if host in ("", "None"):
            servers.note("Servers with no host, such as shelved ones, are left out", name)
            continue
        if "group" in _mapping(row, "scheduler_hints"):
            servers.note("The list lacks the rules of server groups, which apply to", name)
        if zone := row.text("availability_zone"):
            zones[host] = zone
        properties = list(_mapping(row, "properties").items())[:MAX_METADATA]
        servers.add(
            row,
            name=name,
            host=host,
            id=row.text("id"),
            project=row.text("project_id"),
            flavor=row.text("flavor_name", "flavor"),
            power=_power(row),
            metadata={as_label(k): as_label(v) for k, v in properties if as_label(k)},
        )
    # With one zone there is no line to cross, and an empty host would be left outside it.
    several = len(set(zones.values())) > 1
    labels = {host: {ZONE: zone} for host, zone in zones.items()} if several else None
    return servers.content()._replace(host_labels=labels)


def _power(row: Cells) -> str | None:
    state = row.text("power_state")
    by_word = POWER_WORDS.get(word(state)) or POWER_WORDS.get(word(row.text("status")))
    return _POWER_STATES.get(state) or by_word


def _flavors(table: Table) -> Content:
    flavors = ExportReader(table, "flavors", _FLAVOR_COLUMNS)
    for row in flavors:
        disk = row.count("disk") + row.count("ephemeral") + math.ceil(row.count("swap") / 1024)
        flavors.add(
            row,
            name=row.text("name"),
            resources={"VCPU": row.count("vcpus"), "MEMORY_MB": row.count("ram"), "DISK_GB": disk},
            specs=_mapping(row, "properties"),
        )
    return flavors.content()


def _mapping(row: Cells, column: str) -> dict[str, str]:
    """The client writes one as Python does in CSV, and as `a='1', b='2'` in a table."""
    text = row.text(column)
    if text.startswith("{"):
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return {str(key): str(value) for key, value in dict(ast.literal_eval(text)).items()}
        raise Misread(
            row.row.line, "This is not a whole mapping. Is it cut short?", field=(column,)
        )
    return dict(_PROPERTY.findall(text))


def _is_server_list(words: Set[str]) -> bool:
    has_flavor = not words.isdisjoint(("flavor", "flavor_name"))
    own_words = ("networks", "task_state", "flavor_name", "image_name")
    return {"id", "name", "status"} <= words and has_flavor and not words.isdisjoint(own_words)


HYPERVISORS = Export(
    lambda words: "hypervisor_hostname" in words and "name" not in words, _hypervisors
)
SERVERS = Export(_is_server_list, _servers)
FLAVORS = Export({"name", "ram", "vcpus", "is_public"}.issubset, _flavors)
