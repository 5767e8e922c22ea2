"""Save a database of today's schema, and what the APIs say of it, under formats/.

    python -m tests.store.make_format

Run it once for each new schema. A released one is never made again: later versions must open it.
"""

import json
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from berth.model.records import Outage
from berth.store import tables
from tests.numa.layouts import guest, numa_host
from tests.operations.world import World
from tests.support.fleets import AVX2, group

FORMATS = Path(__file__).with_name("formats")
HEADERS = {"OpenStack-API-Version": "placement 1.39"}

_LISTS = "hosts", "flavors", "groups", "servers", "tokens", "plans", "events", "decisions", "audit"
_TREE = {
    "name": "tree",
    "resources": {"MEMORY_MB": {"total": 4096, "reserved": 512, "step_size": 256, "min_unit": 256}},
    "traits": [AVX2, "CUSTOM_GOLD"],
    "labels": {"affinity_zone": "zöne 🙂"},
    "children": [
        {"name": f"numa{n}", "resources": {"VCPU": {"total": 8, "allocation_ratio": 1.5}}}
        for n in range(2)
    ],
}
KEYED = {
    "name": "keyed",
    "resources": {"MEMORY_MB": 512},
    "traits": [AVX2, "!CUSTOM_SPARE", "in:CUSTOM_GOLD,HW_CPU_X86_SSE"],
    "parts": [{"resources": {"VCPU": 2}}] * 2,
    "group": "near",
    "partition": "0",
}


def _add_the_rest(berth, admin, world):
    def call(method, path, body, **options):
        return admin.request(method, f"/berth/v1{path}", json=body, **options).raise_for_status()

    call("POST", f"/plans/{world.names['plan']}/begin", {"step": 1})  # Leaves a stand-in.
    near = group("near", ("soft-affinity", "affinity_zone"))
    near["rules"].append({"policy": "anti-affinity", "max": 2, "partitioned": False})
    call("POST", "/fleet", {"hosts": [_TREE], "groups": [near]})
    call("POST", "/servers", KEYED, headers={"Idempotency-Key": "key"})
    admin.post("/berth/v1/servers", json={"name": "refused", "resources": {"VCPU": 999}})
    _add_a_running_fleet(call)
    call("POST", "/hosts/r2h0/disable", {"reason": "A fan."})
    call("PUT", "/hosts/r2h0/heartbeat", {"interval": 30})
    berth.service.store.write(lambda tx: tx.put(Outage(world.names["host"], tx.now)))


def _add_a_running_fleet(call):
    running = {
        "name": "found",
        "host": "pins",
        "groups": ["near", "secret-group"],
        "power": "paused",
    }
    fleet = {
        "hosts": [numa_host("pins", huge_pages={"1GB": 4})],
        "servers": [running | guest(2, mem_page_size="1GB") | {"cpu_traits": [AVX2]}],
        "keep_spare": ["host"],
    }
    call("POST", "/fleet", fleet)
    call("POST", "/sources/cloud", {})
    call("PUT", "/nova/settings", {"enabled_filters": ["ComputeFilter"]})
    call("PUT", "/quotas/bolt", {"resources": {"VCPU": 100}})
    call("PUT", "/tenant-labels", {"keys": ["rack"]})
    call("POST", "/load", {"series": [{"server": "found", "step": 300, "use": {"VCPU": [1, 1.5]}}]})


def main():
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        world = World(Path(first))
        with world.copy(second) as berth:
            admin = berth.http(world.tokens["admin"], "")
            _add_the_rest(berth, admin, world)
            paths = [f"/berth/v1/{name}" for name in _LISTS]
            paths += [f"/berth/v1/plans/{world.names['plan']}", "/berth/v1/hosts/r2h0/facts"]
            paths += ["/berth/v1/quotas", "/berth/v1/tenant-labels", "/berth/v1/nova/settings"]
            paths += ["/resource_providers", f"/allocations/{world.names['consumer']}"]
            replies = {p: admin.get(p, headers=HEADERS).raise_for_status().json() for p in paths}
        with closing(sqlite3.connect(Path(second) / "berth.db")) as connection:
            (FORMATS / f"{tables.VERSION}.sql").write_text(
                "".join(f"{line}\n" for line in connection.iterdump()), "utf-8"
            )
    told = {"token": world.tokens["admin"], "request": KEYED, "replies": replies}
    (FORMATS / f"{tables.VERSION}.json").write_text(json.dumps(told, indent=1) + "\n")


if __name__ == "__main__":
    main()
