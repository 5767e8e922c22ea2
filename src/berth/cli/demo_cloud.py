"""A made-up second site for the demo, so that the dashboard has something to show."""

import random
from contextlib import suppress
from typing import Any

from berth.client import Client
from berth.model.errors import NoValidHost

_RACKS = range(5, 17)
_X86 = "HW_CPU_X86_"
_GENERATIONS = {
    "ivy": (24, 131_072, ["AESNI", "AVX"]),
    "rome": (64, 524_288, ["AESNI", "AVX", "AVX2", "SHA"]),
    "sapphire": (56, 393_216, ["AESNI", "AVX", "AVX2", "SHA", "AVX512F", "AMXTILE"]),
}
_FLAVORS = [
    {"name": "app.medium", "resources": {"VCPU": 8, "MEMORY_MB": 32_768}},
    {
        "name": "hpc.xlarge",
        "resources": {"VCPU": 32, "MEMORY_MB": 131_072},
        "traits": [f"{_X86}AVX512F"],
    },
    {
        "name": "gpu.2x",
        "resources": {"VCPU": 16, "MEMORY_MB": 65_536},
        "parts": [{"resources": {"PGPU": 1}}] * 2,
    },
]
_GROUPS = {
    "etcd": [{"policy": "anti-affinity", "scope": "affinity_zone"}],
    "kafka": [{"policy": "anti-affinity", "scope": "affinity_zone", "max": 2}],
    "training": [{"policy": "affinity", "scope": "row"}, {"policy": "anti-affinity"}],
    "web": [{"policy": "soft-anti-affinity", "scope": "row"}],
}
_MEMBERS = [
    ("etcd", 5, "app.medium"),
    ("kafka", 9, "db.large"),
    ("training", 4, "gpu.2x"),
    ("web", 12, "web.small"),
]


def grow(client: Client) -> None:
    rng = random.Random(1)
    hosts = [_host(rack, slot) for rack in _RACKS for slot in range(1, 17)]
    groups = [{"name": name, "rules": rules} for name, rules in _GROUPS.items()]
    client.apply({"hosts": hosts, "flavors": _FLAVORS, "groups": groups})
    client.disable_host("r07-03", reason="A fan has failed.")
    client.disable_host("r12-11", reason="Firmware update.")
    for rack in _RACKS:
        for flavor in "web.small", "app.medium", "hpc.xlarge":
            request = {"name": f"{flavor.partition('.')[0]}{rack}", "flavor": flavor}
            where = {"labels": {"affinity_zone": f"rack-{rack}"}, "count": rng.randint(4, 40)}
            with suppress(NoValidHost):
                client.place(request | where)
    for group, count, flavor in _MEMBERS:
        client.place({"name": group, "count": count, "flavor": flavor, "group": group})
    with suppress(NoValidHost):
        client.place({"name": "hana", "resources": {"VCPU": 48, "MEMORY_MB": 540_672}})
    # Hardware moves: one member's host is wheeled into the rack of another.
    first, second, *_ = (str(server.host) for server in client.servers(group="etcd"))
    rack_label = {"affinity_zone": client.host(first).labels["affinity_zone"]}
    client.apply({"hosts": [{"name": second, "labels": rack_label}]})


def _host(rack: int, slot: int) -> dict[str, Any]:
    generation = list(_GENERATIONS)[min((rack - _RACKS.start + 2) // 4, 2)]
    cores, memory, traits = _GENERATIONS[generation]
    name, gpus = f"r{rack:02}-{slot:02}", 4 * (rack == _RACKS[-1] and slot <= 8)
    return {
        "name": name,
        "resources": {"VCPU": {"total": cores, "allocation_ratio": 2}, "MEMORY_MB": memory},
        "traits": [_X86 + trait for trait in traits],
        "labels": {"affinity_zone": f"rack-{rack}", "row": "abc"[rack % 3], "cpu": generation},
        "children": [{"name": f"{name}-gpu{n}", "resources": {"PGPU": 1}} for n in range(gpus)],
    }
