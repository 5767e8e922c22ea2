"""A server as Nova shows it. A booking is complete once made, so its status is always ACTIVE."""

from berth.api.compute import versions
from berth.api.compute.replies import links, timestamp
from berth.api.compute.versions import since
from berth.api.http.rest import Call, Json
from berth.fleet.fleet import Fleet
from berth.fleet.index.bookings import demand_of
from berth.fleet.nova.settings import nova_settings
from berth.fleet.nova.spelling import derive, spelling_of
from berth.fleet.nova.zones import pinned_zone, without_zone
from berth.model.records import Flavor, Server
from berth.service.context.redactor import Redactor
from berth.service.inventory.zones import zone_of
from berth.service.servers.rebookings import IMAGE

_SECONDS = "%Y-%m-%dT%H:%M:%SZ"
_RUNNING = 1


class ServerViews:
    """For one reply, within one read."""

    def __init__(self, call: Call, fleet: Fleet) -> None:
        self._call, self._fleet = call, fleet
        self._redactor = Redactor(fleet, call.caller)
        self._flavors: dict[tuple[str | None, int], Json] = {}

    def brief(self, server: Server) -> Json:
        own = links(self._call, "servers", server.id)
        return {"id": server.id, "name": server.name or server.id, "links": own}

    def detailed(self, server: Server) -> Json:
        fleet, extra = self._fleet, server.extra or {}
        host = fleet.host_of(server)
        shown: Json = self.brief(server) | {
            "status": "ACTIVE",
            "tenant_id": server.project,
            "user_id": server.user,
            "hostId": self._redactor.opaque(host.name) if host else "",
            "flavor": self._flavor(server),
            "image": {"id": extra[IMAGE], "links": []} if extra.get(IMAGE) else "",
            "metadata": server.metadata or {},
            "created": timestamp(server.created_at, _SECONDS),
            "updated": timestamp(server.updated_at or server.created_at, _SECONDS),
            "addresses": {},
            "accessIPv4": "",
            "accessIPv6": "",
            "key_name": extra.get("key_name"),
            "config_drive": "",
            "progress": 0,
            "locked": False,
            "os-extended-volumes:volumes_attached": [],
            "OS-DCF:diskConfig": "MANUAL",
            "OS-EXT-AZ:availability_zone": zone_of(fleet, host) if host else "",
            "OS-EXT-STS:power_state": _RUNNING,
            "OS-EXT-STS:task_state": None,
            "OS-EXT-STS:vm_state": "active",
            "OS-SRV-USG:launched_at": timestamp(server.created_at),
            "OS-SRV-USG:terminated_at": None,
        }
        if self._call.caller.is_operator:
            name = host.name if host else None
            shown |= {"OS-EXT-SRV-ATTR:host": name, "OS-EXT-SRV-ATTR:hypervisor_hostname": name}
        membership = fleet.memberships.get(server.id)
        hints = {"group": membership.group, "partition": membership.partition} if membership else {}
        later = (
            (versions.SERVER_DESCRIPTION, "description", extra.get("description")),
            (versions.SERVER_TAGS, "tags", extra.get("tags", [])),
            (versions.SERVER_GROUPS_SHOWN, "server_groups", [hints["group"]] if hints else []),
            (versions.PINNED_ZONE, "pinned_availability_zone", pinned_zone(demand_of(server))),
            (versions.HINTS_SHOWN, "scheduler_hints", {k: [v] for k, v in hints.items() if v}),
        )
        return shown | {key: value for version, key, value in later if since(self._call, version)}

    def _flavor(self, server: Server) -> Json:
        if not since(self._call, versions.EMBEDDED_FLAVOR):
            id_ = server.flavor or ""
            return {"id": id_, "links": links(self._call, "flavors", id_) if id_ else []}
        if server.demand is None:
            return self._embedded(server)
        key = server.flavor, id(server.demand)  # Equal demands are one object.
        if key not in self._flavors:
            self._flavors[key] = self._embedded(server)
        return self._flavors[key]

    def _embedded(self, server: Server) -> Json:
        """The size as booked, which a later change to the flavor does not touch."""
        flavor = self._fleet.all(Flavor).get(server.flavor or "")
        demand = without_zone(demand_of(server))
        same = flavor is not None and without_zone(flavor.demand) == demand
        settings = nova_settings(self._fleet)
        spelling = spelling_of(flavor, settings) if flavor and same else derive(demand, settings)
        return {
            "original_name": flavor.name if flavor else server.flavor or "",
            "vcpus": spelling.vcpus,
            "ram": spelling.ram,
            "disk": spelling.disk,
            "ephemeral": spelling.ephemeral,
            "swap": spelling.swap,
            "extra_specs": spelling.specs,
        }
