"""Berth and `nova.virt.hardware` agree on which specs are valid, and on which hosts they fit.

Add `-s` to see the counts. docs/numa.md lists the differences that are allowed for here.
"""

import random
from collections import Counter

import pytest

from benchmarks.numa import GIB, ask_nova, for_nova
from berth.fleet.fleet import Fleet
from berth.fleet.numa.fit import pin
from berth.fleet.numa.nodes import free_nodes
from berth.model.demand import Demand, Part
from berth.model.errors import Invalid
from berth.model.numa import NumaNode, PinnedCell, format_cpu_set
from berth.model.numa_specs import read_topology
from berth.model.records import Inventory, NumaLayout, Pinning, Provider
from berth.scheduler.fit.tree import assign
from berth.scheduler.request import Evaluation, ResolvedRequest
from berth.scheduler.schedule import feasible_hosts
from berth.scheduler.scoring import strategy_named

HOSTS, FLAVORS = 8, 8  # Of one case.


def random_node(rng, number, smt, devices):
    cores = [
        tuple(100 * number + 4 * core + t for t in range(smt if rng.random() < 0.9 else 1))
        for core in range(rng.choice([0, 2, 3, 4, 6, 8]))
    ]
    pages = {GIB: rng.choice([0, 2, 4, 6]), 2048: rng.choice([0, 512, 1536])}
    return NumaNode(
        number,
        rng.choice([10, 12, 16]) * 1024,
        tuple(cores),
        tuple(range(100 * number + 90, 100 * number + 90 + rng.choice([0, 2, 4, 4]))),
        {size: count for size, count in pages.items() if count},
        number // 2,
        tuple(name for name, node in devices.items() if node == number),
    )


