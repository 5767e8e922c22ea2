"""When "no room" is not known, because it may rest on pins that Berth guessed."""

from dataclasses import replace

import msgspec

from berth.fleet.fleet import Fleet
from berth.fleet.numa.table import NodeTable
from berth.scheduler.filters.funnel import funnel_for
from berth.scheduler.request import Evaluation, ResolvedRequest

_GUESSED = (
    "More may fit: Berth has guessed which threads and pages some servers hold. "
    "Give their `numa` in a fleet file."
)


def without_nodes(request: ResolvedRequest) -> ResolvedRequest:
    """The same request, judged by its amounts and not by where NUMA nodes have them."""
    return replace(request, demand=msgspec.structs.replace(request.demand, numa=None))


def guessed_pins(fleet: Fleet, request: ResolvedRequest) -> tuple[str, ...]:
    """A doubt, if a host with guessed pins has room for the request by its totals."""
    if request.demand.numa is None or not (guessed := NodeTable.of(fleet).guessed).any():
        return ()
    roomy = funnel_for(Evaluation.of(fleet, without_nodes(request))).passed
    return (_GUESSED,) if (guessed & roomy).any() else ()
