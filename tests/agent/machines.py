"""A /proc and /sys for the Linux driver to read."""

import shutil

NEHALEM = "fpu cx8 cx16 lm lahf_lm mmx sse sse2 pni ssse3 sse4_1 sse4_2 popcnt"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{text}\n")


def linux_root(
    root, flags=NEHALEM, *, nodes=2, cores=2, threads=2, node_mb=4096, siblings_apart=False
):
    """One socket per NUMA node. Writing to the same folder again changes the machine."""
    count = nodes * cores * threads
    block = "processor\t: {}\nvendor_id\t: GenuineIntel\nflags\t\t: {}\nbogomips\t: 1\n"
    write(root / "proc/cpuinfo", "\n".join(block.format(cpu, flags) for cpu in range(count)))
    write(root / "proc/meminfo", f"MemTotal:  {nodes * node_mb << 10} kB")
    system = root / "sys/devices/system"
    shutil.rmtree(system, ignore_errors=True)
    # Intel numbers every core's first thread before any second one.
    core_of = [cpu % (nodes * cores) if siblings_apart else cpu // threads for cpu in range(count)]
    for cpu, core in enumerate(core_of):
        node = core // cores
        siblings = ",".join(str(other) for other in range(count) if core_of[other] == core)
        write(system / f"cpu/cpu{cpu}/topology/thread_siblings_list", siblings)
        write(system / f"cpu/cpu{cpu}/topology/physical_package_id", node)
        write(system / f"node/node{node}/cpu{cpu}", "")
        write(system / f"node/node{node}/meminfo", f"Node {node} MemTotal: {node_mb << 10} kB")
    return root


def huge_pages(root, node, counts):
    for size_kb, count in counts.items():
        folder = root / f"sys/devices/system/node/node{node}/hugepages/hugepages-{size_kb}kB"
        write(folder / "nr_hugepages", count)
