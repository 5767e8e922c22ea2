"""What `berth report` finds in a fleet."""

from datetime import datetime
from typing import Literal

from berth.model.schema.capacity import Capacity
from berth.model.schema.freshness import SourceView
from berth.model.schema.plans import Seconds
from berth.model.schema.specs import Name, Spec
from berth.model.schema.views import View


class ReportQuery(Spec, frozen=True):
    """`scope` is the label that names a host's rack. By default it is affinity_zone, or rack."""

    scope: Name | None = None
    time_limit: Seconds = 30.0


class ReportFinding(View, frozen=True):
    """`command` mends the problem or, where no command can, shows more of it."""

    subject: str
    problem: str
    command: str | None


class Section(View, frozen=True):
    """One question about the fleet. `name` is for programs, and `summary` is the answer."""

    name: str
    title: str
    verdict: Literal["ok", "problem", "unknown"]
    summary: str
    findings: list[ReportFinding]


class FleetReport(View, frozen=True):
    """`room` counts each flavor alone. `scope` is null if no host is labelled with a rack."""

    made_at: datetime
    hosts: int
    servers: int
    scope: str | None
    sources: list[SourceView]
    sections: list[Section]
    room: list[Capacity]
