"""Recording that a server is on the move: a second consumer holds the other end meanwhile."""

from uuid import UUID, uuid5

from berth.fleet.edits.servers import save_server
from berth.fleet.transaction import Transaction
from berth.model.limits import MAX_NAME
from berth.model.records import MIGRATION, Allocations, Migration, Server

# Holders belong to no tenant, so that a move neither shows in its lists nor doubles its usage.
HOLDERS_PROJECT = "berth-plans"

_HOLDERS = UUID("6f0d3c1e-8a57-4b29-9d64-2c7e51b0a9f3")


def holder_id(server_id: str) -> str:
    """The id of the consumer that holds a server's target while a plan moves it."""
    return str(uuid5(_HOLDERS, server_id))


def hold(tx: Transaction, server: Server, allocations: Allocations) -> Server:
    """Book a server's target, and return the consumer that holds it."""
    holder = Server(
        id=holder_id(server.id),
        number=tx.next_number(Server),
        project=HOLDERS_PROJECT,
        user=HOLDERS_PROJECT,
        allocations=allocations,
        name=f"moving {server.name or server.id}"[:MAX_NAME],
        consumer_type=MIGRATION,
        created_at=tx.now,
    )
    save_server(tx, holder)
    tx.put(Migration(holder.id, server.id))
    return holder


def release(tx: Transaction, server_id: str) -> Server | None:
    """Delete the holder of a server's target, if there is one, and return it."""
    if holder := tx.fleet.servers.get(holder_id(server_id)):
        tx.delete(holder)
    return holder
