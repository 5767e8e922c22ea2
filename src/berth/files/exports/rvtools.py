"""The vHost and vInfo sheets of RVTools, which lists a VMware vCenter. Memory is in MiB."""

from collections import Counter
from collections.abc import Set
from typing import Any

from berth.files.exports.export import Cells, Export, ExportReader, as_label
from berth.files.request_table import POWER_WORDS
from berth.files.table import Content, Table, word
from berth.model.errors import FieldPath

SHEETS = ("vhost", "vinfo", "tabvhost", "tabvinfo")  # Old versions wrote the prefix.

_HOST_COLUMNS: dict[FieldPath, str] = {
    ("name",): "host",
    ("resources", "VCPU"): "#_cores",
    ("resources", "MEMORY_MB"): "#_memory",
}
_HOST_LABELS = {
    **{name: name for name in ("datacenter", "cluster", "cpu_model", "vendor", "model")},
    **{name: name for name in ("esx_version", "current_evc", "max_evc")},
    "vsan_fault_domain_name": "fault_domain",
}
_SERVER_COLUMNS: dict[FieldPath, str] = {
    ("name",): "vm",
    ("host",): "host",
    ("id",): "vm_uuid",
    ("power",): "powerstate",
    ("resources", "VCPU"): "cpus",
    ("resources", "MEMORY_MB"): "memory",
}
_SERVER_METADATA = {
    **{name: name for name in ("cluster", "folder", "resource_pool")},
    "os_according_to_the_configuration_file": "os",
}
_POLICIES = {
    "affinity": "affinity",
    "anti_affinity": "anti-affinity",
    "antiaffinity": "anti-affinity",
}


def _hosts(table: Table) -> Content:
    hosts, clusters = ExportReader(table, "hosts", _HOST_COLUMNS), set()
    for row in hosts:
        threads = row.count("#_cores") * (2 if row.is_true("ht_active") else 1)
        hosts.add(
            row,
            name=row.text("host"),
            resources={"VCPU": threads, "MEMORY_MB": row.count("#_memory")},
            labels=row.labels(_HOST_LABELS),
            enabled=not (row.is_true("in_maintenance_mode") or row.is_true("in_quarantine_mode")),
        )
        clusters.add(row.text("cluster"))
    advice = f"There are {len(clusters)} clusters. To keep moves inside them, use --within cluster."
    return hosts.content([advice] if len(clusters) > 1 else [])


def _servers(table: Table) -> Content:
    servers = ExportReader(table, "servers", _SERVER_COLUMNS)
    uuids = Counter(map(_uuid, servers))  # A copied machine may keep its original's.
    policies: dict[str, str] = {}
    for row in servers:
        name, power = row.text("vm"), row.text("powerstate")
        resources = {"VCPU": row.count("cpus"), "MEMORY_MB": row.count("memory")}
        if row.is_true("template") or row.is_true("srm_placeholder"):
            servers.note("Templates and placeholders are left out", name)
        elif not (row.text("host") and any(resources.values())):
            servers.note("Machines with no host or no size are left out", name)
        else:
            rules = _rules(row)
            if rules is None:
                servers.note("The cluster rules of these machines are not understood or kept", name)
            policies |= rules or {}
            servers.add(
                row,
                name=name,
                host=row.text("host"),
                id=_uuid(row) if uuids[_uuid(row)] == 1 else None,
                resources=resources,
                power=POWER_WORDS.get(word(power), power),
                groups=list(rules or ()),
                metadata=row.labels(_SERVER_METADATA),
            )
    groups: list[dict[str, Any]] = [
        {"name": name, "rules": [{"policy": policy}]} for name, policy in policies.items()
    ]
    return servers.content(groups=groups)


def _uuid(row: Cells) -> str:
    return row.text("vm_uuid", "uuid")


def _rules(row: Cells) -> dict[str, str] | None:
    """The policy of each of a machine's DRS rules, by the name of its group."""
    kinds, names = (
        [item.strip() for item in row.text(column).split(",") if item.strip()]
        for column in ("cluster_rule_s", "cluster_rule_name_s")
    )
    if len(kinds) != len(names) or not all(word(kind) in _POLICIES for kind in kinds):
        return None
    within = f"{cluster}/" if (cluster := row.text("cluster")) else ""
    return {as_label(within + n): _POLICIES[word(k)] for k, n in zip(kinds, names, strict=True)}


def _is_vinfo(words: Set[str]) -> bool:
    """A table of somebody's own may have the first four as well, with memory in any unit."""
    own_words = ("powerstate", "template", "vm_uuid")
    return {"vm", "host", "cpus", "memory"} <= words and not words.isdisjoint(own_words)


HOSTS = Export({"host", "#_cores", "#_memory"}.issubset, _hosts)
SERVERS = Export(_is_vinfo, _servers)
