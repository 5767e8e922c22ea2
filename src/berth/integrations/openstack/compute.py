"""The client of Nova's API, and the parts of its replies that Berth reads."""

import re
from collections.abc import Iterator
from copy import copy
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
import msgspec
from msgspec import Raw, Struct, field

from berth.integrations.openstack.connection import MISSHAPEN, Connection
from berth.integrations.openstack.credentials import Credentials
from berth.model.errors import Forbidden, Invalid, Unavailable
from berth.model.records import Policy

T = TypeVar("T")

_OLDEST = 64  # Rocky: the first with a group's rules.
_TOPOLOGIES = 78
_NEWEST = 100  # Epoxy: shows an instance's scheduler hints.
_GROUPS_A_PAGE = 1000
_MIGRATION_OVER = {"cancelled", "completed", "confirmed", "done", "error", "failed", "reverted"}


class _NovaReply(Struct, frozen=True, gc=False):
    pass


class HostAggregate(_NovaReply, frozen=True):
    """`hosts` are the names of compute services."""

    uuid: str
    name: str
    metadata: dict[str, str | None] = {}
    hosts: list[str] = []


class _ServiceOfNode(_NovaReply, frozen=True):
    host: str


class ComputeNode(_NovaReply, frozen=True):
    """A compute node. Its id is its provider's."""

    id: str
    hypervisor_type: str
    service: _ServiceOfNode
    hypervisor_hostname: str = ""
    hypervisor_version: int | None = None
    cpu_info: dict[str, Any] | str | None = None

    @property
    def bare_metal(self) -> bool:
        return self.hypervisor_type == "ironic"


class ComputeService(_NovaReply, frozen=True):
    """One whose cell does not answer has only a host, and the status UNKNOWN."""

    host: str
    status: str
    id: str = ""
    state: str = "down"
    zone: str | None = None
    forced_down: bool = False
    disabled_reason: str | None = None

    @property
    def down(self) -> bool:
        return self.forced_down or self.state != "up"


class ServerGroup(_NovaReply, frozen=True):
    id: str
    name: str
    project_id: str
    user_id: str
    policy: Policy
    members: list[str]
    rules: dict[str, int | str] = {}

    @property
    def max_server_per_host(self) -> int:
        return int(self.rules.get("max_server_per_host", 1))


class InstanceMigration(_NovaReply, frozen=True):
    """A live or cold migration, a resize or an evacuation. Its UUID is a consumer in Placement."""

    uuid: str | None
    status: str | None
    id: int = 0
    instance_uuid: str = ""
    migration_type: str | None = None
    dest_node: str | None = None

    @property
    def over(self) -> bool:
        return self.status in _MIGRATION_OVER


class ComputeFlavor(_NovaReply, frozen=True):
    """A flavor of the catalog, or the copy that an instance keeps, which has an `original_name`.

    `extra_specs` is None if Nova's policy hides them.
    """

    vcpus: int
    ram: int
    disk: int
    id: str = ""
    name: str = ""
    original_name: str = ""
    swap: int | str = 0  # Before 2.75, none is "".
    ephemeral: int = 0
    listed_ephemeral: int = field(default=0, name="OS-FLV-EXT-DATA:ephemeral")
    public: bool = field(default=True, name="os-flavor-access:is_public")
    disabled: bool = field(default=False, name="OS-FLV-DISABLED:disabled")
    extra_specs: dict[str, str] | None = None


class ImageReference(_NovaReply, frozen=True):
    """`properties` are those that the instance was built with, from microversion 2.98."""

    id: str
    properties: dict[str, Any] | None = None


class _Fault(_NovaReply, frozen=True):
    message: str = ""


class Instance(_NovaReply, frozen=True):
    """A server of Nova's. One whose cell does not answer has the status UNKNOWN and little else.

    `image` is "" if it boots from a volume. `requested_zone` is unset before microversion 2.96.
    """

    id: str
    status: str = "UNKNOWN"
    name: str = ""
    created: datetime | None = None
    updated: datetime | None = None
    tenant_id: str = ""
    user_id: str = ""
    flavor: Raw = Raw(b"{}")  # Left as text, which thousands of instances share.
    image: ImageReference | str = ""
    locked: bool = False
    fault: _Fault | None = None
    metadata: dict[str, str | None] = {}
    scheduler_hints: dict[str, Any] | None = None
    host: str | None = field(default=None, name="OS-EXT-SRV-ATTR:host")
    node: str | None = field(default=None, name="OS-EXT-SRV-ATTR:hypervisor_hostname")
    vm_state: str | None = field(default=None, name="OS-EXT-STS:vm_state")
    task_state: str | None = field(default=None, name="OS-EXT-STS:task_state")
    zone: str | None = field(default=None, name="OS-EXT-AZ:availability_zone")
    requested_zone: str | msgspec.UnsetType | None = field(
        default=msgspec.UNSET, name="pinned_availability_zone"
    )

    def __post_init__(self) -> None:
        # Or else it would keep the whole page that it came in.
        msgspec.structs.force_setattr(self, "flavor", self.flavor.copy())


class TopologyNode(_NovaReply, frozen=True):
    """`vcpu_set` has the vCPUs of one guest node, and `cpu_pinning` the threads of pinned ones."""

    memory_mb: int
    host_node: int | None = None
    vcpu_set: list[int] = []
    cpu_pinning: dict[int, int] | None = None


class InstanceTopology(_NovaReply, frozen=True):
    nodes: list[TopologyNode]
    pagesize_kb: int | None = None


