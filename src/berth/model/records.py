"""What Berth stores. These structs are the storage format: add fields with defaults, never rename.

A record is never edited, nor any dict inside it: put a new one made by `msgspec.structs.replace`.
`number` gives creation order within a kind, and serves APIs that need an integer id.
Times are seconds since the epoch. `source` names the cloud or file that a record is copied from,
and that removes it again: see fleet/edits/reconcile.py.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any, Literal

from msgspec import Struct, json
from msgspec.structs import force_setattr

from berth.model.demand import Demand, Resources
from berth.model.limits import MAX_AMOUNT
from berth.model.nova_settings import NovaSettings
from berth.model.numa import NumaNode, PinnedCell

Policy = Literal["affinity", "anti-affinity", "soft-affinity", "soft-anti-affinity"]
Role = Literal["admin", "service", "member", "reader"]
Origin = Literal["berth", "placement"]
Power = Literal["running", "paused", "stopped"]
PlanState = Literal["planning", "ready", "applying", "done", "stale", "failed"]
Allocations = dict[str, Resources]  # By provider id.

TOKEN_PREFIX = "berth_"  # Tells Berth's own tokens from Keystone's.

MIGRATION = "MIGRATION"  # Nova's consumer type for one end of a move.

HOST_SCOPE = "host"
ZONE = "availability_zone"
BUILT_IN_SCOPES = (HOST_SCOPE, "affinity_zone", ZONE)


class Record(Struct, frozen=True, omit_defaults=True, gc=False):
    id: str


class Inventory(Struct, frozen=True, omit_defaults=True, gc=False):
    total: int
    reserved: int = 0
    min_unit: int = 1
    max_unit: int = MAX_AMOUNT
    step_size: int = 1
    allocation_ratio: float = 1.0

    @property
    def capacity(self) -> int:
        return int((self.total - self.reserved) * self.allocation_ratio)

    def allows(self, amount: int) -> bool:
        """Whether one allocation may be of this size."""
        return self.min_unit <= amount <= self.max_unit and amount % self.step_size == 0

    def units(self) -> str:
        """`allows`, in words."""
        limits = {
            f"from {self.min_unit:,}": self.min_unit > 1,
            f"up to {self.max_unit:,}": self.max_unit < MAX_AMOUNT,
            f"in steps of {self.step_size:,}": self.step_size > 1,
        }
        return " ".join(words for words, applies in limits.items() if applies)


class Provider(Record, frozen=True):
    """Anything with inventory and traits. A host is a root that is not a shared pool.

    One that was `disabled_by_file` is enabled again by a fleet file that drops the trait.
    """

    number: int
    name: str
    parent: str | None = None
    generation: int = 0
    inventories: dict[str, Inventory] = {}
    traits: frozenset[str] = frozenset()
    aggregates: frozenset[str] = frozenset()
    disabled_reason: str | None = None
    created_at: float = 0
    updated_at: float = 0
    disabled_by_file: bool = False
    source: str | None = None


class HostFacts(Record, frozen=True):
    """What a host's agent reported, keyed by the host's id. `cpu_info` is shaped as Nova's."""

    cpu_info: dict[str, Any] = {}
    hypervisor_type: str | None = None
    hypervisor_version: int | None = None

    def __post_init__(self) -> None:
        force_setattr(self, "cpu_info", _shared_cpu_info(json.encode(self.cpu_info)))


@lru_cache(maxsize=1024)
def _shared_cpu_info(encoded: bytes) -> Any:
    """Like hosts hold one between them: each is about 10 KB in memory."""
    return json.decode(encoded)


class NumaLayout(Record, frozen=True):
    """A host's NUMA nodes, keyed by the host's id."""

    nodes: tuple[NumaNode, ...]


class Outage(Record, frozen=True):
    """Keyed by the id of a host that is down. Its agent was last heard at `since`.

    A `forced` outage was declared by an operator or a followed cloud: a heartbeat does not end it.
    """

    since: float
    forced: bool = False
    source: str | None = None


