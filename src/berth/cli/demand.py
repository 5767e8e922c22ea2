"""The options that describe a server, for every command that takes a flavor or a request."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any

import typer

from berth.cli.flags import WrongUsage, from_flags
from berth.model.errors import quoted
from berth.model.schema.specs import FlavorSpec, Request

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
    str | None, typer.Option("--flavor", "-f", metavar="FLAVOR", help="Start from this flavor.")
]
Count = Annotated[int, typer.Option("--count", "-n", metavar="N", help="All are placed, or none.")]
Groups = Annotated[
    list[str] | None,
    typer.Option("--group", "-g", metavar="GROUP", help="Join this group. May repeat."),
]
Host = Annotated[
    str | None,
    typer.Option("--host", metavar="HOST", help="Only this host. Takes the service or admin role."),
]
Preferences = Annotated[
    list[str] | None,
    typer.Option(
        "--prefer",
        metavar="TRAIT|KEY=VALUE",
        help="A trait or label that ranks hosts, and never refuses one.",
    ),
]
Specs = Annotated[
    list[str] | None,
    typer.Option(
        "--spec", metavar="KEY=VALUE", help="An extra spec of Nova's: hw:cpu_policy=dedicated."
    ),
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
            raise typer.BadParameter(f"Write KEY=VALUE, not {quoted(item)}.", param_hint=option)
        if key in found:
            raise typer.BadParameter(f"{quoted(key)} is given twice.", param_hint=option)
        found[key] = value
    return found


@dataclass(frozen=True)
class FlavorOptions:
    resource: Resources = None
    trait: Traits = None
    label: Labels = None
    part: Parts = None
    prefer: Preferences = None
    spec: Specs = None

    def flavor_spec(self, name: str) -> FlavorSpec:
        if not (self.resource or self.part):
            raise WrongUsage("Say what it needs with --resource or --part.")
        return from_flags(FlavorSpec, name=name, **self._fields())

    def _fields(self) -> dict[str, Any]:
        amounts = (amount for item in self.resource or () for amount in item.split(","))
        fields = {
            "resources": pairs("--resource", amounts),
            "traits": self.trait,
            "labels": pairs("--label", self.label),
            "parts": [
                _traits_and("resources", "--part", part.split(",")) for part in self.part or ()
            ],
            "prefer": _traits_and("labels", "--prefer", self.prefer) if self.prefer else None,
            "specs": pairs("--spec", self.spec),
        }
        return {name: value for name, value in fields.items() if value}


@dataclass(frozen=True)
class RequestOptions(FlavorOptions):
    flavor: Flavor = None
    group: Groups = None
    partition: Partition = None
    host: Host = None

    @property
    def given(self) -> bool:
        return any(value not in (None, []) for value in vars(self).values())

    @property
    def sized(self) -> bool:
        return bool(self.flavor is not None or self.resource or self.part)

    def request(self, name: str, **more: object) -> Request:
        if not self.sized:
            raise WrongUsage("Say what it needs with --flavor, --resource or --part.")
        if self.partition is not None and not self.group:
            raise typer.BadParameter("It needs --group.", param_hint="--partition")
        groups = self.group or []
        more |= {"flavor": self.flavor, "partition": self.partition, "host": self.host}
        more |= {"group": groups[0] if groups else None, "groups": groups[1:]}
        return from_flags(Request, name=name, **self._fields(), **more)


def _traits_and(field: str, option: str, items: list[str]) -> dict[str, Any]:
    """A bare word is a condition on a trait, and a KEY=VALUE goes into `field`."""
    return {
        field: pairs(option, (item for item in items if "=" in item)),
        "traits": [item for item in items if "=" not in item],
    }
