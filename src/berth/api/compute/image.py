"""Enough of Glance for `openstack server create`, which insists on an image.

Berth boots nothing and keeps no images, so any name or id stands for itself.
"""

from wsgiref.types import WSGIApplication

from berth.api.http import rest
from berth.api.http.rest import Call, Json, Unsupported
from berth.api.http.routing import Routes
from berth.service.context.service import Service

routes = Routes()


def create_app(service: Service) -> WSGIApplication:
    return rest.create_app(
        service, "/image", routes, lambda code, message: {"code": code, "message": message}
    )


@routes.get("", public=True)
@routes.get("/versions", public=True)
def discover(call: Call) -> Json:
    links = [{"rel": "self", "href": f"{call.root}/image/v2/"}]
    return {"versions": [{"id": "v2.0", "status": "CURRENT", "links": links}]}


@routes.get("/v2/images")
def list_named(call: Call) -> Json:
    wanted = call.text("name") or call.text("id") or ""
    names = wanted[3:].split(",") if wanted.startswith("in:") else [wanted]
    return {"images": [_image(name) for name in names if name and not call.text("marker")]}


@routes.post("/v2/images")
def create(call: Call) -> None:
    raise Unsupported("keeping images; any name will do for --image")


@routes.get("/v2/images/{image}")
def show(call: Call, image: str) -> Json:
    return _image(image)


def _image(name: str) -> Json:
    return {"id": name, "name": name, "status": "active", "visibility": "public", "tags": []}
