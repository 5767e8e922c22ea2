"""What users write: fleet files and requests. A field left as None is left as it is."""

from collections.abc import Mapping
from os import PathLike
from typing import Annotated, Any

from msgspec import Meta, Struct

from berth.model import limits
from berth.model.nova_settings import NovaSettings
from berth.model.records import HOST_SCOPE, Policy, Power, Role
from berth.model.schema.numa import NumaCells, NumaNodes

# Control characters would garble terminals and logs, and no database needs to store NUL.
_PRINTABLE = r"^[^\x00-\x1f\x7f]*$(?!\n)"

MAX_RATIO = 3.40282e38  # Placement stores an allocation ratio as a single-precision float.

Text = Annotated[str, Meta(max_length=limits.MAX_NAME, pattern=_PRINTABLE)]
Name = Annotated[str, Meta(min_length=1, max_length=limits.MAX_NAME, pattern=_PRINTABLE)]
ProviderName = Annotated[
    str, Meta(min_length=1, max_length=limits.MAX_PROVIDER_NAME, pattern=_PRINTABLE)
]
Amount = Annotated[int, Meta(ge=0, le=limits.MAX_AMOUNT)]
Positive = Annotated[int, Meta(ge=1, le=limits.MAX_AMOUNT)]
Count = Annotated[int, Meta(ge=1, le=limits.MAX_COUNT)]
Description = Annotated[str, Meta(max_length=65_535)]
Amounts = Annotated[dict[Name, Amount], Meta(max_length=limits.MAX_CLASSES)]
Condition = Annotated[str, Meta(min_length=1, max_length=4096, pattern=_PRINTABLE)]
Conditions = Annotated[list[Condition], Meta(max_length=limits.MAX_CONDITIONS)]
LabelConditions = Annotated[dict[Name, Condition | Amount], Meta(max_length=limits.MAX_CONDITIONS)]
Metadata = Annotated[dict[Name, Text], Meta(max_length=limits.MAX_METADATA)]
ExtraSpecs = Annotated[dict[Name, Text | Amount | bool], Meta(max_length=limits.MAX_CONDITIONS)]


