"""`berth import placement` and `berth export placement`."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Annotated

import typer

from berth.cli.main import FAILED
from berth.cli.openstack_options import OsCloud, credentials_for
from berth.cli.options import Json, Token, Url
from berth.cli.render import output
from berth.client import Client
from berth.client.address import Address, find_server
from berth.integrations.openstack.connection import Progress
from berth.integrations.openstack.credentials import Credentials
from berth.integrations.openstack.placement.client import Placement
from berth.integrations.openstack.placement.reader import read_dump
from berth.integrations.openstack.placement.writer import write_dump
from berth.model.errors import BerthError, Conflict
from berth.model.placement_dump import DumpDifference, PlacementDump, differences
from berth.model.records import TOKEN_PREFIX

_MOST_DIFFERENCES_SHOWN = 50
_IMPORT_SECONDS = 1800

PlacementUrl = Annotated[
    str | None, typer.Argument(metavar="[URL]", help="Placement's endpoint. Default: the cloud's.")
]
PlacementToken = Annotated[
    str | None,
    typer.Option(
        "--placement-token",
        envvar="OS_TOKEN",
        metavar="TOKEN",
        help="An admin's token for Placement, in place of a cloud's credentials. "
        "Default: --token, unless it is one of Berth's own.",
    ),
]

importing, exporting = typer.Typer(), typer.Typer()


@importing.command("placement")
def import_placement(
    placement_url: PlacementUrl = None,
    os_cloud: OsCloud = None,
    placement_token: PlacementToken = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Overwrite the providers and allocations in Berth.")
    ] = False,
    url: Url = None,
    token: Token = None,
    json: Json = False,
) -> None:
    """Copy a running Placement into Berth, whole or not at all, and compare the two.

    Pause Nova first. Exits with 1 if they differ afterwards.
    """
    address = find_server(url, token)
    with _both(address, placement_url, placement_token, os_cloud) as (berth, placement):
        if not replace:
            _require_empty(berth, placement)
        dump = read_dump(placement)
        with Client(url, token, timeout=_IMPORT_SECONDS) as client:
            client.request(
                "POST", "placement/import", dump, into=object, params={"replace": replace}
            )
        with _advising("The copy is in Berth, but was not compared. Run again with --replace."):
            found = differences(read_dump(placement, dump), read_dump(berth), generations=True)
    _report("Imported", dump, found, ("Placement", "Berth"), json)


@exporting.command("placement")
def export_placement(
    placement_url: PlacementUrl = None,
    os_cloud: OsCloud = None,
    placement_token: PlacementToken = None,
    replace: Annotated[
        bool,
        typer.Option("--replace", help="Overwrite the providers and allocations in Placement."),
    ] = False,
    url: Url = None,
    token: Token = None,
    json: Json = False,
) -> None:
    """Copy Berth's providers and allocations into a running Placement, and compare the two.

    Pause Nova first. Exits with 1 if they differ afterwards.
    """
    address = find_server(url, token)
    with _both(address, placement_url, placement_token, os_cloud) as (berth, placement):
        if not replace:
            _require_empty(placement, berth)
        dump, present = read_dump(berth), read_dump(placement)
        with _advising(
            "Placement may hold a part of the copy. Run again with --replace to finish."
        ):
            write_dump(placement, dump, present)
            found = differences(read_dump(berth, dump), read_dump(placement), generations=False)
    _report("Exported", dump, found, ("Berth", "Placement"), json)


@contextmanager
def _both(
    berth: Address, placement_url: str | None, token: str | None, os_cloud: str | None
) -> Iterator[tuple[Placement, Placement]]:
    """Berth's Placement API, and the other."""
    # A Keystone token is good at both ends. One of Berth's own must not leave for another service.
    if token is None and berth.token and not berth.token.startswith(TOKEN_PREFIX):
        token = berth.token
    credentials, own_url = credentials_for(placement_url, token, os_cloud), f"{berth.url}/placement"
    with (
        _progress() as progress,
        Placement(Credentials(berth.token), own_url, name="Berth", progress=progress) as ours,
        Placement(credentials, placement_url, progress=progress) as theirs,
    ):
        yield ours, theirs


def _require_empty(target: Placement, source: Placement) -> None:
    if count := target.count_providers():
        raise Conflict(
            f"{target.name} already has {count:,} provider(s). Add --replace to make its providers"
            f" and allocations the same as {source.name}'s, deleting any others."
        )


@contextmanager
def _progress() -> Iterator[Progress]:
    """A bar for the task in hand, and a line for each that is done."""
    advance: Callable[[int], None]

    def report(task: str, done: int, total: int) -> None:
        nonlocal advance
        if done == 1:
            advance = bar.enter_context(output.progress(task, total))
        advance(1)
        if done == total:
            bar.close()
            output.note(f"{task}: {total:,}")

    with ExitStack() as bar:
        yield report


@contextmanager
def _advising(advice: str) -> Iterator[None]:
    try:
        yield
    except BerthError as error:
        raise BerthError(f"{error}\n{advice}") from None
    except KeyboardInterrupt:
        output.note(advice)
        raise


def _report(
    verb: str, dump: PlacementDump, found: list[DumpDifference], sides: tuple[str, str], json: bool
) -> None:
    providers, consumers = len(dump.providers), len(dump.consumers)
    if json:
        output.print_json({"providers": providers, "consumers": consumers, "differences": found})
    else:
        verdict = f"{len(found):,} difference(s):" if found else "No differences."
        output.say(f"{verb} {providers:,} provider(s) and {consumers:,} consumer(s). {verdict}")
        shown = found[:_MOST_DIFFERENCES_SHOWN]
        output.table(["What", *sides], [(d.subject, d.source, d.copy) for d in shown])
        if len(shown) < len(found):
            output.note(f"These are the first {len(shown)}; --json lists them all.")
    if found:
        advice = "Pause whatever writes to either side, such as Nova, and run again with --replace."
        output.problem("The copy is not exact", advice)
        raise typer.Exit(FAILED)
