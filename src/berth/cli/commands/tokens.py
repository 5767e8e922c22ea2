"""`berth token`."""

from typing import Annotated

import typer

from berth.cli.flags import from_flags, with_option_sets
from berth.cli.options import Json, Token, Url
from berth.cli.render import output
from berth.cli.render.lists import Form, ListTable, fetched
from berth.client import Client
from berth.model.records import Role
from berth.model.schema.specs import TokenSpec

app = typer.Typer()


@app.command("list")
@with_option_sets
def list_tokens(url: Url = None, token: Token = None, *, form: Form) -> None:
    """List tokens, without their secrets."""
    with Client(url, token) as client:
        tokens = fetched(client.tokens())
    table = ListTable(
        ["Name", "Project", "Role", "Created", "Id"],
        [(found.name, found.project, found.role, found.created_at, found.id) for found in tokens],
        empty="No tokens.",
    )
    form.show("tokens", tokens, table)


@app.command()
def create(
    name: Annotated[str, typer.Argument(metavar="NAME", help="What the token is for.")],
    project: Annotated[
        str, typer.Option("--project", metavar="PROJECT", help="Who owns what the token books.")
    ],
    role: Annotated[Role, typer.Option("--role", help="What the token may do.")] = "member",
    url: Url = None,
    token: Token = None,
    json: Json = False,
) -> None:
    """Create a token and print its secret, alone on standard output."""
    from_flags(TokenSpec, name=name, project=project)
    with Client(url, token) as client:
        made = client.create_token(name, project=project, role=role)
    if json:
        output.print_json(made)
        return
    output.note(f"Token {made.name}: {made.role} of project {made.project}. It is shown only once.")
    output.say(made.secret or "")


@app.command()
def revoke(
    name: Annotated[str, typer.Argument(metavar="TOKEN", help="A name or an id.")],
    url: Url = None,
    token: Token = None,
) -> None:
    """Make a token stop working at once."""
    with Client(url, token) as client:
        client.revoke_token(name)
    output.say(f"Revoked {name}.")
