"""Every filter. A filter yields restrictions, each a mask over hosts made by array operations."""

from collections.abc import Callable, Iterable

from berth.scheduler.filters.aggregates import nova_aggregates
from berth.scheduler.filters.availability import availability
from berth.scheduler.filters.capabilities import capabilities
from berth.scheduler.filters.capacity import capacity
from berth.scheduler.filters.groups import hard_rules
from berth.scheduler.filters.labels import labels
from berth.scheduler.filters.numa import numa
from berth.scheduler.filters.refusals import refused_moves
from berth.scheduler.filters.staleness import stale_pictures
from berth.scheduler.filters.threads import threads
from berth.scheduler.filters.traits import traits
from berth.scheduler.plugins import installed_filters
from berth.scheduler.request import Evaluation, Restriction

HostFilter = Callable[[Evaluation], Iterable[Restriction]]


def _callers_own(evaluation: Evaluation) -> Iterable[Restriction]:
    return evaluation.request.restrictions


# A refusal counts a host under the first restriction that it fails: by cause, then in this order.
FILTERS: tuple[HostFilter, ...] = (
    availability,
    _callers_own,
    traits,
    capabilities,
    labels,
    nova_aggregates,
    refused_moves,
    stale_pictures,
    installed_filters,
    capacity,
    threads,
    numa,
    hard_rules,
)
