"""Rewriting flavors that test `cpu_info:features` so that they require traits."""

from collections.abc import Collection

from msgspec.structs import replace

from berth.cpu.flags import X86_64
from berth.cpu.rewriting import to_traits
from berth.fleet.edits.flavors import put_flavor
from berth.fleet.fleet import Fleet
from berth.fleet.index.capabilities import Capabilities
from berth.fleet.lookup import find
from berth.fleet.transaction import Transaction
from berth.model.demand import Demand, TraitFilter
from berth.model.records import Flavor, HostFacts
from berth.model.schema.agents import TraitRewrite, TraitRewrites, TraitRewriteSpec
from berth.service.context.access import Caller
from berth.service.context.service import Service

_FEATURES = "cpu_info:features"


def rewrite_flavors(service: Service, caller: Caller, spec: TraitRewriteSpec) -> TraitRewrites:
    def work(tx: Transaction) -> TraitRewrites:
        found = _rewrites(tx.fleet, spec.flavors)
        for flavor, rewrite in found:
            if rewrite.skipped_because is None:
                put_flavor(tx, flavor)
        return TraitRewrites(True, [rewrite for _, rewrite in found])

    caller.require("admin" if spec.apply else "service")
    if spec.apply:
        return service.store.write(work)
    with service.store.read() as fleet:
        return TraitRewrites(False, [rewrite for _, rewrite in _rewrites(fleet, spec.flavors)])


def _rewrites(fleet: Fleet, references: list[str]) -> list[tuple[Flavor, TraitRewrite]]:
    named = {flavor.id: flavor for flavor in (find(fleet, Flavor, each) for each in references)}
    flavors = sorted((named or fleet.all(Flavor)).values(), key=lambda flavor: flavor.name)
    arches = {facts.cpu_info["arch"] for facts in fleet.all(HostFacts).values() if facts.cpu_info}
    return [
        _rewrite(fleet, flavor, arches or {X86_64})
        for flavor in flavors
        if _FEATURES in dict(flavor.demand.capabilities)
    ]


def _rewrite(fleet: Fleet, flavor: Flavor, arches: Collection[str]) -> tuple[Flavor, TraitRewrite]:
    old = flavor.demand
    tests = dict(old.capabilities)
    test = tests.pop(_FEATURES)
    conditions, left = to_traits(test, arches)
    if left:
        tests[_FEATURES] = left
    traits = TraitFilter.parse(conditions)
    new = replace(old, traits=old.traits & traits, capabilities=tuple(sorted(tests.items())))
    before, after = _matching_hosts(fleet, old), _matching_hosts(fleet, new)
    skipped = None
    if not conditions:
        skipped = "no standard trait means the same"
    elif clash := sorted(traits.names() & old.traits.forbidden):
        skipped = f"it forbids {clash[0]}"
    elif before and not after:
        skipped = "no host would match"
    rewrite = TraitRewrite(flavor.name, test, conditions, left, before, after, skipped)
    return replace(flavor, demand=new), rewrite


def _matching_hosts(fleet: Fleet, demand: Demand) -> int:
    """By traits and capabilities alone, whether or not they have room."""
    columns = fleet.columns
    matching = columns.is_host & ~columns.has_any(demand.traits.forbidden)
    for options in demand.traits.wanted():
        matching &= columns.roots_with(columns.has_any(options))
    for path, test in demand.capabilities:
        matching &= fleet.derived(Capabilities).matches(path, test)
    return int(matching.sum())
