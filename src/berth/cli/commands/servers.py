"""`berth server` and `berth explain`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated

import msgspec
import typer

from berth.cli import demand
from berth.cli.commands.decisions import show_outcome
from berth.cli.commands.queries import explain_query
from berth.cli.flags import WrongUsage, usage, with_option_sets
from berth.cli.main import NO_ROOM
from berth.cli.options import Json, Token, Url
from berth.cli.render import output
from berth.cli.render.lists import Form, ListTable, fetched
from berth.cli.render.numa import show_cells, show_tuning
from berth.cli.target import Target
from berth.client import Client
from berth.client.client import checked_key, every, path_of
from berth.model.errors import NoValidHost
from berth.model.schema.numa import LibvirtTuning
from berth.model.schema.views import GroupView, ServerView

app = typer.Typer()

Server = Annotated[str, typer.Argument(metavar="SERVER", help="A name or an id.")]
Groups = Annotated[list[str], typer.Argument(metavar="GROUP", help="Names or ids.")]


@app.command()
@with_option_sets
def place(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Several are NAME-1, NAME-2, ...")],
    *,
    needs: demand.RequestOptions,
    count: demand.Count = 1,
    metadata: Annotated[
        list[str] | None,
        typer.Option("--metadata", "-m", metavar="KEY=VALUE", help="Kept with the server."),
    ] = None,
    idempotency_key: Annotated[
        str | None,
        typer.Option("--idempotency-key", metavar="KEY", help="A repeat with this key books once."),
    ] = None,
    url: Url = None,
    token: Token = None,
    json: Json = False,
) -> None:
    """Pick hosts and book them. Exits with 3 if there is no room."""
    request = needs.request(name, count=count, metadata=demand.pairs("--metadata", metadata))
    if idempotency_key is not None:
        with usage("--idempotency-key"):
            checked_key(idempotency_key)
    with Client(url, token) as client, _refusal_as_json(json), output.progress("Placing"):
        servers = client.place(request, idempotency_key=idempotency_key)
    if json:
        output.print_json({"servers": servers})
    else:
        server_table(servers).show()


@with_option_sets
def explain(
    name: Annotated[
        str,
        typer.Argument(
            metavar="NAME|QUERY",
            help="What to call it. Or a Placement query string, or a log line that holds one.",
        ),
    ] = "server",
    *,
    needs: demand.RequestOptions,
    count: demand.Count = 1,
    project: Annotated[
        str | None,
        typer.Option(
            "--project", metavar="PROJECT", help="Ask as this project, with its groups and flavors."
        ),
    ] = None,
    target: Target,
    json: Json = False,
) -> None:
    """Say where servers would go and why, and book nothing. Exits with 3 if there is no room."""
    if "=" in name and ("resources" in name or not needs.sized):
        if needs.given or count != 1 or project is not None or target.offline:
            raise WrongUsage("A query string is a whole request. Drop the other options.")
        explain_query(name, target.url, target.token, json)
        return
    request = needs.request(name, count=count)
    with target.connect() as client, output.progress("Deciding"):
        decision = client.explain(request, project=project)
    if json:
        output.print_json(decision)
    else:
        show_outcome(decision)
    if decision.refusal is not None:
        raise typer.Exit(NO_ROOM)


@app.command("list")
@with_option_sets
def list_servers(
    host: Annotated[
        str | None, typer.Option("--host", metavar="HOST", help="Only those on this host.")
    ] = None,
    group: Annotated[
        str | None, typer.Option("--group", "-g", metavar="GROUP", help="Only its members.")
    ] = None,
    flagged: Annotated[
        bool, typer.Option("--flagged", help="Only those whose host lost a trait they need.")
    ] = False,
    url: Url = None,
    token: Token = None,
    *,
    form: Form,
) -> None:
    """List servers, oldest first."""
    with Client(url, token) as client:
        servers = fetched(client.servers(host=host, group=group, flagged=flagged))
    form.show("servers", servers, server_table(servers, in_full=form.csv))


@app.command()
def show(
    server: Server,
    libvirt: Annotated[
        bool, typer.Option("--libvirt", help="Print its pins as elements of a libvirt domain.")
    ] = False,
    url: Url = None,
    token: Token = None,
    json: Json = False,
) -> None:
    """Show a server and what it has booked."""
    with Client(url, token) as client:
        if libvirt:
            tuning = client.request(
                "GET", path_of("servers", server, "libvirt"), into=LibvirtTuning
            )
            show_tuning(tuning, json)
            return
        found = client.server(server)
    if json:
        output.print_json(found)
        return
    output.details(
        {
            "Name": found.name,
            "Id": found.id,
            "Host": found.host,
            "Power": _power(found),
            "Lost traits": found.lost_traits,
            "CPU traits": found.cpu_traits,
            "Project": found.project,
            "Origin": found.origin,
            "Flavor": found.flavor,
            "Groups" if found.groups[1:] else "Group": found.groups,
            "Partition": found.partition,
            "Metadata": found.metadata,
            "Created": found.created_at,
        }
    )
    output.say()
    output.table(["Provider", "Booked"], found.allocations.items())
    show_cells(found.numa)


@app.command()
def move(
    server: Server,
    host: Annotated[
        str | None, typer.Option("--host", metavar="HOST", help="Default: the best other host.")
    ] = None,
    cold: Annotated[
        bool, typer.Option("--cold", help="It will be restarted, so a lesser CPU will do.")
    ] = False,
    url: Url = None,
    token: Token = None,
    json: Json = False,
) -> None:
    """Move a server's booking. The machine itself is yours to move."""
    with Client(url, token) as client, _refusal_as_json(json):
        before = client.server(server)
        moved = client.move(before.id, host=host, cold=cold)
    if json:
        output.print_json(moved)
    else:
        output.say(f"Moved {moved.name} from {before.host} to {moved.host}.")


