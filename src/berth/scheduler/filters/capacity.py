"""Room for each class and part. In a tree, only `fit/` can tell whether they fit together."""

from collections.abc import Iterator

import numpy as np

from berth.fleet.index.columns import Columns
from berth.scheduler import wording
from berth.scheduler.request import Evaluation, ProviderNeed, Restriction


def capacity(evaluation: Evaluation) -> Iterator[Restriction]:
    columns, demand = evaluation.fleet.columns, evaluation.request.demand
    flat = columns.flat
    for need in evaluation.needs[: len(demand.resources)]:
        (name,) = need.resources
        roomy = need.fits if flat else columns.roots_served_by(need.fits)
        yield Restriction("capacity", roomy, wording.short_of(name))
    for part in evaluation.distinct_parts():
        times = sum(_covers(need, part) for need in evaluation.needs) if demand.isolate else 1
        if times == 1:
            roomy, providers = columns.roots_with(part.fits), "a provider"
        else:
            fitting = np.bincount(columns.root.compress(part.fits), minlength=len(columns))
            roomy, providers = fitting >= times, f"{times} providers"
        phrase = wording.lacking(f"{providers} with {wording.amounts(part.resources)} free")
        yield Restriction("capacity", roomy, phrase)
    if demand.parts and not columns.pools:
        for name, total in demand.totals().items():
            if sum(name in need.resources for need in evaluation.needs) > 1:
                yield _enough_in_all(columns, name, total)


def _covers(need: ProviderNeed, part: ProviderNeed) -> bool:
    """Whether `need` can only take a provider that `part` could take."""
    return (
        need.is_part
        and (not part.traits or need.traits == part.traits)
        and all(need.resources.get(name, 0) >= n for name, n in part.resources.items())
        # With steps or minimum units a provider may take the larger amount but not the smaller.
        and (need is part or not (need.fits & ~part.fits).any())
    )


def _enough_in_all(columns: Columns, name: str, total: int) -> Restriction:
    stock, size = columns.stock(name), len(columns)
    # An overcommitted provider's debt hides room elsewhere in its tree.
    indebted = columns.roots_with(stock.free[:size] < 0)
    enough = (stock.tree_free[:size] >= total) | indebted
    return Restriction("capacity", enough, wording.short_of(name))
