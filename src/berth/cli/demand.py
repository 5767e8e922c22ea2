"""The options that describe a server, shared by `flavor create`, `server place` and `explain`."""

from collections.abc import Iterable
from typing import Annotated, Any

import typer

from berth.model.errors import quoted

Resources = Annotated[
    list[str] | None,
    typer.Option("--resource", "-r", metavar="CLASS=N", help="Such as VCPU=4,MEMORY_MB=8192."),
]
Traits = Annotated[
    list[str] | None,
    typer.Option(
        "--trait", "-t", metavar="TRAIT", help="A requires, !A forbids, in:A,B takes any."
    ),
]
Labels = Annotated[
    list[str] | None,
    typer.Option("--label", "-l", metavar="KEY=VALUE", help="The value may be a, !a or in:a,b."),
]
Parts = Annotated[
    list[str] | None,
    typer.Option(
        "--part",
        metavar="CLASS=N,...",
        help="Resources from one provider, such as a NUMA node. A bare word is a trait it needs.",
    ),
]
Flavor = Annotated[
    str | None, typer.Option("--flavor", "-f", metavar="NAME", help="Start from this flavor.")
]
Count = Annotated[int, typer.Option("--count", "-n", metavar="N", help="All are placed, or none.")]
Group = Annotated[
    str | None, typer.Option("--group", "-g", metavar="NAME", help="Join this group.")
]
Partition = Annotated[
    str | None,
    typer.Option("--partition", metavar="NAME", help="Members of one may share a domain."),
]


def pairs(option: str, items: Iterable[str] | None) -> dict[str, str]:
    found = {}
    for item in items or ():
        key, equals, value = map(str.strip, item.partition("="))
        if not (key and equals):
            raise typer.BadParameter(f"write KEY=VALUE, not {quoted(item)}.", param_hint=option)
        if key in found:
            raise typer.BadParameter(f"{quoted(key)} is given twice.", param_hint=option)
        found[key] = value
    return found


def demand_fields(
    resources: Resources, traits: Traits, labels: Labels, parts: Parts
) -> dict[str, Any]:
    """The fields that flavors and requests share, as text for `convert(..., strict=False)`."""
    fields = {
        "resources": pairs("--resource", (a for item in resources or () for a in item.split(","))),
        "traits": traits,
        "labels": pairs("--label", labels),
        "parts": [_part(part.split(",")) for part in parts or ()],
    }
    return {name: value for name, value in fields.items() if value}


def _part(items: list[str]) -> dict[str, Any]:
    return {
        "resources": pairs("--part", (item for item in items if "=" in item)),
        "traits": [item for item in items if "=" not in item],
    }
