"""Booking and freeing capacity."""

from uuid import UUID, uuid5

from msgspec.structs import replace

from berth.fleet.transaction import Transaction
from berth.model.records import Server

_HOLDERS = UUID("6f0d3c1e-8a57-4b29-9d64-2c7e51b0a9f3")


def holder_id(server_id: str) -> str:
    """The id of the consumer that holds a server's target while a plan moves it."""
    return str(uuid5(_HOLDERS, server_id))


def save_server(tx: Transaction, server: Server) -> None:
    """Store a server. As in Placement, each provider that it uses gets a new generation."""
    tx.put(server)
    for provider_id in server.allocations:
        provider = tx.fleet.providers[provider_id]
        tx.put(replace(provider, generation=provider.generation + 1, updated_at=tx.now))


def delete_server(tx: Transaction, server: Server) -> None:
    """Free a server for good: its membership goes, and whatever stands for it in a move."""
    fleet = tx.fleet
    for id_ in [*fleet.stand_ins[server.id], holder_id(server.id), server.id]:
        for record in filter(None, (fleet.servers.get(id_), fleet.memberships.get(id_))):
            tx.delete(record)
