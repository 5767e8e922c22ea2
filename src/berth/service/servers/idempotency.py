"""Idempotency keys: a retried request books once."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from berth.fleet.fleet import Fleet
from berth.fleet.transaction import Transaction
from berth.model.errors import Conflict, Invalid
from berth.model.limits import MAX_NAME
from berth.model.records import Receipt, Server

KEPT = 100_000
_PRUNE_EVERY = 1_000


@dataclass(frozen=True)
class IdempotencyKey:
    """A key within its project, and the request that came with it."""

    id: str
    digest: str

    @classmethod
    def of(cls, project: str, key: str, request: object) -> "IdempotencyKey":
        if not 0 < len(key) <= MAX_NAME:
            raise Invalid(f"An idempotency key must have 1 to {MAX_NAME} characters.")
        return cls(_digest([project, key]), _digest(request))

    def earlier(self, fleet: Fleet) -> tuple[list[Server], str] | None:
        """The servers and the decision's id, if this request was booked before."""
        receipt = fleet.all(Receipt).get(self.id)
        if receipt is None:
            return None
        if receipt.digest != self.digest:
            raise Conflict("This idempotency key was used for another request. Use a new key.")
        servers = [fleet.servers[id_] for id_ in receipt.servers if id_ in fleet.servers]
        if not servers:
            raise Conflict("What this idempotency key booked has been deleted. Use a new key.")
        return servers, receipt.decision

    def remember(self, tx: Transaction, servers: Sequence[Server], decision: str) -> None:
        number = tx.next_number(Receipt)
        tx.put(
            Receipt(self.id, number, self.digest, tuple(s.id for s in servers), decision, tx.now)
        )
        if number % _PRUNE_EVERY == 0:
            for old in [r for r in tx.fleet.all(Receipt).values() if r.number <= number - KEPT]:
                tx.delete(old)


def _digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="deterministic")).hexdigest()[:32]
