"""A real Nova, on SQLite files and an in-memory message transport, with Berth as its Placement.

Arguments: Berth's URL and the path of the `berth` command. Prints what happened, as JSON.
"""

import nova.monkey_patch

nova.monkey_patch.patch(backend="threading")

import json  # noqa: E402
import logging  # noqa: E402
import subprocess  # noqa: E402
import sys  # noqa: E402
import threading  # noqa: E402
from concurrent.futures import ThreadPoolExecutor  # noqa: E402
from pathlib import Path  # noqa: E402
from uuid import uuid4  # noqa: E402
from wsgiref.simple_server import make_server  # noqa: E402

import webob.dec  # noqa: E402
from nova import conf, config, context, exception, objects  # noqa: E402
from nova.db import migration  # noqa: E402
from oslo_messaging import ExpectedException  # noqa: E402

URL, BERTH = sys.argv[1:]
HERE = Path.cwd()
RACKS, HOSTS_IN_A_RACK = ("r1", "r2", "r3", "r4"), 3
(HERE / "nova.conf").write_text(f"""
[DEFAULT]
transport_url = fake:/
state_path = {HERE}
service_down_time = 3600
my_ip = 127.0.0.1
[oslo_messaging_notifications]
driver = noop
[api_database]
connection = sqlite:///{HERE}/nova-api.db
[database]
connection = sqlite:///{HERE}/nova-cell.db
[placement]
auth_type = admin_token
endpoint = {URL}/placement
token = admin
[filter_scheduler]
track_instance_changes = false
available_filters = nova.scheduler.filters.all_filters
available_filters = berth.integrations.nova.scheduler.BerthFilter
enabled_filters = ComputeFilter,ServerGroupAntiAffinityFilter,ServerGroupAffinityFilter,BerthFilter
weight_classes = nova.scheduler.weights.all_weighers,berth.integrations.nova.scheduler.BerthWeigher
""")
logging.basicConfig(level=logging.WARNING)
objects.register_all()
config.parse_args(["nova"], default_config_files=[str(HERE / "nova.conf")])
migration.db_sync(database="api")
migration.db_sync(database="main")

from nova.api.openstack import compute  # noqa: E402
from nova.scheduler import manager, utils  # noqa: E402
from nova.scheduler.client import report  # noqa: E402

admin = context.RequestContext("ann", "shop", is_admin=True, roles=["admin", "member", "reader"])
placement = report.report_client_singleton()
rack_of = {}


def add_host(host, rack):
    """The compute service is `host`; its node, and so its provider, has a longer name."""
    service = objects.Service(admin, host=host, binary="nova-compute", topic="compute")
    service.create()
    node = objects.ComputeNode(
        admin, uuid=str(uuid4()), host=host, hypervisor_hostname=f"{host}.example.com",
        service_id=service.id, vcpus=16, memory_mb=65536, local_gb=100, vcpus_used=0,
        memory_mb_used=0, local_gb_used=0, free_ram_mb=65536, free_disk_gb=100, cpu_info="{}",
        disk_available_least=100, hypervisor_type="QEMU", hypervisor_version=1, stats={},
        host_ip="127.0.0.1", supported_hv_specs=[], metrics="[]", cpu_allocation_ratio=1.0,
        ram_allocation_ratio=1.0, disk_allocation_ratio=1.0,
    )  # fmt: skip
    node.create()
    objects.HostMapping(admin, host=host, cell_mapping=cell).create()
    placement.get_provider_tree_and_ensure_root(admin, node.uuid, name=node.hypervisor_hostname)
    totals = {"VCPU": 16, "MEMORY_MB": 65536, "DISK_GB": 100}
    inventory = {name: {"total": total} for name, total in totals.items()}
    placement.set_inventory_for_provider(admin, node.uuid, inventory)
    placement.set_traits_for_provider(admin, node.uuid, ["OWNER_NOVA"])
    rack_of[node.uuid] = rack


def new_group(name, policy):
    group = objects.InstanceGroup(admin, name=name, policy=policy, project_id="shop", user_id="ann")
    group.create()
    return group


def schedule(group, instances, ignore=None):
    spec = objects.RequestSpec(
        admin, instance_uuid=instances[0], num_instances=len(instances), project_id="shop",
        user_id="ann", instance_group=group and group.obj_clone(), ignore_hosts=ignore,
        flavor=flavor, image=objects.ImageMeta(properties=objects.ImageMetaProps()),
        numa_topology=None, pci_requests=objects.InstancePCIRequests(requests=[]), retry=None,
        force_hosts=None, force_nodes=None, availability_zone=None, scheduler_hints={},
        limits=objects.SchedulerLimits(), requested_resources=[], is_bfv=False,
    )  # fmt: skip
    if group:
        spec.instance_group.hosts, spec.instance_group.members = [], members[group.uuid]
    try:
        chosen = scheduler.select_destinations(
            admin, spec_obj=spec, instance_uuids=instances, return_objects=True,
            return_alternates=True,
        )  # fmt: skip
    except (exception.NoValidHost, ExpectedException):
        return None
    return [selections[0].service_host for selections in chosen]


def boot(group, count=1):
    instances = [str(uuid4()) for _ in range(count)]
    members.setdefault(group.uuid, []).extend(instances)
    return instances if schedule(group, instances) else None


