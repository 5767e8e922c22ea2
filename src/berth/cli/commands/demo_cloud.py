"""A made-up second site for the demo, so that the dashboard has something to show."""

import random
from contextlib import suppress
from typing import Any

from berth.client import Client
from berth.model.errors import NoValidHost

_RACKS = range(5, 17)
_RACK_SIZE = 16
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
_BATCH = {"VCPU": 24, "MEMORY_MB": 65_536}
_TOO_LARGE = {
    "name": "render",
    "flavor": "hpc.xlarge",
    "resources": {"MEMORY_MB": 400_000},
    "labels": {"row": "!c"},
}


def grow(client: Client) -> None:
    hosts = [_host(rack, slot) for rack in _RACKS for slot in range(1, _RACK_SIZE + 1)]
    groups = [{"name": name, "rules": rules} for name, rules in _GROUPS.items()]
    client.apply({"hosts": hosts, "flavors": _FLAVORS, "groups": groups})
    client.disable_host("r07-03", reason="A fan has failed.")
    client.disable_host("r12-11", reason="Firmware update.")
    _book_everyday_work(client)
    for group, count, flavor in _MEMBERS:
        client.place({"name": group, "count": count, "flavor": flavor, "group": group})
    with suppress(NoValidHost):
        client.place(_TOO_LARGE)
    # Hardware moves: one member's host is wheeled into the rack of another.
    first, second, *_ = (str(server.host) for server in client.servers(group="etcd"))
    rack_label = {"affinity_zone": client.host(first).labels["affinity_zone"]}
    client.apply({"hosts": [{"name": second, "labels": rack_label}]})
    # An agent that promises a heartbeat and then falls silent.
    client.request("PUT", "/hosts/r10-14/heartbeat", {"interval": 1}, into=object)


def _book_everyday_work(client: Client) -> None:
    """Fill each rack to a different level, then free some servers, as time would."""
    rng = random.Random(1)
    for rack in _RACKS:
        cores, memory, _ = _GENERATIONS[_generation(rack)]
        fit = _RACK_SIZE * min(2 * cores // _BATCH["VCPU"], memory // _BATCH["MEMORY_MB"])
        request = {
            "name": f"batch{rack}",
            "count": int(fit * rng.uniform(0.45, 0.9)),
            "resources": _BATCH,
            "labels": {"affinity_zone": f"rack-{rack}"},
        }
        servers = client.place(request)
        for server in rng.sample(servers, len(servers) // 4):
            client.delete(server.id)


def _generation(rack: int) -> str:
    return list(_GENERATIONS)[min((rack - _RACKS.start + 2) // 4, 2)]


def _host(rack: int, slot: int) -> dict[str, Any]:
    generation = _generation(rack)
    cores, memory, traits = _GENERATIONS[generation]
    name, gpus = f"r{rack:02}-{slot:02}", 4 * (rack == _RACKS[-1] and slot <= 8)
    return {
        "name": name,
        "resources": {"VCPU": {"total": cores, "allocation_ratio": 2}, "MEMORY_MB": memory},
        "traits": [_X86 + trait for trait in traits],
        "labels": {"affinity_zone": f"rack-{rack}", "row": "abc"[rack % 3], "cpu": generation},
        "children": [{"name": f"{name}-gpu{n}", "resources": {"PGPU": 1}} for n in range(gpus)],
    }
