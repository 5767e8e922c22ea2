"""Random flavors and images mean the same to Berth as to Nova's own request building."""

import json
import os
import random
import subprocess
from collections import Counter

import msgspec
import pytest

from berth.files.nova_settings import read_nova_settings
from berth.fleet.demands import as_written, read_demand
from berth.fleet.fleet import Fleet
from berth.fleet.nova.flavors import NovaFlavor, found_demand, nova_demand
from berth.fleet.nova.spelling import derive
from berth.model.errors import Invalid
from berth.model.records import Aggregate, CustomClass, CustomTrait, Flavor, NovaConfig, Provider
from berth.scheduler.filters.aggregates import nova_aggregates
from berth.scheduler.filters.labels import labels
from berth.scheduler.request import Evaluation, ResolvedRequest
from tests.compute.peers import HERE, NOVA, clean_environment
from tests.support.outside import environment

CASES = 2000
NOVA_CONF = """
[scheduler]
query_placement_for_image_type_support = true
image_metadata_prefilter = true
[filter_scheduler]
pci_in_placement = true
enabled_filters = ComputeFilter, AggregateImagePropertiesIsolation,
    AggregateInstanceExtraSpecsFilter, AggregateMultiTenancyIsolation, AggregateTypeAffinityFilter
[pci]
alias = {"name": "gpu", "vendor_id": "10de", "product_id": "20b5"}
alias = {"name": "nic", "resource_class": "fast-nic", "traits": "blue,HW_NIC_SRIOV"}
"""
BOOLEANS = ["true", "False", "1", "no"]
# What a flavor says as `hw:x` and an image as `hw_x`.
EITHER = {
    "hw:cpu_policy": ["dedicated", "dedicated", "shared", "mixed"],
    "hw:cpu_thread_policy": ["prefer", "isolate", "require"],
    "hw:numa_nodes": ["1", "2"],
    "hw:mem_page_size": ["large", "any", "small", "2MB"],
    "hw:pci_numa_affinity_policy": ["socket", "required", "preferred"],
    "hw:mem_encryption": BOOLEANS,
    "hw:mem_encryption_model": ["amd-sev", "amd-sev-es", "amd-sev-snp", "intel-tdx"],
    "hw:tpm_version": ["1.2", "2.0"],
    "hw:tpm_model": ["tpm-tis", "tpm-crb"],
    "os:secure_boot": ["required", "optional", "disabled"],
    "hw:maxphysaddr_mode": ["emulate", "passthrough"],
    "hw:virtio_packed_ring": BOOLEANS,
    "hw:ephemeral_encryption": BOOLEANS,
    "hw:ephemeral_encryption_format": ["luks", "plain"],
    "hw:sound_model": ["virtio", "ich9"],
    "trait:HW_CPU_X86_AVX2": ["required"],
    "trait:CUSTOM_BLUE": ["required"],
}
FLAVOR_ONLY = [
    {"hw:cpu_policy": "dedicated"},
    {"hw:cpu_policy": "dedicated", "hw:emulator_threads_policy": "isolate"},
    {"hw:cpu_policy": "dedicated", "hw:cpu_thread_policy": "isolate"},
    {"hw:cpu_policy": "dedicated", "hw:cpu_thread_policy": "require"},
    {"hw:cpu_policy": "mixed", "hw:cpu_dedicated_mask": "0"},
    {"hw:cpu_policy": "mixed", "hw:cpu_realtime": "yes", "hw:cpu_realtime_mask": "^0"},
    {"hw:tpm_version": "2.0", "hw:tpm_secret_security": "host"},
    {"hw:pmem": "4GB, big-one,4GB"},
    {"pci_passthrough:alias": "gpu:2"},
    {"pci_passthrough:alias": "gpu:1, nic:2"},
    {"accel:device_profile": "fpga"},
    {"resources:VGPU": "1"},
    {"resources:DISK_GB": "0"},
    {"resources:MEMORY_MB": "256"},
    {"resources1:SRIOV_NET_VF": "2", "trait1:CUSTOM_BLUE": "forbidden"},
    {"resources_data:DISK_GB": "50"},
    {"trait:STORAGE_DISK_HDD": "forbidden"},
    {"aggregate_instance_extra_specs:generation": ">= 3"},
    {"aggregate_instance_extra_specs:ssd": "true"},
    {"ssd": "<or> true <or> nvme"},
    {"quota:cpu_shares": "512"},
]
IMAGE_ONLY = {
    "disk_format": ["qcow2", "iso"],
    "hw_disk_bus": ["scsi", "virtio"],
    "hw_vif_model": ["e1000", "virtio"],
    "os_type": ["windows", "linux"],
}
# Nova insists on these for encrypted memory. They concern the guest, and no host.
FIRMWARE = {"hw_firmware_type": "uefi", "hw_firmware_stateless": "true", "hw_video_model": "none"}
METADATA = {
    "ssd": ["true", "nvme,true", "false"],
    "generation": ["2", "3", "1, 4"],
    "filter_tenant_id": ["shop", "bank", "bank, lab"],
    "filter_tenant_id_2": ["shop"],
    "os_type": ["windows", "linux, windows"],
    "instance_type": ["m1", "m2, m3"],
}


def some(rng, choices, chance):
    return {key: rng.choice(values) for key, values in choices.items() if rng.random() < chance}


