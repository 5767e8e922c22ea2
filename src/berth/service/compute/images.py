"""Images: names and properties that all projects share, kept by admins. Berth holds no data."""

from collections.abc import Callable
from operator import attrgetter
from uuid import uuid4

from msgspec.structs import replace

from berth.fleet.fleet import Fleet
from berth.fleet.transaction import Transaction
from berth.model.errors import Conflict, NotFound, quoted
from berth.model.names import check_trait
from berth.model.records import Image
from berth.service.context.access import Caller
from berth.service.context.service import Service


def known_image(fleet: Fleet, reference: str) -> Image | None:
    """By id or name. A name that Berth does not keep stands for an image with no properties."""
    return fleet.all(Image).get(reference) or next(iter(fleet.named(Image, reference)), None)


def create(service: Service, caller: Caller, image: Image) -> Image:
    """The image's `id` may be empty, and its `number` and times are ignored."""
    caller.require("admin")

    def work(tx: Transaction) -> Image:
        if image.id in tx.fleet.all(Image):
            raise Conflict(f"An image with the id {quoted(image.id)} exists. Choose another id.")
        id_, number = image.id or str(uuid4()), tx.next_number(Image)
        return _put(tx, replace(image, id=id_, number=number, created_at=tx.now))

    return service.store.write(work)


def list_all(service: Service, caller: Caller) -> list[Image]:
    """Oldest first."""
    caller.require("reader")
    with service.store.read(Image) as fleet:
        return sorted(fleet.all(Image).values(), key=attrgetter("number"))


def show(service: Service, caller: Caller, reference: str) -> Image | None:
    caller.require("reader")
    with service.store.read() as fleet:
        return known_image(fleet, reference)


def edit(
    service: Service, caller: Caller, reference: str, change: Callable[[Image], Image]
) -> Image:
    """Servers keep the demand that they were made with."""
    caller.require("admin")
    return service.store.write(lambda tx: _put(tx, change(_kept(tx.fleet, reference))))


def delete(service: Service, caller: Caller, reference: str) -> None:
    caller.require("admin")
    service.store.write(lambda tx: tx.delete(_kept(tx.fleet, reference)))


def _kept(fleet: Fleet, reference: str) -> Image:
    image = known_image(fleet, reference)
    if image is None:
        raise NotFound(f"Berth keeps no image {quoted(reference)}. Create it first.")
    return image


def _put(tx: Transaction, image: Image) -> Image:
    if any(other.id != image.id for other in tx.fleet.named(Image, image.name)):
        raise Conflict(f"Image {quoted(image.name)} exists. Choose another name, or delete it.")
    for key in image.properties:
        if key.startswith("trait:"):
            check_trait(key.removeprefix("trait:"), (), allow_new=True)
    tx.put(image := replace(image, updated_at=tx.now))
    return image
