"""Booking and freeing capacity, and a server's place in groups."""

from collections.abc import Iterable

from msgspec.structs import replace

from berth.fleet.transaction import Transaction
from berth.model.errors import TooLarge
from berth.model.limits import MAX_GROUPS
from berth.model.records import Membership, Server


def save_server(tx: Transaction, server: Server) -> None:
    """Store a server. As in Placement, each provider that it uses gets a new generation."""
    tx.put(server)
    for provider_id in server.allocations:
        provider = tx.fleet.providers[provider_id]
        tx.put(replace(provider, generation=provider.generation + 1, updated_at=tx.now))


def set_groups(
    tx: Transaction, server_id: str, group_ids: Iterable[str], partition: str | None
) -> None:
    """Make a server a member of exactly these groups, whether or not their rules then hold."""
    ids, old = list(dict.fromkeys(group_ids)), tx.fleet.memberships.get(server_id)
    if len(ids) > MAX_GROUPS:
        raise TooLarge(f"A server may be in {MAX_GROUPS} groups at most.")
    if new := Membership.of(server_id, ids, partition):
        if (new := replace(new, seen_at=old.seen_at if old else 0)) != old:
            tx.put(new)
    elif old:
        tx.delete(old)


def delete_server(tx: Transaction, server: Server) -> None:
    """Free a server for good: its membership goes, and whatever stands for it in a move."""
    fleet = tx.fleet
    for id_ in [*fleet.stand_ins[server.id], server.id]:
        for record in filter(None, (fleet.servers.get(id_), fleet.memberships.get(id_))):
            tx.delete(record)
