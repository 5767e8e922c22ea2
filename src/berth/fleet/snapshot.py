"""Copies of a fleet, for slow work that must not hold the server's own."""

from berth.fleet.fleet import Fleet
from berth.model.records import KINDS, PlanText, Receipt, Record, Secret, Token

Snapshot = dict[str, list[Record]]  # By table.

# Every other kind is copied, so that a search sees all that the server does.
_LEFT_OUT = (Secret, Token, Receipt, PlanText)


def snapshot(fleet: Fleet) -> Snapshot:
    """Records are frozen, so this stays as it is when the fleet changes."""
    kinds = ((table, kind) for table, kind in KINDS.items() if kind not in _LEFT_OUT)
    return {table: list(fleet.all(kind).values()) for table, kind in kinds}