class Aggregate(Record, frozen=True):
    """The name and metadata of a set of providers. One made through Placement has no record."""

    number: int
    name: str
    metadata: dict[str, str] = {}
    created_at: float = 0
    updated_at: float = 0
    source: str | None = None


class CustomTrait(Record, frozen=True):
    created_at: float = 0


class CustomClass(Record, frozen=True):
    number: int
    created_at: float = 0


class Scope(Record, frozen=True):
    """A label key that groups may use as a failure domain."""


class SpareScope(Record, frozen=True):
    """A scope of which the fleet must stay able to lose any one domain."""


class Flavor(Record, frozen=True):
    """`extra` holds what an API must show again but the scheduler does not read.

    A private flavor lists the `projects` that may use it. A `disabled` one takes no new servers.
    """

    number: int
    name: str
    demand: Demand
    extra: dict[str, Any] = {}
    created_at: float = 0
    updated_at: float = 0
    projects: frozenset[str] | None = None
    disabled: bool = False
    source: str | None = None


class Image(Record, frozen=True):
    """An image as far as it bears on scheduling: Glance's fields and properties, and no data."""

    number: int
    name: str
    properties: dict[str, str] = {}
    min_ram: int = 0
    min_disk: int = 0
    created_at: float = 0
    updated_at: float = 0


class Rule(Struct, frozen=True, omit_defaults=True, gc=False):
    policy: Policy
    scope: str = HOST_SCOPE
    max: int = 1
    partitioned: bool = True

    @property
    def hard(self) -> bool:
        return self.policy in ("affinity", "anti-affinity")

    @property
    def apart(self) -> bool:
        return self.policy in ("anti-affinity", "soft-anti-affinity")


class Group(Record, frozen=True):
    """One whose origin is Placement mirrors a group of the Nova that claims there."""

    number: int
    name: str
    project: str
    user: str
    rules: tuple[Rule, ...]
    created_at: float = 0
    updated_at: float = 0
    origin: Origin = "berth"
    source: str | None = None


def affinity_group(groups: Iterable[Group]) -> Group | None:
    """The first of a server's groups that has a hard affinity rule."""
    return next((g for g in groups if any(rule.policy == "affinity" for rule in g.rules)), None)


class Membership(Record, frozen=True):
    """A server's groups, keyed by its id, and kept even while it holds no allocations.

    `seen_at` is when a member that holds nothing was last heard of.
    """

    group: str
    partition: str | None = None
    seen_at: float = 0
    more_groups: tuple[str, ...] = ()

    @classmethod
    def of(cls, id_: str, groups: list[str], partition: str | None = None) -> "Membership | None":
        return cls(id_, groups[0], partition, more_groups=tuple(groups[1:])) if groups else None

    @property
    def groups(self) -> tuple[str, ...]:
        return self.group, *self.more_groups


class Migration(Record, frozen=True):
    """A move under way, keyed by the consumer that holds its other end for `server`.

    Nova hands the source to that consumer; a plan books the target in its name. Either way, the
    server counts on both hosts under its groups' rules. The record goes when the consumer does.
    """

    server: str


class OwnCpu(Struct, frozen=True, omit_defaults=True, gc=False):
    """The CPU that a guest is configured with, which it keeps when it is started again."""

    traits: frozenset[str]
    model: str | None = None


class Server(Record, frozen=True):
    """A consumer and its allocations. One whose origin is Placement has no name or demand.

    `cpu_traits` are those that the guest sees, if they may differ from its present host's. A
    restart clears them, but not `own_cpu`.
    `pinned` is a sentence on why its cloud will not move it now. `runs_on` is the id of its host,
    where an evacuation has left it allocations on the dead host too. An `orphaned` consumer
    is one that its cloud has forgotten: it takes up room, but there is no machine to move.
    """

    number: int
    project: str
    user: str
    allocations: Allocations
    origin: Origin = "berth"
    name: str = ""
    generation: int = 1
    consumer_type: str | None = "INSTANCE"
    demand: Demand | None = None
    flavor: str | None = None
    metadata: dict[str, str] | None = None
    extra: dict[str, Any] | None = None
    created_at: float = 0
    updated_at: float = 0
    cpu_traits: frozenset[str] | None = None
    power: Power = "running"
    pinned: str | None = None
    runs_on: str | None = None
    orphaned: bool = False
    source: str | None = None
    own_cpu: OwnCpu | None = None


