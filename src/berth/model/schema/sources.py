"""What a source, such as a followed cloud, says that it has."""

from typing import Annotated

from msgspec import Meta, Struct

from berth.model.nova_settings import NovaSettings
from berth.model.records import (
    Aggregate,
    Flavor,
    Group,
    HostFacts,
    Membership,
    Migration,
    Outage,
    Pinning,
    Provider,
    Server,
    SourceFault,
)
from berth.model.schema.specs import Name


class Picture(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A source's records, under the source's own ids. Berth sets each `number` and `source`.

    Without `gone` the picture is whole. With it, the picture holds only what changed, and `gone`
    has the ids of what went. A provider always comes with its outage, if it has one, and a server
    with its membership, migration and pinning.

    Under `annotate`, Berth is the source's Placement and knows providers and allocations best. The
    picture then only describes those that Berth has, and makes or deletes none.

    `age` is the seconds since the reading began. The `follower` reads again every `interval`.
    """

    aggregates: list[Aggregate] = []
    scopes: list[Name] = []
    providers: list[Provider] = []
    host_facts: list[HostFacts] = []
    outages: list[Outage] = []
    flavors: list[Flavor] = []
    groups: list[Group] = []
    servers: list[Server] = []
    memberships: list[Membership] = []
    migrations: list[Migration] = []
    gone: list[Name] | None = None
    annotate: bool = False
    nova: NovaSettings | None = None
    pinnings: list[Pinning] = []
    faults: tuple[SourceFault, ...] = ()
    follower: Name | None = None
    age: Annotated[float, Meta(ge=0, le=1e9)] = 0
    interval: Annotated[float, Meta(gt=0, le=1e9)] | None = None
