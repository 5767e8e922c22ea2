"""What users read: the replies of the native API, and the values of the Python API.

Members and readers get stable opaque ids in place of host, provider and domain names.
"""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from berth.model.records import Origin, Policy, Power, Role
from berth.model.schema.decisions import Choice, Consultation, Refusal
from berth.model.schema.numa import NumaCellView, NumaNodeView
from berth.model.schema.specs import PartSpec, PreferSpec, Request


class View(Struct, frozen=True):
    pass


class ResourceView(View, frozen=True):
    capacity: int
    used: int


class InventoryView(ResourceView, frozen=True):
    total: int
    reserved: int
    min_unit: int
    max_unit: int
    step_size: int
    allocation_ratio: float


class ProviderView(View, frozen=True):
    id: str
    name: str
    parent: str | None
    resources: dict[str, InventoryView]
    traits: list[str]


class HostView(View, frozen=True):
    """`resources` and `servers` cover the whole tree; `providers` lists it, root first.

    A host is down while its agent is silent, or while it is marked so: `forced_down`.
    """

    id: str
    name: str
    enabled: bool
    disabled_reason: str | None
    labels: dict[str, str]
    traits: list[str]
    resources: dict[str, ResourceView]
    servers: int
    providers: list[ProviderView]
    state: Literal["up", "down"] = "up"
    silent_since: datetime | None = None
    number: int = 0  # Its id for an external scheduler.
    forced_down: bool = False
    numa: tuple[NumaNodeView, ...] = ()


class FlavorView(View, frozen=True):
    id: str
    name: str
    resources: dict[str, int]
    traits: list[str]
    labels: dict[str, str]
    parts: list[PartSpec]
    isolate: bool = True
    capabilities: dict[str, str] = {}
    prefer: PreferSpec | None = None
    specs: dict[str, str] = {}
    unverified: tuple[str, ...] = ()


class ServerView(View, frozen=True):
    """`allocations` is by provider name. `flavor` and `groups` are names; `group` is the first.

    `lost_traits` are those that the server required and its host no longer has. `cpu_traits` are
    those that the guest sees, or null if it sees its host's.
    """

    id: str
    name: str
    host: str | None
    allocations: dict[str, dict[str, int]]
    project: str
    origin: Origin
    flavor: str | None
    group: str | None
    group_id: str | None
    partition: str | None
    metadata: dict[str, str]
    created_at: datetime
    lost_traits: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    power: Power = "running"
    cpu_traits: tuple[str, ...] | None = None
    numa: tuple[NumaCellView, ...] = ()


class MemberView(View, frozen=True):
    id: str
    name: str
    partition: str | None


class DomainView(View, frozen=True):
    """The name is null for the default domain, which holds the hosts without the label."""

    name: str | None
    members: list[MemberView]
    in_breach: bool


class RuleView(View, frozen=True):
    """For a soft rule, `holds` says whether its hard twin would. Lists leave `domains` null."""

    policy: Policy
    scope: str
    max: int
    partitioned: bool
    holds: bool
    domains: list[DomainView] | None


class GroupView(View, frozen=True):
    """`in_breach` is true when a hard rule does not hold."""

    id: str
    name: str
    project: str
    members: int
    in_breach: bool
    rules: list[RuleView]


class TokenView(View, frozen=True):
    """`secret` is shown once, when the token is made."""

    id: str
    name: str
    project: str
    role: Role
    created_at: datetime
    secret: str | None = None


class DecisionView(View, frozen=True):
    """A choice for each server, or else a refusal. A dry run has no id and no servers.

    `request` is what was asked, in the form that `POST /explain` takes. It is null if it was too
    large to keep.
    """

    id: str | None
    at: datetime
    action: Literal["place", "move", "explain"]
    project: str
    name: str
    strategy: str
    servers: list[str]
    choices: list[Choice]
    refusal: Refusal | None
    external: Consultation | None = None
    request: Request | None = None


class EventView(View, frozen=True):
    """A booking, move or deletion. `server` is as it then stood, or as it last did."""

    number: int
    at: datetime
    type: Literal["booked", "moved", "deleted"]
    server: ServerView
    former_host: str | None = None


class Tally(View, frozen=True):
    created: int = 0
    updated: int = 0
    unchanged: int = 0
    removed: int = 0


class Applied(View, frozen=True):
    """What applying a fleet file, or a source's picture, did."""

    hosts: Tally
    flavors: Tally
    groups: Tally
    servers: Tally = Tally()
    warnings: tuple[str, ...] = ()


class Booked(View, frozen=True):
    """The servers of one request, and the id of the decision that placed them."""

    servers: list[ServerView]
    decision: str


class ChangeView(View, frozen=True):
    """One record that a request touched. `fields` names those that an update changed."""

    action: Literal["created", "updated", "deleted"]
    kind: str
    id: str
    name: str | None
    fields: list[str]


class AuditView(View, frozen=True):
    """One request's change. Of the `changed` records, the first 50 are listed."""

    number: int
    at: datetime
    request_id: str
    user: str
    project: str
    request: str
    changed: int
    changes: list[ChangeView]
