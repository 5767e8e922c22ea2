"""Hosts as compute services, which an admin disables or forces down."""

from typing import Literal

from berth.api.compute import versions
from berth.api.compute.replies import timestamp
from berth.api.compute.versions import since
from berth.api.http.call import Call
from berth.api.http.rest import Json
from berth.api.http.routing import Routes
from berth.model.errors import Invalid
from berth.model.schema.specs import Name, Spec, Text
from berth.service.compute import hosts
from berth.service.compute.hosts import HostState

routes = Routes()

BINARY = "nova-compute"

# Before 2.53 the path names an action, and the reply has only the fields that it sets.
_OLD_ACTIONS = {
    "enable": ("status",),
    "disable": ("status",),
    "disable-log-reason": ("status", "disabled_reason"),
    "force-down": ("forced_down",),
}


class _ServiceChange(Spec, frozen=True):
    status: Literal["enabled", "disabled"] | None = None
    disabled_reason: Text | None = None
    forced_down: bool | None = None


class _OldServiceChange(Spec, frozen=True):
    host: Name
    binary: Literal["nova-compute"]
    disabled_reason: Text | None = None
    forced_down: bool | None = None


@routes.get("/os-services")
def list_all(call: Call) -> Json:
    name, binary = call.text("host"), call.text("binary")
    found = hosts.list_all(call.service, call.caller)
    wanted = (h for h in found if name in (None, h.record.name) and binary in (None, BINARY))
    return {"services": [_shown(call, host) for host in wanted]}


@routes.put("/os-services/{host}")
def update(call: Call, host: str) -> Json:
    if host in _OLD_ACTIONS:
        return _act(call, host, call.body(_OldServiceChange))
    change = call.body(_ServiceChange)
    if change.status is None and change.forced_down is None:
        raise Invalid("Give status, forced_down or both.")
    changed = hosts.set_state(
        call.service,
        call.caller,
        host,
        enabled=change.status and change.status == "enabled",
        reason=change.disabled_reason,
        down=change.forced_down,
    )
    return {"service": _shown(call, changed) | {"forced_down": _is_forced_down(changed)}}


def host_id(call: Call, host: HostState) -> str | int:
    return host.record.id if since(call, versions.HYPERVISOR_UUID) else host.record.number


def condition(call: Call, host: HostState) -> Json:
    """What a service and its hypervisor both show."""
    return {
        "id": host_id(call, host),
        "state": "down" if host.outage else "up",
        "status": "enabled" if host.enabled else "disabled",
    }


def _act(call: Call, action: str, change: _OldServiceChange) -> Json:
    service, caller = call.service, call.caller
    if action != "force-down":
        enabled, reason = action == "enable", change.disabled_reason
        changed = hosts.set_state(service, caller, change.host, enabled=enabled, reason=reason)
    elif change.forced_down is None:
        raise Invalid("Give true or false.", field=("forced_down",))
    else:
        changed = hosts.set_state(service, caller, change.host, down=change.forced_down)
    shown = _shown(call, changed) | {"forced_down": _is_forced_down(changed)}
    return {"service": {key: shown[key] for key in ("host", "binary", *_OLD_ACTIONS[action])}}


def _is_forced_down(host: HostState) -> bool:
    return host.outage is not None and host.outage.forced


def _shown(call: Call, host: HostState) -> Json:
    shown = condition(call, host) | {
        "binary": BINARY,
        "host": host.record.name,
        "zone": host.zone,
        "disabled_reason": host.record.disabled_reason,
        "updated_at": timestamp(host.record.updated_at),
    }
    if since(call, versions.FORCED_DOWN):
        shown["forced_down"] = _is_forced_down(host)
    return shown
