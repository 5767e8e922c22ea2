"""From the body of POST /servers to the servers that it asks for."""

from typing import Annotated, Any

from msgspec import Meta, field

from berth.api.compute.server_views import RESERVATION
from berth.model.limits import MAX_CONDITIONS
from berth.model.schema.specs import Amount, Count, Metadata, Name, Spec, Text
from berth.service.compute.requests import NewServers
from berth.service.servers.rebookings import IMAGE

_Names = Annotated[list[Name], Meta(max_length=MAX_CONDITIONS)]


class _SchedulerHints(Spec, frozen=True):
    """Any other hint is refused: ignoring one would put a server where it was not wanted."""

    group: Name | None = None
    partition: Name | Amount | None = None
    same_host: Name | _Names | None = None
    different_host: Name | _Names | None = None


class _NewServer(Spec, frozen=True):
    name: Name
    flavor: Name | Amount = field(name="flavorRef")
    image: Text | None = field(default=None, name="imageRef")
    min_count: Count | None = None
    max_count: Count | None = None
    availability_zone: Name | None = None
    host: Name | None = None
    hypervisor_hostname: Name | None = None
    metadata: Metadata | None = None
    description: Text | None = None
    key_name: Name | None = None
    tags: _Names | None = None
    return_reservation_id: bool = False
    # For whatever boots the machine. None of it is stored, since some of it is secret.
    admin_pass: Any = field(default=None, name="adminPass")
    access_ipv4: Any = field(default=None, name="accessIPv4")
    access_ipv6: Any = field(default=None, name="accessIPv6")
    disk_config: Any = field(default=None, name="OS-DCF:diskConfig")
    block_device_mapping: Any = None
    block_device_mapping_v2: Any = None
    config_drive: Any = None
    hostname: Any = None
    networks: Any = None
    personality: Any = None
    security_groups: Any = None
    trusted_image_certificates: Any = None
    user_data: Any = None


class CreateServer(Spec, frozen=True):
    server: _NewServer
    hints: _SchedulerHints | None = field(default=None, name="OS-SCH-HNT:scheduler_hints")
    old_hints: _SchedulerHints | None = field(default=None, name="os:scheduler_hints")


def new_servers(body: CreateServer, reservation: str | None) -> NewServers:
    new, hints = body.server, body.old_hints or body.hints or _SchedulerHints()
    zone, *forced = (new.availability_zone or "").split(":")
    kept = {
        "description": new.description,
        "key_name": new.key_name,
        "tags": new.tags,
        RESERVATION: reservation,
    }
    return NewServers(
        name=new.name,
        flavor=str(new.flavor).rpartition("/flavors/")[2],
        min_count=new.min_count or 1,
        max_count=new.max_count or new.min_count or 1,
        zone=zone or None,
        group=hints.group,
        partition=hints.partition,
        metadata=new.metadata or {},
        extra={IMAGE: new.image} | {key: value for key, value in kept.items() if value},
        hosts=list(filter(None, (*forced, new.host, new.hypervisor_hostname))),
        same_host=_as_list(hints.same_host),
        different_host=_as_list(hints.different_host),
    )


def _as_list(ids: str | list[str] | None) -> list[str]:
    return [ids] if isinstance(ids, str) else ids or []