def draw_case(rng):
    specs = some(rng, EITHER, 0.08)
    for more in rng.sample(FLAVOR_ONLY, rng.randrange(4)):
        specs |= more
    vcpus = rng.choice([2, 4, 8])
    if rng.random() < 0.05:
        specs |= {f"resources:{rng.choice(['PCPU', 'VCPU'])}": str(vcpus)}
    image = {
        key if key.startswith("trait:") else key.replace(":", "_"): value
        for key, value in some(rng, EITHER, 0.05).items()
    }
    image |= {"disk_format": "raw"} | some(rng, IMAGE_ONLY, 0.3)
    if rng.random() < 0.1 or "mem_encryption" in str([specs, image]):
        image |= FIRMWARE
    sizes = rng.choice([1024, 4096]), rng.choice([0, 20]), rng.choice([0, 5]), rng.choice([0, 1500])
    return {
        "name": rng.choice(["m1", "m2"]),
        "flavor": msgspec.structs.asdict(NovaFlavor(vcpus, *sizes, specs)),
        "image": image,
        "from_volume": rng.random() < 0.2,
        "project": rng.choice(["shop", "bank", "lab"]),
        "hosts": {f"h{n}": [some(rng, METADATA, 0.2) for _ in range(n)] for n in range(4)},
    }


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    """Nova's settings as Berth reads them, and each case with what Nova made of it."""
    folder = tmp_path_factory.mktemp("nova")
    (folder / "nova.conf").write_text(NOVA_CONF)
    rng = random.Random(int(os.environ.get("SEED", 15)))
    cases = [draw_case(rng) for _ in range(CASES)]
    ran = subprocess.run(
        [
            environment(*NOVA) / "python",
            "-Wignore",
            HERE / "run_nova_requests.py",
            folder / "nova.conf",
        ],
        input=json.dumps(cases),
        env=clean_environment(folder),
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stderr[-5000:]
    settings = read_nova_settings([folder / "nova.conf"])
    return settings, list(zip(cases, json.loads(ran.stdout), strict=True))


def demand_of(case, settings, read=nova_demand):
    flavor = NovaFlavor(**case["flavor"])
    return read(flavor, settings, image=case["image"], from_volume=case["from_volume"])


def accepted(judged):
    settings, cases = judged
    found = []
    for case, nova in cases:
        try:
            found += [(case, demand_of(case, settings), nova)] if "hosts" in nova else []
        except Invalid as error:
            # Nova takes these, though they can fit on no host. Berth says so at once.
            if "needs a dedicated vCPU on" not in error.message:
                raise
    return found


def fleet_of(case, settings):
    records = [NovaConfig("nova", settings), CustomTrait("CUSTOM_BLUE")]
    custom = "PCI_10DE_20B5", "FAST_NIC", "PMEM_NAMESPACE_4GB", "PMEM_NAMESPACE_BIG_ONE"
    records += [CustomClass(f"CUSTOM_{name}", number) for number, name in enumerate(custom)]
    for number, (name, aggregates) in enumerate(case["hosts"].items()):
        own = [Aggregate(f"{name}{n}", n, f"{name}{n}", one) for n, one in enumerate(aggregates)]
        records += [*own, Provider(name, number, name, aggregates=frozenset(a.id for a in own))]
    return Fleet(records)


def test_resources_and_traits_are_novas(judged):
    # Berth asks for this one only of a cloud whose hosts report such traits: see test_specs.py.
    default = "COMPUTE_SECURITY_TPM_SECRET_SECURITY_USER"
    cases = accepted(judged)
    for case, demand, nova in cases:
        parts = [[part.resources, sorted(part.traits.conditions())] for part in demand.parts]
        assert demand.resources == nova["resources"], case
        assert set(demand.traits.conditions()) == set(nova["traits"]) - {default}, case
        assert sorted(parts, key=repr) == sorted(nova["parts"], key=repr), case
    assert len(cases) > CASES / 2


def test_what_nova_refuses_is_refused_or_named(judged):
    settings, cases = judged
    refusals = Counter()
    for case, nova in cases:
        if "refused" in nova:
            with pytest.raises(Invalid):
                demand_of(case, settings)
            assert "Berth left out" in demand_of(case, settings, found_demand).unverified[-1]
            refusals[nova["refused"]] += 1
    assert len(refusals) > 8, refusals


def test_aggregates_admit_the_hosts_that_novas_filters_do(judged):
    for case, demand, nova in accepted(judged)[:600]:
        fleet, flavor = fleet_of(case, judged[0]), Flavor("f", 1, case["name"], demand)
        request = ResolvedRequest(demand, project=case["project"], flavor=flavor)
        evaluation, passing = Evaluation.of(fleet, request), fleet.columns.is_host.copy()
        for restriction in *labels(evaluation), *nova_aggregates(evaluation):
            passing &= restriction.passes
        names = [fleet.columns.provider(row).name for row in passing.nonzero()[0]]
        assert names == nova["hosts"], case


def test_a_demand_survives_being_written_down_again(judged):
    """As a fleet file exports it, and as Nova's API shows a server's flavor."""
    settings, cases = judged[0], accepted(judged)
    fleet = fleet_of(cases[0][0], settings)
    for case, demand, _ in cases:
        if "resources:MEMORY_MB" in case["flavor"]["specs"] and demand.numa:
            continue  # Nova lays out the flavor's own memory, which the demand no longer has.
        assert read_demand(fleet, as_written(fleet, "f", demand)) == demand, case
        again = nova_demand(derive(demand, settings), settings)
        assert (again.totals(), again.traits) == (demand.totals(), demand.traits), case
