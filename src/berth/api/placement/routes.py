"""Every route of Placement's API, with the microversion that added it and its policy's name."""

from collections.abc import Callable
from typing import NamedTuple

from berth.api.http.routing import NoSuchPath, Router, WrongMethod
from berth.api.placement import versions as v
from berth.api.placement.exchange import PlacementRequest, Reply, document
from berth.api.placement.faults import Fault
from berth.api.placement.handlers import (
    allocations,
    candidates,
    inventories,
    providers,
    usages,
    vocabulary,
)
from berth.service.placement.access import PROJECT_USAGES, RESHAPE


class PlacementRoute(NamedTuple):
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

ROUTES: dict[str, dict[str, PlacementRoute]] = {
    "/": {"GET": PlacementRoute(_versions, None)},
    "/resource_providers": {
        "GET": PlacementRoute(providers.search, _PROVIDER + "list"),
        "POST": PlacementRoute(providers.create, _PROVIDER + "create"),
    },
    "/resource_providers/{uuid}": {
        "GET": PlacementRoute(providers.show, _PROVIDER + "show"),
        "DELETE": PlacementRoute(providers.delete, _PROVIDER + "delete"),
        "PUT": PlacementRoute(providers.update, _PROVIDER + "update"),
    },
    "/resource_providers/{uuid}/inventories": {
        "GET": PlacementRoute(inventories.show_all, _INVENTORY + "list"),
        "POST": PlacementRoute(inventories.create, _INVENTORY + "create"),
        "PUT": PlacementRoute(inventories.replace_all, _INVENTORY + "update"),
        "DELETE": PlacementRoute(
            inventories.delete_all, _INVENTORY + "delete", v.DELETE_INVENTORIES, 405
        ),
    },
    "/resource_providers/{uuid}/inventories/{name}": {
        "GET": PlacementRoute(inventories.show, _INVENTORY + "show"),
        "PUT": PlacementRoute(inventories.update, _INVENTORY + "update"),
        "DELETE": PlacementRoute(inventories.delete, _INVENTORY + "delete"),
    },
    "/resource_providers/{uuid}/aggregates": {
        "GET": PlacementRoute(
            providers.show_aggregates, _PROVIDER + "aggregates:list", v.AGGREGATES
        ),
        "PUT": PlacementRoute(
            providers.set_aggregates, _PROVIDER + "aggregates:update", v.AGGREGATES
        ),
    },
    "/resource_providers/{uuid}/traits": {
        "GET": PlacementRoute(providers.show_traits, _PROVIDER + "traits:list", v.TRAITS),
        "PUT": PlacementRoute(providers.set_traits, _PROVIDER + "traits:update", v.TRAITS),
        "DELETE": PlacementRoute(providers.delete_traits, _PROVIDER + "traits:delete", v.TRAITS),
    },
    "/resource_providers/{uuid}/allocations": {
        "GET": PlacementRoute(allocations.of_provider, _PROVIDER + "allocations:list"),
    },
    "/resource_providers/{uuid}/usages": {
        "GET": PlacementRoute(usages.of_provider, _PROVIDER + "usages")
    },
    "/resource_classes": {
        "GET": PlacementRoute(vocabulary.list_classes, _CLASS + "list", v.RESOURCE_CLASSES),
        "POST": PlacementRoute(vocabulary.create_class, _CLASS + "create", v.RESOURCE_CLASSES),
    },
    "/resource_classes/{name}": {
        "GET": PlacementRoute(vocabulary.show_class, _CLASS + "show", v.RESOURCE_CLASSES),
        "PUT": PlacementRoute(vocabulary.put_class, _CLASS + "update", v.RESOURCE_CLASSES),
        "DELETE": PlacementRoute(vocabulary.delete_class, _CLASS + "delete", v.RESOURCE_CLASSES),
    },
    "/traits": {"GET": PlacementRoute(vocabulary.list_traits, "traits:list", v.TRAITS)},
    "/traits/{name}": {
        "GET": PlacementRoute(vocabulary.show_trait, "traits:show", v.TRAITS),
        "PUT": PlacementRoute(vocabulary.put_trait, "traits:update", v.TRAITS),
        "DELETE": PlacementRoute(vocabulary.delete_trait, "traits:delete", v.TRAITS),
    },
    "/allocations": {
        "POST": PlacementRoute(allocations.post, "allocations:manage", v.MANY_CONSUMERS)
    },
    "/allocations/{uuid}": {
        "GET": PlacementRoute(allocations.of_consumer, "allocations:list"),
        "PUT": PlacementRoute(allocations.put, "allocations:update"),
        "DELETE": PlacementRoute(allocations.delete, "allocations:delete"),
    },
    "/allocation_candidates": {
        "GET": PlacementRoute(candidates.search, "allocation_candidates:list", v.CANDIDATES),
    },
    "/usages": {"GET": PlacementRoute(usages.of_project, PROJECT_USAGES, v.PROJECT_USAGES)},
    "/reshaper": {"POST": PlacementRoute(allocations.reshape, RESHAPE, v.RESHAPER)},
}

_ROUTER = Router(
    (method, path, route) for path, methods in ROUTES.items() for method, route in methods.items()
)


def match(method: str, path: str, version: int) -> tuple[PlacementRoute, dict[str, str]]:
    """The route and its arguments, or Placement's 404 or 405."""
    try:
        route, arguments = _ROUTER.match(method, path or "/")
        if version >= route.since:
            return route, arguments
        if route.before == 404:
            raise Fault(404, f"This needs microversion 1.{route.since} or later.")
    except NoSuchPath:
        raise Fault(404) from None
    except WrongMethod:
        pass
    allowed = ", ".join(other for other in _ROUTER.methods(path or "/") if other != method)
    problem = f"The method {method} is not allowed for this resource."
    raise Fault(405, problem, headers={"allow": allowed})
