"""Reading a whole cloud, by GET requests only. After the first round, only what has changed.

A reading is a value, so a round that fails leaves the one before it as it was.
"""

import time
from collections.abc import Collection, Iterable
from datetime import UTC, datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from berth.integrations.openstack.cloud import OpenStackCloud
from berth.integrations.openstack.compute import (
    ComputeFlavor,
    ComputeNode,
    ComputeService,
    HostAggregate,
    ImageReference,
    Instance,
    InstanceTopology,
    Nova,
    ServerGroup,
)
from berth.integrations.openstack.placement.holdings import (
    Holdings,
    in_turn,
    read_holdings,
    with_consumers_read,
)
from berth.model.records import Allocations

# Nova stamps a change by the clock of whichever machine made it, and commits it a little later.
_OVERLAP = timedelta(minutes=2)
# A list of changes misses what is purged or edited in Nova's database.
_RELIST_AFTER = timedelta(hours=1)
_ODDITIES_A_ROUND = 50
_LONG_AGO = datetime.fromtimestamp(0, UTC)


class OpenStackReading(Struct, frozen=True, kw_only=True):
    """What a cloud held in one round. `OpenStackReading()` is what is known before the first.

    `began` is by this machine's monotonic clock. `nova_time`, and `listed_at` for the last list
    of all instances, are by Nova's. `migrations` maps those under way to their instances.
    `images` has None for one that could not be read, and `topologies` for one not told.
    """

    number: int = 0
    began: float = 0
    nova_time: datetime = _LONG_AGO
    listed_at: datetime = _LONG_AGO
    aggregates: list[HostAggregate] = []
    services: dict[str, ComputeService] = {}
    hypervisors: dict[str, ComputeNode] = {}
    groups: list[ServerGroup] = []
    flavors: list[ComputeFlavor] = []
    flavor_projects: dict[str, frozenset[str]] = {}
    instances: dict[str, Instance] = {}
    migrations: dict[str, str] = {}
    holdings: Holdings = Holdings()
    images: dict[str, dict[str, str] | None] = {}
    topologies: dict[str, InstanceTopology | None] = {}

    def is_orphan(self, consumer: str) -> bool:
        return consumer not in self.instances and consumer not in self.migrations


def read_cloud(cloud: OpenStackCloud, earlier: OpenStackReading) -> OpenStackReading:
    """The next round. Nova is read before Placement and again after, so that nothing is missed."""
    nova, began = cloud.nova, time.monotonic()
    nova_time = nova.negotiate()
    aggregates = nova.aggregates()
    services = {service.host: service for service in nova.services()}
    # A cell that is down, or back, shows in its services.
    same_services = _identities(services) == _identities(earlier.services)
    relist = not same_services or nova_time - earlier.listed_at > _RELIST_AFTER
    since = {} if relist else {"changes-since": _stamp(earlier.nova_time - _OVERLAP)}

    instances = _instances(nova, {} if relist else earlier.instances, since)
    holdings = read_holdings(cloud.placement, earlier.holdings, earlier.number)
    migrations = _migrations(nova, {} if relist else earlier.migrations, since)
    holdings = _settle_doubts(cloud, earlier, instances, migrations, holdings)

    same_nodes = holdings.providers.keys() == earlier.holdings.providers.keys()
    hypervisors = earlier.hypervisors
    if relist or not same_nodes:
        hypervisors = {node.id: node for node in nova.hypervisors()}
    flavors = nova.flavors()
    return OpenStackReading(
        number=earlier.number + 1,
        began=began,
        nova_time=nova_time,
        listed_at=nova_time if relist else earlier.listed_at,
        aggregates=aggregates,
        services=services,
        hypervisors=hypervisors,
        groups=nova.groups(),
        flavors=flavors,
        flavor_projects=_flavor_projects(nova, flavors, {} if relist else earlier.flavor_projects),
        instances=instances,
        migrations=migrations,
        holdings=holdings,
        images=_images(cloud, earlier, instances.values()),
        topologies={
            id_: topology
            for id_, topology in earlier.topologies.items()
            if instances.get(id_) == earlier.instances[id_]
        },
    )


