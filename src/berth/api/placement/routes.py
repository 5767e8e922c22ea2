"""Every route of Placement's API, with the microversion that added it and its policy's name."""

from collections.abc import Callable
from typing import NamedTuple

from berth.api.placement import versions as v
from berth.api.placement.exchange import PlacementRequest, Reply, document
from berth.api.placement.handlers import (
    allocations,
    candidates,
    inventories,
    providers,
    usages,
    vocabulary,
)
from berth.service.placement.access import PROJECT_USAGES, RESHAPE


class Route(NamedTuple):
    """Before version `since`, the status is `before`. Without an `action`, anyone may call."""

    handler: Callable[..., Reply]
    action: str | None
    since: int = 0
    before: int = 404


def _versions(_request: PlacementRequest) -> Reply:
    links = [{"rel": "self", "href": ""}]
    return document({"versions": [{"id": "v1.0", **v.RANGE, "status": "CURRENT", "links": links}]})


_PROVIDER = "resource_providers:"
_INVENTORY = "resource_providers:inventories:"
_CLASS = "resource_classes:"

# Every second segment of a path is a parameter.
ROUTES: dict[str, dict[str, Route]] = {
    "/": {"GET": Route(_versions, None)},
    "/resource_providers": {
        "GET": Route(providers.search, _PROVIDER + "list"),
        "POST": Route(providers.create, _PROVIDER + "create"),
    },
    "/resource_providers/{}": {
        "GET": Route(providers.show, _PROVIDER + "show"),
        "DELETE": Route(providers.delete, _PROVIDER + "delete"),
        "PUT": Route(providers.update, _PROVIDER + "update"),
    },
    "/resource_providers/{}/inventories": {
        "GET": Route(inventories.show_all, _INVENTORY + "list"),
        "POST": Route(inventories.create, _INVENTORY + "create"),
        "PUT": Route(inventories.replace_all, _INVENTORY + "update"),
        "DELETE": Route(inventories.delete_all, _INVENTORY + "delete", v.DELETE_INVENTORIES, 405),
    },
    "/resource_providers/{}/inventories/{}": {
        "GET": Route(inventories.show, _INVENTORY + "show"),
        "PUT": Route(inventories.update, _INVENTORY + "update"),
        "DELETE": Route(inventories.delete, _INVENTORY + "delete"),
    },
    "/resource_providers/{}/aggregates": {
        "GET": Route(providers.show_aggregates, _PROVIDER + "aggregates:list", v.AGGREGATES),
        "PUT": Route(providers.set_aggregates, _PROVIDER + "aggregates:update", v.AGGREGATES),
    },
    "/resource_providers/{}/traits": {
        "GET": Route(providers.show_traits, _PROVIDER + "traits:list", v.TRAITS),
        "PUT": Route(providers.set_traits, _PROVIDER + "traits:update", v.TRAITS),
        "DELETE": Route(providers.delete_traits, _PROVIDER + "traits:delete", v.TRAITS),
    },
    "/resource_providers/{}/allocations": {
        "GET": Route(allocations.of_provider, _PROVIDER + "allocations:list"),
    },
    "/resource_providers/{}/usages": {"GET": Route(usages.of_provider, _PROVIDER + "usages")},
    "/resource_classes": {
        "GET": Route(vocabulary.list_classes, _CLASS + "list", v.RESOURCE_CLASSES),
        "POST": Route(vocabulary.create_class, _CLASS + "create", v.RESOURCE_CLASSES),
    },
    "/resource_classes/{}": {
        "GET": Route(vocabulary.show_class, _CLASS + "show", v.RESOURCE_CLASSES),
        "PUT": Route(vocabulary.put_class, _CLASS + "update", v.RESOURCE_CLASSES),
        "DELETE": Route(vocabulary.delete_class, _CLASS + "delete", v.RESOURCE_CLASSES),
    },
    "/traits": {"GET": Route(vocabulary.list_traits, "traits:list", v.TRAITS)},
    "/traits/{}": {
        "GET": Route(vocabulary.show_trait, "traits:show", v.TRAITS),
        "PUT": Route(vocabulary.put_trait, "traits:update", v.TRAITS),
        "DELETE": Route(vocabulary.delete_trait, "traits:delete", v.TRAITS),
    },
    "/allocations": {"POST": Route(allocations.post, "allocations:manage", v.MANY_CONSUMERS)},
    "/allocations/{}": {
        "GET": Route(allocations.of_consumer, "allocations:list"),
        "PUT": Route(allocations.put, "allocations:update"),
        "DELETE": Route(allocations.delete, "allocations:delete"),
    },
    "/allocation_candidates": {
        "GET": Route(candidates.search, "allocation_candidates:list", v.CANDIDATES),
    },
    "/usages": {"GET": Route(usages.of_project, PROJECT_USAGES, v.PROJECT_USAGES)},
    "/reshaper": {"POST": Route(allocations.reshape, RESHAPE, v.RESHAPER)},
}


def match(path: str) -> tuple[str | None, list[str]]:
    """Return the template of a path, if there is one, and its parameters."""
    segments = (path or "/").split("/")
    parameters = segments[2::2]
    segments[2::2] = ["{}"] * len(parameters)
    template = "/".join(segments)
    return template if template in ROUTES and all(parameters) else None, parameters