class Pinning(Record, frozen=True):
    """The nodes, threads and pages that a consumer holds on `host`, keyed by the consumer's id.

    Without `cells`, it has a NUMA topology but nobody knows where on the host that lies. Those
    of a guest that was found running, and whose pins nobody gave, are `guessed`.
    """

    host: str
    cells: tuple[PinnedCell, ...] = ()
    guessed: bool = False


class SourceFault(Struct, frozen=True, omit_defaults=True, gc=False):
    """Something wrong in a followed cloud that its records cannot show, and the command to run."""

    subject: str
    problem: str
    command: str | None = None


class RefusedMove(Struct, frozen=True, gc=False):
    """A cloud would not move a server to a host, both given by id. Berth does not know why."""

    server: str
    host: str
    at: float = 0


class Source(Record, frozen=True):
    """A followed cloud, keyed by its name. The reading behind its records began at `read_at`.

    `follower` is the id of the process that read it, which reads again every `interval` seconds.
    """

    read_at: float
    follower: str = ""
    interval: float | None = None
    faults: tuple[SourceFault, ...] = ()
    refusals: tuple[RefusedMove, ...] = ()


class NovaConfig(Record, frozen=True):
    """The scheduler options of the Nova that the fleet belongs to. There is one at most."""

    settings: NovaSettings


class Token(Record, frozen=True):
    """Only the secret's SHA-256 `digest` is kept."""

    number: int
    name: str
    digest: str
    project: str
    role: Role
    created_at: float = 0


class Quota(Record, frozen=True):
    """The most that a project's servers may hold of each listed class, keyed by the project."""

    resources: Resources


class TenantLabel(Record, frozen=True):
    """A label key that an admin lets members and readers use and see."""


class Receipt(Record, frozen=True):
    """What a request with an idempotency key booked. `digest` tells a retry from a misuse."""

    number: int
    digest: str
    servers: tuple[str, ...]
    decision: str
    created_at: float = 0


class Secret(Record, frozen=True):
    """A random value that all replicas share, such as the key behind opaque host ids."""

    value: str


class Sequence(Record, frozen=True):
    """The last number given out under a name. It only grows, so no number is used twice."""

    last: int


class PlanStatus(Record, frozen=True):
    """How far a plan has got. The first `done` steps are finished, and so are those in `ahead`.

    `awaited` has the servers that are being moved, and what each held when its step began. The
    oldest of those steps began at `begun_at`.
    """

    number: int
    kind: str
    project: str
    user: str
    state: PlanState
    message: str = ""
    stop: bool = False
    steps: int = 0
    done: int = 0
    begun_at: float | None = None
    awaited: dict[str, Allocations] = {}
    created_at: float = 0
    updated_at: float = 0
    ahead: tuple[int, ...] = ()


class PlanText(Record, frozen=True):
    """A plan's goal and steps as JSON. They are large, and unlike its status do not change."""

    goal: str
    plan: str | None = None


# Each kind's table. A record may refer only to kinds above its own.
KINDS: dict[str, type[Record]] = {
    "sequences": Sequence,
    "secrets": Secret,
    "tokens": Token,
    "custom_traits": CustomTrait,
    "custom_classes": CustomClass,
    "scopes": Scope,
    "spare_scopes": SpareScope,
    "nova_config": NovaConfig,
    "aggregates": Aggregate,
    "providers": Provider,
    "host_facts": HostFacts,
    "numa_layouts": NumaLayout,
    "outages": Outage,
    "flavors": Flavor,
    "images": Image,
    "server_groups": Group,
    "memberships": Membership,
    "servers": Server,
    "migrations": Migration,
    "quotas": Quota,
    "tenant_labels": TenantLabel,
    "pinnings": Pinning,
    "sources": Source,
    "receipts": Receipt,
    "plans": PlanStatus,
    "plan_texts": PlanText,
}
