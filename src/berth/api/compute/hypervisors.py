"""Hosts as hypervisors."""

import json
from collections import Counter
from collections.abc import Callable

from berth.api.compute import versions
from berth.api.compute.replies import page_of
from berth.api.compute.services import condition, host_id
from berth.api.compute.versions import since
from berth.api.http.call import Call
from berth.api.http.rest import Json, Unsupported
from berth.api.http.routing import Routes
from berth.model.errors import NotFound, quoted
from berth.service.compute import hosts
from berth.service.compute.hosts import HostUsage

routes = Routes()

_TOTALS = {"vcpus": ("VCPU", "PCPU"), "memory_mb": ("MEMORY_MB",), "local_gb": ("DISK_GB",)}


class _NotImplemented(Unsupported):
    status = 501  # The one error that `openstack hypervisor show` carries on after.


@routes.get("/os-hypervisors")
def list_briefly(call: Call) -> Json:
    return _listed(call, _brief)


@routes.get("/os-hypervisors/detail")
def list_in_detail(call: Call) -> Json:
    return _listed(call, _detailed)


@routes.get("/os-hypervisors/statistics")
def statistics(call: Call) -> Json:
    usages = hosts.usages(call.service, call.caller, hosts.list_all(call.service, call.caller))
    totals: Counter[str] = Counter(count=len(usages))
    for usage in usages:
        totals.update(_amounts(usage))
    return {"hypervisor_statistics": dict(totals)}


@routes.get("/os-hypervisors/{host}")
def show(call: Call, host: str) -> Json:
    return {"hypervisor": _detailed(call, hosts.show(call.service, call.caller, host))}


@routes.get("/os-hypervisors/{host}/uptime")
def uptime(call: Call, host: str) -> None:
    hosts.show(call.service, call.caller, host)  # A 403 or a 404 comes first.
    raise _NotImplemented("uptime")


@routes.get("/os-hypervisors/{host}/search")
@routes.get("/os-hypervisors/{host}/servers")
def search(call: Call, host: str) -> Json:
    return _listed(call, _brief, host)


def _listed(
    call: Call, view: Callable[[Call, HostUsage], Json], pattern: str | None = None
) -> Json:
    pattern = pattern or call.text("hypervisor_hostname_pattern") or ""
    found = [h for h in hosts.list_all(call.service, call.caller) if pattern in h.record.name]
    if pattern and not found:
        raise NotFound(f"No hypervisor's name holds {quoted(pattern)}.")
    page, more = page_of(call, "hypervisors", found, lambda host: str(host_id(call, host)))
    usages = hosts.usages(call.service, call.caller, page)
    return {"hypervisors": [view(call, usage) for usage in usages], **more}


def _brief(call: Call, usage: HostUsage) -> Json:
    shown = condition(call, usage.state) | {"hypervisor_hostname": usage.state.record.name}
    if call.flag("with_servers") or call.request.path.endswith("/servers"):
        shown["servers"] = [{"uuid": s.id, "name": s.name or s.id} for s in usage.servers]
    return shown


def _detailed(call: Call, usage: HostUsage) -> Json:
    host, facts = usage.state.record, usage.facts
    shown = _brief(call, usage) | {
        "hypervisor_type": facts.hypervisor_type or "unknown",
        "hypervisor_version": facts.hypervisor_version or 0,
        "host_ip": None,
        "service": {
            "id": host_id(call, usage.state),
            "host": host.name,
            "disabled_reason": host.disabled_reason,
        },
    }
    if since(call, versions.NO_HYPERVISOR_USAGE):
        return shown | {"uptime": None}
    as_object = since(call, versions.CPU_INFO_OBJECT)
    cpu_info = facts.cpu_info if as_object else json.dumps(facts.cpu_info)
    return shown | _amounts(usage) | {"cpu_info": cpu_info}


def _amounts(usage: HostUsage) -> dict[str, int]:
    shown = {}
    for key, classes in _TOTALS.items():
        shown[key] = sum(usage.total[name] for name in classes)
        shown[f"{key}_used"] = sum(usage.used[name] for name in classes)
    free_disk = shown["local_gb"] - shown["local_gb_used"]
    return shown | {
        "free_ram_mb": shown["memory_mb"] - shown["memory_mb_used"],
        "free_disk_gb": free_disk,
        "disk_available_least": free_disk,
        "running_vms": len(usage.servers),
        "current_workload": 0,
    }
