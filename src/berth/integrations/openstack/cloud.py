"""The services of one cloud that Berth reads."""

import re
from contextlib import ExitStack
from typing import Any
from urllib.parse import quote

from berth.integrations.openstack.compute import Nova
from berth.integrations.openstack.connection import Connection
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


class OpenStackCloud(ExitStack):
    """A connection to each service. A wrong address or password is reported at once.

    `glance` is None if the catalog has none.
    """

    def __init__(self, credentials: Credentials) -> None:
        super().__init__()
        with ExitStack() as opened:
            self.nova = opened.enter_context(Nova(credentials))
            self.nova.negotiate(tries=1)
            self.placement = opened.enter_context(Placement(credentials))
            has_glance = credentials.endpoint(Glance.service_type)
            self.glance = opened.enter_context(Glance(credentials)) if has_glance else None
            self.push(opened.pop_all())
