"""Nova's own NUMA fitting, as a peer. Run it with the Python of an environment that has Nova.

It reads one JSON job from standard input and writes the answer. It imports nothing of Berth's.
A host is `{nodes, cpu_ratio, ram_ratio, gpus}`: nodes as in a fleet file, with page sizes in KiB
and what is `taken` of each, and the node of each free GPU.
"""

import itertools
import json
import logging
import sys
import time

import nova.conf
from nova import exception, objects

logging.disable()
objects.register_all()
nova.conf.CONF([], default_config_files=[], default_config_dirs=[])

from nova.pci.stats import PciDeviceStats  # noqa: E402
from nova.virt import hardware  # noqa: E402

IMAGE = objects.ImageMeta(name="image", properties=objects.ImageMetaProps())
GPU = {"vendor_id": "10de", "product_id": "20b0"}


def host_cell(node):
    taken = node.get("taken", {})
    huge = {int(size): count for size, count in node["huge_pages"].items()}
    small = (node["memory_mb"] * 1024 - sum(size * count for size, count in huge.items())) // 4
    used_mb = {int(size): mb for size, mb in taken.get("memory_mb", {}).items()}
    return objects.NUMACell(
        id=node["node"],
        socket=node.get("socket"),
        cpuset=set(node["shared"]),
        pcpuset={thread for core in node["dedicated"] for thread in core},
        siblings=[*map(set, node["dedicated"]), *({thread} for thread in node["shared"])],
        pinned_cpus=set(taken.get("threads", ())),
        memory=node["memory_mb"],
        memory_usage=sum(used_mb.values()),
        cpu_usage=taken.get("vcpus", 0),
        mempages=[
            objects.NUMAPagesTopology(
                size_kb=size, total=total, used=used_mb.get(size, 0) * 1024 // size, reserved=0
            )
            for size, total in ({4: small} | huge).items()
        ],
    )


class Host:
    def __init__(self, host):
        self.topology = objects.NUMATopology(cells=list(map(host_cell, host["nodes"])))
        self.limits = objects.NUMATopologyLimits(
            cpu_allocation_ratio=host["cpu_ratio"], ram_allocation_ratio=host["ram_ratio"]
        )
        pools = [
            objects.PciDevicePool(**GPU, numa_node=node, tags={"dev_type": "type-PCI"}, count=1)
            for node in host.get("gpus", ())
        ]
        self.devices = PciDeviceStats(self.topology, pools) if pools else None

    def fit(self, guest):
        """As NUMATopologyFilter does, on a copy of the request."""
        wanted = guest.topology.obj_clone()
        return hardware.numa_fit_instance_to_host(
            self.topology, wanted, {}, self.limits, guest.devices, self.devices
        )

    def fits_cell_by_cell(self, guest):
        """Nova's rule for a cell, without the state that its search carries between tries."""

        def fitted(node, index):
            emulator = int(index == 0 and guest.topology.emulator_threads_isolated)
            cell = guest.topology.cells[index].obj_clone()
            try:
                return hardware._numa_fit_instance_cell(node, cell, self.limits, emulator)
            except exception.MemoryPageSizeNotSupported:
                return None

        for nodes in itertools.permutations(self.topology.cells, len(guest.topology.cells)):
            cells = [fitted(node, index) for index, node in enumerate(nodes)]
            if all(cell is not None for cell in cells) and (
                not guest.devices or self.devices.support_requests(guest.devices, {}, cells)
            ):
                return True
        return False


class Guest:
    def __init__(self, flavor):
        self.vcpus, self.memory_mb = flavor["vcpus"], flavor["memory_mb"]
        nova_flavor = objects.Flavor(
            name="f", vcpus=self.vcpus, memory_mb=self.memory_mb, extra_specs=flavor["specs"]
        )
        self.topology = hardware.numa_get_constraints(nova_flavor, IMAGE)
        policy = hardware.get_pci_numa_policy_constraint(nova_flavor, IMAGE)
        request = objects.InstancePCIRequest(
            count=flavor.get("gpus", 0), spec=[GPU], alias_name="gpu", numa_policy=policy
        )
        self.devices = [request] if request.count else None


def verdicts(job):
    """For each flavor: "invalid", "flat", or both verdicts on each of its hosts."""
    answers = []
    for case in job["cases"]:
        hosts = list(map(Host, case["hosts"]))
        for flavor in case["flavors"]:
            try:
                guest = Guest(flavor)
            except (exception.NovaException, ValueError):
                answers.append("invalid")
                continue
            if guest.topology is None:
                answers.append("flat")
            else:
                answers.append([[bool(h.fit(guest)), h.fits_cell_by_cell(guest)] for h in hosts])
    return answers


def timing(job):
    """The processor seconds to try each flavor on every host, and the hosts that fit."""
    hosts, answers = list(map(Host, job["hosts"])), []
    for guest in map(Guest, job["flavors"]):
        began = time.process_time()
        fitting = sum(bool(host.fit(guest)) for host in hosts)
        answers.append([time.process_time() - began, fitting])
    return answers


def churn(job):
    """Play arrivals and departures, and return the vCPUs that were refused.

    Nova's default weighers add up free memory and free CPUs, each as a share of the most among
    the hosts that fit. Here the CPUs are the dedicated ones.
    """
    hosts, guests = list(map(Host, job["hosts"])), list(map(Guest, job["flavors"]))
    fits = [{} for _ in hosts]  # By flavor, until the host changes.
    free = [_free(host) for host in hosts]
    placed, refused = {}, 0

    def use(index, cells, *, release):
        host = hosts[index]
        host.topology = hardware.numa_usage_from_instance_numa(host.topology, cells, release)
        fits[index], free[index] = {}, _free(host)

    for number, flavor in job["events"]:
        if flavor is None:
            if number in placed:
                use(*placed.pop(number), release=True)
            continue
        for index, host in enumerate(hosts):
            if flavor not in fits[index]:
                enough = free[index][1] >= guests[flavor].vcpus  # Placement sees to this first.
                fits[index][flavor] = enough and host.fit(guests[flavor])
        if passed := [index for index in range(len(hosts)) if fits[index][flavor]]:
            most = [max(free[index][kind] for index in passed) for kind in (0, 1)]
            best = max(passed, key=lambda i: free[i][0] / most[0] + free[i][1] / most[1])
            placed[number] = best, fits[best][flavor]
            use(*placed[number], release=False)
        else:
            refused += guests[flavor].vcpus
    return refused


def _free(host):
    cells = host.topology.cells
    return sum(cell.avail_memory for cell in cells), sum(cell.avail_pcpus for cell in cells)


if __name__ == "__main__":
    job = json.load(sys.stdin)
    json.dump({"verdicts": verdicts, "timing": timing, "churn": churn}[job["do"]](job), sys.stdout)
