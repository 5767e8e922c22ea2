"""/resource_providers, with a provider's aggregates and traits."""

from typing import Any
from uuid import uuid4

from msgspec import UNSET

from berth.api.placement import faults, queries, schemas
from berth.api.placement import versions as v
from berth.api.placement.exchange import NO_CONTENT, PlacementRequest, Reply, document, told_as
from berth.api.placement.faults import Fault
from berth.api.placement.validation import SchemaAt, canonical_uuid
from berth.model.errors import Invalid, StaleGeneration
from berth.model.records import Provider
from berth.service.placement import vocabulary
from berth.service.placement.errors import (
    Duplicate,
    HasChildren,
    InUse,
    UnknownClass,
    UnknownProvider,
    UnknownTrait,
)
from berth.service.placement.use_cases import ProviderInTree

GENERATION = "resource_provider_generation"
UNKNOWN_CLASS = "Invalid resource class in resources parameter: "

_STALE = (
    "Resource provider's generation already changed. Please update the generation and try again. "
)
_LINKS = {
    "inventories": 0,
    "usages": 0,
    "aggregates": v.AGGREGATES,
    "traits": v.TRAITS,
    "allocations": v.ALLOCATIONS_LINK,
}


def get(request: PlacementRequest, uuid: str) -> Provider:
    return request.use_cases.provider(uuid)


def body_for(request: PlacementRequest, uuid: str, schema_at: SchemaAt) -> Any:
    """That the provider is missing matters more than that the body is bad."""
    try:
        return request.json(schema_at)
    except Fault as fault:
        if fault.status == 400:
            get(request, uuid)
        raise


def modified(provider: Provider) -> float:
    return provider.updated_at or provider.created_at


def search(request: PlacementRequest) -> Reply:
    fields = queries.split(request.query_string)
    given = queries.check(fields, schemas.provider_query, request.version)
    conditions = queries.request_group(fields, request.version)
    with (
        told_as(UnknownClass, 400, UNKNOWN_CLASS),
        told_as(UnknownTrait, 400, 'Invalid trait(s) in "required" parameter: '),
    ):
        found = request.use_cases.search_providers(conditions, given.get("name"), given.get("uuid"))
    latest = max([modified(provider) for provider, _ in found], default=None)
    return document({"resource_providers": [_view(request, *one) for one in found]}, latest)


def show(request: PlacementRequest, uuid: str) -> Reply:
    return _reply(request, request.use_cases.provider_in_tree(uuid))


def create(request: PlacementRequest) -> Reply:
    body = request.json(schemas.new_provider)
    uuid = canonical_uuid(body.get("uuid", "")) or str(uuid4())
    with (
        told_as(Duplicate, 409, code=faults.DUPLICATE_NAME),
        told_as(Invalid, 400, f'Unable to create resource provider "{body["name"]}", {uuid}: '),
    ):
        made = request.use_cases.create_provider(
            uuid, body["name"], body.get("parent_provider_uuid")
        )
    reply = _reply(request, made) if request.version >= v.CREATED_PROVIDER_BODY else Reply(201)
    return reply._replace(location=f"/resource_providers/{uuid}")


def update(request: PlacementRequest, uuid: str) -> Reply:
    body = body_for(request, uuid, schemas.changed_provider)
    parent = body.get("parent_provider_uuid", UNSET)
    may_reparent = request.version >= v.REPARENTING
    with (
        told_as(Duplicate, 409, code=faults.DUPLICATE_NAME),
        told_as(Invalid, 400, f"Unable to save resource provider {uuid}: "),
    ):
        changed = request.use_cases.update_provider(
            uuid, body["name"], parent, may_reparent=may_reparent
        )
    return _reply(request, changed)


def delete(request: PlacementRequest, uuid: str) -> Reply:
    subject = f"resource provider {uuid}: "
    with (
        told_as(InUse, 409, f"Unable to delete {subject}", faults.PROVIDER_IN_USE),
        told_as(
            HasChildren, 409, f"Unable to delete parent {subject}", faults.PROVIDER_HAS_CHILDREN
        ),
    ):
        try:
            request.use_cases.delete_provider(uuid)
        except UnknownProvider as error:
            raise Fault(404, f"{error} for delete") from None
    return NO_CONTENT


def show_aggregates(request: PlacementRequest, uuid: str) -> Reply:
    provider = get(request, uuid)
    return _aggregates(request, provider, sorted(provider.aggregates))


def set_aggregates(request: PlacementRequest, uuid: str) -> Reply:
    body = body_for(request, uuid, schemas.aggregates)
    ids, seen = (body, None) if isinstance(body, list) else (body["aggregates"], body[GENERATION])
    with told_as(StaleGeneration, 409, _STALE, faults.CONCURRENT_UPDATE):
        provider = request.use_cases.set_aggregates(uuid, seen, ids)
    return _aggregates(request, provider, ids)


def show_traits(request: PlacementRequest, uuid: str) -> Reply:
    return _traits(get(request, uuid))


def set_traits(request: PlacementRequest, uuid: str) -> Reply:
    body = request.json(schemas.traits)
    names, seen = body["traits"], body[GENERATION]
    with (
        told_as(StaleGeneration, 409, _STALE, faults.CONCURRENT_UPDATE),
        told_as(UnknownTrait, 400),
    ):
        return _traits(request.use_cases.set_traits(uuid, seen, names))


def delete_traits(request: PlacementRequest, uuid: str) -> Reply:
    request.use_cases.set_traits(uuid, None, ())
    return NO_CONTENT


def _aggregates(request: PlacementRequest, provider: Provider, ids: list[str]) -> Reply:
    if request.version < v.AGGREGATE_GENERATION:
        return document({"aggregates": ids})
    return document({"aggregates": ids, GENERATION: provider.generation})


def _traits(provider: Provider) -> Reply:
    view = {"traits": vocabulary.in_trait_order(provider.traits), GENERATION: provider.generation}
    return document(view, modified(provider))


def _reply(request: PlacementRequest, found: ProviderInTree) -> Reply:
    provider, root_id = found
    return document(_view(request, provider, root_id), modified(provider))


def _view(request: PlacementRequest, provider: Provider, root_id: str) -> dict[str, Any]:
    href = request.href(f"/resource_providers/{provider.id}")
    parts = (rel for rel, since in _LINKS.items() if request.version >= since)
    links = [
        {"rel": "self", "href": href},
        *({"rel": rel, "href": f"{href}/{rel}"} for rel in parts),
    ]
    view = {
        "uuid": provider.id,
        "name": provider.name,
        "generation": provider.generation,
        "links": links,
    }
    if request.version >= v.TREES:
        return view | {"parent_provider_uuid": provider.parent, "root_provider_uuid": root_id}
    return view
