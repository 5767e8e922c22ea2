"""Ranking the hosts that fit: by soft rules and preferences, and then by a strategy's scorers."""

from berth.scheduler.scoring.base import Strategy
from berth.scheduler.scoring.registry import STRATEGIES, strategy_named

__all__ = ["STRATEGIES", "Strategy", "strategy_named"]
