"""/traits and /resource_classes"""

import time
from typing import Any

from berth.api.placement import schemas
from berth.api.placement import versions as v
from berth.api.placement.exchange import NO_CONTENT, PlacementRequest, Reply, document, told_as
from berth.api.placement.faults import Fault
from berth.api.placement.validation import validate
from berth.model.errors import Conflict, Invalid
from berth.model.names import is_custom


def list_traits(request: PlacementRequest) -> Reply:
    given = request.parameters(schemas.trait_query)
    operator, colon, operand = given.get("name", ":").partition(":")
    if not colon:
        raise Fault(
            400,
            "Badly formatted name parameter. Expected name query string parameter in form:"
            f' ?name=[in|startswith]:[name1,name2|prefix]. Got: "{given["name"]}"',
        )
    associated = given.get("associated", "true").lower()
    if associated not in ("true", "false"):
        raise Fault(400, 'The query parameter "associated" only accepts "true" or "false"')
    names = request.use_cases.traits(
        associated=associated == "true" if "associated" in given else None
    )
    if operator == "in":
        names = list(filter(set(operand.split(",")).__contains__, names))
    elif operator == "startswith":
        names = [name for name in names if name.startswith(operand.upper())]
    return document({"traits": names})


def show_trait(request: PlacementRequest, name: str) -> Reply:
    custom = request.use_cases.custom_trait(name)
    return Reply(204, modified=custom.created_at if custom else time.time())


def put_trait(request: PlacementRequest, name: str) -> Reply:
    if not is_custom(name):
        raise Fault(
            400,
            "The trait is invalid. A valid trait must be no longer than 255 characters, start with"
            ' the prefix "CUSTOM_" and use following characters: "A"-"Z", "0"-"9" and "_"',
        )
    is_new = request.use_cases.ensure_trait(name)
    return Reply(201 if is_new else 204, modified=time.time(), location=f"/traits/{name}")


def delete_trait(request: PlacementRequest, name: str) -> Reply:
    request.use_cases.delete_trait(name)
    return NO_CONTENT


def list_classes(request: PlacementRequest) -> Reply:
    names = request.use_cases.classes()
    return document({"resource_classes": [_class_view(request, name) for name in names]})


def show_class(request: PlacementRequest, name: str) -> Reply:
    custom = request.use_cases.custom_class(name)
    return document(_class_view(request, name), custom.created_at if custom else None)


def create_class(request: PlacementRequest) -> Reply:
    name = request.json(schemas.resource_class)["name"]
    reply = _ensure_class(request, name)
    if reply.status != 201:
        raise Fault(409, f"Conflicting resource class already exists: {name}")
    return reply


def put_class(request: PlacementRequest, name: str) -> Reply:
    if request.version >= v.IDEMPOTENT_CLASS_PUT:
        validate({"name": name}, schemas.resource_class, request.version, "JSON does not validate")
        return _ensure_class(request, name)
    new_name = request.json(schemas.resource_class)["name"]
    request.use_cases.rename_class(name, new_name)
    return document(_class_view(request, new_name))


def delete_class(request: PlacementRequest, name: str) -> Reply:
    lead = "Error in delete resource class: "
    with told_as(Invalid, 400, lead), told_as(Conflict, 409, lead):
        request.use_cases.delete_class(name)
    return NO_CONTENT


def _ensure_class(request: PlacementRequest, name: str) -> Reply:
    is_new = request.use_cases.ensure_class(name)
    return Reply(201 if is_new else 204, location=f"/resource_classes/{name}")


def _class_view(request: PlacementRequest, name: str) -> dict[str, Any]:
    link = {"rel": "self", "href": request.href(f"/resource_classes/{name}")}
    return {"name": name, "links": [link]}
