"""An OpenStack cloud as a source of pictures."""

import time

from msgspec.structs import replace

from berth.client import Client
from berth.client.follower import Follower
from berth.fleet.edits.nova_settings import configure_nova
from berth.fleet.edits.reconcile import reconcile
from berth.fleet.fleet import Fleet
from berth.fleet.sources import OPENSTACK
from berth.fleet.transaction import Transaction
from berth.integrations.openstack.cloud import OpenStackCloud
from berth.integrations.openstack.needs import InstanceNeeds
from berth.integrations.openstack.picture import picture_of
from berth.integrations.openstack.reading import OpenStackReading, read_cloud, with_topologies
from berth.model.nova_settings import NovaSettings
from berth.model.schema.freshness import Sources
from berth.model.schema.sources import Picture
from berth.model.schema.views import Applied


class OpenStackSource:
    """Each `read` gives a whole picture, but fetches only what changed since the last."""

    def __init__(self, cloud: OpenStackCloud) -> None:
        self.cloud = cloud
        self.reading = OpenStackReading()

    def read(self, settings: NovaSettings) -> Picture:
        nova = self.cloud.nova
        reading = read_cloud(self.cloud, self.reading)
        needs = InstanceNeeds(reading, settings)
        with nova.expecting_its_replies():
            demands = ((id_, needs.demand(one, {})) for id_, one in reading.instances.items())
            reading = with_topologies(nova, reading, [i for i, d in demands if d and d.numa])
            picture = picture_of(reading, needs, settings)
        self.reading = reading
        return picture


def read_fleet(cloud: OpenStackCloud, settings: NovaSettings) -> tuple[Fleet, tuple[str, ...]]:
    """A cloud as a fleet in memory, and the warnings about what was left out."""
    source, fleet = OpenStackSource(cloud), Fleet()
    picture = source.read(settings)
    with Transaction(fleet) as tx:
        configure_nova(tx, settings)
        applied = reconcile(
            tx, OPENSTACK, replace(picture, age=time.monotonic() - source.reading.began)
        )
    return fleet, applied.warnings


class OpenStackFollower:
    """Keeps a Berth server in step with a cloud, one round at a time."""

    def __init__(
        self, cloud: OpenStackCloud, client: Client, interval: float | None = None
    ) -> None:
        self.source, self._client = OpenStackSource(cloud), client
        self._follower = Follower(client, OPENSTACK, interval)

    def catch_up(self) -> Applied:
        """Read what has changed, and hand it over."""
        return self.hand_over(self.read())

    def read(self) -> Picture:
        return self.source.read(self._client.request("GET", "nova/settings", into=NovaSettings))

    def hand_over(self, picture: Picture) -> Applied:
        # Asked each time, since an operator may switch Nova to Berth behind the same address.
        ours = self._client.request("GET", "sources", into=Sources).database
        picture = replace(picture, annotate=self.source.cloud.placement.berth_database() == ours)
        return self._follower.hand_over(picture, self.source.reading.began)
