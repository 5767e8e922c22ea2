"""`berth capacity`."""

from typing import Annotated, NoReturn

import typer

from berth.cli import demand
from berth.cli.flags import from_flags, usage, with_option_sets
from berth.cli.main import FAILED, NO_ROOM
from berth.cli.options import Json
from berth.cli.render import output
from berth.cli.target import Target
from berth.client.client import every
from berth.model.schema.capacity import Capacity, CapacityQuery, FailureQuery, Failures
from berth.model.schema.specs import Name
from berth.model.validation import convert

_UNLABELLED = "(no label)"
_MOST_EXPLAINED = 5
_SPARE_SECONDS = 300


@with_option_sets
def capacity(
    needs: demand.RequestOptions,
    target: Target,
    by: Annotated[
        str | None,
        typer.Option("--by", metavar="SCOPE", help="Also count in each of its domains."),
    ] = None,
    if_lost: Annotated[
        str | None,
        typer.Option(
            "--if-lost",
            metavar="SCOPE",
            help="Ask instead whether all would still fit without any one domain; if not, exit 3.",
        ),
    ] = None,
    time_limit: Annotated[
        float | None,
        typer.Option("--time-limit", metavar="SECONDS", help="For --if-lost. Default: 30."),
    ] = None,
    json: Json = False,
) -> None:
    """Say how many more servers fit and what limits them, or whether a failure can be survived.

    With no options, answers for every flavor.
    """
    if if_lost is not None:
        if needs.given or by is not None:
            raise typer.BadParameter("It takes no flavor, request or --by.", param_hint="--if-lost")
        _failures(from_flags(FailureQuery, scope=if_lost, time_limit=time_limit), target, json)
    if time_limit is not None:
        raise typer.BadParameter("It needs --if-lost.", param_hint="--time-limit")
    if by is not None:
        with usage("--by"):
            convert(by, Name)
    if not needs.given:
        with output.progress("Counting"), target.connect() as client:
            answers = list(every(client, "capacity", Capacity, by=by))
        if json:
            output.print_json({"capacity": answers})
        else:
            _show_all(answers)
        return
    query = CapacityQuery(needs.request(needs.flavor or "this request"), by)
    with output.progress("Counting"), target.connect() as client:
        answer = client.request("POST", "capacity", query, into=Capacity)
    (output.print_json if json else _show_one)(answer)


def _failures(query: FailureQuery, target: Target, json: bool) -> NoReturn:
    patience = query.time_limit + _SPARE_SECONDS
    with output.progress("Trying each domain"), target.connect(patience) as client:
        failures = client.request("POST", "capacity/failures", query, into=Failures)
    (output.print_json if json else _show_failures)(failures)
    raise typer.Exit({True: 0, False: NO_ROOM, None: FAILED}[failures.survives])


def _count(answer: Capacity) -> str:
    if answer.unverified:
        return f"perhaps {answer.fits:,}"
    return f"{answer.fits:,}" if answer.exact else f"at least {answer.fits:,}"


def _show_one(answer: Capacity) -> None:
    output.say(output.styled(f"Room for {_count(answer)} more", "bold"), f" of {answer.name}.")
    output.say(answer.message)
    for reason in answer.unverified:
        output.say(f"Not checked: {reason}")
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
    for answer in answers:
        for reason in answer.unverified:
            output.say(f"Not checked for {answer.name}: {reason}")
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
    short = [loss for loss in failures.domains if loss.verdict == "short"]
    for loss in short[:_MOST_EXPLAINED]:
        output.say()
        output.say(
            f"Without {loss.name or _UNLABELLED}, {loss.left[0].name}: {loss.left[0].reason}"
        )
    unchecked = [loss for loss in failures.domains if loss.verdict == "unchecked"]
    for loss in [loss for loss in unchecked if loss.unverified][:_MOST_EXPLAINED]:
        output.say()
        for doubt in loss.unverified:
            output.say(
                f"Not checked without {loss.name or _UNLABELLED}, {doubt.name}: {doubt.reason}"
            )
    output.say()
    late = (
        "" if all(loss.unverified for loss in unchecked) else " Time ran out: raise --time-limit."
    )
    verdicts = {
        True: f"Everything would still fit without any one {failures.scope}.",
        False: f"{len(short):,} of {len(failures.domains):,} domains cannot be done without.",
        None: f"For {len(unchecked):,} of {len(failures.domains):,} domains it is not known.{late}",
    }
    output.say(verdicts[failures.survives])
