"""`berth cpu-traits` and `berth cpu-baseline`."""

from pathlib import Path
from typing import Annotated

import typer

from berth.agent.drivers.linux import read_linux
from berth.agent.drivers.saved import read_saved
from berth.cli.demand import Labels, pairs
from berth.cli.options import Json, Token, Url
from berth.cli.render import output
from berth.cpu.baseline import Baseline, BaselineHost, baseline
from berth.cpu.traits import traits_of
from berth.model.prose import some_of

Custom = Annotated[
    bool,
    typer.Option("--custom-traits", help="Add CUSTOM_HW_CPU_ traits, such as x86-64 levels."),
]
_MOST_NAMED = 5


def cpu_traits(
    file: Annotated[
        Path | None,
        typer.Argument(
            metavar="[FILE]",
            help="/proc/cpuinfo, libvirt XML, Ironic inventory or a list of features; - is stdin.",
        ),
    ] = None,
    custom: Custom = False,
    json: Json = False,
) -> None:
    """Show the CPU traits of this machine or of a file, each with the flag it came from."""
    cpu = (read_linux() if file is None else read_saved(file)).cpu
    traits = traits_of(cpu, custom=custom)
    if json:
        about = {"arch": cpu.arch, "vendor": cpu.vendor, "model": cpu.model, "smt": cpu.smt}
        output.print_json(about | {"traits": list(traits), "sources": traits, "notes": cpu.notes})
        return
    output.note(" ".join(filter(None, [cpu.model or cpu.vendor, f"({cpu.arch})"])))
    output.table(["trait", "from"], traits.items(), empty="This CPU has no traits.")
    for note in cpu.notes:
        output.problem("Note", note)


def cpu_baseline(
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE]...", help="One per host, as for `berth cpu-traits`."),
    ] = None,
    host: Annotated[
        list[str] | None, typer.Option("--host", metavar="HOST", help="Compare only these.")
    ] = None,
    label: Labels = None,
    custom: Custom = False,
    url: Url = None,
    token: Token = None,
    json: Json = False,
) -> None:
    """Show what hosts' CPUs have in common, which hosts hold them back, and the best model.

    With no FILE, compare the hosts in Berth.
    """
    if files and (host or label):
        raise typer.BadParameter("Give files, or pick hosts in Berth, but not both.")
    if custom and not files:
        raise typer.BadParameter("--custom-traits is for files. Hosts have what agents reported.")
    if files:
        found = baseline([_member(file, custom) for file in dict.fromkeys(files)])
    else:
        from berth.client import Client

        selection = {"hosts": host or [], "labels": pairs("--label", label)}
        with Client(url, token) as client:
            found = client.request("POST", "cpu-baseline", selection, into=Baseline)
    if json:
        output.print_json(found)
    else:
        _show(found)


def _member(file: Path, custom: bool) -> BaselineHost:
    cpu = read_saved(file).cpu
    for note in cpu.notes:
        output.problem("Note", f"{file}: {note}")
    return BaselineHost(str(file), frozenset(traits_of(cpu, custom=custom)), cpu)


def _show(found: Baseline) -> None:
    output.details(
        {
            "Hosts": found.hosts,
            "Best model": found.model or f"none, as {found.no_model_because}",
            "Extra flags": ",".join(found.extra_flags),
            "Not shown by Linux": ",".join(found.unconfirmed),
            "Common traits": found.traits or "none",
        }
    )
    if found.holdbacks:
        output.say()
        rows = [(some_of(each.hosts, _MOST_NAMED), each.traits) for each in found.holdbacks]
        output.table(["without", "the rest would also share"], rows)
