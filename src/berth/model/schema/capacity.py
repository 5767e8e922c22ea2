"""Questions about capacity, and their answers."""

from typing import Literal

from berth.model.schema.plans import Leftover, Seconds
from berth.model.schema.specs import Name, Request, Spec
from berth.model.schema.views import View

Verdict = Literal["fits", "short", "unchecked"]


class CapacityQuery(Spec, frozen=True):
    """How many more servers like those of `request` fit? Its `count` plays no part."""

    request: Request
    by: Name | None = None


class Limit(View, frozen=True):
    """A resource class: how many would fit if it alone counted, and where it runs out first."""

    name: str
    fits: int
    hosts: int


class DomainCapacity(View, frozen=True):
    """How many fit if all go to this domain. The name is null for hosts without the label."""

    name: str | None
    fits: int


class Capacity(View, frozen=True):
    """`limited_by` is a resource class or a filter. Unless `exact`, more than `fits` may fit.

    With any `unverified` needs, which Berth could not check, fewer may.
    """

    name: str
    fits: int
    exact: bool
    limited_by: str
    message: str
    limits: list[Limit]
    domains: list[DomainCapacity] | None
    unverified: tuple[str, ...] = ()


class FailureQuery(Spec, frozen=True):
    """Would everything still fit if any one domain of this scope were lost?"""

    scope: Name = "affinity_zone"
    time_limit: Seconds = 30.0


class Loss(View, frozen=True):
    """One domain lost. `left` explains the first few of its servers that found no host.

    `unverified` has the first few reasons for a verdict of `unchecked`, each with a server that it
    is about. It is empty if time ran out before the domain was tried.
    """

    name: str | None
    hosts: int
    servers: int
    verdict: Verdict
    homeless: int = 0
    left: tuple[Leftover, ...] = ()
    unverified: tuple[Leftover, ...] = ()


class Failures(View, frozen=True):
    """`survives` is null if no domain is short but some are unchecked."""

    scope: str
    survives: bool | None
    domains: list[Loss]
