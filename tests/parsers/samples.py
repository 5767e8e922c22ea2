"""Good input for each reader, with as many of its features as a short text can hold."""

import json

from tests.support.opennebula import pools
from tests.support.opennebula.world import Datastore, Group, Network, Vm, World, in_group, racks

UUID = "0f8fad5b-d9cb-469f-a165-70867728950e"
OTHER = "7c9e6679-7425-40de-944b-e07fc1f90ae7"

CPU_TEXTS = [
    "processor : 0\nvendor_id : AuthenticAMD\ncpu family : 25\nmodel : 1\nsiblings : 2\n"
    "cpu cores : 1\nflags : lm sse2 avx ssbd\nbogomips : 1\n",
    "processor : 0\nFeatures : fp asimd aes\nCPU part : 0xd40\n",
    "processor : 0\ncpu : POWER9 (raw), altivec supported\n",
    "Architecture: x86_64\nThread(s) per core: 2\nFlags: lm sse2\n  avx avx2\n",
    'key = "cpuid.AVX",\nvalue = "1"\nkey = "cpuid.Intel",\nvalue = "0x1"\n',
    "lm sse2 avx\n",
]
CPU_JSON = [
    '{"inventory": {"cpu": {"architecture": "x86_64", "count": 8, "flags": ["sse2", "avx"]},'
    ' "memory": {"physical_mb": 1024}}, "root_disk": {"size": 10737418240}}',
    '{"arch": "x86_64", "vendor": "AMD", "features": ["vmx", "sse2"], "topology": {"threads": 2}}',
    '[{"key": "cpuid.AVX", "value": "1"}, {"cpuid.AES": true}]',
]
_CPU = """<model>Nehalem</model><vendor>Intel</vendor><feature name="avx"/>
<feature name="sse4.2" policy="disable"/><topology sockets="1" cores="1" threads="2"/>"""
CPU_XML = [
    f"""<capabilities><host><cpu><arch>x86_64</arch>{_CPU}</cpu><topology><cells><cell id="0">
    <memory unit="KiB">1048576</memory><cpus><cpu id="0" siblings="0-1"/></cpus></cell></cells>
    </topology></host></capabilities>""",
    f"""<domainCapabilities><arch>x86_64</arch><cpu><mode name="host-model" supported="yes">{_CPU}
    </mode></cpu><features><sev supported="yes"><maxESGuests>1</maxESGuests></sev></features>
    </domainCapabilities>""",
    f"""<domain><os><type arch="x86_64"/></os><cpu>{_CPU}</cpu></domain>""",
]
NOVA_CONF = """[libvirt]\ncpu_mode = "custom"\ncpu_models = Nehalem, Haswell
# A comment\ncpu_model_extra_flags = pcid,\n  -avx2\n[placement]\npassword: x\n"""

EXTRA_SPECS = """resources:VCPU=2
resources1:PGPU=1
trait1:CUSTOM_A=required
trait:HW_CPU_X86_AVX=forbidden
berth:any_trait=CUSTOM_A,CUSTOM_B CUSTOM_C
group_policy=isolate
aggregate_instance_extra_specs:row=<or> a <or> b
berth:label:generation=!test:>= 4
capabilities:cpu_info:features=<all-in> avx aes"""
QUERIES = [
    "resources=VCPU:1,MEMORY_MB%3A2&required=in:HW_CPU_X86_AVX,CUSTOM_A&required=!CUSTOM_B&limit=5",
    f"resources1=VCPU:1&resources_a=VCPU:1&required_b=CUSTOM_A&same_subtree=_a,_b&in_tree1={UUID}"
    f"&member_of1=!in:{UUID},{OTHER}&group_policy=isolate&root_required=!CUSTOM_B",
    '"GET /allocation_candidates?resources=VCPU:1" status: 200 microversion: 1.36',
]
FLEETS = [
    """hosts:
  - &one {name: n1, resources: {VCPU: {total: 64, allocation_ratio: 1.5}}, labels: {row: 01}}
  - name: "n2"  # A comment
    traits: [CUSTOM_A]
groups: [{name: db, rules: [{policy: anti-affinity, max: 2}]}]
""",
    '{"hosts": [{"name": "n1", "resources": {"VCPU": 8}, "children": [{"name": "gpu"}]}]}',
    "name,parent,VCPU,VCPU.allocation_ratio,traits,row\nn1,,64,1.5,CUSTOM_A,a\ngpu,n1,1,,,\n",
]
REQUEST_LINES = """{"name": "db", "count": 3, "flavor": "large", "group": "db", "partition": 1}
# A comment
{"name": "a", "parts": [{"resources": {"VCPU": 4}}],
 "traits": ["!CUSTOM_A"], "labels": {"row": "a"}}
{"delete": "a"}"""
REQUEST_TABLE = """name,count,VCPU,traits,row,owner,delete
a,2,1024,"in:CUSTOM_A,CUSTOM_B, !CUSTOM_C",a,ops,
,,,,,,a
"""
SETTINGS = """port = 8000\nauth = "token"\nexternal-scheduler-timeout = 2.5\nurl = "http://a:1"\n"""

