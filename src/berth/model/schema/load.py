"""Measured load: the readings that come in, and the history and forecasts that go out."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta

from berth.model.limits import MAX_NAME
from berth.model.schema.specs import Spec
from berth.model.schema.views import View

Measured = Literal["VCPU", "MEMORY_MB"]
MEASURED: tuple[Measured, ...] = ("VCPU", "MEMORY_MB")

HOUR = 3600
KEPT_DAYS = 8
FRESH_SECONDS = 1800  # A subject whose last reading is older is stale.

# It is only looked up, and matching a name's pattern would take longer than all the other parsing.
_Subject = Annotated[str, Meta(min_length=1, max_length=MAX_NAME)]


class Series(Spec, frozen=True, gc=False):
    """The use of one server or host: oldest first, `step` seconds apart, up to `end` or now.

    `VCPU` is busy threads. A null is a gap.
    """

    use: dict[Measured, list[float | None]]
    server: _Subject | None = None
    host: _Subject | None = None
    end: Annotated[float, Meta(ge=0)] | None = None
    step: Annotated[float, Meta(ge=1, le=HOUR)] = 300


class LoadSpec(Spec, frozen=True):
    series: list[Series]


class UseView(View, frozen=True):
    """One resource of a server or host. `total` is the server's booking, or all that the host has.

    `history` ends with the present hour, and `forecast` begins with it. `basis` is what the
    forecast rests on: `readings`, `host`, `flavor`, `booking` or `power`, or a host's `servers`.
    The errors are those of the last day's forecast, and of expecting no change.
    """

    total: float
    latest: float | None
    history: list[float | None]
    forecast: list[float]
    basis: str
    forecast_error: float | None
    same_as_now_error: float | None


class LoadView(View, frozen=True):
    """Hourly means. `hour` starts the present one. `heard_at` is the last reading's time."""

    id: str
    name: str
    hour: datetime
    heard_at: datetime | None
    use: dict[str, UseView]


class HostForecast(View, frozen=True):
    """A host's forecast, in percent of its totals: for this hour, and the next day's highest."""

    name: str
    now: dict[str, float]
    peak: dict[str, float]


class FleetLoad(View, frozen=True):
    """Hosts, hottest first, and how many running `servers` have `fresh` or `stale` readings.

    `measured` names the resources of which any are fresh. The others count as booked.
    """

    servers: int
    fresh: int
    stale: int
    measured: list[str]
    hosts: list[HostForecast]
