"""An admin and a tenant use python-moganclient on the server at argv[1]. Prints what they saw."""

import json
import sys
from uuid import uuid4

from keystoneauth1 import session, token_endpoint
from moganclient.common import exceptions
from moganclient.v1.client import Client

URL = f"{sys.argv[1]}/v1"


def client(token):
    return Client(endpoint=URL, session=session.Session(token_endpoint.Token(URL, token)))


def error_of(call, *arguments, **options):
    try:
        call(*arguments, **options)
    except exceptions.HttpError as error:
        return [error.status_code, error.message]
    return None


def boot(who, name, group, **counts):
    networks = [{"net_id": str(uuid4())}]
    hint = {"group": group.uuid}
    return who.server.create(name, str(uuid4()), flavor.uuid, networks, hint=hint, **counts)


def zones_of(group):
    members = tenant.server_group.get(group.uuid).members
    return sorted(admin.server.get(member).affinity_zone or "default" for member in members)


admin, tenant, stranger = client("admin"), client("ann:shop"), client("bob:bank")
seen = {"nodes": admin.node.list(), "zones": tenant.availability_zone.list()}
for zone, nodes in {"z1": ["m1", "m2"], "z2": ["m3", "m4", "m5", "m6"]}.items():
    aggregate = admin.aggregate.create(zone, {"affinity_zone": zone})
    for node in nodes:
        admin.aggregate_node.add_node(aggregate.uuid, node)
seen["z2"] = admin.aggregate_node.list_node(aggregate.uuid)
seen["two zones"] = error_of(admin.aggregate_node.add_node, aggregate.uuid, "m1")
admin.flavor.create("gold", {"baremetal-gold": "1"}, None, True, False)
flavor = tenant.flavor.find(name="gold")
seen["flavors"] = [each.name for each in tenant.flavor.list()]

apart = tenant.server_group.create("apart", ["anti-affinity"])
seen["first"] = boot(tenant, "db", apart, min_count=2, max_count=5).name
seen["apart"] = zones_of(apart)
seen["refusal"] = error_of(boot, tenant, "db", apart)
seen["apart afterwards"] = zones_of(apart)

together = tenant.server_group.create("together", ["affinity"])
boot(tenant, "mpi", together, min_count=3, max_count=3)
seen["together"] = zones_of(together)
seen["nodes in use"] = [each.node for each in admin.server.list(detailed=True, all_projects=True)]

seen["stranger"] = [
    error_of(stranger.server_group.get, apart.uuid)[0],
    error_of(stranger.server_group.delete, apart.uuid)[0],
    error_of(boot, stranger, "spy", apart)[0],
    len(stranger.server_group.list(all_projects=True)),
]
seen["all groups"] = [each.name for each in admin.server_group.list(all_projects=True)]
tenant.server_group.delete(apart.uuid)
for server in tenant.server.list():
    tenant.server.delete(server.uuid)
seen["left"] = [each.members for each in tenant.server_group.list()]
print(json.dumps(seen, default=lambda resource: resource.to_dict()))
