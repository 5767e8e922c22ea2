"""The OpenAPI document, made from the routes' annotations."""

import inspect
import re
from functools import cache
from importlib.metadata import version
from typing import Any, get_args, get_origin

import msgspec

from berth.api.http.routing import parameters_of
from berth.api.native.operations import PREFIX, Operation
from berth.model.schema.decisions import Filter, NearMiss, Reason
from berth.service.context.paging import Page

_REFERENCE = "#/components/schemas/{name}"
# Generated clients rely on a schema's name, so it outlives a renaming of its class.
PUBLISHED_NAMES = {"ExternalFault": "Lapse", "PlacementDump": "Ledger"}


class Error(msgspec.Struct):
    """`field`, and in a file `line`, locate wrong input. The rest explain `no_valid_host`."""

    code: str
    message: str
    field: list[str | int] = []
    line: int | None = None
    cause: Filter | None = None
    reasons: list[Reason] = []
    nearest: list[NearMiss] = []
    hosts: int | None = None
    fitted: int | None = None
    decision: str | None = None


class ErrorReply(msgspec.Struct):
    error: Error


def document(routes: list[Operation]) -> dict[str, Any]:
    # All in one call, which tells apart types of the same name.
    kinds = [ErrorReply, *map(_reply_type, routes), *(route.documented_body for route in routes)]
    described, schemas = msgspec.json.schema_components(kinds, ref_template=_REFERENCE)
    text = msgspec.json.encode((described, schemas)).decode()
    for name, published in PUBLISHED_NAMES.items():
        text = re.sub(rf'(?<=["/]){name}(?=")', published, text)
    described, schemas = msgspec.json.decode(text)

    def content(kind: Any) -> dict[str, Any]:
        return {"content": {"application/json": {"schema": described[kinds.index(kind)]}}}

    paths: dict[str, dict[str, Any]] = {}
    for route in routes:
        reply = content(_reply_type(route)) if route.returns else {}
        operation: dict[str, Any] = {
            "operationId": route.handler.__name__,
            "summary": inspect.getdoc(route.handler),
            "parameters": _parameters(route),
            "responses": {
                str(route.status): {"description": "Done.", **reply},
                "default": {"description": "Refused; nothing changed.", **content(ErrorReply)},
            },
        }
        if route.documented_body:
            required = route.body is None or _needs_fields(route.body)
            operation["requestBody"] = {"required": required, **content(route.documented_body)}
        paths.setdefault(PREFIX + route.path, {})[route.method.lower()] = operation
    return {
        "openapi": "3.1.0",
        "info": {"title": "Berth", "version": version("berth-scheduler")},
        "paths": paths,
        "security": [{"bearer": []}, {"header": []}],
        "components": {
            "schemas": schemas,
            "securitySchemes": {
                "bearer": {"type": "http", "scheme": "bearer"},
                "header": {"type": "apiKey", "in": "header", "name": "X-Auth-Token"},
            },
        },
    }


def _needs_fields(body: Any) -> bool:
    """An absent body is read as {}."""
    try:
        msgspec.convert({}, body)
    except msgspec.ValidationError:
        return True
    return False


@cache
def _reply_type(route: Operation) -> Any:
    if get_origin(route.returns) is not Page:
        return route.returns
    (item,) = get_args(route.returns)
    fields: Any = [(route.plural, list[item]), ("next", str | None)]  # type: ignore[valid-type]
    return msgspec.defstruct(f"{route.plural.title()}Page", fields)


def _parameters(route: Operation) -> list[dict[str, Any]]:
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string", "minLength": 1}}
        for name in parameters_of(route.path)
    ]
    for field in msgspec.structs.fields(route.query) if route.query else ():
        schema = msgspec.json.schema(field.type)
        options = [option for option in schema.get("anyOf", [schema]) if option != {"type": "null"}]
        parameters.append(
            {"name": field.name, "in": "query", "required": field.required, "schema": options[0]}
        )
    return parameters
