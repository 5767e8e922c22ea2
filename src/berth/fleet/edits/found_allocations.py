"""Which providers a recorded server holds, when its entry names only the host.

The server runs already, so this never refuses: it takes the likeliest provider of each class, with
or without room.
"""

from collections import Counter

from berth.fleet.fleet import Fleet
from berth.model.demand import Demand, Resources, TraitFilter
from berth.model.records import Allocations, Provider


def found_allocations(fleet: Fleet, host: Provider, demand: Demand) -> Allocations:
    """A class that neither the host's tree nor a pool shared with it offers is left out."""
    columns = fleet.columns
    if columns.flat or (not columns.pools and host.id not in columns.children):
        held = {name: n for name, n in demand.totals().items() if name in host.inventories}
        return {host.id: held} if held else {}
    tree = sorted(columns.subtree(columns.rows[host.id]))
    taken: Counter[tuple[int, str]] = Counter()

    def offering(rows: list[int], resources: Resources) -> list[int]:
        return [r for r in rows if resources.keys() <= columns.provider(r).inventories.keys()]

    def take(rows: list[int], resources: Resources, traits: TraitFilter, avoid: set[int]) -> int:
        def rank(row: int) -> tuple[object, ...]:
            left = min(columns.stock(c).free[row] - taken[row, c] - n for c, n in resources.items())
            beside = any(other == row for other, _ in taken)
            suits = traits.accepts(columns.provider(row).traits)
            return suits, row not in avoid, left >= 0, row in tree, beside, left

        row = max(rows, key=rank)
        taken.update({(row, name): amount for name, amount in resources.items()})
        return row

    loose, isolated = list(demand.resources.items()), set[int]()
    # A part that asks for traits has fewer providers to choose from, so it chooses first.
    for part in sorted(demand.parts, key=lambda part: -len(part.traits.names())):
        if rows := offering(tree, part.resources):
            row = take(rows, part.resources, part.traits, isolated)
            isolated.update([row] * demand.isolate)
        else:
            loose += part.resources.items()
    reach = tree + columns.pools_of(tree)
    elsewhere = TraitFilter(demand.traits.required - host.traits)
    for name, amount in loose:
        if rows := offering(reach, {name: amount}):
            take(rows, {name: amount}, elsewhere, set())
    allocations: Allocations = {}
    for (row, name), amount in taken.items():
        allocations.setdefault(columns.provider(row).id, {})[name] = amount
    return allocations
