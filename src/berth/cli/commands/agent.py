"""`berth agent`: keep a host's inventory, traits, cpu_info and NUMA layout current."""

import logging
import os
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from msgspec import Meta
from msgspec.structs import replace

from berth.agent.api import Api
from berth.agent.drivers import BUILT_IN, SAVED, load_drivers
from berth.agent.naming import novas_name
from berth.agent.reporter import AgentReport
from berth.agent.running import Agent, log
from berth.agent.settings import (
    AgentSettings,
    cpu_mode,
    cpu_set,
    listed,
    placement_options,
    with_nova_conf,
)
from berth.cli.demand import pairs
from berth.cli.flags import usage
from berth.cli.openstack_options import OsCloud
from berth.cli.options import Json, Token, Url
from berth.cli.render import output
from berth.client.address import find_server
from berth.files.nova_conf import NovaConf
from berth.integrations.openstack.credentials import (
    Credentials,
    SignInRefused,
    environment_names_a_cloud,
    from_cloud,
    from_section,
)
from berth.integrations.openstack.placement.client import Placement
from berth.model.errors import Invalid
from berth.model.names import check_class
from berth.model.numa import format_cpu_set
from berth.model.schema.agents import MAX_HEARTBEAT_SECONDS, Heartbeat
from berth.model.schema.specs import Amount, Name
from berth.model.validation import convert

_Ratio = Annotated[float, Meta(gt=0, le=1e6)]


def _option(name: str, metavar: str | None, text: str, **more: Any) -> Any:
    return typer.Option(name, metavar=metavar, help=text, show_default=False, **more)


