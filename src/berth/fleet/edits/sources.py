"""Recording when and by whom a followed cloud was last read, and which moves it has refused."""

from msgspec.structs import replace

from berth.fleet.transaction import Transaction
from berth.model.errors import StaleGeneration
from berth.model.records import RefusedMove, Source
from berth.model.schema.sources import Picture

REFUSAL_SECONDS = 24 * 3600  # Whatever made a cloud refuse a move may have been mended by then.

_MOST_KEPT = 1000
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
    faults, refusals = picture.faults[:_MOST_KEPT], _recent(tx, old) if old else ()
    tx.put(Source(name, read_at, follower, interval, faults, refusals))
    return True


def note_refusal(tx: Transaction, source: Source, server: str, host: str) -> None:
    others = (each for each in _recent(tx, source) if (each.server, each.host) != (server, host))
    refusals = (*others, RefusedMove(server, host, tx.now))
    tx.put(replace(source, refusals=refusals[-_MOST_KEPT:]))


def _recent(tx: Transaction, source: Source) -> tuple[RefusedMove, ...]:
    return tuple(each for each in source.refusals if each.at > tx.now - REFUSAL_SECONDS)
