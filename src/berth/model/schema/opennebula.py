"""The reply of `GET /opennebula`. Hosts and VMs have OpenNebula's ids."""

from datetime import datetime

from berth.model.schema.views import View


class MissedRule(View, frozen=True):
    """A VM that Berth had no good host for, and the host that it named or expects instead."""

    vm: int
    host: int
    at: datetime
    reason: str


class Breach(View, frozen=True):
    """Running VMs that are not where their attributes require."""

    vms: list[int]
    message: str


class Sync(View, frozen=True):
    """`at` is null until a sync has succeeded. `error` is from the latest attempt."""

    at: datetime | None
    error: str | None
    hosts: int = 0
    vms: int = 0
    parking_hosts: tuple[int, ...] = ()


class Status(View, frozen=True):
    """`sync` is null without an XML-RPC address. `misses` are the latest of `missed`."""

    sync: Sync | None
    held: list[MissedRule]
    missed: int
    misses: list[MissedRule]
    breaches: list[Breach]
