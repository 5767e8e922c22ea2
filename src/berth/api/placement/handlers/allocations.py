"""/allocations, a provider's allocations, and /reshaper"""

from collections.abc import Callable, Collection
from typing import Any

from msgspec import UNSET

from berth.api.placement import faults, schemas
from berth.api.placement import versions as v
from berth.api.placement.exchange import NO_CONTENT, PlacementRequest, Reply, document, told_as
from berth.api.placement.faults import Fault
from berth.api.placement.handlers.inventories import read_inventories
from berth.api.placement.handlers.providers import GENERATION
from berth.api.placement.validation import canonical_uuid
from berth.model.errors import OverCapacity, RuleBroken
from berth.service.placement.allocations import Claim, Reshaping
from berth.service.placement.errors import InUse, UnknownClass, UnknownProvider

UNTYPED = "unknown"

_NOBODY = "00000000-0000-0000-0000-000000000000"  # The owner, for clients too old to name one.
_NO_ROOM = "Unable to allocate inventory: "


def of_consumer(request: PlacementRequest, uuid: str) -> Reply:
    server, generations = request.use_cases.consumer(uuid)
    if server is None:
        return document({"allocations": {}})
    held = {
        id_: {"resources": resources, "generation": generations[id_]}
        for id_, resources in server.allocations.items()
    }
    fields = {
        "allocations": (0, held),
        "project_id": (v.ALLOCATIONS_AS_MAP, server.project),
        "user_id": (v.ALLOCATIONS_AS_MAP, server.user),
        "consumer_generation": (v.CONSUMER_GENERATION, server.generation),
        "consumer_type": (v.CONSUMER_TYPES, server.consumer_type or UNTYPED),
    }
    view = {key: value for key, (since, value) in fields.items() if request.version >= since}
    return document(view, server.updated_at or server.created_at)


def of_provider(request: PlacementRequest, uuid: str) -> Reply:
    provider, servers = request.use_cases.consumers_on(uuid)
    held: dict[str, dict[str, Any]] = {}
    for server in sorted(servers, key=lambda server: server.number):
        held[server.id] = {"resources": server.allocations[uuid]}
        if request.version >= v.CONSUMER_GENERATION:
            held[server.id]["consumer_generation"] = server.generation
    return document({"allocations": held, GENERATION: provider.generation})


def put(request: PlacementRequest, uuid: str) -> Reply:
    consumer_id = canonical_uuid(uuid)
    if consumer_id is None:
        raise Fault(400, f"Malformed consumer_uuid: {uuid}")
    claims = {consumer_id: _claim(request.json(schemas.consumer))}
    lead = f"Unable to allocate inventory for consumer {consumer_id}: "
    return _write(lambda: request.use_cases.claim(claims), lead)


def post(request: PlacementRequest) -> Reply:
    claims = _claims(request.json(schemas.consumers))
    return _write(lambda: request.use_cases.claim(claims), _NO_ROOM)


def delete(request: PlacementRequest, uuid: str) -> Reply:
    request.use_cases.release(uuid)
    return NO_CONTENT


def reshape(request: PlacementRequest) -> Reply:
    body = request.json(schemas.reshape)
    claims = _claims(body["allocations"])
    changes = {
        uuid: Reshaping(entry[GENERATION], read_inventories(entry))
        for uuid, entry in body["inventories"].items()
    }
    with told_as(InUse, 409, "update conflict: ", faults.INVENTORY_IN_USE):
        return _write(
            lambda: request.use_cases.reshape(changes, claims),
            "malformed reshaper data: ",
            reshaped=changes,
        )


def _write(write: Callable[[], None], lead: str, reshaped: Collection[str] = ()) -> Reply:
    """Run a write of allocations, and give its errors Placement's words."""
    try:
        write()
    except UnknownProvider as error:
        uuid = error.provider_id
        if uuid in reshaped:
            problem = f"Resource provider {uuid} in inventories not found: {error}"
            raise Fault(400, problem, faults.PROVIDER_NOT_FOUND) from None
        raise Fault(
            400, f"Allocation for resource provider '{uuid}' that does not exist."
        ) from None
    except UnknownClass as error:
        raise Fault(400, f"{lead}{error}") from None
    except OverCapacity as error:
        raise Fault(409, f"{_NO_ROOM}{_shortage(error)} {error}") from None
    except RuleBroken as error:
        # Not concurrent_update, which would make Nova try the same host again.
        raise Fault(409, f"{_NO_ROOM}{error}") from None
    return NO_CONTENT


def _shortage(error: OverCapacity) -> str:
    subject = f"'{error.resource_class}' on resource provider '{error.provider_id}'"
    if error.limit == "inventory":
        return f"Inventory for {subject} invalid."
    harm = "exceed the capacity" if error.limit == "capacity" else "violate inventory constraints"
    return f"Unable to create allocation for {subject}. The requested amount would {harm}."


def _claims(body: dict[str, Any]) -> dict[str, Claim]:
    return {uuid: _claim(entry) for uuid, entry in body.items()}


def _claim(body: dict[str, Any]) -> Claim:
    given = body["allocations"]
    if isinstance(given, list):
        given = {entry["resource_provider"]["uuid"]: entry for entry in given}
    return Claim(
        {uuid: entry["resources"] for uuid, entry in given.items()},
        body.get("project_id", _NOBODY),
        body.get("user_id", _NOBODY),
        body.get("consumer_generation", UNSET),
        body.get("consumer_type"),
    )
