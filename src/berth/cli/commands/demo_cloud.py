"""A made-up second site for the demo, so that the dashboard has something to show."""

import random
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from berth.client import Client
from berth.model.errors import NoValidHost
from berth.model.names import SHARED

_RACKS = range(5, 17)
_SLOTS = range(1, 17)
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
_PINNED = {
    "name": "nfv.pinned",
    "resources": {"VCPU": 6, "MEMORY_MB": 16_384, "DISK_GB": 1_024},
    "specs": {"hw:cpu_policy": "dedicated", "hw:mem_page_size": "1GB"},
}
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
_BATCH = {"VCPU": 24, "MEMORY_MB": 65_536}
_TOO_LARGE = {
    "name": "render",
    "flavor": "hpc.xlarge",
    "resources": {"MEMORY_MB": 400_000},
    "labels": {"row": "!c"},
}


def grow(client: Client) -> None:
    hosts = [_host(rack, slot) for rack in _RACKS for slot in _SLOTS]
    groups = [{"name": name, "rules": rules} for name, rules in _GROUPS.items()]
    servers = list(_everyday_work())
    client.apply({"hosts": hosts, "flavors": _FLAVORS, "groups": groups, "servers": servers})
    _add_pinned_guests(client)
    client.disable_host("r07-03", reason="A fan has failed.")
    client.disable_host("r12-11", reason="Firmware update.")
    for group, count, flavor in _MEMBERS:
        client.place({"name": group, "count": count, "flavor": flavor, "group": group})
    with suppress(NoValidHost):
        client.place(_TOO_LARGE)
    _refuse_a_tenant(client)
    # Hardware moves: one member's host is wheeled into the rack of another.
    first, second, *_ = (str(server.host) for server in client.servers(group="etcd"))
    rack_label = {"affinity_zone": client.host(first).labels["affinity_zone"]}
    client.apply({"hosts": [{"name": second, "labels": rack_label}]})
    # An agent that promises a heartbeat and then falls silent.
    client.request("PUT", "/hosts/r10-14/heartbeat", {"interval": 1}, into=object)
    client.mark_down(str(client.server("batch9-1").host))


def _add_pinned_guests(client: Client) -> None:
    """Two hosts with NUMA nodes and a shared pool of disk, and routers that are pinned to them."""
    nodes = [
        {
            "node": node,
            "socket": node,
            "shared": [12 * node, 12 * node + 24],
            "dedicated": [[core, core + 24] for core in range(12 * node + 1, 12 * node + 12)],
            "memory_mb": 131_072,
            "huge_pages": {"1GB": 96},
        }
        for node in (0, 1)
    ]
    labels = {"affinity_zone": "rack-17"}
    resources = {"PCPU": 44, "VCPU": 4, "MEMORY_MB": 262_144}
    traits = [_X86 + trait for trait in _GENERATIONS["rome"][2]]
    alike = {"resources": resources, "traits": traits, "labels": labels, "numa": nodes}
    hosts = [{"name": name, **alike} for name in ("r17-01", "r17-02")]
    pool = {"name": "san", "resources": {"DISK_GB": 20_480}, "traits": [SHARED], "labels": labels}
    client.apply({"hosts": [*hosts, pool], "flavors": [_PINNED]})
    client.place({"name": "router", "count": 5, "flavor": _PINNED["name"]})


def _refuse_a_tenant(client: Client) -> None:
    """Its group has the name of the operator's, and needs two racks. Only one has GPUs."""
    token = client.create_token("research", project="research")
    with Client(client.url, token.secret) as tenant:
        tenant.create_group({"name": "db", "rules": _GROUPS["etcd"]})
        tenant.place({"name": "vectors-a", "flavor": "gpu.2x", "group": "db"})
        with suppress(NoValidHost):
            tenant.place({"name": "vectors-b", "flavor": "gpu.2x", "group": "db"})


def _everyday_work() -> Iterator[dict[str, Any]]:
    """Servers that already run. Each rack is filled to a different level, and unevenly."""
    rng = random.Random(1)
    for rack in _RACKS:
        cores, memory, _ = _GENERATIONS[_generation(rack)]
        fit = min(2 * cores // _BATCH["VCPU"], memory // _BATCH["MEMORY_MB"])
        level = rng.uniform(0.3, 0.7)
        places = [_name(rack, slot) for slot in _SLOTS for _ in range(fit) if rng.random() < level]
        for number, host in enumerate(places, 1):
            yield {"name": f"batch{rack}-{number}", "host": host, "resources": _BATCH}


def _name(rack: int, slot: int) -> str:
    return f"r{rack:02}-{slot:02}"


def _generation(rack: int) -> str:
    return list(_GENERATIONS)[min((rack - _RACKS.start + 2) // 4, 2)]


def _host(rack: int, slot: int) -> dict[str, Any]:
    generation = _generation(rack)
    cores, memory, traits = _GENERATIONS[generation]
    name, gpus = _name(rack, slot), 4 * (rack == _RACKS[-1] and slot <= 8)
    return {
        "name": name,
        "resources": {"VCPU": {"total": cores, "allocation_ratio": 2}, "MEMORY_MB": memory},
        "traits": [_X86 + trait for trait in traits],
        "labels": {"affinity_zone": f"rack-{rack}", "row": "abc"[rack % 3], "cpu": generation},
        "children": [{"name": f"{name}-gpu{n}", "resources": {"PGPU": 1}} for n in range(gpus)],
    }
