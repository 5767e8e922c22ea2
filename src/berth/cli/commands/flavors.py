"""`berth flavor`."""

from typing import Annotated

import typer

from berth.cli import demand
from berth.cli.flags import with_option_sets
from berth.cli.options import Json, Token, Url
from berth.cli.render import output
from berth.cli.render.lists import Form, ListTable, fetched
from berth.client import Client
from berth.model.schema.agents import TraitRewrites
from berth.model.schema.views import FlavorView

app = typer.Typer()

Flavor = Annotated[str, typer.Argument(metavar="FLAVOR", help="A name or an id.")]


@app.command("list")
@with_option_sets
def list_flavors(url: Url = None, token: Token = None, *, form: Form) -> None:
    """List flavors."""
    with Client(url, token) as client:
        flavors = fetched(client.flavors())
    table = ListTable(
        ["Name", "Resources", "Parts", "Traits", "Labels"],
        [(f.name, f.resources, _parts(f), f.traits, f.labels) for f in flavors],
        empty="No flavors. Add one with `berth flavor create`.",
        optional=("Parts", "Traits", "Labels"),
    )
    form.show("flavors", flavors, table)


@app.command()
def show(flavor: Flavor, url: Url = None, token: Token = None, json: Json = False) -> None:
    """Show what a flavor asks for."""
    with Client(url, token) as client:
        _show(client.flavor(flavor), json)


@app.command()
@with_option_sets
def create(
    name: Annotated[str, typer.Argument(metavar="NAME")],
    needs: demand.FlavorOptions,
    url: Url = None,
    token: Token = None,
    json: Json = False,
) -> None:
    """Give a request a name. To change one later, apply a fleet file."""
    spec = needs.flavor_spec(name)
    with Client(url, token) as client:
        _show(client.create_flavor(spec), json)


@app.command()
def delete(flavor: Flavor, url: Url = None, token: Token = None) -> None:
    """Delete a flavor. Servers made from it keep what they have."""
    with Client(url, token) as client:
        client.delete_flavor(flavor)
    output.say(f"Deleted {flavor}.")


@app.command("to-traits")
def to_traits(
    flavors: Annotated[
        list[str] | None, typer.Argument(metavar="FLAVOR", help="Default: all.")
    ] = None,
    apply: Annotated[bool, typer.Option("--apply", help="Make the change.")] = False,
    url: Url = None,
    token: Token = None,
    json: Json = False,
) -> None:
    """Preview rewriting tests on capabilities:cpu_info:features to traits."""
    with Client(url, token) as client:
        spec = {"flavors": flavors or [], "apply": apply}
        found = client.request("POST", "trait-rewrites", spec, into=TraitRewrites)
    if json:
        output.print_json(found)
        return
    output.table(
        ["Flavor", "Test", "Traits", "Still tested", "Hosts", "Skipped, as"],
        [
            (
                each.flavor,
                each.test,
                each.traits,
                each.remaining_test,
                f"{each.hosts_before:,} -> {each.hosts_after:,}",
                each.skipped_because,
            )
            for each in found.rewrites
        ],
        empty="No flavor tests cpu_info:features.",
        optional=("Still tested", "Skipped, as"),
    )
    if count := sum(each.skipped_because is None for each in found.rewrites):
        preview = f"Flavors to rewrite: {count:,}. Add --apply to do so."
        output.note(f"Flavors rewritten: {count:,}." if found.applied else preview)


def _show(flavor: FlavorView, json: bool) -> None:
    if json:
        output.print_json(flavor)
        return
    output.details(
        {
            "Name": flavor.name,
            "Id": flavor.id,
            "Resources": flavor.resources,
            "Parts": _parts(flavor),
            "Traits": flavor.traits,
            "Labels": flavor.labels,
            "Capabilities": flavor.capabilities,
            "Preferred traits": flavor.prefer and flavor.prefer.traits,
            "Preferred labels": flavor.prefer and flavor.prefer.labels,
            "Specs": flavor.specs,
        }
    )
    for reason in flavor.unverified:
        output.say(f"Not checked: {reason}")


def _parts(flavor: FlavorView) -> str:
    parts = (" ".join([output.plain(part.resources), *part.traits]) for part in flavor.parts)
    sharing = " (may share a provider)" * (len(flavor.parts) > 1 and not flavor.isolate)
    return " + ".join(parts) + sharing
