"""Strategies rank the hosts that fit."""

from berth.model.errors import Invalid, did_you_mean, quoted
from berth.scheduler.scoring.balanced import Balanced
from berth.scheduler.scoring.base import Strategy
from berth.scheduler.scoring.fullness import Pack, Spread

__all__ = ["STRATEGIES", "Strategy", "strategy_named"]

STRATEGIES: dict[str, Strategy] = {
    "balanced": Balanced(),
    "pack": Pack(),
    "spread": Spread(),
}


def strategy_named(name: str) -> Strategy:
    if name not in STRATEGIES:
        advice = did_you_mean(name, STRATEGIES) or f" Choose from {', '.join(STRATEGIES)}."
        raise Invalid(f"Unknown strategy {quoted(name)}.{advice}")
    return STRATEGIES[name]