def agent(
    url: Url = None,
    token: Token = None,
    keystone: Annotated[
        bool, _option("--keystone", None, "Sign in by nova.conf, OS_* variables or clouds.yaml.")
    ] = False,
    os_cloud: OsCloud = None,
    ca_file: Annotated[Path | None, _option("--ca-file", "FILE", "Certificates to trust.")] = None,
    name: Annotated[
        str | None, _option("--name", "NAME", "The host's name. Default: this machine's.")
    ] = None,
    once: Annotated[bool, _option("--once", None, "Report once, with no heartbeat.")] = False,
    dry_run: Annotated[bool, _option("--dry-run", None, "Show what would change.")] = False,
    retire: Annotated[
        bool, _option("--retire", None, "Tell Berth that this host has no agent any more.")
    ] = False,
    interval: Annotated[
        float,
        _option(
            "--interval",
            "SECONDS",
            "Between reports. Default: 30.",
            min=1,
            max=MAX_HEARTBEAT_SECONDS,
        ),
    ] = 30,
    driver: Annotated[
        list[str] | None,
        _option(
            "--driver",
            "NAME",
            "linux, libvirt, ironic, vmware, hyperv, xenapi, or another package's. Repeatable. "
            "Default: the one whose options are given, or linux.",
        ),
    ] = None,
    option: Annotated[
        list[str] | None, _option("--option", "KEY=VALUE", "For another package's driver.")
    ] = None,
    custom_traits: Annotated[
        bool, _option("--custom-traits", None, "Add CUSTOM_HW_CPU_ traits, such as x86-64 levels.")
    ] = False,
    numa: Annotated[bool, _option("--numa", None, "Report NUMA nodes as child providers.")] = False,
    dedicated_cpus: Annotated[
        str | None, _option("--dedicated-cpus", "CPUS", "Threads for pinned guests, such as 2-15.")
    ] = None,
    shared_cpus: Annotated[
        str | None, _option("--shared-cpus", "CPUS", "Threads for the other guests.")
    ] = None,
    resource_class: Annotated[
        str | None, _option("--resource-class", "CLASS", "Report one whole machine of this class.")
    ] = None,
    reserve: Annotated[
        list[str] | None, _option("--reserve", "CLASS=N", "Keep some back for the host.")
    ] = None,
    ratio: Annotated[list[str] | None, _option("--ratio", "CLASS=X", "Overcommit.")] = None,
    disk_path: Annotated[
        Path | None,
        _option("--disk-path", "DIR", "Its file system's size is DISK_GB.", exists=True),
    ] = None,
    beside_nova: Annotated[
        bool | None,
        _option(
            "--beside-nova/--standalone",
            None,
            "Report only the traits that nova-compute does not. "
            "Default: if --nova-conf is given, or Nova made the provider.",
        ),
    ] = None,
    nova_conf: Annotated[
        list[Path] | None, _option("--nova-conf", "FILE", "libvirt: take settings from here.")
    ] = None,
    connect: Annotated[
        str | None, _option("--connect", "URI", "libvirt: default qemu:///system.")
    ] = None,
    virt_type: Annotated[
        str | None, _option("--virt-type", "TYPE", "libvirt: default kvm if offered, else qemu.")
    ] = None,
    mode: Annotated[
        str | None,
        _option("--cpu-mode", "MODE", "libvirt: none, host-model, host-passthrough or custom."),
    ] = None,
    cpu_model: Annotated[
        list[str] | None, _option("--cpu-model", "NAMES", "libvirt: the models of mode custom.")
    ] = None,
    extra_flags: Annotated[
        list[str] | None, _option("--extra-flags", "FLAGS", "libvirt: such as pcid,-avx2.")
    ] = None,
    root: Annotated[
        Path | None, _option("--root", "DIR", "linux: where the host's /proc and /sys are.")
    ] = None,
    file: Annotated[
        Path | None, _option("--file", "FILE", "Read another machine's saved description.")
    ] = None,
    command: Annotated[
        str | None, _option("--command", "COMMAND", "Read that from a command's output.")
    ] = None,
    json: Json = False,
) -> None:
    """Register this host and keep its inventory and CPU traits current, in Berth or Placement.

    Runs until stopped, unless --once or --dry-run is given.
    """
    libvirt = bool(nova_conf or connect or virt_type or mode or cpu_model or extra_flags)
    saved = file is not None or command is not None
    drivers = _drivers(listed(driver or ()), libvirt=libvirt, saved=saved, linux=root is not None)
    if saved and name is None:
        raise typer.BadParameter("Give the --name of the host that is described.")
    if numa and resource_class:
        raise typer.BadParameter("A whole machine has no NUMA children. Leave out --numa.")
    if retire and dry_run:
        raise typer.BadParameter("--retire has no dry run.")
    if json and not (once or dry_run):
        raise typer.BadParameter("--json needs --once or --dry-run.")
    if option and BUILT_IN.keys() >= set(drivers):
        raise typer.BadParameter("--option is for another package's --driver, and none is named.")
    if resource_class:
        with usage("--resource-class"):
            check_class(resource_class, (), allow_new=True)
    with usage("--cpu-mode"):
        guest_mode = cpu_mode(mode)
    with usage("--dedicated-cpus"):
        dedicated = cpu_set(dedicated_cpus)
    with usage("--shared-cpus"):
        shared = cpu_set(shared_cpus)
    nova = NovaConf(nova_conf or ())
    settings = AgentSettings(
        name=socket.gethostname() if name is None else name,
        drivers=drivers,
        options=pairs("--option", option),
        custom_traits=custom_traits,
        numa=numa,
        resource_class=resource_class,
        reserved=_by_class("--reserve", reserve, Amount),
        ratios=_by_class("--ratio", ratio, _Ratio),
        disk_path=disk_path,
        beside_nova=True if nova_conf and beside_nova is None else beside_nova,
        dedicated_cpus=dedicated,
        shared_cpus=shared,
        connect=connect,
        virt_type=virt_type,
        cpu_mode=guest_mode,
        cpu_models=listed(cpu_model or ()),
        extra_flags=listed(extra_flags or ()),
        root=root or Path("/"),
        file=file,
        command=command,
    )
    settings = with_nova_conf(settings, nova)
    if both := format_cpu_set(settings.dedicated_cpus & settings.shared_cpus):
        raise typer.BadParameter(f"CPUs {both} are both dedicated and shared. Choose one set.")
    if name is None and (nova_conf or beside_nova):
        settings = replace(settings, name=novas_name(settings))
    with usage("--name"):
        name = convert(settings.name, Name)
    cloud = _cloud(os_cloud, nova, ca_file) if keystone or os_cloud else None
    with _stopping_for_good(), closing(_connect(url, token, cloud, ca_file)) as api:
        running = Agent(api, settings, [] if retire else load_drivers(settings))
        if retire:
            running.retire()
            output.say(f"Berth no longer expects heartbeats from {name}.")
        elif once or dry_run:
            _report_once(running, settings.name, dry_run, json)
        else:
            _serve(running, convert({"interval": interval}, Heartbeat).interval)