class Spec(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class InventorySpec(Spec, frozen=True):
    """Capacity is (total - reserved) x allocation_ratio. The units bound one allocation.

    `unchecked` lets in terms that contradict each other, if Placement would store them.
    """

    total: Positive
    reserved: Amount = 0
    min_unit: Positive = 1
    max_unit: Positive = limits.MAX_AMOUNT
    step_size: Positive = 1
    allocation_ratio: float = 1.0
    unchecked: bool = False


class ProviderSpec(Spec, frozen=True):
    """A given `traits` list replaces the old one. A resource of 0 is removed."""

    name: ProviderName
    resources: Annotated[
        dict[Name, Amount | InventorySpec], Meta(max_length=limits.MAX_CLASSES)
    ] = {}
    traits: list[Name] | None = None
    children: list["ProviderSpec"] = []


class HostSpec(ProviderSpec, frozen=True):
    """A label replaces the host's former value for that key; null removes it.

    `enabled: true` and `down: false` undo only what a file did, never an operator's command.
    """

    labels: Annotated[dict[Name, Name | Amount | None], Meta(max_length=limits.MAX_METADATA)] = {}
    enabled: bool | None = None
    down: bool | None = None
    numa: NumaNodes | None = None


class PartSpec(Spec, frozen=True):
    """Resources from one provider of the host's tree, a different one for each part."""

    resources: Amounts
    traits: Conditions = []


Parts = Annotated[list[PartSpec], Meta(max_length=limits.MAX_PARTS)]


class PreferSpec(Spec, frozen=True):
    """Conditions that rank hosts and never refuse one."""

    traits: Conditions = []
    labels: LabelConditions = {}


class FlavorSpec(Spec, frozen=True):
    """`isolate: false` lets parts share a provider. `capabilities` test what agents report."""

    name: Name
    resources: Amounts | None = None
    traits: Conditions | None = None
    labels: LabelConditions | None = None
    parts: Parts | None = None
    isolate: bool | None = None
    capabilities: Metadata | None = None
    prefer: PreferSpec | None = None
    specs: ExtraSpecs | None = None


class RuleSpec(Spec, frozen=True):
    """`max` and `partitioned` are for anti-affinity: how many may share a domain, and of what."""

    policy: Policy
    scope: Name = HOST_SCOPE
    max: Positive = 1
    partitioned: bool = True


class GroupSpec(Spec, frozen=True):
    """It belongs to the caller's `project`, unless the service or admin role names another."""

    name: Name
    rules: Annotated[list[RuleSpec], Meta(min_length=1, max_length=limits.MAX_RULES)]
    project: Name | None = None


GroupNames = Annotated[list[Name], Meta(max_length=limits.MAX_GROUPS)]


class ServerSpec(Spec, frozen=True):
    """A server that already runs on `host`, matched by `id` or else by name within its project.

    `cpu_traits` and `cpu_model` say what the guest sees; by default, all that its host has.
    `allocations`, by provider name, is for a host whose tree leaves a choice. `numa` gives
    its real pins; by default Berth guesses them.
    """

    name: Name
    host: Name
    id: Name | None = None
    project: Name | None = None
    flavor: Name | None = None
    resources: Amounts = {}
    traits: Conditions = []
    labels: LabelConditions = {}
    parts: Parts | None = None
    prefer: PreferSpec | None = None
    specs: ExtraSpecs = {}
    group: Name | None = None
    groups: GroupNames | None = None
    partition: Name | Amount | None = None
    metadata: Metadata | None = None
    power: Power | None = None
    cpu_traits: Conditions | None = None
    cpu_model: Name | None = None
    allocations: dict[Name, Amounts] | None = None
    numa: NumaCells | None = None


class FleetSpec(Spec, frozen=True):
    """A fleet file. `scopes` declares label keys that any project's groups may use.

    `nova` has the scheduler options that give extra specs their meaning. `keep_spare` lists the
    scopes of which the fleet must stay able to lose any one domain.
    """

    hosts: list[HostSpec] = []
    scopes: list[Name] = []
    flavors: list[FlavorSpec] = []
    groups: list[GroupSpec] = []
    servers: list[ServerSpec] = []
    nova: NovaSettings | None = None
    keep_spare: Annotated[list[Name], Meta(max_length=limits.MAX_RULES)] | None = None


FleetSource = FleetSpec | Mapping[str, Any] | str | PathLike[str]


class Request(Spec, frozen=True):
    """A request for servers. Amounts override the flavor's (0 drops one); traits add to it.

    Naming a `host` takes the service or admin role. `specs` are Nova's extra specs.
    """

    name: Name
    count: Count = 1
    flavor: Name | None = None
    resources: Amounts = {}
    traits: Conditions = []
    labels: LabelConditions = {}
    parts: Parts | None = None
    group: Name | None = None
    partition: Name | Amount | None = None
    metadata: Metadata = {}
    groups: GroupNames = []
    host: Name | None = None
    prefer: PreferSpec | None = None
    specs: ExtraSpecs = {}


class Deletion(Spec, frozen=True):
    """A line of a requests file that frees the server of this name."""

    delete: Name


class MoveSpec(Spec, frozen=True):
    """Without `host`, the scheduler picks one. Naming one takes the service or admin role.

    A `cold` move restarts the guest, so it may go to a host with fewer CPU traits.
    """

    host: Name | None = None
    cold: bool = False


class LeaveSpec(Spec, frozen=True):
    group: Name


class JoinSpec(Spec, frozen=True):
    """A server has one `partition` for all of its groups. Left out, it stays as it is."""

    group: Name
    partition: Name | Amount | None = None


class DisableSpec(Spec, frozen=True):
    reason: Text | None = None


class TokenSpec(Spec, frozen=True):
    name: Name
    project: Name
    role: Role = "member"
