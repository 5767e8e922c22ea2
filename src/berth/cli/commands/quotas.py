"""`berth quota`."""

from typing import Annotated

import typer

from berth.cli.demand import pairs
from berth.cli.flags import usage, with_option_sets
from berth.cli.options import Json, Token, Url
from berth.cli.render import output
from berth.cli.render.lists import Form, ListTable, fetched
from berth.client import Client
from berth.client.client import every, path_of
from berth.model.schema.tenancy import QuotaSpec, QuotaView
from berth.model.validation import convert

app = typer.Typer()

Project = Annotated[str, typer.Argument(metavar="PROJECT")]
_LIMITS = "CLASS=LIMIT..."
_NO_LIMIT = ("unlimited", "-1")  # OpenStack's commands take -1.
_COLUMNS = ["Resource", ">Used", ">Limit"]


@app.command("list")
@with_option_sets
def list_quotas(url: Url = None, token: Token = None, *, form: Form) -> None:
    """List the projects that have a quota."""
    with Client(url, token) as client:
        quotas = fetched(every(client, "quotas", QuotaView))
    rows = [
        (quota.project, name, quota.used.get(name, 0), limit)
        for quota in quotas
        for name, limit in quota.limits.items()
    ]
    form.show("quotas", quotas, ListTable(["Project", *_COLUMNS], rows, empty="No quotas."))


@app.command()
def show(project: Project, url: Url = None, token: Token = None, json: Json = False) -> None:
    """Show a project's limits and what it uses."""
    with Client(url, token) as client:
        _show(client.request("GET", path_of("quotas", project), into=QuotaView), json)


@app.command("set")
def set_quota(
    project: Project,
    limits: Annotated[
        list[str], typer.Argument(metavar=_LIMITS, help="Such as VCPU=200, or VCPU=unlimited.")
    ],
    url: Url = None,
    token: Token = None,
    json: Json = False,
) -> None:
    """Limit what a project's servers may hold. Classes that are not named keep their limits."""
    given = pairs(_LIMITS, limits).items()
    amounts = {name: None if text.lower() in _NO_LIMIT else text for name, text in given}
    with usage(_LIMITS):
        spec = convert({"resources": amounts}, QuotaSpec, strict=False)
    with Client(url, token) as client:
        _show(client.request("PUT", path_of("quotas", project), spec, into=QuotaView), json)


def _show(quota: QuotaView, json: bool) -> None:
    if json:
        output.print_json(quota)
        return
    rows = [
        (name, quota.used.get(name, 0), quota.limits.get(name, _NO_LIMIT[0]))
        for name in sorted(quota.limits | quota.used)
    ]
    output.table(_COLUMNS, rows, empty=f"Project {quota.project} has no quota and no servers.")
