"""/usages and a provider's usages"""

from berth.api.placement import schemas
from berth.api.placement import versions as v
from berth.api.placement.exchange import PlacementRequest, Reply, document
from berth.api.placement.handlers.allocations import UNTYPED
from berth.api.placement.handlers.providers import GENERATION
from berth.model.records import Server
from berth.service.placement import usages

_ALL_TYPES = "all"


def of_provider(request: PlacementRequest, uuid: str) -> Reply:
    provider, used = request.use_cases.provider_usage(uuid)
    return document({GENERATION: provider.generation, "usages": used})


def of_project(request: PlacementRequest) -> Reply:
    given = request.parameters(schemas.usage_query)
    consumers = request.use_cases.consumers_of(given["project_id"], given.get("user_id"))
    if request.version < v.CONSUMER_TYPES:
        return document({"usages": usages.total(consumers).amounts})
    wanted = given.get("consumer_type")
    by_type: dict[str, list[Server]] = {}
    for consumer in consumers:
        kind = _ALL_TYPES if wanted == _ALL_TYPES else consumer.consumer_type or UNTYPED
        if wanted in (None, kind):
            by_type.setdefault(kind, []).append(consumer)
    totals = {kind: usages.total(found) for kind, found in by_type.items()}
    views = {kind: use.amounts | {"consumer_count": use.consumers} for kind, use in totals.items()}
    return document({"usages": views})
