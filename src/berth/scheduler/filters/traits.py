"""Traits count on a host's root, and on the providers that could serve the request."""

from collections.abc import Iterator

from berth.scheduler import wording
from berth.scheduler.request import Evaluation, Restriction


def traits(evaluation: Evaluation) -> Iterator[Restriction]:
    columns, demand = evaluation.fleet.columns, evaluation.request.demand
    for options in demand.traits.wanted():
        yield from _carrying(evaluation, options)
    for trait in sorted(demand.traits.forbidden):
        yield Restriction("traits", ~columns.has_any([trait]), wording.having(trait))
    for need in evaluation.distinct_parts():
        if need.traits:
            offering = columns.offers(next(iter(need.resources)))
            matching = columns.roots_with(columns.matches(need.traits) & offering)
            wanted = ", ".join(need.traits.conditions())
            yield Restriction("traits", matching, wording.lacking(f"a provider with {wanted}"))


def _carrying(evaluation: Evaluation, options: frozenset[str]) -> Iterator[Restriction]:
    """A host with the trait on a GPU does not lack it, though a request for CPUs cannot use it."""
    columns, names = evaluation.fleet.columns, wording.either(options)
    carriers = columns.has_any(options)
    if columns.flat:
        yield Restriction("traits", carriers, wording.lacking(names))
        return
    serving = columns.nothing()
    for name in evaluation.request.demand.resources:
        serving |= columns.offers(name)
    usable = carriers | columns.roots_served_by(carriers & serving)
    anywhere = columns.roots_with(carriers)
    yield Restriction("traits", usable | anywhere, wording.lacking(names))
    unused = f"{names} only on a provider that this request does not use"
    yield Restriction("traits", usable | ~anywhere, wording.having(unused))