class Nova(Connection):
    """Speaks Rocky's microversion until it has been asked to `negotiate`."""

    service_type, title, major_version = "compute", "Nova", 2
    version = _OLDEST

    @classmethod
    def find(cls, credentials: Credentials) -> str:
        """A catalog may give no version, the old one, or a project after it."""
        return re.sub(r"(/v2(\.1)?(/[^/]*)?)?$", "/v2.1", super().find(credentials), count=1)

    def negotiate(self, *, tries: int | None = None) -> datetime:
        """Agree on the newest microversion that both know. Returns the time by Nova's clock."""
        reply = self.send("GET", "/", tries=tries).reply
        if reply.status_code != httpx.codes.NOT_FOUND:
            self.check(reply)
        try:
            self.version = min(int(reply.json()["version"]["version"].removeprefix("2.")), _NEWEST)
            date = reply.headers.get("date")
            return parsedate_to_datetime(date) if date else datetime.now(UTC)
        except MISSHAPEN:
            raise self.wrong_address(f"it answered {reply.status_code}") from None

    def check(self, reply: httpx.Response) -> None:
        if reply.status_code == httpx.codes.NOT_ACCEPTABLE:
            raise Invalid(f"This Nova is older than microversion 2.{_OLDEST} (Rocky).")
        super().check(reply)

    def aggregates(self) -> list[HostAggregate]:
        """Only an admin may list these. Ask first: to others, Nova lists less in silence."""
        return self._page("/os-aggregates", "aggregates", HostAggregate)[0]

    def services(self, **filters: str) -> list[ComputeService]:
        filters["binary"] = "nova-compute"
        return self._page("/os-services", "services", ComputeService, **filters)[0]

    def hypervisors(self) -> list[ComputeNode]:
        """Nova drops unmapped nodes from a page, and then sends no link to the next."""
        older = copy(self)
        older.version = _OLDEST  # From 2.88 it leaves out cpu_info, which its filters still use.
        path = "/os-hypervisors/detail"
        return list(older._paged(path, "hypervisors", ComputeNode, until_empty=True))

    def flavors(self) -> list[ComputeFlavor]:
        return list(self._paged("/flavors/detail", "flavors", ComputeFlavor, is_public="None"))

    def flavor_projects(self, flavor_id: str) -> frozenset[str]:
        """The projects that may use a private flavor."""
        found = self.get(f"/flavors/{quote(flavor_id, safe='')}/os-flavor-access")
        with self.expecting_its_replies():
            return frozenset(
                str(each["tenant_id"]) for each in (found or {}).get("flavor_access", ())
            )

    def topology(self, instance_id: str) -> InstanceTopology | None:
        """None if this Nova does not tell: it is too old, or its policy hides the hosts' nodes."""
        if self.version < _TOPOLOGIES:
            return None
        try:
            found: InstanceTopology | None = self.get(
                f"/servers/{instance_id}/topology", InstanceTopology
            )
        except Forbidden:
            return None
        return found if found and all(n.host_node is not None for n in found.nodes) else None

    def migrations(self, **filters: Any) -> list[InstanceMigration]:
        """Newest first."""
        path = "/os-migrations"
        return list(self._paged(path, "migrations", InstanceMigration, by="uuid", **filters))

    def instances(self, path: str = "/servers/detail", **filters: Any) -> Iterator[Instance]:
        """Of all projects. A list leaves out those that are soft-deleted, or whose cell is down."""
        return self._paged(path, "servers", Instance, all_tenants="1", **filters)

    def instance(self, id_: str) -> Instance | None:
        found = self.get(f"/servers/{id_}", dict[str, Instance])
        return None if found is None else found.get("server", Instance(id_))

    def last_errors(self, instance_id: str) -> list[str]:
        """Why the steps of an instance's last action failed. Told from microversion 2.84."""
        path = f"/servers/{instance_id}/os-instance-actions"
        with self.expecting_its_replies():
            for action in (self.get(path, limit=1) or {}).get("instanceActions", ()):
                found = self.get(f"{path}/{action['request_id']}")
                events = found["instanceAction"].get("events", ()) if found else ()
                return [str(event["details"]) for event in events if event.get("details")]
        return []

    def groups(self) -> list[ServerGroup]:
        """Nova pages these by offset, so a deletion meanwhile would hide one. Pages overlap."""
        groups: dict[str, ServerGroup] = {}
        last = None
        while True:
            place = {"offset": max(len(groups) - 1, 0), "limit": _GROUPS_A_PAGE}
            found, _ = self._page(
                "/os-server-groups", "server_groups", ServerGroup, all_projects=True, **place
            )
            if last is not None and not (found and found[0].id == last):
                raise Unavailable("Nova's groups changed while they were being read. Try again.")
            before = len(groups)
            groups |= {group.id: group for group in found}
            if len(groups) == before:
                return list(groups.values())
            last = found[-1].id

    def _page(self, path: str, key: str, kind: type[T], **params: Any) -> tuple[list[T], bool]:
        """The items of one page, and whether it links to another."""
        page = self.get(path, dict[str, Raw], **params)
        if page is None:
            raise self.wrong_address(f"it has no {path}")
        with self.expecting_its_replies():
            items = msgspec.json.decode(page[key], type=list[kind])  # type: ignore[valid-type]
            return items, bool(msgspec.json.decode(page.get(f"{key}_links", b"[]")))

    def _paged(
        self,
        path: str,
        key: str,
        kind: type[T],
        *,
        by: str = "id",
        until_empty: bool = False,
        **params: str,
    ) -> Iterator[T]:
        markers = set()
        while True:
            items, linked = self._page(path, key, kind, **params)
            if items and getattr(items[-1], by) in markers:
                raise self.wrong_address("it sends the same page again")
            yield from items
            if not (items and (linked or until_empty)):
                return
            params["marker"] = getattr(items[-1], by)
            markers.add(params["marker"])
