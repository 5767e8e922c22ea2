"""Gives flavors and images to Nova's own code, for test_nova_meaning.py, in Nova's environment.

It reads a JSON list of cases. For each it prints what Nova would ask Placement for and which
hosts pass its filters of aggregates, or the name of the error with which its API would refuse.
"""

import json
import logging
import os
import sys
from types import SimpleNamespace

os.environ["OS_NOVA_DISABLE_EVENTLET_PATCHING"] = "true"

import nova.conf
from nova import context, exception, objects

objects.register_all()

from nova.pci import request as pci  # noqa: E402
from nova.scheduler import request_filter, utils  # noqa: E402
from nova.scheduler.filters import (  # noqa: E402
    aggregate_image_properties_isolation,
    aggregate_instance_extra_specs,
    aggregate_multitenancy_isolation,
    type_filter,
)
from nova.virt import hardware  # noqa: E402

# Those that need neither Nova's database nor Neutron.
PREFILTERS = (
    request_filter.require_image_type_support,
    request_filter.transform_image_metadata,
    request_filter.accelerators_filter,
    request_filter.packed_virtqueue_filter,
    request_filter.ephemeral_encryption_filter,
    request_filter.virtio_sound_filter,
    request_filter.tpm_secret_security_filter,
)
FILTERS = (
    aggregate_image_properties_isolation.AggregateImagePropertiesIsolation(),
    aggregate_instance_extra_specs.AggregateInstanceExtraSpecsFilter(),
    aggregate_multitenancy_isolation.AggregateMultiTenancyIsolation(),
    type_filter.AggregateTypeAffinityFilter(),
)


def request_spec(case):
    size, properties = case["flavor"], dict(case["image"])
    flavor = objects.Flavor(
        name=case["name"],
        vcpus=size["vcpus"],
        memory_mb=size["ram"],
        root_gb=size["disk"],
        ephemeral_gb=size["ephemeral"],
        swap=size["swap"],
        extra_specs=size["specs"],
    )
    fields = {"name": "i", "disk_format": properties.pop("disk_format", "raw")}
    image = objects.ImageMeta.from_dict(fields | {"properties": properties})
    spec = objects.RequestSpec.from_components(
        context.get_admin_context(),
        "00000000-0000-0000-0000-000000000001",
        image,
        flavor,
        hardware.numa_get_constraints(flavor, image),
        pci.get_pci_requests_from_flavor(flavor),
        {},
        None,
        None,
        project_id=case["project"],
    )
    spec.is_bfv = case["from_volume"]
    for prefilter in PREFILTERS:
        prefilter(None, spec)
    return spec


def outcome(case):
    try:
        spec = request_spec(case)
        request = utils.ResourceRequest.from_request_spec(spec)
    except exception.NovaException as error:
        return {"refused": type(error).__name__}
    own = request.get_request_group(None)
    others = [group for group in request._rg_by_id.values() if group is not own]
    hosts = {
        name: SimpleNamespace(
            host=name, aggregates=[SimpleNamespace(metadata=one) for one in aggregates]
        )
        for name, aggregates in case["hosts"].items()
    }
    return {
        "resources": own.resources,
        "traits": conditions(own, spec.root_required),
        "parts": [[group.resources, conditions(group)] for group in others],
        "hosts": [
            name for name, host in hosts.items() if all(f.host_passes(host, spec) for f in FILTERS)
        ],
    }


def conditions(group, on_root=()):
    return sorted({*group.required_traits, *on_root, *(f"!{t}" for t in group.forbidden_traits)})


logging.disable()
nova.conf.CONF([], project="nova", default_config_files=[sys.argv[1]], default_config_dirs=[])
json.dump([outcome(case) for case in json.load(sys.stdin)], sys.stdout)
