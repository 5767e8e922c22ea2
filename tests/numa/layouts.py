"""Hosts with NUMA layouts, and a check of their pins that shares no code with Berth's."""

from collections import Counter

from berth.model.records import NumaLayout, Pinning

DEDICATED = {"hw:cpu_policy": "dedicated"}


def numa_host(name, nodes=2, cores=4, *, smt=2, shared=2, memory_mb=16_384, huge_pages=(), **more):
    """Threads are numbered from 100 times their node's number, core after core."""
    layout = [
        {
            "node": node,
            "dedicated": [[100 * node + smt * c + t for t in range(smt)] for c in range(cores)],
            "shared": [100 * node + 90 + thread for thread in range(shared)],
            "memory_mb": memory_mb,
            "huge_pages": dict(huge_pages),
        }
        for node in range(nodes)
    ]
    resources = {"PCPU": nodes * cores * smt, "MEMORY_MB": nodes * memory_mb}
    if shared:
        resources["VCPU"] = {"total": nodes * shared, "allocation_ratio": 4}
    return {"name": name, "resources": resources, "numa": layout, **more}


def guest(vcpus, memory_mb=1024, **specs):
    """The fields of a request, dedicated unless the specs (less their `hw:`) say otherwise."""
    specs = DEDICATED | {f"hw:{key}": str(value) for key, value in specs.items()}
    return {"resources": {"VCPU": vcpus, "MEMORY_MB": memory_mb}, "specs": specs}


def check_nothing_is_given_twice(fleet):
    threads, pages = Counter(), Counter()
    pinnings = fleet.all(Pinning)
    for server in fleet.servers.values():
        pcpus = sum(held.get("PCPU", 0) for held in server.allocations.values())
        if server.id not in pinnings:
            assert not pcpus
            assert not (server.demand and server.demand.numa)
            continue
        host, cells = fleet.host_of(server).id, pinnings[server.id].cells
        assert pinnings[server.id].host == host
        assert sum(len(cell.threads) for cell in cells) == pcpus
        assert len({cell.node for cell in cells}) == len(cells) > 0
        nodes = {node.node: node for node in fleet.all(NumaLayout)[host].nodes}
        for cell in cells:
            node, size = nodes[cell.node], cell.page_size_kb
            assert set(cell.threads) <= {thread for core in node.dedicated for thread in core}
            threads.update((host, thread) for thread in cell.threads)
            if size != 4:
                pages[host, cell.node, size] += cell.memory_mb * 1024 // size
                assert pages[host, cell.node, size] <= node.huge_pages[size]
    assert pinnings.keys() <= fleet.servers.keys()
    assert set(threads.values()) <= {1}
