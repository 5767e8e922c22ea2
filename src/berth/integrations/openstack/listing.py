"""What `berth nova sync` and `berth doctor` ask of a running Nova."""

import time
from collections.abc import Collection

from berth.integrations.openstack.compute import Nova
from berth.model.schema.nova import NovaListing
from berth.model.validation import convert


def read_listing(nova: Nova, *, dry_run: bool) -> NovaListing:
    """Nova's aggregates, compute nodes and groups."""
    began = time.monotonic()
    with nova.expecting_its_replies():
        aggregates = [
            {
                "id": aggregate.uuid,
                "name": aggregate.name,
                "metadata": {key: value or "" for key, value in aggregate.metadata.items()},
                "hosts": aggregate.hosts,
            }
            for aggregate in nova.aggregates()
        ]
        nodes = [
            {"id": node.id, "host": node.service.host, "bare_metal": node.bare_metal}
            for node in nova.hypervisors()
        ]
        groups = [
            {
                "id": group.id,
                "name": group.name,
                "project": group.project_id,
                "user": group.user_id,
                "policy": group.policy,
                "max_server_per_host": group.max_server_per_host,
                "members": group.members,
            }
            for group in nova.groups()
        ]
    found = {"aggregates": aggregates, "nodes": nodes, "groups": groups}
    return convert(found | {"age": time.monotonic() - began, "dry_run": dry_run}, NovaListing)


def unknown_consumers(nova: Nova, ids: Collection[str]) -> list[str]:
    """Those that are neither a server nor a migration under way."""
    # Only an admin may list migrations; to others, most servers would seem not to exist.
    known = {migration.uuid for migration in nova.migrations() if not migration.over}
    known |= {instance.id for instance in nova.instances("/servers")}
    return [id_ for id_ in ids if id_ not in known and nova.instance(id_) is None]
