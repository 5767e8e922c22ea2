"""Every scorer, and how a strategy is made of them: `balanced`, or `pack,cooling=0.5`."""

import math
from dataclasses import dataclass

import numpy as np

from berth.fleet.index.arrays import Floats, Rows
from berth.model.errors import Invalid, did_you_mean, quoted
from berth.scheduler.plugins import SCORER_GROUP, InstalledScorer, installed
from berth.scheduler.request import Evaluation, ProviderNeed
from berth.scheduler.scoring.balanced import Balanced
from berth.scheduler.scoring.base import Strategy
from berth.scheduler.scoring.fullness import Pack, Spread
from berth.scheduler.scoring.measured import LeastLoaded

# The scorers that need nothing but the bookings, and so can be compared on any fleet.
STRATEGIES: dict[str, Strategy] = {"balanced": Balanced(), "pack": Pack(), "spread": Spread()}
SCORERS: dict[str, Strategy] = {**STRATEGIES, "load": LeastLoaded()}


@dataclass(frozen=True)
class WeightedSum:
    """A strategy of several scorers. Their costs are multiplied by their weights and added up."""

    name: str
    terms: tuple[tuple[Strategy, float], ...]

    def host_costs(self, evaluation: Evaluation, hosts: Rows) -> Floats:
        costs = np.zeros(len(hosts))
        for scorer, weight in self.terms:
            costs += weight * scorer.host_costs(evaluation, hosts)
        return costs

    def provider_costs(self, evaluation: Evaluation, need: ProviderNeed, providers: Rows) -> Floats:
        costs = np.zeros(len(providers))
        for scorer, weight in self.terms:
            costs += weight * scorer.provider_costs(evaluation, need, providers)
        return costs


def strategy_named(text: str) -> Strategy:
    """Read scorers parted by commas, each a name or NAME=WEIGHT."""
    if text in SCORERS:
        return SCORERS[text]
    terms = (term.partition("=") for term in text.split(","))
    weighted = ((_scorer(name.strip()), _weight(n) if given else 1.0) for name, given, n in terms)
    return WeightedSum(text, tuple(weighted))


def _scorer(name: str) -> Strategy:
    if name in SCORERS:
        return SCORERS[name]
    if name in installed(SCORER_GROUP):
        return InstalledScorer(name)
    known = [*SCORERS, *installed(SCORER_GROUP)]
    advice = did_you_mean(name, known) or f" Choose from {', '.join(known)}."
    raise Invalid(f"Unknown strategy {quoted(name)}.{advice}")


def _weight(text: str) -> float:
    try:
        if math.isfinite(weight := float(text)) and abs(weight) <= 1e6:
            return weight
    except ValueError:
        pass
    raise Invalid(f"A scorer's weight is a number up to a million, not {quoted(text)}.")
