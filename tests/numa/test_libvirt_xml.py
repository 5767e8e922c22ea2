"""Real libvirt validates the printed elements against its schema, and keeps what they say."""

from xml.etree.ElementTree import fromstring

import pytest

from berth.fleet.numa.libvirt import tuning_xml
from berth.model.errors import Conflict
from tests.numa.layouts import guest, numa_host
from tests.support.fleets import book, build

libvirt = pytest.importorskip("libvirt")

DOMAIN = """<domain type='test'><name>g</name><memory unit='MiB'>4096</memory><vcpu>4</vcpu>
<os><type>hvm</type></os>{}</domain>"""


def defined(**specs):
    """The domain as libvirt holds it. A first guest has taken node 0's first core."""
    fleet = build(hosts=[numa_host("n1", huge_pages={"1GB": 8})])
    book(fleet, **guest(2))
    (server,) = book(fleet, **guest(4, 4096, **specs)).servers
    text = DOMAIN.format(tuning_xml(fleet, server))
    domain = libvirt.open("test:///default").defineXMLFlags(
        text, libvirt.VIR_DOMAIN_DEFINE_VALIDATE
    )
    try:
        return fromstring(domain.XMLDesc())
    finally:
        domain.undefine()


def values(domain, path, name):
    return [element.get(name) for element in domain.iterfind(path)]


def test_two_cells_with_huge_pages_and_an_isolated_emulator():
    domain = defined(numa_nodes=2, mem_page_size="large", emulator_threads_policy="isolate")
    assert values(domain, "cputune/vcpupin", "cpuset") == ["100", "101", "2", "3"]
    assert values(domain, "cputune/emulatorpin", "cpuset") == ["102"]
    assert values(domain, "numatune/memnode", "nodeset") == ["1", "0"]
    assert values(domain, "memoryBacking/hugepages/page", "size") == ["1048576"] * 2
    assert values(domain, "cpu/numa/cell", "cpus") == ["0-1", "2-3"]


def test_floating_vcpus_stay_on_their_nodes_shared_threads():
    domain = defined(cpu_policy="mixed", cpu_realtime="yes", cpu_realtime_mask="^0")
    assert values(domain, "cputune/vcpupin", "cpuset") == ["90-91", "2", "3", "4"]
    assert values(domain, "cputune/emulatorpin", "cpuset") == ["90-91"]
    assert values(domain, "cputune/vcpusched", "vcpus") == ["1", "2", "3"]
    assert domain.find("memoryBacking/locked") is not None


def test_a_shared_emulator_runs_on_all_shared_threads():
    domain = defined(emulator_threads_policy="share")
    assert values(domain, "cputune/emulatorpin", "cpuset") == ["90-91,190-191"]
    assert domain.find("memoryBacking") is None


def test_there_is_nothing_to_print_without_a_topology_or_a_layout():
    fleet = build(hosts=[numa_host("n1") | {"numa": []}])
    with pytest.raises(Conflict, match="no NUMA topology"):
        tuning_xml(fleet, *book(fleet).servers)
    with pytest.raises(Conflict, match="is not known"):
        tuning_xml(fleet, *book(fleet, **guest(2)).servers)