def random_use(rng, node):
    share = rng.choice([0, 0.2, 0.5])
    threads = [thread for core in node.dedicated for thread in core if rng.random() < share]
    vcpus = tuple(range(rng.randint(0, 2 * len(node.shared))))
    yield PinnedCell(node.node, 0, pins=tuple(enumerate(threads)), shared=vcpus)
    for size, kb in node.memory_kb().items():
        yield PinnedCell(node.node, rng.randint(0, kb // GIB) * 1024 * (rng.random() < 0.5), size)


def random_host(rng, number, gpus):
    """Its records, and the node of each of its GPUs. Its totals are ample, so the nodes decide."""
    id_, count = f"h{number}", rng.choice([1, 2, 2, 2, 3, 4])
    devices = {f"{id_}_gpu{n}": rng.choice([None, *range(count)]) for n in range(gpus)}
    smt = rng.choice([1, 1, 2, 2, 2, 4])
    nodes = tuple(random_node(rng, node, smt, devices) for node in range(count))
    inventories = {
        "VCPU": Inventory(1000, allocation_ratio=rng.choice([1, 2.5, 4])),
        "MEMORY_MB": Inventory(10**6, allocation_ratio=rng.choice([1, 1, 1.5])),
    }
    records = [
        Provider(id_, 10 * number, id_, inventories=inventories),
        NumaLayout(id_, nodes),
        Pinning(id_, id_, tuple(cell for node in nodes for cell in random_use(rng, node))),
    ]
    for index, name in enumerate(devices, 10 * number + 1):
        records.append(Provider(name, index, name, id_, inventories={"PGPU": Inventory(1)}))
    return records, list(devices.values())


def random_flavor(rng, gpus):
    """Mostly valid: a spec that does not go with the others is drawn now and then."""

    def maybe(key, chance, *values):
        if rng.random() < chance:
            specs[f"hw:{key}"] = rng.choice(values)

    nodes, specs = rng.choice([1, 1, 1, 2, 2, 3]), {}
    vcpus = nodes * rng.choice([1, 2, 2, 3, 4, 6]) + (rng.random() < 0.03)
    memory = [rng.choice([512, 1024, 1024, 2048, 4096])] * nodes
    maybe("numa_nodes", 1 if nodes > 1 else 0.5, str(nodes))
    maybe("cpu_policy", 0.85, "dedicated", "dedicated", "dedicated", "mixed", "shared")
    policy = specs.get("hw:cpu_policy", "shared")
    pinned = 0.02 if policy == "shared" else 0.4
    maybe("cpu_thread_policy", pinned, "prefer", "require", "require", "isolate")
    maybe("emulator_threads_policy", pinned, "isolate", "isolate", "share")
    masks = "0", "^0", "0-1", "^1", f"{vcpus - 1}", f"0-{vcpus - 1},^1"
    maybe("cpu_dedicated_mask", 0.9 if policy == "mixed" else 0.02, *masks)
    maybe("cpu_realtime", 0.06, "yes")
    maybe("cpu_realtime_mask", 0.6 * ("hw:cpu_realtime" in specs), *masks)
    maybe("mem_page_size", 0.5, "small", "large", "any", "1GB", "2MB", "2048", "4KB", "1GiB")
    maybe("mem_page_size", 0.01, "huge", "2M", "16MB")
    maybe("pci_numa_affinity_policy", 0.8 * gpus, "required", "preferred", "legacy", "socket")
    if "hw:cpu_policy" not in specs and rng.random() < 0.2:
        specs["resources:PCPU"] = str(vcpus + rng.choice([0, 0, 1]))
    if rng.random() < 0.04:
        specs["trait:HW_CPU_HYPERTHREADING"] = rng.choice(["required", "forbidden"])
    if vcpus >= nodes > 1 and rng.random() < 0.4:
        memory = [rng.choice([512, 1024, 2048, 4096]) for _ in memory]
        cuts = [0, *sorted(rng.sample(range(1, vcpus), nodes - 1)), vcpus - (rng.random() < 0.03)]
        for index in range(nodes - (rng.random() < 0.03)):
            specs[f"hw:numa_cpus.{index}"] = format_cpu_set(range(cuts[index], cuts[index + 1]))
            specs[f"hw:numa_mem.{index}"] = str(memory[index])
    wanted = rng.randint(0, min(gpus, 2))
    return {"vcpus": vcpus, "memory_mb": sum(memory), "specs": specs, "gpus": wanted}


def random_case(rng):
    gpus = rng.choice([0, 0, 0, 3])
    drawn = [random_host(rng, number, gpus) for number in range(HOSTS)]
    fleet = Fleet(record for records, _ in drawn for record in records)
    hosts = [host | {"gpus": own} for host, (_, own) in zip(for_nova(fleet), drawn, strict=True)]
    return fleet, {"hosts": hosts, "flavors": [random_flavor(rng, gpus) for _ in range(FLAVORS)]}


def by_berth(fleet, flavor):
    try:
        topology = read_topology(flavor["specs"], flavor["vcpus"], flavor["memory_mb"])
    except Invalid:
        return "invalid"
    if topology is None:
        return "flat"
    parts = (Part({"PGPU": 1}),) * flavor["gpus"]
    request = ResolvedRequest(Demand({"MEMORY_MB": 1}, parts=parts, numa=topology))
    rows = set(feasible_hosts(fleet, request, strategy_named("spread")))
    for row in rows:
        allocations = assign(Evaluation.of(fleet, request), row)
        assert pin(fleet, free_nodes(fleet, fleet.columns.provider(row).id), topology, allocations)
    return [fleet.columns.rows[host.id] in rows for host in fleet.hosts()]


def compare(seed, cases):
    rng, counts = random.Random(seed), Counter()
    drawn = [random_case(rng) for _ in range(cases)]
    answers = iter(ask_nova("verdicts", cases=[case for _, case in drawn]))
    for fleet, case in drawn:
        for flavor in case["flavors"]:
            ours, theirs = by_berth(fleet, flavor), next(answers)
            if isinstance(theirs, str) or isinstance(ours, str):
                assert ours == theirs, flavor
                counts[f"{ours} flavors"] += 1
            else:
                for host, fits, (whole, by_cell) in zip(case["hosts"], ours, theirs, strict=True):
                    assert fits == by_cell, (flavor, host)
                    if fits == whole:
                        counts["agree: fits" if fits else "agree: does not fit"] += 1
                    else:
                        assert may_confuse_novas_search(flavor["specs"]), (flavor, host)
                        counts[f"only {'Berth' if fits else 'Nova'} fits"] += 1
    print(dict(counts))
    assert min(counts["agree: fits"], counts["agree: does not fit"]) > cases * 8
    return counts["agree: fits"] + counts["agree: does not fit"]


def may_confuse_novas_search(specs):
    """It writes a node's number and page size into a cell, and reads them on its next try."""
    return (
        specs.get("hw:mem_page_size") in ("large", "any") or specs.get("hw:numa_nodes", "1") > "1"
    )


def test_a_short_round():
    assert compare(1, 16) > 700


@pytest.mark.release
def test_ten_thousand_hosts_and_flavors():
    assert compare(2, 250) > 10_000