@app.command()
def join(
    server: Server,
    groups: Groups,
    partition: demand.Partition = None,
    url: Url = None,
    token: Token = None,
) -> None:
    """Add a server to groups. It stays where it is, even if that breaks a rule."""
    with Client(url, token) as client:
        for group in _groups_named(client, client.server(server), groups):
            joined = client.join(server, group, partition=partition)
            now = client.group(group)
            output.say(f"{joined.name} is in {now.name}.")
            if now.in_breach:
                output.note(f"{now.name} is in breach. `berth plan repair` finds moves to mend it.")


@app.command()
def leave(server: Server, groups: Groups, url: Url = None, token: Token = None) -> None:
    """Take a server out of groups."""
    with Client(url, token) as client:
        for group in _groups_named(client, client.server(server), groups):
            output.say(f"{client.leave(server, group).name} is out of {client.group(group).name}.")


def _groups_named(client: Client, server: ServerView, references: list[str]) -> list[str]:
    """Ids, the server's own project first. So a typo in the last name changes nothing."""
    own = {g.name: g.id for g in every(client, "groups", GroupView, project=server.project)}
    return [own.get(reference) or client.group(reference).id for reference in references]


@app.command()
def delete(
    servers: Annotated[list[str], typer.Argument(metavar="SERVER", help="Names or ids.")],
    url: Url = None,
    token: Token = None,
) -> None:
    """Free what servers have booked."""
    with Client(url, token) as client:
        # Every name is looked up first, so that a typo in the last changes nothing.
        for id_, name in {found.id: found.name for found in map(client.server, servers)}.items():
            client.delete(id_)
            output.say(f"Deleted {name}.")


def server_table(servers: Sequence[ServerView], *, in_full: bool = False) -> ListTable:
    shared = not in_full and len({server.project for server in servers}) == 1
    optional = (
        "Lost traits",
        "Flavor",
        "Group",
        "Partition",
        "Project",
        "Booked",
        "Groups",
        "Power",
    )
    return ListTable(
        ["Name", "Host", *optional[:5], "Id", *optional[5:]],
        [
            (
                s.name,
                s.host,
                s.lost_traits,
                s.flavor,
                s.group,
                s.partition,
                None if shared else s.project,
                s.id,
                _booked(s) if in_full else None,
                s.groups if s.groups[1:] else None,
                _power(s),
            )
            for s in servers
        ],
        empty="No servers.",
        optional=optional,
    )


def _power(server: ServerView) -> str | None:
    return None if server.power == "running" else server.power


def _booked(server: ServerView) -> Counter[str]:
    return sum(map(Counter, server.allocations.values()), Counter())


@contextmanager
def _refusal_as_json(wanted: bool) -> Iterator[None]:
    """A script that asked for JSON gets the refusal's fields too, as the API gives them."""
    try:
        yield
    except NoValidHost as error:
        if wanted:
            fields = msgspec.to_builtins(error.refusal)
            output.print_json({"error": {"code": error.code, **fields, "decision": error.decision}})
        raise
