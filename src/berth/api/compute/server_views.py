"""A server as Nova shows it. A booking is complete once made, so it is never in BUILD or ERROR."""

from typing import NamedTuple

from berth.api.compute import versions
from berth.api.compute.replies import SECONDS, links, timestamp
from berth.api.compute.versions import since
from berth.api.http.call import Call
from berth.api.http.rest import Json
from berth.fleet.nova.images import IMAGE_SCOPE
from berth.model.records import Power
from berth.service.compute.servers import ServerFacts
from berth.service.servers.rebookings import IMAGE

RESERVATION = "reservation_id"  # In `Server.extra`, if the request asked for one.


class _NovaState(NamedTuple):
    status: str
    vm_state: str
    power_state: int


STATES: dict[Power, _NovaState] = {
    "running": _NovaState("ACTIVE", "active", 1),
    "paused": _NovaState("PAUSED", "paused", 3),
    "stopped": _NovaState("SHUTOFF", "stopped", 4),
}


def brief(call: Call, facts: ServerFacts) -> Json:
    server = facts.record
    own = links(call, "servers", server.id)
    return {"id": server.id, "name": server.name or server.id, "links": own}


def detailed(call: Call, facts: ServerFacts) -> Json:
    """As in a list."""
    return _basics(call, facts) | _extended(call, facts)


def whole(call: Call, facts: ServerFacts) -> Json:
    """As when one server is shown."""
    return detailed(call, facts) | _groups(call, facts)


def updated(call: Call, facts: ServerFacts) -> Json:
    """As in the reply to a PUT."""
    if since(call, versions.WHOLE_UPDATES):
        return whole(call, facts)
    return _basics(call, facts) | _groups(call, facts)


def _basics(call: Call, facts: ServerFacts) -> Json:
    server, extra, membership = facts.record, facts.record.extra or {}, facts.membership
    hints = {"group": membership.group, "partition": membership.partition} if membership else {}
    shown: Json = brief(call, facts) | {
        "status": STATES[server.power].status,
        "tenant_id": server.project,
        "user_id": server.user,
        "hostId": facts.host.opaque_id if facts.host else "",
        "flavor": _flavor(call, facts),
        "image": _image(call, extra.get(IMAGE)),
        "metadata": server.metadata or {},
        "created": timestamp(server.created_at, SECONDS),
        "updated": timestamp(server.updated_at or server.created_at, SECONDS),
        # The SDK, and so Ansible, deletes a new server that is on no network at all.
        "addresses": {"none": []},
        "accessIPv4": "",
        "accessIPv6": "",
        "progress": 0,
        "OS-DCF:diskConfig": "MANUAL",
    }
    later = (
        (versions.SERVER_LOCK, "locked", False),
        (versions.SERVER_DESCRIPTION, "description", extra.get("description")),
        (versions.SERVER_TAGS, "tags", extra.get("tags", [])),
        (versions.TRUSTED_CERTIFICATES, "trusted_image_certificates", None),
        (versions.LOCK_REASON, "locked_reason", None),
        (versions.HOSTNAME_FOR_ALL, "OS-EXT-SRV-ATTR:hostname", ""),
        (versions.PINNED_ZONE, "pinned_availability_zone", facts.pinned_zone),
        (versions.HINTS_SHOWN, "scheduler_hints", {k: [v] for k, v in hints.items() if v}),
    )
    return shown | {key: value for version, key, value in later if since(call, version)}


def _extended(call: Call, facts: ServerFacts) -> Json:
    server, host = facts.record, facts.host
    shown: Json = {
        "key_name": (server.extra or {}).get("key_name"),
        "config_drive": "",
        "os-extended-volumes:volumes_attached": [],
        "OS-EXT-AZ:availability_zone": host.zone if host else "",
        "OS-EXT-STS:power_state": STATES[server.power].power_state,
        "OS-EXT-STS:task_state": None,
        "OS-EXT-STS:vm_state": STATES[server.power].vm_state,
        "OS-SRV-USG:launched_at": timestamp(server.created_at),
        "OS-SRV-USG:terminated_at": None,
    }
    if call.caller.is_operator:
        name = host.name if host else None
        shown |= {"OS-EXT-SRV-ATTR:host": name, "OS-EXT-SRV-ATTR:hypervisor_hostname": name}
    return shown


def _groups(call: Call, facts: ServerFacts) -> Json:
    """Nova's schema allows one group at most."""
    groups = [facts.membership.group] if facts.membership else []
    return {"server_groups": groups} if since(call, versions.SERVER_GROUPS_SHOWN) else {}


def _image(call: Call, id_: str | None) -> Json | str:
    if not id_:
        return ""
    shown: Json = {"id": id_, "links": links(call, "images", id_)[1:]}
    return shown | {"properties": {}} if since(call, versions.IMAGE_PROPERTIES) else shown


def _flavor(call: Call, facts: ServerFacts) -> Json:
    if not since(call, versions.EMBEDDED_FLAVOR):
        id_ = facts.record.flavor or ""
        return {"id": id_, "links": links(call, "flavors", id_) if id_ else []}
    size = facts.flavor
    return {
        "original_name": facts.flavor_name,
        "vcpus": size.vcpus,
        "ram": size.ram,
        "disk": size.disk,
        "ephemeral": size.ephemeral,
        "swap": size.swap,
        "extra_specs": {k: v for k, v in size.specs.items() if not k.startswith(IMAGE_SCOPE)},
    }
