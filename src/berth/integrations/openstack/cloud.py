"""The services of one cloud that Berth reads."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple
from urllib.parse import quote

from berth.integrations.openstack.compute import Nova
from berth.integrations.openstack.connection import Connection, Progress
from berth.integrations.openstack.credentials import Credentials
from berth.integrations.openstack.placement.client import Placement
from berth.model.errors import Forbidden


class Glance(Connection):
    """The client of the image API."""

    service_type, title, major_version = "image", "Glance", 2

    @classmethod
    def find(cls, credentials: Credentials) -> str:
        return re.sub(r"(/v2(\.\d+)?)?$", "/v2", super().find(credentials), count=1)

    def properties(self, image_id: str) -> dict[str, str] | None:
        """None if the image has been deleted, or may not be seen."""
        try:
            image = self.get(f"/images/{quote(image_id, safe='')}", dict[str, Any])
        except Forbidden:
            return None
        return image and {key: value for key, value in image.items() if isinstance(value, str)}


class Cloud(NamedTuple):
    """`glance` is None if the catalog has none."""

    nova: Nova
    placement: Placement
    glance: Glance | None


@contextmanager
def open_cloud(credentials: Credentials, progress: Progress = lambda *_: None) -> Iterator[Cloud]:
    """Connect to each service. A wrong address or password is reported at once."""
    with ExitStack() as stack:
        nova = stack.enter_context(Nova(credentials, progress=progress))
        nova.negotiate(tries=1)
        placement = stack.enter_context(Placement(credentials, progress=progress))
        glance = None
        if credentials.endpoint(Glance.service_type):
            glance = stack.enter_context(Glance(credentials, progress=progress))
        yield Cloud(nova, placement, glance)
