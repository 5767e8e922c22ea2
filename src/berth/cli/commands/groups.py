"""`berth group`."""

from typing import Annotated

import typer
from rich.text import Text

from berth.cli.demand import pairs
from berth.cli.flags import from_flags, with_option_sets
from berth.cli.options import Json, Token, Url
from berth.cli.render import output
from berth.cli.render.lists import Form, ListTable, fetched
from berth.client import Client
from berth.model.schema.specs import GroupSpec
from berth.model.schema.views import DomainView, GroupView, RuleView

app = typer.Typer()

Group = Annotated[str, typer.Argument(metavar="GROUP", help="A name or an id.")]


@app.command("list")
@with_option_sets
def list_groups(url: Url = None, token: Token = None, *, form: Form) -> None:
    """List groups, and whether their rules hold."""
    with Client(url, token) as client:
        groups = fetched(client.groups())
    table = ListTable(
        ["Name", "Project", "Members", "State", "Rules"],
        [(g.name, g.project, g.members, _state(g), " ".join(map(_rule, g.rules))) for g in groups],
        empty="No groups. Add one with `berth group create`.",
    )
    form.show("groups", groups, table)


@app.command()
def show(group: Group, url: Url = None, token: Token = None, json: Json = False) -> None:
    """Show a group's members by domain, and whether each rule holds."""
    with Client(url, token) as client:
        _show(client.group(group), json)


@app.command()
def create(
    name: Annotated[str, typer.Argument(metavar="NAME")],
    rule: Annotated[
        list[str],
        typer.Option(
            "--rule",
            metavar="POLICY[:SCOPE][,max=N]",
            help="Such as anti-affinity:affinity_zone,max=2. The policies are affinity, "
            "anti-affinity, soft-affinity and soft-anti-affinity; the default scope is host. "
            "Add ,partitioned=false to count members, not partitions. Repeat for more rules.",
        ),
    ],
    url: Url = None,
    token: Token = None,
    json: Json = False,
) -> None:
    """Create a group whose members are kept together or apart."""
    spec = from_flags(GroupSpec, name=name, rules=list(map(read_rule, rule)))
    with Client(url, token) as client:
        _show(client.create_group(spec), json)


@app.command()
def delete(group: Group, url: Url = None, token: Token = None) -> None:
    """Delete a group. Its servers stay where they are."""
    with Client(url, token) as client:
        client.delete_group(group)
    output.say(f"Deleted {group}.")


def read_rule(text: str) -> dict[str, str]:
    head, *settings = text.split(",")
    policy, colon, scope = head.partition(":")
    return pairs("--rule", [f"policy={policy}", *[f"scope={scope}"] * bool(colon), *settings])


def _rule(rule: RuleView) -> str:
    """As `--rule` takes it."""
    settings = f",max={rule.max}" * (rule.max != 1) + ",partitioned=false" * (not rule.partitioned)
    return f"{rule.policy}:{rule.scope}{settings}"


def _state(group: GroupView) -> Text:
    if group.in_breach:
        return output.styled("in breach", "red")
    if not all(rule.holds for rule in group.rules):
        return output.styled("soft rule not met", "yellow")
    return output.styled("ok", "green")


def _show(group: GroupView, json: bool) -> None:
    if json:
        output.print_json(group)
        return
    output.details(
        {
            "Name": group.name,
            "Id": group.id,
            "Project": group.project,
            "Members": group.members,
            "State": _state(group),
        }
    )
    for rule in group.rules:
        verdict = ("not met", "yellow") if rule.policy.startswith("soft-") else ("broken", "red")
        output.say()
        output.say(
            _rule(rule), ": ", output.styled(*(("holds", "green") if rule.holds else verdict))
        )
        output.table(
            [rule.scope, "Members", "State"],
            [_domain_row(domain, verdict) for domain in rule.domains or ()],
            optional=("State",),
        )


def _domain_row(domain: DomainView, verdict: tuple[str, str]) -> tuple[object, ...]:
    members = [
        member.name if member.partition is None else f"{member.name} (partition {member.partition})"
        for member in domain.members
    ]
    state = output.styled(*verdict) if domain.in_breach else None
    return domain.name or "(no label)", members, state