def racks(consumers):
    held = (placement.get_allocations_for_consumer(admin, consumer) for consumer in consumers)
    return sorted(rack_of[provider] for allocations in held for provider in allocations)


def sync(*flags):
    """`berth nova sync`, against Nova's own API."""
    router = compute.APIRouterV21()

    @webob.dec.wsgify
    def signed_in(request):
        request.environ["nova.context"] = admin
        return router

    with make_server("127.0.0.1", 0, signed_in) as api:
        threading.Thread(target=api.serve_forever).start()
        address = f"http://127.0.0.1:{api.server_port}"
        tokens = ["--url", URL, "--token", "admin", "--nova-token", "any", "--json"]
        ran = subprocess.run([BERTH, "nova", "sync", address, *tokens, *flags], stdout=-1)
        api.shutdown()
    return json.loads(ran.stdout)


def race(group, count):
    """Every request passes the filter before any claims, so only the claim can keep the rule."""
    claim, barrier, waited = utils.claim_resources, threading.Barrier(count), threading.local()
    refused = []

    def claim_together(*arguments, **options):
        if not vars(waited).setdefault("done", False):
            waited.done = True
            barrier.wait(120)
        refused.append(not (claimed := claim(*arguments, **options)))
        return claimed

    utils.claim_resources = claim_together
    with ThreadPoolExecutor(count) as pool:
        booted = list(pool.map(lambda _: boot(group), range(count)))
    utils.claim_resources = claim
    return {"racks": racks(one[0] for one in booted if one), "refused claims": sum(refused)}


def migrate_and_revert(group, instance):
    """What conductor does, with a rival that wants the rack that is left meanwhile."""
    move, (source,) = str(uuid4()), racks([instance])
    assert placement.move_allocations(admin, instance, move)
    assert schedule(group, [instance], [f"{source}h{i}" for i in range(HOSTS_IN_A_RACK)])
    seen = {"source": source, "during": racks([instance, move]), "rival": boot(group)}
    seen["reverted"] = placement.move_allocations(admin, move, instance)
    return seen | {"after": racks([instance, move]), "rival after": racks(boot(group))}


cell = objects.CellMapping(
    admin, uuid=str(uuid4()), name="cell1", transport_url="fake:/",
    database_connection=conf.CONF.database.connection,
)  # fmt: skip
cell.create()
flavor = objects.Flavor(admin, name="m1", flavorid="1", vcpus=1, memory_mb=512, root_gb=1)
flavor.create()
flavor = objects.Flavor.get_by_flavor_id(admin, "1")
for rack in RACKS:
    aggregate = objects.Aggregate(admin, name=rack, metadata={"affinity_zone": rack})
    aggregate.create()
    for index in range(HOSTS_IN_A_RACK):
        add_host(f"{rack}h{index}", rack)
        aggregate.add_host(f"{rack}h{index}")

members, seen = {}, {"sync": sync(), "second sync": sync()}
scheduler = manager.SchedulerManager()

group = new_group("multi", "anti-affinity")
seen["too many"] = boot(group, 5)
seen["multi"] = racks(trio := boot(group, 3))
seen["migration"] = migrate_and_revert(group, trio[0])
seen["race"] = race(new_group("race", "anti-affinity"), 6)
seen["soft apart"] = racks(boot(new_group("soft", "soft-anti-affinity"), 8))
seen["soft together"] = racks(boot(new_group("near", "soft-affinity"), 4))

group = new_group("evacuated", "anti-affinity")
lost, *others = boot(group, 3)
((provider, rack),) = ((p, rack_of[p]) for p in placement.get_allocations_for_consumer(admin, lost))
assert schedule(group, [lost], [f"{rack}h{i}" for i in range(HOSTS_IN_A_RACK)])
seen["evacuating"] = racks([lost, *others])
assert placement.remove_provider_tree_from_instance_allocation(admin, lost, provider)
seen["evacuated"] = racks([lost, *others])

refusals = ["503 Service Unavailable"] * 2


def restarting(environ, start_response):
    """A load balancer before replicas of which two are restarting."""
    environ["wsgi.input"].read(int(environ["CONTENT_LENGTH"]))
    status = refusals.pop() if refusals else "307 Temporary Redirect"
    start_response(status, [("Location", URL + environ["PATH_INFO"])])
    return []


with make_server("127.0.0.1", 0, restarting) as balancer:
    threading.Thread(target=balancer.serve_forever).start()
    conf.CONF.set_override("url", f"http://127.0.0.1:{balancer.server_port}", "berth")
    seen["retried"] = bool(boot(new_group("retried", "anti-affinity"))) and not refusals
    balancer.shutdown()

# Berth answers no filter at this address, as if it were down.
conf.CONF.set_override("url", f"{URL}/nowhere", "berth")
seen["hard, unanswered"] = boot(new_group("closed", "anti-affinity"))
seen["soft, unanswered"] = len(boot(new_group("open", "soft-anti-affinity")))
seen["no group, unanswered"] = len(schedule(None, [str(uuid4())]))
seen["heavy"] = sorted({"numpy", "msgspec", "httpx", "ortools", "falcon"} & sys.modules.keys())
print(json.dumps(seen))
