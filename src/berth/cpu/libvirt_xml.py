"""Read libvirt's XML: host capabilities, domain capabilities, a domain, or one `<cpu>`."""

import re
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring
from msgspec.structs import replace

from berth.cpu.description import Cell, Cpu, CpuTopology, Machine, Thread
from berth.cpu.flags import (
    AARCH64,
    PPC64LE,
    X86,
    X86_64,
    arch_name,
    evident_vendor,
    power_features,
    spellings,
    vendor_name,
)
from berth.cpu.models import Expand, built_in_model
from berth.cpu.table import CONFIDENTIAL
from berth.model.errors import Invalid, quoted

_KIB_PER = {"kib": 1, "k": 1, "mib": 1 << 10, "m": 1 << 10, "gib": 1 << 20, "g": 1 << 20}


def parse(text: str) -> Element:
    try:
        return fromstring(text.strip(), forbid_dtd=True)
    except DefusedXmlException:
        raise Invalid("The XML declares a DTD or entities, which libvirt's never does.") from None
    except (ParseError, ValueError) as error:
        raise Invalid(f"The XML is cut off or malformed: {error}.") from None


def read_xml(text: str, expand: Expand = built_in_model) -> Machine:
    root = parse(text)
    if root.tag == "capabilities":
        machine = host_machine(root, expand)
        if machine.cpu.model is None and not machine.cpu.features:
            raise Invalid("These capabilities name no CPU model and no features.")
        return machine
    if root.tag == "domainCapabilities":
        cpu = host_model(root, expand)
        if cpu is None:
            raise Invalid(
                "These domain capabilities describe no host-model CPU. "
                "Give the output of `virsh capabilities`."
            )
        return Machine(cpu)
    element = root if root.tag == "cpu" else root.find("cpu") if root.tag == "domain" else None
    if element is None or element.find("model") is None:
        raise Invalid(
            f"This XML ({quoted(root.tag)}) names no CPU model. "
            "Give the output of `virsh capabilities` or `virsh domcapabilities`."
        )
    guest = root.find("os/type")
    arch = element.findtext("arch") or (None if guest is None else guest.get("arch"))
    return Machine(read_cpu(element, arch, expand))


def read_cpu(element: Element, arch: str | None, expand: Expand) -> Cpu:
    """Read a model and its `<feature>` children. On x86 they list only what differs from it."""
    name = element.findtext("model", "").strip()
    arch = arch_name(arch or (PPC64LE if power_features(name) else X86_64))
    vendor = vendor_name(element.findtext("vendor", ""))
    present, absent = listed_features(element)
    if arch in X86:
        if name:
            model = expand(name)
            present, vendor = present | model.features, vendor or model.vendor
        vendor = vendor or evident_vendor(present - absent)
    elif arch != AARCH64:
        present |= power_features(name)
    return Cpu(arch, present - absent, vendor, name or None)


def listed_features(element: Element) -> tuple[frozenset[str], frozenset[str]]:
    """Return the features that a `<cpu>` surely has, and those that it surely lacks."""

    def having(*policies: str) -> frozenset[str]:
        features = element.iterfind("feature")
        return spellings(f.get("name", "") for f in features if f.get("policy", "") in policies)

    return having("", "require", "force"), having("disable", "forbid")


def host_machine(capabilities: Element, expand: Expand) -> Machine:
    """Describe the hardware, which may have more than its guests get."""
    element = capabilities.find("host/cpu")
    if element is None or not element.findtext("arch"):
        raise Invalid("These capabilities have no <host><cpu><arch>.")
    cpu = read_cpu(element, element.findtext("arch"), expand)
    if (cpu.model or "").startswith("Icelake"):
        # Early definitions of the model have MPX, which no such chip does.
        cpu = replace(cpu, features=cpu.features - ({"mpx"} - listed_features(element)[0]))
    nodes = capabilities.findall("host/topology/cells/cell")
    cells = tuple(map(_cell, nodes))
    topology = _topology(element.find("topology"), len(cells) or 1)
    siblings = [each.get("siblings") for node in nodes for each in node.iterfind("cpus/cpu")]
    if any(siblings):
        smt: bool | None = any(map(several_cpus, filter(None, siblings)))
    else:
        smt = topology.threads > 1 if topology else None
    totals = {
        "VCPU": sum(len(cell.threads) for cell in cells),
        "MEMORY_MB": sum(cell.memory_mb for cell in cells),
    }
    return Machine(replace(cpu, smt=smt, topology=topology), totals if cells else {}, cells)


def host_model(domain: Element, expand: Expand) -> Cpu | None:
    """Describe the most that the hypervisor can give a guest, if it says."""
    mode = domain.find("cpu/mode[@name='host-model'][@supported='yes']")
    if mode is None or not mode.findtext("model"):
        return None
    cpu = read_cpu(mode, domain.findtext("arch"), expand)
    offered = confidential(domain)
    # libvirt lists SEV-SNP wherever SEV works. Only kvm_amd's parameters tell.
    notes = ("Whether SEV-SNP is on cannot be told from this. Run the agent on the host.",)
    cpu = replace(cpu, notes=notes) if "sev-snp" in offered else cpu
    return replace(cpu, confidential=offered - {"sev-snp"})


def confidential(domain: Element) -> frozenset[str]:
    """Return the kinds of memory encryption that domain capabilities offer."""
    kinds = domain.iterfind("features/launchSecurity[@supported='yes']/enum/value")
    found = {kind.text or "" for kind in kinds}
    for name in ("sev", "tdx"):
        if domain.find(f"features/{name}[@supported='yes']") is not None:
            found.add(name)
    if _whole(domain.findtext("features/sev[@supported='yes']/maxESGuests", "0")):
        found.add("sev-es")
    return frozenset(found & CONFIDENTIAL.keys())


def several_cpus(cpu_list: str) -> bool:
    """Whether a list such as `0,4` or `2-3` names more than one CPU."""
    return len(set(re.findall(r"\d+", cpu_list))) > 1


def _cell(node: Element) -> Cell:
    memory = node.find("memory")
    unit = "kib" if memory is None else memory.get("unit", "kib").lower()
    kib = _whole(node.findtext("memory", "0")) * _KIB_PER.get(unit, 0)
    pages = {_whole(p.get("size", "0")): _whole(p.text or "0") for p in node.iterfind("pages")}
    pages.pop(min(pages, default=0), None)  # The smallest is the ordinary page.
    cpus = node.findall("cpus/cpu")
    # Where libvirt describes some CPUs, one that it only numbers is offline.
    online = [cpu for cpu in cpus if cpu.get("siblings")] or cpus
    threads = (
        Thread(_whole(cpu.get("id", "0")), cpu.get("socket_id", ""), cpu.get("siblings", ""))
        for cpu in online
    )
    return Cell.of(_whole(node.get("id", "0")), threads, kib >> 10, pages)


def _topology(element: Element | None, cells: int) -> CpuTopology | None:
    if element is None:
        return None
    return CpuTopology(
        cells, *(_whole(element.get(n, "1")) for n in ("sockets", "cores", "threads"))
    )


def _whole(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,15}", text.strip()):
        raise Invalid(f"The XML has {quoted(text)} where a whole number belongs.")
    return int(text)
