"""What a real Nova tells Berth about its groups and aggregates, and what it hears back."""

from typing import Annotated, Literal

from msgspec import Meta, field

from berth.model.records import Policy
from berth.model.schema.specs import Name, Positive, Spec
from berth.model.schema.views import GroupView, View

Uuid = Annotated[str, Meta(pattern=r"^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$(?!\n)")]
# Nova is less strict about names than Berth, and a name must never stop a server.
_AnyName = Annotated[str, Meta(max_length=255)]


class NovaGroup(Spec, frozen=True):
    """`members` may be out of date, so it only ever adds to those that Berth knows."""

    id: Uuid
    name: _AnyName
    project: Name
    user: Name
    policy: Policy
    max_server_per_host: Positive = 1
    members: list[Uuid] = field(default_factory=list)


class Scheduling(Spec, frozen=True):
    """An instance that Nova is about to place. Without `providers`, every host is considered."""

    instance: Uuid
    group: NovaGroup
    providers: list[Name] | None = None


class Allowed(View, frozen=True):
    """The root providers that the hard rules allow, in tiers that the soft rules like equally,
    best first. `message` says why any others are left out."""

    tiers: list[list[str]]
    message: str


class Rescoping(Spec, frozen=True):
    scope: Name


class NovaAggregate(Spec, frozen=True):
    """`hosts` are the names of compute services."""

    id: Uuid
    name: Name
    metadata: dict[_AnyName, _AnyName] = field(default_factory=dict)
    hosts: list[Name] = field(default_factory=list)


class NovaNode(Spec, frozen=True):
    """A compute node, whose id is its provider's, and the compute service that runs it."""

    id: Uuid
    host: Name
    bare_metal: bool = False


class NovaListing(Spec, frozen=True):
    """All that a Nova has. `age` is the seconds since the listing began."""

    aggregates: list[NovaAggregate]
    nodes: list[NovaNode]
    groups: list[NovaGroup]
    age: Annotated[float, Meta(ge=0, le=1e9)] = 0
    dry_run: bool = False


class Drift(View, frozen=True):
    """A host on which Nova and Berth disagreed. It was `missing` from the aggregate in Berth, or
    `extra` there; it has `no provider`; or it runs `many nodes`, which may be in any rack."""

    aggregate: str
    host: str
    problem: Literal["missing", "extra", "no provider", "many nodes"]


class Synced(View, frozen=True):
    """`crowded` are the groups with a rule that does not hold."""

    aggregates: int
    groups: int
    groups_removed: int
    drift: list[Drift]
    crowded: list[GroupView]
    warnings: tuple[str, ...] = ()
