"""Saying of which scopes the fleet must stay able to lose a domain."""

from collections.abc import Sequence

from berth.fleet.transaction import Transaction
from berth.model.errors import at
from berth.model.records import SpareScope


def keep_spare(tx: Transaction, scopes: Sequence[str]) -> None:
    """Replace the list. What runs already is taken as found, even if it leaves no spare room."""
    fleet = tx.fleet
    for old in [old for old in fleet.all(SpareScope).values() if old.id not in scopes]:
        tx.delete(old)
    for index, scope in enumerate(scopes):
        with at(index):
            fleet.labels.check_in_use(scope)
        if scope not in fleet.all(SpareScope):
            tx.put(SpareScope(scope))
