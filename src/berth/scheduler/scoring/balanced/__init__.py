"""`balanced`: the placement that costs the least room for what this fleet is asked for.

docs/strategies.md gives the reasoning. Replicas must agree to the bit, so every module here keeps
three rules: running totals are integers; floats are computed afresh, in an order set by names or
rows; and only correctly rounded operations are used (no exp, log, pow or matrix product).
"""

from berth.scheduler.scoring.balanced.strategy import Balanced

__all__ = ["Balanced"]