def _drivers(named: tuple[str, ...], *, libvirt: bool, saved: bool, linux: bool) -> tuple[str, ...]:
    """Refuse an option that none of the drivers would read: its absence would go unnoticed."""
    wanted = [
        (libvirt, ("libvirt",), "libvirt's options need --driver libvirt"),
        (saved, SAVED, f"--file and --command need a --driver among {', '.join(SAVED)}"),
        (linux, ("linux",), "--root needs --driver linux"),
    ]
    drivers = named or (next((names[0] for given, names, _ in wanted if given), "linux"),)
    for given, names, message in wanted:
        if given and set(names).isdisjoint(drivers):
            raise typer.BadParameter(f"{message}, but the driver is {', '.join(drivers)}.")
    return drivers


def _by_class(flag: str, texts: list[str] | None, kind: Any) -> dict[str, Any]:
    """Read CLASS=VALUE."""
    values = {}
    with usage(flag):
        for name, text in pairs(flag, texts).items():
            check_class(name, (), allow_new=True)
            values[name] = convert(text, kind, strict=False)
    return values


def _cloud(name: str | None, nova: NovaConf, ca_file: Path | None) -> Credentials:
    options = {} if name else placement_options(nova)
    if options.get("auth_url"):
        return from_section(options, ca_file)
    if not (name or environment_names_a_cloud()):
        raise Invalid(
            "--keystone needs OS_AUTH_URL, --os-cloud, or auth_url in nova.conf's [placement]."
        )
    return from_cloud(name, ca_file)


def _connect(
    url: str | None, token: str | None, cloud: Credentials | None, ca_file: Path | None
) -> Api:
    if cloud and url is None and not os.environ.get("BERTH_URL"):
        url = Placement.find(cloud)
    address = find_server(url, token)
    return Api(address.url, cloud or Credentials(address.token, ca_file))


@contextmanager
def _stopping_for_good() -> Iterator[None]:
    """The service unit does not restart the agent after a usage error, which spares the account."""
    try:
        yield
    except SignInRefused as error:
        output.problem("Error", str(error))
        raise typer.Exit(typer.BadParameter.exit_code) from None


def _report_once(running: Agent, name: str, dry_run: bool, json: bool) -> None:
    try:
        report = running.report(dry_run=dry_run)
    finally:
        if not json:
            _show(running.last)
    if json:
        output.print_json(report)
    elif not report.changes:
        output.say(f"{name} is up to date.")
    elif dry_run:
        output.note("This was a dry run: nothing was changed.")


def _show(report: AgentReport) -> None:
    for change in report.changes:
        output.say(f"{change.provider}: {change.change}")
    for warning in report.warnings:
        output.problem("Warning", warning)


class _LogLines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        output.note(f"{record.levelname.capitalize()}: {record.getMessage()}")


def _serve(running: Agent, interval: float) -> None:
    log.addHandler(_LogLines())
    log.setLevel(logging.INFO)
    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    running.run(interval, stop)
