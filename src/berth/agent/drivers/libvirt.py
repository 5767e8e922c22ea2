"""Ask libvirt what this host's guests will get."""

import re
import threading
from collections.abc import Iterable
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

from msgspec.structs import replace

from berth.agent.drivers.sysfs import memory_encryption, pci_nodes
from berth.agent.settings import AgentSettings
from berth.agent.tree import ProviderTree, describe
from berth.cpu import libvirt_xml
from berth.cpu.description import Cpu
from berth.cpu.flags import X86, X86_64, split_extra_flags, vendor_name
from berth.cpu.guest import GuestSettings, Hypervisor, guest_cpu
from berth.cpu.models import Model, built_in_model, built_in_models
from berth.model.errors import Invalid, NotFound, Unavailable, did_you_mean, quoted

_SYSTEM = "qemu:///system"
_IN_PROCESS = "test:///default"  # Needs no daemon, and has the same CPU models.
_IMAGE_FOLDERS = (Path("/var/lib/libvirt/images"), Path("/"))
_USABLE = {"yes": True, "no": False}


class LibvirtDriver:
    def __init__(self, settings: AgentSettings) -> None:
        disk = settings.disk_path or next(path for path in _IMAGE_FOLDERS if path.is_dir())
        self._settings = replace(settings, disk_path=disk)
        self._guest = GuestSettings(
            settings.cpu_mode, settings.cpu_models, *split_extra_flags(settings.extra_flags)
        )
        self._libvirt = _library()
        self._local = not re.match(r"[^/]*//[^/]", settings.connect or _SYSTEM)  # No host is named.
        self.connection: Any = None

    def update_provider_tree(self, tree: ProviderTree) -> None:
        uri = self._settings.connect or _SYSTEM
        try:
            self.connection = self.connection or connect(uri)
            self._describe(tree)
        except self._libvirt.libvirtError as error:
            self.connection = None  # The daemon may have restarted.
            raise Unavailable(f"libvirt at {uri}: {error}") from None

    def _describe(self, tree: ProviderTree) -> None:
        connection = self.connection

        def expand(name: str) -> Model:
            return expand_model(connection, name)

        capabilities = libvirt_xml.parse(connection.getCapabilities())
        machine = libvirt_xml.host_machine(capabilities, expand)
        host = machine.cpu
        if host.arch in X86:
            self._check_flags(self._guest.added | self._guest.removed)
        domain = self._domain_capabilities(capabilities, host.arch)
        if domain is None:
            names = connection.getCPUModelNames(host.arch) if self._guest.models else []
            hypervisor = Hypervisor(host, None, None, dict.fromkeys(names))
        else:
            host = replace(host, confidential=self._switched_on(libvirt_xml.confidential(domain)))
            hypervisor = _hypervisor(host, libvirt_xml.host_model(domain, expand), domain)
        guest = guest_cpu(hypervisor, self._guest, expand)

        describe(tree, replace(machine, cpu=guest), self._settings)
        if host.features:  # As in Nova, cpu_info is the hardware's, whatever the mode.
            tree.cpu_info = host.info()
        tree.hypervisor_type = connection.getType()
        tree.hypervisor_version = connection.getVersion()
        if self._local:
            tree.pci_nodes = pci_nodes(self._settings.root)

    def _switched_on(self, offered: frozenset[str]) -> frozenset[str]:
        """libvirt lists SEV-SNP wherever SEV works, so that kind needs KVM's own word."""
        in_kvm = memory_encryption(self._settings.root) if self._local else None
        return offered - {"sev-snp"} if in_kvm is None else offered & in_kvm

    def _domain_capabilities(self, capabilities: Element, arch: str) -> Element | None:
        guests = [g for g in capabilities.iterfind("guest/arch") if g.get("name") == arch]
        kinds = {domain.get("type") for guest in guests for domain in guest.iterfind("domain")}
        kind = self._settings.virt_type or next((k for k in ("kvm", "qemu") if k in kinds), None)
        try:
            return libvirt_xml.parse(self.connection.getDomainCapabilities(None, arch, None, kind))
        except self._libvirt.libvirtError as error:
            if error.get_error_code() == self._libvirt.VIR_ERR_NO_SUPPORT:
                return None
            raise

    def _check_flags(self, flags: Iterable[str]) -> None:
        """A misspelt `-avx2` would otherwise leave the trait in place."""
        for flag in sorted(flags):
            try:
                self.connection.baselineCPU([_cpu_xml("qemu64", flag)], 0)
            except self._libvirt.libvirtError as error:
                if "feature" not in str(error).lower():
                    raise
                known = {name for model in built_in_models().values() for name in model.features}
                advice = did_you_mean(flag, sorted(known))
                raise Invalid(f"libvirt has no CPU flag {quoted(flag)}.{advice}") from None


def hostname(settings: AgentSettings) -> str:
    uri = settings.connect or _SYSTEM
    try:
        with closing(connect(uri)) as connection:
            return str(connection.getHostname())
    except _library().libvirtError as error:
        raise Unavailable(f"libvirt at {uri} cannot name the host: {error}") from None


def connect(uri: str) -> Any:
    if "/embed" in uri:
        _start_event_loop()
    return _library().open(uri)


def expand_model(connection: Any, name: str) -> Model:
    """Send the model alone: with a vendor or disabled features, libvirt answers wrongly."""
    flags = _library().VIR_CONNECT_BASELINE_CPU_EXPAND_FEATURES
    cpu = libvirt_xml.parse(connection.baselineCPU([_cpu_xml(name)], flags))
    # The answer names no vendor unless the question did.
    known = built_in_models().get(name)
    vendor = vendor_name(cpu.findtext("vendor", "")) or (known.vendor if known else None)
    return Model(name, vendor, libvirt_xml.listed_features(cpu)[0])


def expand_anywhere(name: str) -> Model:
    """Expand a model from Berth's table or, for a newer one, with this machine's libvirt."""
    try:
        return built_in_model(name)
    except NotFound:
        with suppress(Invalid):
            libvirt = _library()
            with suppress(libvirt.libvirtError), closing(connect(_IN_PROCESS)) as connection:
                return expand_model(connection, name)
        raise


def _hypervisor(host: Cpu, offered: Cpu | None, domain: Element) -> Hypervisor:
    modes = domain.findall("cpu/mode[@supported='yes']")
    models = domain.iterfind("cpu/mode[@name='custom']/model")
    return Hypervisor(
        host,
        offered,
        frozenset(mode.get("name", "") for mode in modes),
        {model.text or "": _USABLE.get(model.get("usable", "")) for model in models},
    )


def _cpu_xml(model: str, *features: str) -> str:
    cpu = Element("cpu")
    SubElement(cpu, "arch").text = X86_64
    SubElement(cpu, "model").text = model
    for name in features:
        SubElement(cpu, "feature", name=name)
    return tostring(cpu, encoding="unicode")


@cache
def _library() -> ModuleType:
    try:
        import libvirt
    except ImportError:
        raise Invalid(
            "The libvirt driver needs libvirt-python. Install Berth with its `libvirt` extra."
        ) from None
    # Each error is raised as well, so the library need not print it.
    libvirt.registerErrorHandler(lambda *_: None, None)
    module: ModuleType = libvirt
    return module


@cache
def _start_event_loop() -> None:
    """The embedded QEMU driver opens only in a process that runs libvirt's event loop."""
    libvirt = _library()
    libvirt.virEventRegisterDefaultImpl()

    def run() -> None:
        while True:
            libvirt.virEventRunDefaultImpl()

    threading.Thread(target=run, name="libvirt-events", daemon=True).start()
