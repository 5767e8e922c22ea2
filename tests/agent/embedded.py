"""Ask a private QEMU driver (qemu:///embed) everything that the tests want to know.

Run as a script, since the driver takes over its process and must not run as root.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

from berth.agent.drivers import libvirt as driver
from berth.agent.drivers import probe
from berth.agent.settings import AgentSettings
from berth.cpu import libvirt_xml
from berth.cpu.reading import read_machine
from berth.cpu.traits import traits_of
from berth.model.errors import BerthError

NOBODY = 65534


def report(uri, case):
    settings = AgentSettings(name="n1", connect=uri, disk_path=Path("/"), **case)
    try:
        tree = probe("n1", [driver.LibvirtDriver(settings)])
    except BerthError as error:
        return {"error": str(error)}
    traits = sorted(name for name, present in tree.host.traits.items() if present)
    return {"traits": traits, "cpu_info": tree.cpu_info, "totals": tree.host.totals}


GUEST = """<domain type='qemu'><name>guest</name><memory unit='MiB'>32</memory>
<os><type arch='x86_64'>hvm</type></os>{}<devices><controller type='usb' model='none'/>
<memballoon model='none'/></devices></domain>"""


def boot(connection, cpu, expand):
    """Start a guest with no disk, and return the traits of the CPU that QEMU gave it."""
    guest = connection.createXML(GUEST.format(cpu))
    try:
        return list(traits_of(read_machine(guest.XMLDesc(), expand).cpu))
    finally:
        guest.destroy()


def ask(root, questions):
    (root / "etc").mkdir()
    (root / "etc/qemu.conf").write_text('stdio_handler = "file"\n')
    uri = f"qemu:///embed?root={root}"
    connection = driver.connect(uri)

    def expand(name):
        return driver.expand_model(connection, name)

    domain = libvirt_xml.parse(connection.getDomainCapabilities(None, "x86_64", None, "qemu"))
    mode = domain.find("cpu/mode[@name='host-model']")
    mode.tag, mode.attrib = "cpu", {"mode": "custom"}
    expand_features = 1
    by_libvirt = connection.baselineHypervisorCPU(
        None, "x86_64", None, "qemu", [driver.tostring(mode, encoding="unicode")], expand_features
    )
    return {
        "models": {name: sorted(expand(name).features) for name in questions["models"]},
        "samples": {
            name: list(traits_of(read_machine(text, expand).cpu))
            for name, text in questions["samples"].items()
        },
        "cases": {name: report(uri, case) for name, case in questions["cases"].items()},
        "guests": {
            name: boot(connection, cpu, expand) for name, cpu in questions["guests"].items()
        },
        "host_model": sorted(libvirt_xml.listed_features(libvirt_xml.parse(by_libvirt))[0]),
    }


def main():
    questions = json.load(sys.stdin)
    driver.expand_anywhere("Nehalem")
    driver.connect("test:///default").close()  # Load everything while it can still be read.
    if os.geteuid() == 0:
        os.setgroups([])
        os.setgid(NOBODY)
        os.setuid(NOBODY)
    # Not under pytest's folder, which is private and too long for a socket's path.
    with tempfile.TemporaryDirectory(prefix="berth-embed-", dir="/tmp") as root:
        os.environ["HOME"] = root
        json.dump(ask(Path(root), questions), sys.stdout)


if __name__ == "__main__":
    main()
