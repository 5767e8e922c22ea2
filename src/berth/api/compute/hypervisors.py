"""Hosts, which Nova shows twice: as hypervisors and as compute services."""

import json
from collections import Counter
from collections.abc import Callable
from typing import Literal

from berth.api.compute import versions
from berth.api.compute.replies import paged, timestamp
from berth.api.compute.versions import since
from berth.api.http.rest import Call, Json, Unsupported
from berth.api.http.routing import Routes
from berth.fleet.edits.hosts import set_enabled
from berth.fleet.fleet import Fleet
from berth.fleet.lookup import find_host
from berth.fleet.transaction import Transaction
from berth.model.errors import NotFound, quoted
from berth.model.names import DISABLED
from berth.model.records import HostFacts, Provider
from berth.model.schema.specs import Name, Spec, Text
from berth.service.inventory.zones import zone_of

routes = Routes()

_BINARY = "nova-compute"
_TOTALS = {"VCPU": "vcpus", "PCPU": "vcpus", "MEMORY_MB": "memory_mb", "DISK_GB": "local_gb"}


class _NotImplemented(Unsupported):
    status = 501  # The one error that `openstack hypervisor show` carries on after.


class _Status(Spec, frozen=True):
    status: Literal["enabled", "disabled"]
    disabled_reason: Text | None = None


class _OldStatus(Spec, frozen=True):
    host: Name
    binary: Literal["nova-compute"]
    disabled_reason: Text | None = None


@routes.get("/os-hypervisors")
def list_briefly(call: Call) -> Json:
    return _listed(call, _brief)


@routes.get("/os-hypervisors/detail")
def list_in_detail(call: Call) -> Json:
    return _listed(call, _detailed)


@routes.get("/os-hypervisors/statistics")
def statistics(call: Call) -> Json:
    with call.read("service") as fleet:
        totals: Counter[str] = Counter(count=len(hosts := fleet.hosts()))
        for host in hosts:
            totals.update(_usage(fleet, host))
    return {"hypervisor_statistics": dict(totals)}


@routes.get("/os-hypervisors/{host}")
def show(call: Call, host: str) -> Json:
    with call.read("service") as fleet:
        return {"hypervisor": _detailed(call, fleet, _find(fleet, host))}


@routes.get("/os-hypervisors/{host}/uptime")
def uptime(call: Call, host: str) -> None:
    raise _NotImplemented("uptime")


@routes.get("/os-hypervisors/{host}/search")
@routes.get("/os-hypervisors/{host}/servers")
def search(call: Call, host: str) -> Json:
    return _listed(call, _brief, host)


@routes.get("/os-services")
def list_services(call: Call) -> Json:
    name, binary = call.text("host"), call.text("binary")
    with call.read("service") as fleet:
        hosts = (h for h in fleet.hosts() if name in (None, h.name) and binary in (None, _BINARY))
        return {"services": [_service(call, fleet, host) for host in hosts]}


@routes.put("/os-services/{host}")
def set_status(call: Call, host: str) -> Json:
    if host in ("enable", "disable", "disable-log-reason"):  # The form before 2.53.
        old = call.body(_OldStatus)
        host, enabled, reason = old.host, host == "enable", old.disabled_reason
    else:
        wish = call.body(_Status)
        enabled, reason = wish.status == "enabled", wish.disabled_reason

    def work(tx: Transaction) -> Json:
        return _service(call, tx.fleet, set_enabled(tx, _find(tx.fleet, host), enabled, reason))

    return {"service": call.write("admin", work)}


def _find(fleet: Fleet, reference: str) -> Provider:
    """By UUID, name or number."""
    if reference.isdigit() and not fleet.named(Provider, reference):
        reference = next((h.id for h in fleet.hosts() if str(h.number) == reference), reference)
    return find_host(fleet, reference)


def _listed(
    call: Call, view: Callable[[Call, Fleet, Provider], Json], pattern: str | None = None
) -> Json:
    pattern = pattern or call.text("hypervisor_hostname_pattern") or ""
    with call.read("service") as fleet:
        hosts = [host for host in fleet.hosts() if pattern in host.name]
        if pattern and not hosts:
            raise NotFound(f"No hypervisor's name holds {quoted(pattern)}.")
        return paged(
            call, "hypervisors", hosts, lambda h: str(_id(call, h)), lambda h: view(call, fleet, h)
        )


def _id(call: Call, host: Provider) -> str | int:
    return host.id if since(call, versions.HYPERVISOR_UUID) else host.number


def _condition(call: Call, fleet: Fleet, host: Provider) -> Json:
    return {
        "id": _id(call, host),
        "state": "down" if fleet.is_down(host.id) else "up",
        "status": "disabled" if DISABLED in host.traits else "enabled",
    }


def _service(call: Call, fleet: Fleet, host: Provider) -> Json:
    return _condition(call, fleet, host) | {
        "binary": _BINARY,
        "host": host.name,
        "zone": zone_of(fleet, host),
        "disabled_reason": host.disabled_reason,
        "forced_down": False,
        "updated_at": timestamp(host.updated_at),
    }


def _brief(call: Call, fleet: Fleet, host: Provider) -> Json:
    shown = _condition(call, fleet, host) | {"hypervisor_hostname": host.name}
    if call.flag("with_servers") or call.request.path.endswith("/servers"):
        servers = fleet.servers_on(fleet.columns.rows[host.id])
        shown["servers"] = [{"uuid": s.id, "name": s.name or s.id} for s in servers]
    return shown


def _detailed(call: Call, fleet: Fleet, host: Provider) -> Json:
    facts = fleet.all(HostFacts).get(host.id) or HostFacts(host.id)
    service = {"id": _id(call, host), "host": host.name, "disabled_reason": host.disabled_reason}
    shown = _brief(call, fleet, host) | {
        "hypervisor_type": facts.hypervisor_type or "unknown",
        "hypervisor_version": facts.hypervisor_version or 0,
        "host_ip": None,
        "service": service,
    }
    if since(call, versions.NO_HYPERVISOR_USAGE):
        return shown | {"uptime": None}
    as_object = since(call, versions.CPU_INFO_OBJECT)
    cpu_info = facts.cpu_info if as_object else json.dumps(facts.cpu_info)
    return shown | _usage(fleet, host) | {"cpu_info": cpu_info}


def _usage(fleet: Fleet, host: Provider) -> dict[str, int]:
    """As in Nova, totals know nothing of allocation ratios, and what is reserved counts as used."""
    columns = fleet.columns
    row = columns.rows[host.id]
    usage = {name + suffix: 0 for name in _TOTALS.values() for suffix in ("", "_used")}
    for below in columns.subtree(row):
        for name, inventory in columns.provider(below).inventories.items():
            if name in _TOTALS:
                usage[_TOTALS[name]] += inventory.total
                usage[f"{_TOTALS[name]}_used"] += inventory.reserved + columns.used(below, name)
    free_disk = usage["local_gb"] - usage["local_gb_used"]
    return usage | {
        "free_ram_mb": usage["memory_mb"] - usage["memory_mb_used"],
        "free_disk_gb": free_disk,
        "disk_available_least": free_disk,
        "running_vms": len(fleet.servers_on(row)),
        "current_workload": 0,
    }
