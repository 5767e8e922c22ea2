"""Booking and freeing capacity."""

from msgspec.structs import replace

from berth.fleet.transaction import Transaction
from berth.model.records import Server


def save_server(tx: Transaction, server: Server) -> None:
    """Store a server. As in Placement, each provider that it uses gets a new generation."""
    tx.put(server)
    for provider_id in server.allocations:
        provider = tx.fleet.providers[provider_id]
        tx.put(replace(provider, generation=provider.generation + 1, updated_at=tx.now))


def delete_server(tx: Transaction, server: Server) -> None:
    """Free a server for good: its membership goes, and whatever stands for it in a move."""
    fleet = tx.fleet
    for id_ in [*fleet.stand_ins[server.id], server.id]:
        for record in filter(None, (fleet.servers.get(id_), fleet.memberships.get(id_))):
            tx.delete(record)
