"""May this server be on exactly these providers? Whatever books a proposal asks here first."""

from berth.fleet.fleet import Fleet
from berth.model.demand import Demand, Part
from berth.model.records import Allocations
from berth.scheduler.explain import what_is_missing
from berth.scheduler.filters.funnel import funnel_for
from berth.scheduler.fit.tree import TreeSearch
from berth.scheduler.request import Evaluation, ResolvedRequest


def objection(fleet: Fleet, request: ResolvedRequest, allocations: Allocations) -> str | None:
    """A sentence on why the server may not have these allocations now; None if it may."""
    columns = fleet.columns
    if request.demand.totals() != Demand(parts=tuple(map(Part, allocations.values()))).totals():
        return "Its size has changed."
    hosts = fleet.host_rows(allocations)
    if len(hosts) != 1:
        return "Its providers are not those of one host."
    evaluation, row = Evaluation.of(fleet, request), hosts[0]
    funnel, host = funnel_for(evaluation), columns.provider(row).name
    if not funnel.passed[row]:
        return f"{host} {what_is_missing(evaluation, funnel, row) or 'is not a host'}."

    def proposed(row: int, name: str) -> int:
        amount = allocations.get(columns.provider(row).id, {}).get(name, 0)
        return min(amount, columns.free(row, name))

    # The totals are equal, so a fit within the proposed amounts uses every one of them.
    if TreeSearch(evaluation, row, free=proposed).run() is None:
        names = ", ".join(sorted(fleet.providers[id_].name for id_ in allocations))
        return f"Its providers there ({names}) lack the room or the traits that it needs."
    return None
