"""JSON Patch, as Mogan and Glance take it."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Meta

from berth.api.http.rest import Json
from berth.model.errors import Invalid, quoted
from berth.model.limits import MAX_CONDITIONS
from berth.model.schema.specs import Condition, Spec


class _PatchOperation(Spec, frozen=True):
    op: Literal["add", "replace", "remove"]
    path: Condition
    value: Any = UNSET


Patch = Annotated[list[_PatchOperation], Meta(max_length=MAX_CONDITIONS)]


def patched(document: Json, patch: Patch, *, only_its_keys: bool = False) -> Json:
    """A changed copy. With `only_its_keys`, the top level may gain no key."""
    import jsonpatch

    result = document
    for index, operation in enumerate(patch):
        start, key, *_ = f"{operation.path}/".split("/")
        if start or not key or (only_its_keys and key not in document):
            paths = ", ".join(f"/{key}" for key in document)
            message = f"{quoted(operation.path)} cannot be changed. These can: {paths}."
            raise Invalid(message, field=(index,))
        if operation.op != "remove" and operation.value is UNSET:
            raise Invalid(f"`{operation.op}` needs a value.", field=(index,))
        try:
            result = jsonpatch.apply_patch(result, [msgspec.to_builtins(operation)])
        except (jsonpatch.JsonPatchException, jsonpatch.JsonPointerException, TypeError):
            message = f"There is nothing at {quoted(operation.path)} to {operation.op}."
            raise Invalid(message, field=(index,)) from None
    return result
