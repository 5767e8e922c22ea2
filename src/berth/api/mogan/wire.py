"""What all of Mogan's objects share: links, times, ids and JSON Patch."""

import copy
from collections.abc import Container
from typing import Annotated, Any, Literal
from urllib.parse import quote
from uuid import UUID

from msgspec import UNSET, Meta

from berth.api.http.rest import Call, Json
from berth.fleet.views import moment
from berth.model.errors import Invalid, at, quoted
from berth.model.limits import MAX_CONDITIONS
from berth.model.records import Aggregate, Flavor, Group, Server
from berth.model.schema.specs import Condition, Spec

PREFIX = "/v1"


class _Operation(Spec, frozen=True):
    op: Literal["add", "replace", "remove"]
    path: Condition
    value: Any = UNSET


Patch = Annotated[list[_Operation], Meta(max_length=MAX_CONDITIONS)]


def common(call: Call, plural: str, record: Aggregate | Flavor | Group | Server) -> Json:
    href = f"{call.root}{PREFIX}/{plural}/{quote(record.id)}"
    return {
        "uuid": record.id,
        "name": record.name or record.id,
        "created_at": timestamp(record.created_at),
        "updated_at": timestamp(record.updated_at),
        "links": [{"rel": "self", "href": href}, {"rel": "bookmark", "href": href}],
    }


def timestamp(seconds: float) -> str | None:
    return moment(seconds).isoformat(timespec="seconds") if seconds else None


def created(call: Call, shown: Json) -> Json:
    call.response.set_header("Location", shown["links"][0]["href"])
    return shown


def checked_id(text: str, known: Container[str] = ()) -> str:
    """Ids are UUIDs, except that one made through another API is good as it is."""
    try:
        return text if text in known else str(UUID(text))
    except ValueError:
        raise Invalid(f"Expected a UUID, not {quoted(text)}.") from None


def patched(document: Json, patch: Patch) -> Json:
    """Apply a JSON Patch to an object of objects. Only the keys that it has may be changed."""
    result = copy.deepcopy(document)
    for index, operation in enumerate(patch):
        with at(index):
            start, *steps = (
                step.replace("~1", "/").replace("~0", "~") for step in operation.path.split("/")
            )
            if start or not steps or steps[0] not in document:
                paths = ", ".join(f"/{key}" for key in document)
                raise Invalid(f"{quoted(operation.path)} cannot be changed. These can: {paths}.")
            _apply(result, steps, operation)
    return result


def _apply(holder: Any, steps: list[str], operation: _Operation) -> None:
    for step in steps[:-1]:
        holder = holder.get(step) if isinstance(holder, dict) else None
    if not isinstance(holder, dict) or (operation.op != "add" and steps[-1] not in holder):
        raise Invalid(f"There is nothing at {quoted(operation.path)} to {operation.op}.")
    if operation.op == "remove":
        del holder[steps[-1]]
    elif operation.value is UNSET:
        raise Invalid(f"`{operation.op}` needs a value.")
    else:
        holder[steps[-1]] = copy.deepcopy(operation.value)
