"""Filters and scorers from other packages, found by their entry points.

`HostColumns` and `ServerNeeds` are all that they see, so the rest of Berth is free to change.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from berth.fleet.fleet import Fleet
from berth.fleet.index.arrays import Floats, Ints, Mask, Rows
from berth.model.demand import LabelCondition, TraitFilter
from berth.model.errors import BerthError, Unavailable
from berth.scheduler import wording
from berth.scheduler.request import Evaluation, ProviderNeed, Restriction

FILTER_GROUP = "berth.filters"
SCORER_GROUP = "berth.scorers"


class ServerNeeds(NamedTuple):
    """What one server asks for: amounts by class, required traits, and Nova's extra specs."""

    resources: Mapping[str, int]
    traits: frozenset[str]
    specs: Mapping[str, str]


class HostColumns:
    """Some hosts, read-only. Each method returns a NumPy array with one entry for each."""

    def __init__(self, fleet: Fleet, rows: Rows, *, with_usage: bool) -> None:
        self._fleet, self._rows, self._with_usage = fleet, rows, with_usage

    def __len__(self) -> int:
        return len(self._rows)

    def has_trait(self, name: str) -> Mask:
        """Whether the host, or any provider below it, has this trait."""
        wanted = TraitFilter(frozenset([name]))
        return self._fleet.columns.trees_matching(wanted).take(self._rows)

    def has_label(self, key: str, condition: str) -> Mask:
        """Whether the host meets a condition that is written as in a request, such as `in:a,b`."""
        return self._fleet.labels.matches(LabelCondition.parse(key, condition)).take(self._rows)

    def capacity(self, resource_class: str) -> Ints:
        """After reservations and overcommit, added up over the host's tree."""
        return self._fleet.columns.stock(resource_class).tree_capacity.take(self._rows)

    def free(self, resource_class: str) -> Ints:
        """What is not booked. Only scorers may ask."""
        if not self._with_usage:
            # Capacity and plans count on a filter's verdict outlasting the bookings that they try.
            raise TypeError("a filter cannot depend on what is booked; a scorer can")
        return self._fleet.columns.stock(resource_class).tree_free.take(self._rows)


Plugin = Callable[[HostColumns, ServerNeeds], Any]


@cache
def installed(group: str) -> dict[str, Plugin]:
    """The plug-ins of an entry-point group, in order of name."""
    from importlib.metadata import entry_points  # Slow to import.

    found = {}
    for point in sorted(entry_points(group=group), key=lambda point: point.name):
        try:
            found[point.name] = point.load()
        except Exception as error:
            raise _failed(point.name, error) from error
    return found


def installed_filters(evaluation: Evaluation) -> Iterator[Restriction]:
    columns = evaluation.fleet.columns
    for name, plugin in installed(FILTER_GROUP).items():
        rows, passes = np.flatnonzero(columns.is_host), columns.nothing()
        passes[rows] = _call(name, plugin, evaluation, rows, with_usage=False)
        yield Restriction("labels", passes, wording.being(f"ruled out by the filter {name}"))


@dataclass(frozen=True)
class InstalledScorer:
    """Another package's scorer. Its scores, highest best, are costs with the sign turned."""

    name: str

    def host_costs(self, evaluation: Evaluation, hosts: Rows) -> Floats:
        plugin = installed(SCORER_GROUP)[self.name]
        return -_call(self.name, plugin, evaluation, hosts, with_usage=True)

    def provider_costs(self, evaluation: Evaluation, need: ProviderNeed, providers: Rows) -> Floats:
        return np.zeros(len(providers))


def _call(
    name: str, plugin: Plugin, evaluation: Evaluation, rows: Rows, *, with_usage: bool
) -> Floats:
    demand = evaluation.request.demand
    server = ServerNeeds(
        MappingProxyType(evaluation.totals), demand.traits.required, dict(demand.specs)
    )
    try:
        answer = plugin(HostColumns(evaluation.fleet, rows, with_usage=with_usage), server)
        return np.broadcast_to(np.asarray_chkfinite(answer, np.float64), len(rows))
    except Exception as error:
        raise _failed(name, error) from error


def _failed(name: str, error: Exception) -> BerthError:
    """Going on without a filter would put servers where it forbids them."""
    return Unavailable(f"The plug-in {name} failed: {error!r}. Mend it, or uninstall it.")