WISH = in_group("db", "anti-affinity") | {
    "BERTH_MAX": "2",
    "BERTH_PARTITION": "a",
    "BERTH_TRAITS": "!CUSTOM_A, avx|HW_CPU_X86_SSE2",
}


def _world():
    features = {"KVM_CPU_FEATURES": "sse2,avx"}
    hosts = racks(2, 1, free_threads=2, huge_pages=2048, local_disks={1: 10**6})
    for host in hosts:
        host.template |= features
        host.pci.append(("10de", "0863", "0300", -1))
    pinned = {"TOPOLOGY": {"PIN_POLICY": "THREAD", "HUGEPAGE_SIZE": 2}, "PCI": {"VENDOR": "10de"}}
    vms = [
        Vm(1, host=0, attributes=WISH),
        Vm(2, host=0, resched=True, cpu=8),
        Vm(3, attributes=WISH, auto_nics={0: [0]}),
        Vm(4, template=pinned),
    ]
    roles = {"a": {"VMS": [1, 2], "POLICY": "ANTI_AFFINED"}, "b": {"VMS": [3, 4]}}
    stores = [Datastore(0), Datastore(1, shared=False)]
    drs = {0: {"ONE_DRS": {"POLICY": "pack", "MIGRATION_THRESHOLD": 5, "CPU_WEIGHT": 1}}}
    return World(hosts, vms, [Group(0, roles, ["b"])], stores, [Network(0)], drs)


WORLD = _world()
PLACE, OPTIMIZE = pools.driver_document(WORLD), pools.driver_document(WORLD, 0)
QUESTION = json.dumps(
    {
        "VMS": [
            {
                "ID": 3,
                "STATE": "PENDING",
                "HOST_IDS": [0, 1],
                "CAPACITY": {"CPU": 0.5, "MEMORY": 1024, "DISK_SIZE": 1},
                "VM_ATTRIBUTES": {"UID": "2", "USER_PRIORITY": "1", **WISH},
            },
            {"ID": 2, "STATE": "ACTIVE", "HOST_ID": 0, "HOST_IDS": [1]},
        ]
    }
)

# What other services answer, by the last step of the path.
_OWNER = {"project_id": "p", "user_id": "u"}
_GROUP = {"id": UUID, "name": "g", "policy": "anti-affinity", "members": [OTHER], **_OWNER}
NOVA = {
    "os-aggregates": {"aggregates": [{"uuid": UUID, "name": "a", "metadata": {}, "hosts": ["h"]}]},
    "detail": {"hypervisors": [{"id": UUID, "hypervisor_type": "QEMU", "service": {"host": "h"}}]},
    "os-server-groups": {"server_groups": [_GROUP | {"rules": {"max_server_per_host": 2}}]},
    "os-migrations": {"migrations": [{"uuid": UUID, "status": "running"}]},
    "servers": {"servers": [{"id": OTHER}], "servers_links": []},
}
_HELD = {"resources": {"VCPU": 1}}
_GENERATION = {"resource_provider_generation": 1}
PLACEMENT = {
    "": {"versions": [{"max_version": "1.39"}]},
    "resource_providers": {
        "resource_providers": [
            {"uuid": UUID, "name": "n1", "parent_provider_uuid": None, "generation": 1}
        ]
    },
    "inventories": {"inventories": {"VCPU": {"total": 4, "max_unit": 4}}, **_GENERATION},
    "traits": {"traits": ["CUSTOM_A"], **_GENERATION},
    "aggregates": {"aggregates": [OTHER]},
    "allocations": {"allocations": {OTHER: _HELD | {"consumer_generation": 1}}},
    OTHER: {"allocations": {UUID: _HELD}, "consumer_generation": 1, **_OWNER},
    "resource_classes": {"resource_classes": [{"name": "VCPU"}, {"name": "CUSTOM_B"}]},
    "usages": {"usages": {"VCPU": 0}},
    "facts": {"hypervisor_type": "QEMU"},
}
