"""Recording when, and by whom, a followed cloud was last read."""

from berth.fleet.transaction import Transaction
from berth.model.errors import StaleGeneration
from berth.model.records import Source
from berth.model.schema.sources import Picture

_MOST_FAULTS = 1000
_CLOCK_SLACK = 60  # Seconds by which the replica that took the last picture may have been ahead.


def note_reading(tx: Transaction, name: str, picture: Picture) -> bool:
    """Whether the picture should be written: not if another follower has brought a later one.

    An applier follows the cloud too, so two may write by turns. Changes fit only one's own picture.
    """
    old, read_at = tx.fleet.all(Source).get(name), round(tx.now - picture.age, 3)
    follower = picture.follower or ""
    if follower and (old is None or old.follower != follower):
        if picture.gone is not None:
            raise StaleGeneration(f"Another follower of {name} has written. Send a whole picture.")
        if old and read_at < old.read_at < tx.now + _CLOCK_SLACK:
            return False
    interval = picture.interval or (old.interval if old else None)
    tx.put(Source(name, read_at, follower, interval, picture.faults[:_MOST_FAULTS]))
    return True
