"""Consumers and what they hold. The transaction checks capacity and group rules as it ends."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from berth.fleet.edits.mirrors import keep_for_a_while
from berth.fleet.edits.servers import delete_server
from berth.fleet.fleet import Fleet
from berth.fleet.invariants import check_units
from berth.fleet.nova.conditions import field_of
from berth.fleet.transaction import Transaction
from berth.model.demand import Demand, Part
from berth.model.errors import NotFound, StaleGeneration
from berth.model.limits import MAX_AMOUNT
from berth.model.numa_specs import is_numa_spec
from berth.model.records import Allocations, Migration, Server
from berth.service.placement import inventories, providers, vocabulary
from berth.service.placement.inventories import Inventories


class Claim(NamedTuple):
    """All that a consumer is to hold; nothing, to be removed.

    `generation` is the one that the caller saw: None for a new consumer, UNSET not to check.
    Without a `consumer_type`, an existing consumer keeps its own.
    """

    allocations: Allocations
    project: str
    user: str
    generation: int | UnsetType | None = UNSET
    consumer_type: str | None = None


class Reshaping(NamedTuple):
    generation: int
    inventories: Inventories


def claim(tx: Transaction, claims: Mapping[str, Claim]) -> None:
    """Each provider concerned gets one new generation, however many of the consumers use it."""
    fleet = tx.fleet
    for consumer_id, wish in claims.items():
        _check(fleet, consumer_id, wish)
    givers = _givers(fleet, claims) if len(claims) > 1 else {}
    concerned: dict[str, object] = {}
    for consumer_id, wish in claims.items():
        old = fleet.servers.get(consumer_id)
        if wish.allocations:
            tx.put(_updated(tx, old, wish) if old else _created(tx, consumer_id, wish))
            if consumer_id in givers:
                tx.put(Migration(consumer_id, givers[consumer_id]))
            concerned.update(wish.allocations)
        elif old:
            _remove(tx, old)
            concerned.update(old.allocations)
    for provider_id in concerned:
        providers.advance(tx, fleet.providers[provider_id])


def release(tx: Transaction, consumer_id: str) -> None:
    server = tx.fleet.servers.get(consumer_id)
    if server is None:
        raise NotFound(f"No allocations for consumer '{consumer_id}'")
    _remove(tx, server)


def reshape(tx: Transaction, changes: Mapping[str, Reshaping], claims: Mapping[str, Claim]) -> None:
    """Move inventory and its allocations together. Meanwhile, providers hold old and new."""
    for provider_id, change in changes.items():
        provider = providers.get(tx.fleet, provider_id, change.generation)
        inventories.check_capacity(provider_id, change.inventories, may_be_zero=True)
        if change.inventories:
            inventories.replace_all(tx, provider, provider.inventories | change.inventories)
    claim(tx, claims)
    # Elsewhere an allocation may keep a size that is no longer given. Here the caller sets both.
    for wish in claims.values():
        for provider_id, resources in wish.allocations.items():
            for name, amount in resources.items():
                check_units(tx.fleet.providers[provider_id], name, amount)
    tx.verify()
    for provider_id, change in changes.items():
        inventories.replace_all(tx, tx.fleet.providers[provider_id], change.inventories)


def reallocated(server: Server, allocations: Allocations) -> Server:
    """A server that Berth booked keeps its conditions, but asks for what it now holds."""
    demand = server.demand
    totals = Demand(parts=tuple(map(Part, allocations.values()))).totals()
    if demand is None or demand.totals() == totals:
        return replace(server, allocations=allocations)
    specs = tuple(s for s in demand.specs if not field_of(s[0]) and not is_numa_spec(s[0]))
    resized = replace(demand, resources=totals, parts=(), specs=specs, numa=None)
    return replace(server, allocations=allocations, demand=resized, flavor=None)


def _check(fleet: Fleet, consumer_id: str, wish: Claim) -> None:
    old = fleet.servers.get(consumer_id)
    actual = old.generation if old else None
    if wish.generation is not UNSET and wish.generation != actual:
        expected = "null" if actual is None else actual
        problem = f"expected {expected} but got {wish.generation}"
        raise StaleGeneration(f"consumer generation conflict - {problem}")
    for provider_id in wish.allocations:
        providers.get(fleet, provider_id)
    for provider_id, resources in wish.allocations.items():
        vocabulary.require_classes(fleet, resources)
        for name, amount in resources.items():
            if amount > MAX_AMOUNT:  # The columns could not even count it.
                check_units(fleet.providers[provider_id], name, amount)


def _created(tx: Transaction, consumer_id: str, wish: Claim) -> Server:
    return Server(
        consumer_id,
        tx.next_number(Server),
        wish.project,
        wish.user,
        wish.allocations,
        origin="placement",
        consumer_type=wish.consumer_type,
        created_at=tx.now,
        updated_at=tx.now,
    )


def _updated(tx: Transaction, old: Server, wish: Claim) -> Server:
    return replace(
        reallocated(old, wish.allocations),
        project=wish.project,
        user=wish.user,
        generation=old.generation + 1,
        consumer_type=wish.consumer_type or old.consumer_type,
        updated_at=tx.now,
    )


def _remove(tx: Transaction, server: Server) -> None:
    """Nova drops and remakes a consumer during a move, so a member stays one. A stand-in goes."""
    membership = tx.fleet.memberships.get(server.id)
    stand_ins = map(tx.fleet.servers.__getitem__, tx.fleet.stand_ins[server.id])
    handed_over = any(stand_in.origin == "placement" for stand_in in stand_ins)
    if server.id in tx.fleet.migrations or (server.origin == "berth" and not handed_over):
        delete_server(tx, server)
    else:
        tx.delete(server)
        if membership is not None:
            keep_for_a_while(tx, membership)


def _givers(fleet: Fleet, claims: Mapping[str, Claim]) -> dict[str, str]:
    """For each new consumer that takes over another's allocations, that other.

    It holds the giver's place in a group as well. Taking back what one gave is no hand-over.
    """
    held: dict[frozenset[tuple[str, str, int]], list[Server]] = {}
    for id_, wish in claims.items():
        if (old := fleet.servers.get(id_)) and old.allocations != wish.allocations:
            held.setdefault(_fingerprint(old.allocations), []).append(old)
    givers = {}
    for id_, wish in claims.items() if held else ():
        alike = id_ not in fleet.servers and held.get(_fingerprint(wish.allocations))
        if alike and (giver := fleet.moving_server(alike.pop().id)) != id_:
            givers[id_] = giver
    return givers


def _fingerprint(allocations: Allocations) -> frozenset[tuple[str, str, int]]:
    return frozenset((id_, *held) for id_, use in allocations.items() for held in use.items())
