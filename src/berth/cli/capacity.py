"""`berth capacity`."""

from typing import Annotated

import typer

from berth.cli import demand, output
from berth.cli.main import FAILED, NO_ROOM
from berth.cli.options import Json, Token, Url
from berth.client import Client
from berth.model.capacity import Capacity, Failures
from berth.model.specs import Request
from berth.model.validation import convert

_UNLABELLED = "(no label)"
_MOST_EXPLAINED = 5


def capacity(
    flavor: Annotated[
        str | None, typer.Argument(metavar="[FLAVOR]", help="Default: every flavor.")
    ] = None,
    resource: demand.Resources = None,
    trait: demand.Traits = None,
    label: demand.Labels = None,
    part: demand.Parts = None,
    group: demand.Group = None,
    partition: demand.Partition = None,
    by: Annotated[
        str | None, typer.Option("--by", metavar="KEY", help="Also count in each domain.")
    ] = None,
    if_lost: Annotated[
        str | None,
        typer.Option(
            "--if-lost",
            metavar="KEY",
            help="Ask instead whether all would still fit without any one domain; if not, exit 3.",
        ),
    ] = None,
    time_limit: Annotated[
        float, typer.Option("--time-limit", metavar="SECONDS", help="For --if-lost.")
    ] = 30,
    url: Url = None,
    token: Token = None,
    json: Json = False,
) -> None:
    """Say how many more servers fit and what limits them, or whether a failure can be survived."""
    given = {"flavor": flavor, "group": group, "partition": partition}
    fields = demand.demand_fields(resource, trait, label, part)
    fields |= {name: value for name, value in given.items() if value is not None}
    if if_lost is not None and (fields or by):
        raise typer.BadParameter("it takes no flavor, request or --by.", param_hint="--if-lost")
    with Client(url, token, timeout=900) as client:
        if if_lost is not None:
            failures = client.failures(if_lost, time_limit)
            (output.print_json if json else _show_failures)(failures)
            raise typer.Exit({True: 0, False: NO_ROOM, None: FAILED}[failures.survives])
        if fields:
            request = convert({"name": flavor or "this request", **fields}, Request, strict=False)
            (output.print_json if json else _show_one)(client.capacity(request, by))
        else:
            (output.print_json if json else _show_all)(list(client.capacities(by)))


def _count(answer: Capacity) -> str:
    return f"{answer.fits:,}" if answer.exact else f"at least {answer.fits:,}"


def _show_one(answer: Capacity) -> None:
    output.say(output.styled(f"Room for {_count(answer)} more", "bold"), f" of {answer.name}.")
    output.say(answer.message)
    output.say()
    rows = ((limit.name, limit.fits, limit.hosts) for limit in answer.limits)
    output.table(("resource", "enough for", "hosts it limits"), rows)
    if answer.domains:
        output.say()
        output.table(("domain", "fit"), ((d.name or _UNLABELLED, d.fits) for d in answer.domains))


def _show_all(answers: list[Capacity]) -> None:
    rows = ((answer.name, _count(answer), answer.message) for answer in answers)
    empty = "No flavors. Describe a server instead, as in --resource VCPU=4."
    output.table(("flavor", ">fit", "limit"), rows, empty=empty)
    if answers and answers[0].domains:
        output.say()
        by_domain = zip(*(answer.domains or () for answer in answers), strict=False)
        counts = ((row[0].name or _UNLABELLED, *(d.fits for d in row)) for row in by_domain)
        output.table(("domain", *(answer.name for answer in answers)), counts)


def _show_failures(failures: Failures) -> None:
    rows = (
        (loss.name or _UNLABELLED, loss.hosts, loss.servers, loss.homeless, loss.verdict)
        for loss in failures.domains
    )
    output.table(("if lost", "hosts", "servers", "without a host", "verdict"), rows)
    short = [loss for loss in failures.domains if loss.left]
    for loss in short[:_MOST_EXPLAINED]:
        output.say()
        output.say(
            f"Without {loss.name or _UNLABELLED}, {loss.left[0].name}: {loss.left[0].reason}"
        )
    output.say()
    verdicts = {
        True: f"Everything would still fit without any one {failures.scope}.",
        False: f"{len(short):,} of {len(failures.domains):,} domains cannot be done without.",
        None: "Time ran out before every domain was checked. Raise --time-limit.",
    }
    output.say(verdicts[failures.survives])