def with_topologies(
    nova: Nova, reading: OpenStackReading, ids: Collection[str]
) -> OpenStackReading:
    """Ask where these instances are pinned, unless that is known. It costs a call for each."""
    new = [id_ for id_ in ids if id_ not in reading.topologies]
    read = nova.each("reading NUMA topologies", nova.topology, new)
    return replace(reading, topologies=reading.topologies | dict(zip(new, read, strict=True)))


def _stamp(moment: datetime) -> str:
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}"


def _identities(services: dict[str, ComputeService]) -> set[tuple[str, str]]:
    return {(service.host, service.id) for service in services.values()}


def _instances(
    nova: Nova, known: dict[str, Instance], since: dict[str, str]
) -> dict[str, Instance]:
    listed = known | {instance.id: instance for instance in nova.instances(**since)}
    return {id_: instance for id_, instance in listed.items() if instance.status != "DELETED"}


def _migrations(nova: Nova, known: dict[str, str], since: dict[str, str]) -> dict[str, str]:
    under_way = dict(known)
    for migration in nova.migrations(**since):
        if migration.uuid and not migration.over:
            under_way[migration.uuid] = migration.instance_uuid
        elif migration.uuid:
            under_way.pop(migration.uuid, None)
    return under_way


def _settle_doubts(
    cloud: OpenStackCloud,
    earlier: OpenStackReading,
    instances: dict[str, Instance],
    migrations: dict[str, str],
    holdings: Holdings,
) -> Holdings:
    """Ask singly about each consumer on which the lists may mislead. Adds to `instances`.

    Providers are read one after another, so a consumer that moved meanwhile may show on two hosts
    or none, and one that has just come or gone looks like an orphan.
    """
    before, now = earlier.holdings.allocations, holdings.allocations
    odd = {id_ for id_ in now if id_ not in instances}
    odd |= {id_ for id_, one in instances.items() if _is_odd(one, now.get(id_, {}), holdings)}
    doubts = {id_ for id_ in odd if now.get(id_) != before.get(id_)}
    doubts.update(in_turn(odd, earlier.number, _ODDITIES_A_ROUND))
    for under_way in earlier.migrations, migrations:
        doubts.update(under_way.keys() & now.keys(), instances.keys() & under_way.values())
    changed = {id_ for id_, old in earlier.instances.items() if instances.get(id_) != old}
    doubts |= changed | (odd - before.keys() - earlier.instances.keys())

    unlisted = [id_ for id_ in doubts & odd if id_ not in migrations]
    read = cloud.nova.each("reading instances", cloud.nova.instance, unlisted)
    for id_, instance in zip(unlisted, read, strict=True):
        if instance:
            instances[id_] = instance
        else:
            instances.pop(id_, None)
    return with_consumers_read(cloud.placement, holdings, doubts)


def _is_odd(instance: Instance, allocations: Allocations, holdings: Holdings) -> bool:
    """Whether it holds anything but one host's resources, on the host that Nova gives."""
    hosts = {holdings.providers[uuid].name for uuid in holdings.hosts(allocations)}
    return hosts != ({instance.node} if instance.node else set())


def _flavor_projects(
    nova: Nova, flavors: list[ComputeFlavor], known: dict[str, frozenset[str]]
) -> dict[str, frozenset[str]]:
    new = [flavor.id for flavor in flavors if not flavor.public and flavor.id not in known]
    read = nova.each("reading private flavors", nova.flavor_projects, new)
    return known | dict(zip(new, read, strict=True))


def _images(
    cloud: OpenStackCloud, earlier: OpenStackReading, instances: Iterable[Instance]
) -> dict[str, dict[str, str] | None]:
    """Each is read once: an instance keeps the properties that its image had when it was built."""
    used = {one.image.id for one in instances if isinstance(one.image, ImageReference)}
    images = {id_: earlier.images.get(id_) for id_ in used}
    if glance := cloud.glance:
        new = sorted(used - earlier.images.keys())
        images |= zip(new, glance.each("reading images", glance.properties, new), strict=True)
    return images
