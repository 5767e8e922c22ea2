"""`berth report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from msgspec.structs import asdict

from berth.cli.flags import WrongUsage, from_flags, with_option_sets
from berth.cli.opennebula_options import AuthFile
from berth.cli.openstack_options import NovaConf
from berth.cli.options import Json
from berth.cli.render import output
from berth.cli.render.report_output import report_page, show_report
from berth.cli.target import Target
from berth.files.writing import check_writable, write_file
from berth.model.schema.report import FleetReport, ReportQuery

if TYPE_CHECKING:
    from berth.fleet.fleet import Fleet

_SPARE_SECONDS = 300


@with_option_sets
def report(
    os_cloud: Annotated[
        str | None,
        typer.Option(
            "--os-cloud", metavar="NAME", help="Read this cloud of clouds.yaml, with no server."
        ),
    ] = None,
    openstack: Annotated[
        bool, typer.Option("--openstack", help="Read the cloud of the OS_* variables instead.")
    ] = False,
    nova_conf: NovaConf = None,
    opennebula_url: Annotated[
        str | None,
        typer.Option(
            "--opennebula-url", metavar="URL", help="Read the OpenNebula at this XML-RPC address."
        ),
    ] = None,
    opennebula_auth_file: AuthFile = None,
    scope: Annotated[
        str | None,
        typer.Option(
            "--scope", metavar="LABEL", help="The label of racks. Default: affinity_zone, or rack."
        ),
    ] = None,
    time_limit: Annotated[
        float | None,
        typer.Option("--time-limit", metavar="SECONDS", help="For trying losses. Default: 30."),
    ] = None,
    html: Annotated[
        Path | None,
        typer.Option("--html", metavar="FILE", help="Write a page that needs no other file."),
    ] = None,
    json: Json = False,
    *,
    target: Target,
) -> None:
    """Find what is at risk or wasted in a fleet, and say how to mend it. Changes nothing."""
    query = from_flags(ReportQuery, scope=scope, time_limit=time_limit)
    if html:
        check_writable(html, [*(target.fleet or ()), *(nova_conf or ())])
    if opennebula_url:
        if target != Target() or os_cloud or openstack or nova_conf:
            raise WrongUsage("An OpenNebula is read directly, so name no other cloud or fleet.")
        found = _of_opennebula(opennebula_url, opennebula_auth_file, query)
    elif opennebula_auth_file:
        raise WrongUsage("--opennebula-auth-file goes with --opennebula-url.")
    elif os_cloud or openstack:
        if target != Target():
            raise WrongUsage("A cloud is read directly, so give no --url, --token or --fleet.")
        found = _of_cloud(os_cloud, nova_conf, query)
    elif nova_conf:
        raise WrongUsage("--nova-conf goes with --os-cloud. For a server: `berth nova configure`.")
    else:
        with (
            target.connect(query.time_limit + _SPARE_SECONDS) as client,
            output.progress("Looking"),
        ):
            found = client.request("GET", "report", params=asdict(query), into=FleetReport)
    if html:
        write_file(html, report_page(found).encode())
        output.note(f"Wrote {html}.")
    if json:
        output.print_json(found)
    elif not html:
        show_report(found)


def _of_cloud(name: str | None, nova_conf: list[Path] | None, query: ReportQuery) -> FleetReport:
    from berth.files.nova_settings import read_nova_settings
    from berth.integrations.openstack.cloud import OpenStackCloud
    from berth.integrations.openstack.credentials import from_cloud
    from berth.integrations.openstack.source import read_fleet
    from berth.model.nova_settings import NovaSettings

    settings = read_nova_settings(nova_conf) if nova_conf else NovaSettings()
    with output.progress("Reading the cloud"), OpenStackCloud(from_cloud(name)) as cloud:
        fleet, warnings = read_fleet(cloud, settings)
    return _of_fleet(fleet, warnings, query)


def _of_opennebula(url: str, auth_file: Path | None, query: ReportQuery) -> FleetReport:
    from berth.integrations.opennebula.source import read_fleet
    from berth.integrations.opennebula.xml.rpc import Frontend

    with output.progress("Reading the cloud"):
        fleet, warnings = read_fleet(Frontend(url, auth_file))
    return _of_fleet(fleet, warnings, query)


def _of_fleet(fleet: "Fleet", warnings: tuple[str, ...], query: ReportQuery) -> FleetReport:
    from berth.planner.deadline import Deadline
    from berth.planner.report.survey import report

    for warning in warnings:
        output.problem("Warning", warning)
    with output.progress("Looking"):
        return report(fleet, query, Deadline(query.time_limit))
