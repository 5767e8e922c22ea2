"""What a host's agent tells Berth beyond the Placement API, and what users read of it."""

from typing import Annotated

from msgspec import Meta, field

from berth.model.schema.specs import Amount, LabelConditions, Name, Spec, Text
from berth.model.schema.views import View

MAX_CPU_FEATURES = 1_024
MAX_HEARTBEAT_SECONDS = 3_600
MISSED_HEARTBEATS = 3  # So many intervals of silence make a host down.


class CpuInfo(Spec, frozen=True, omit_defaults=False):
    """As in Nova: the host's own CPU, with features in libvirt's spelling."""

    arch: Name
    model: Text | None = None
    vendor: Text | None = None
    features: Annotated[list[Name], Meta(max_length=MAX_CPU_FEATURES)] = field(default_factory=list)
    topology: Annotated[dict[Name, Amount], Meta(max_length=8)] = field(default_factory=dict)


class Facts(Spec, frozen=True, omit_defaults=False):
    """What an agent knows of its host, other than inventory and traits."""

    cpu_info: CpuInfo | None = None
    hypervisor_type: Text | None = None
    hypervisor_version: Amount | None = None


class Heartbeat(Spec, frozen=True):
    """`interval` is the seconds until the next one. After three intervals the host is down."""

    interval: Annotated[float, Meta(ge=1, le=MAX_HEARTBEAT_SECONDS)]


class HostSelection(Spec, frozen=True):
    """The named hosts, or all if none is named, that meet every label condition."""

    hosts: list[Name] = field(default_factory=list)
    labels: LabelConditions = field(default_factory=dict)


class TraitRewriteSpec(Spec, frozen=True):
    """The flavors to rewrite, or all if none is named. Without `apply`, this is a preview."""

    flavors: list[Name] = field(default_factory=list)
    apply: bool = False


class TraitRewrite(View, frozen=True):
    """A flavor's `test` on cpu_info:features becomes `traits` and the `remaining_test`.

    The counts are of hosts that match the flavor's traits and capabilities.
    """

    flavor: str
    test: str
    traits: list[str]
    remaining_test: str | None
    hosts_before: int
    hosts_after: int
    skipped_because: str | None


class TraitRewrites(View, frozen=True):
    applied: bool
    rewrites: list[TraitRewrite]
