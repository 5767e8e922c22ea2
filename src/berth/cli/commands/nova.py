"""`berth nova`."""

from typing import Annotated

import typer

from berth.cli.commands.groups import Group
from berth.cli.commands.nova_settings import configure
from berth.cli.openstack_options import NovaToken, OsCloud, credentials_for
from berth.cli.options import Json, Token, Url
from berth.cli.render import output
from berth.client import Client
from berth.client.client import path_of
from berth.integrations.openstack.compute import Nova
from berth.integrations.openstack.listing import read_listing
from berth.model.schema.nova import Synced
from berth.model.schema.views import GroupView

app = typer.Typer()
app.command()(configure)

_PROBLEMS = {
    "missing": "was not in it here, {verb} added",
    "extra": "was in it only here, {verb} taken out",
    "no provider": "has no provider here; start its nova-compute",
    "many nodes": "runs many nodes, which are left as they are; label each",
}


@app.command()
def sync(
    nova_url: Annotated[
        str | None,
        typer.Argument(metavar="[URL]", help="Nova's endpoint. Default: the cloud's."),
    ] = None,
    os_cloud: OsCloud = None,
    nova_token: NovaToken = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Report, and change nothing.")] = False,
    url: Url = None,
    token: Token = None,
    json: Json = False,
) -> None:
    """Copy aggregates and groups from a running Nova, whole or not at all.

    Reports aggregates that had drifted, and groups whose members already share a domain.
    """
    credentials = credentials_for(nova_url, nova_token, os_cloud)
    with Client(url, token) as client, Nova(credentials, nova_url) as nova:
        listing = read_listing(nova, dry_run=dry_run)
        synced = client.request("POST", "nova/sync", listing, into=Synced)
    if json:
        output.print_json(synced)
    else:
        _report(synced, dry_run)


@app.command()
def scope(
    group: Group,
    scope: Annotated[str, typer.Argument(metavar="SCOPE", help="Such as affinity_zone.")],
    url: Url = None,
    token: Token = None,
    json: Json = False,
) -> None:
    """Set the failure domain of one of Nova's groups. Its members stay where they are."""
    with Client(url, token) as client:
        path = path_of("nova/groups", group, "scope")
        changed = client.request("PUT", path, {"scope": scope}, into=GroupView)
    if json:
        output.print_json(changed)
        return
    output.say(f"Group {changed.name} now has the scope {scope}.")
    if changed.in_breach:
        output.say(f"Its members break that rule already: see `berth group show {changed.id}`.")


def _report(synced: Synced, dry_run: bool) -> None:
    output.say(
        f"{'Would copy' if dry_run else 'Copied'} {synced.aggregates:,} aggregate(s) and "
        f"{synced.groups:,} group(s). Nova has deleted {synced.groups_removed:,} that Berth had."
    )
    for warning in synced.warnings:
        output.problem("Warning", warning)
    verb = "would be" if dry_run else "now"
    output.say()
    output.table(
        ["Aggregate", "Host", "Drift"],
        [(d.aggregate, d.host, _PROBLEMS[d.problem].format(verb=verb)) for d in synced.drift],
        empty="No aggregate has drifted.",
    )
    output.say()
    output.table(
        ["Group", "Project", "Rule", "Domain", "Members"],
        [
            (
                group.name,
                group.project,
                f"{rule.policy}:{rule.scope}",
                domain.name or "(no label)",
                [member.name for member in domain.members],
            )
            for group in synced.crowded
            for rule in group.rules
            for domain in rule.domains or ()
            if domain.in_breach
        ],
        empty="Every group's rule holds.",
    )
