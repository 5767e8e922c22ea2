"""What the agent was asked to do, and the part of that which nova.conf can say."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, get_args

from msgspec import Struct
from msgspec.structs import replace

from berth.cpu.guest import Mode
from berth.files.nova_conf import NovaConf
from berth.model.errors import Invalid, at, did_you_mean, quoted
from berth.model.numa import parse_cpu_set, parse_page_size

# keystoneauth takes these from the service's own section, whatever its `auth_section`.
_SESSION_OPTIONS = (
    *("cafile", "certfile", "keyfile", "insecure", "timeout"),
    *("endpoint_override", "region_name", "valid_interfaces", "interface"),
)


class AgentSettings(Struct, frozen=True, kw_only=True):
    """One field per option of `berth agent`. `options` are for drivers from other packages."""

    name: str
    drivers: tuple[str, ...] = ("linux",)
    options: Mapping[str, str] = {}

    custom_traits: bool = False
    numa: bool = False
    resource_class: str | None = None
    reserved: Mapping[str, int] = {}
    ratios: Mapping[str, float] = {}
    disk_path: Path | None = None
    beside_nova: bool | None = None

    dedicated_cpus: frozenset[int] = frozenset()
    shared_cpus: frozenset[int] = frozenset()
    reserved_pages: Mapping[tuple[int, int], int] = {}  # By node and size in KiB, from nova.conf.

    connect: str | None = None
    virt_type: str | None = None
    cpu_mode: Mode | None = None
    cpu_models: tuple[str, ...] = ()
    extra_flags: tuple[str, ...] = ()

    root: Path = Path("/")
    file: Path | None = None
    command: str | None = None


def with_nova_conf(settings: AgentSettings, nova: NovaConf) -> AgentSettings:
    """Fill in what the command line left open."""

    def libvirt(name: str) -> str:
        return nova.get("libvirt", name) or ""

    found: dict[str, Any] = {
        "connect": libvirt("connection_uri"),
        "virt_type": libvirt("virt_type"),
        "extra_flags": listed([libvirt("cpu_model_extra_flags")]),
        "dedicated_cpus": _cpus_in(nova, "compute", "cpu_dedicated_set"),
        "shared_cpus": _cpus_in(nova, "DEFAULT", "vcpu_pin_set")
        or _cpus_in(nova, "compute", "cpu_shared_set"),
        "reserved_pages": dict(map(_reserved_pages, nova.every("DEFAULT", "reserved_huge_pages"))),
    }
    if not (settings.cpu_mode or settings.cpu_models):
        found["cpu_mode"] = cpu_mode(libvirt("cpu_mode"))
    if settings.cpu_mode in (None, "custom"):
        found["cpu_models"] = listed([libvirt("cpu_models") or libvirt("cpu_model")])
    return replace(settings, **{k: v for k, v in found.items() if v and not getattr(settings, k)})


def placement_options(nova: NovaConf) -> dict[str, str]:
    """[placement], with the options of the plug-in from its `auth_section` if it names one."""
    options = nova.section("placement")
    if not (elsewhere := options.get("auth_section")):
        return options
    of_plugin = {k: v for k, v in nova.section(elsewhere).items() if k not in _SESSION_OPTIONS}
    return {k: v for k, v in options.items() if k in _SESSION_OPTIONS} | of_plugin


def cpu_set(text: str | None) -> frozenset[int]:
    try:
        return frozenset(parse_cpu_set(text or ""))
    except ValueError as error:
        raise Invalid(f"{quoted(text or '')} is not a set of CPUs. {error}") from None


def _cpus_in(nova: NovaConf, section: str, name: str) -> frozenset[int]:
    with at(f"nova.conf: [{section}] {name}"):
        return cpu_set(nova.get(section, name))


def _reserved_pages(text: str) -> tuple[tuple[int, int], int]:
    fields = dict(item.partition(":")[::2] for item in text.replace(" ", "").split(","))
    try:
        return (int(fields["node"]), parse_page_size(fields["size"])), abs(int(fields["count"]))
    except (KeyError, ValueError):
        example = "Write it as node:0,size:2048,count:64."
        raise Invalid(
            f"nova.conf: reserved_huge_pages cannot be {quoted(text)}. {example}"
        ) from None


def cpu_mode(text: str | None) -> Mode | None:
    modes: tuple[Mode, ...] = get_args(Mode)
    mode = next((mode for mode in modes if mode == (text or "").lower()), None)
    if text and mode is None:
        advice = did_you_mean(text, modes) or f" Choose from {', '.join(modes)}."
        raise Invalid(f"Unknown CPU mode {quoted(text)}.{advice}")
    return mode


def listed(values: Iterable[str]) -> tuple[str, ...]:
    """Flatten values that may each hold several names, separated by commas or spaces."""
    return tuple(",".join(values).replace(",", " ").split())
