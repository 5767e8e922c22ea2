"""The former name of the Placement client."""

from berth.integrations.openstack.connection import Progress
from berth.integrations.openstack.credentials import Credentials
from berth.integrations.openstack.placement.client import Placement


def Peer(name: str, url: str, token: str | None, progress: Progress) -> Placement:  # noqa: N802
    return Placement(Credentials(token), url, name=name, progress=progress)
