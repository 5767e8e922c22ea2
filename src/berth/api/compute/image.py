"""Enough of Glance for a client to name an image, and for its properties to bear on scheduling.

Berth keeps no image data. A name or id that it does not keep stands for a plain image.
"""

from typing import Annotated, Any
from wsgiref.types import WSGIApplication

from msgspec import Meta
from msgspec.structs import replace

from berth.api.compute.replies import SECONDS, timestamp
from berth.api.http import rest
from berth.api.http.bodies import read_body
from berth.api.http.call import Call
from berth.api.http.patches import Patch, patched
from berth.api.http.rest import Json, Unsupported
from berth.api.http.routing import Routes
from berth.model.errors import TooLarge
from berth.model.limits import MAX_METADATA
from berth.model.records import Image
from berth.model.schema.specs import Amount, Metadata, Name, Spec
from berth.model.validation import convert
from berth.service.compute import images
from berth.service.context.service import Service

routes = Routes()

# Always listed, since Ansible and the SDK's cloud layer pick an image from the whole list.
_PLAIN_IMAGE = "any"
_Document = Annotated[dict[str, Any], Meta(max_length=MAX_METADATA)]
_SAME_FOR_ALL = {
    "status": "active",
    "visibility": "public",
    "owner": "admin",
    "protected": False,
    "os_hidden": False,
    "tags": [],
}


class _ImageFields(Spec, frozen=True, forbid_unknown_fields=False):
    name: Name
    id: Name | None = None
    min_ram: Amount = 0
    min_disk: Amount = 0


def create_app(service: Service) -> WSGIApplication:
    return rest.create_app(service, "/image", routes)


@routes.get("", public=True)
@routes.get("/versions", public=True)
def discover(call: Call) -> Json:
    links = [{"rel": "self", "href": f"{call.root}/image/v2/"}]
    return {"versions": [{"id": "v2.0", "status": "CURRENT", "links": links}]}


@routes.get("/v2/images")
def list_all(call: Call) -> Json:
    """The list comes whole, so a page after a marker is empty."""
    if call.text("marker") or call.flag("os_hidden"):
        return {"images": []}
    kept = images.list_all(call.service, call.caller)
    by_reference = {key: image for image in kept for key in (image.name, image.id)}
    wanted = call.text("name") or call.text("id") or ""
    names = wanted.removeprefix("in:").split(",") if wanted.startswith("in:") else [wanted]
    if not wanted:
        names = list(dict.fromkeys([*(image.name for image in kept), _PLAIN_IMAGE]))
    return {"images": [_shown(by_reference.get(name) or _plain(name)) for name in names if name]}


@routes.post("/v2/images", status=201)
def create(call: Call) -> Json:
    document = call.body(_Document)
    return _shown(images.create(call.service, call.caller, _read(document)))


@routes.get("/v2/images/{image}")
def show(call: Call, image: str) -> Json:
    return _shown(images.show(call.service, call.caller, image) or _plain(image))


@routes.patch("/v2/images/{image}")
def update(call: Call, image: str) -> Json:
    patch = call.body(Patch)

    def change(old: Image) -> Image:
        new = _read(patched(_shown(old), patch))
        return replace(new, id=old.id, number=old.number, created_at=old.created_at)

    return _shown(images.edit(call.service, call.caller, image, change))


@routes.delete("/v2/images/{image}")
def delete(call: Call, image: str) -> None:
    images.delete(call.service, call.caller, image)


@routes.put("/v2/images/{image}/file")
def upload(call: Call, image: str) -> None:
    """Away from a terminal, `openstack image create` uploads its input, even an empty one."""
    try:
        read_body(call.request.env, limit=0)
    except TooLarge:
        raise Unsupported("keeping an image's data; create the image without a file") from None
    call.response.status = 204


def _plain(name: str) -> Image:
    return Image(name, 0, name)


def _read(document: Json) -> Image:
    """Glance puts an image's properties beside its fields."""
    fields = convert(document, _ImageFields, strict=False)
    taken = {*_ImageFields.__struct_fields__, *_SAME_FOR_ALL, "created_at", "updated_at"}
    properties = {k: v for k, v in document.items() if k not in taken and v is not None}
    checked = convert(properties, Metadata)
    return Image(fields.id or "", 0, fields.name, checked, fields.min_ram, fields.min_disk)


def _shown(image: Image) -> Json:
    return {
        **image.properties,
        **_SAME_FOR_ALL,
        "id": image.id,
        "name": image.name,
        "min_ram": image.min_ram,
        "min_disk": image.min_disk,
        "created_at": timestamp(image.created_at, SECONDS),
        "updated_at": timestamp(image.updated_at, SECONDS),
    }
