"""`berth host`."""

from collections import Counter
from typing import Annotated

import typer
from rich.text import Text

from berth.cli.commands.servers import server_table
from berth.cli.demand import Labels, Traits, pairs
from berth.cli.flags import from_flags, with_option_sets
from berth.cli.options import Json, Token, Url
from berth.cli.render import output
from berth.cli.render.lists import Form, ListTable, fetched
from berth.cli.render.numa import show_nodes
from berth.cli.render.usage import USE_HEADERS, use_row, used_of
from berth.client import Client
from berth.files.fleet_table import as_table
from berth.model.records import Inventory
from berth.model.schema.specs import DisableSpec
from berth.model.schema.views import HostView, InventoryView

app = typer.Typer()

Host = Annotated[str, typer.Argument(metavar="HOST", help="A name or an id.")]
Hosts = Annotated[list[str], typer.Argument(metavar="HOST", help="Names or ids.")]

_RESOURCE_COLUMNS = 3


@app.command("list")
@with_option_sets
def list_hosts(
    label: Labels = None,
    trait: Traits = None,
    disabled: Annotated[bool, typer.Option("--disabled", help="Only disabled hosts.")] = False,
    url: Url = None,
    token: Token = None,
    *,
    form: Form,
) -> None:
    """List hosts, and how much of each is used.

    --trait '!A' lists those that lack the trait A. With --csv a row is a provider, and
    `berth fleet apply` reads the result.
    """
    labels = pairs("--label", label)
    with Client(url, token) as client:
        hosts = fetched(client.hosts(labels=labels, traits=trait or (), disabled=disabled))
    if form.csv:
        output.print_csv(*as_table(hosts))
        return
    offered = Counter(name for host in hosts for name in host.resources)
    commonest = [name for name, _ in offered.most_common(_RESOURCE_COLUMNS)]
    columns = sorted(commonest, key=lambda name: (name != "VCPU", name != "MEMORY_MB", name))
    rows = []
    for host in hosts:
        rest = {name: used_of(use) for name, use in host.resources.items() if name not in columns}
        uses = [used_of(host.resources.get(name)) for name in columns]
        rows.append([host.name, _state(host), host.servers, *uses, rest, host.labels])
    headers = [f">{name}" for name in columns]
    last = ("Other", "Labels")
    filtered = labels or trait or disabled
    empty = "No host matches." if filtered else "No hosts. Add some with `berth fleet apply`."
    table = ListTable(["Name", "State", "Servers", *headers, *last], rows, empty, optional=last)
    form.show("hosts", hosts, table)


@app.command()
def show(host: Host, url: Url = None, token: Token = None, json: Json = False) -> None:
    """Show a host's providers and servers."""
    with Client(url, token) as client:
        found = client.host(host)
        if json:
            output.print_json(found)
            return
        servers = list(client.servers(host=found.id))
    output.details(
        {
            "Name": found.name,
            "Id": found.id,
            "Number": str(found.number),
            "State": _state(found),
            "Marked down" if found.forced_down else "Silent since": found.silent_since,
            "Reason": found.disabled_reason,
            "Labels": found.labels,
            "Traits": found.traits,
            **{f"Traits of {child.name}": child.traits for child in found.providers[1:]},
        }
    )
    rows = [
        (provider.name, *use_row(name, inventory), _terms(inventory))
        for provider in found.providers
        for name, inventory in provider.resources.items()
    ]
    if rows:
        output.say()
        output.table(["Provider", *USE_HEADERS, "Terms"], rows, optional=("Terms",))
    show_nodes(found.numa)
    if servers:
        output.say()
        server_table(servers).show()


@app.command()
def enable(hosts: Hosts, url: Url = None, token: Token = None) -> None:
    """Let hosts take new servers again."""
    with Client(url, token) as client:
        for host in _all_found(client, hosts):
            output.say(f"Enabled {client.enable_host(host.id).name}.")


@app.command()
def disable(
    hosts: Hosts,
    reason: Annotated[
        str | None, typer.Option("--reason", metavar="TEXT", help="Shown with the host.")
    ] = None,
    url: Url = None,
    token: Token = None,
) -> None:
    """Stop new bookings on hosts. Their servers stay."""
    from_flags(DisableSpec, reason=reason)
    with Client(url, token) as client:
        for host in _all_found(client, hosts):
            client.disable_host(host.id, reason=reason)
            staying = f" Servers that stay on it: {host.servers:,}." if host.servers else ""
            output.say(f"Disabled {host.name}.{staying}")


@app.command()
def down(hosts: Hosts, url: Url = None, token: Token = None) -> None:
    """Mark hosts dead, so that `plan evacuate` can restart their servers elsewhere."""
    with Client(url, token) as client:
        for host in _all_found(client, hosts):
            client.mark_down(host.id)
            stranded = f" Servers to evacuate: {host.servers:,}." if host.servers else ""
            output.say(f"Marked {host.name} down.{stranded}")


@app.command()
def up(hosts: Hosts, url: Url = None, token: Token = None) -> None:
    """Mark hosts alive again."""
    with Client(url, token) as client:
        for host in _all_found(client, hosts):
            output.say(f"Marked {client.mark_up(host.id).name} up.")


@app.command()
def delete(hosts: Hosts, url: Url = None, token: Token = None) -> None:
    """Delete hosts that hold no servers."""
    with Client(url, token) as client:
        # Those in use go first, so that their refusal comes before any change.
        for host in sorted(_all_found(client, hosts), key=lambda host: not host.servers):
            client.delete_host(host.id)
            output.say(f"Deleted {host.name}.")


def _all_found(client: Client, references: list[str]) -> list[HostView]:
    """Look every name up first, so that a typo in the last changes nothing."""
    return list({host.id: host for host in map(client.host, references)}.values())


def _state(host: HostView) -> Text:
    if host.state == "down":
        return output.styled("down" if host.enabled else "down, disabled", "red")
    return output.styled("enabled", "") if host.enabled else output.styled("disabled", "red")


def _terms(inventory: InventoryView) -> list[str]:
    units = Inventory(1, 0, inventory.min_unit, inventory.max_unit, inventory.step_size).units()
    terms = {
        f"{inventory.total:,} in all": inventory.total != inventory.capacity,
        f"{inventory.reserved:,} reserved": inventory.reserved > 0,
        f"ratio {inventory.allocation_ratio:g}": inventory.allocation_ratio != 1,
        f"given out {units}": units != "",
    }
    return [words for words, applies in terms.items() if applies]
