"""The options that say how to read fleet files, for every command that takes some."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from berth.cli.demand import pairs
from berth.cli.flags import usage
from berth.cli.render import output
from berth.client import Client
from berth.model.errors import Invalid, quoted
from berth.model.names import check_class
from berth.model.schema.views import Applied
from berth.model.validation import convert

if TYPE_CHECKING:
    from berth.files.fleet_parts import FleetFile


@dataclass(frozen=True)
class FileOptions:
    column: Annotated[
        list[str] | None,
        typer.Option(
            "--column",
            metavar="HEADING=FIELD",
            help="What a table's column means, as in 'RAM (GB)=MEMORY_MB*1024'; - leaves it out.",
        ),
    ] = None
    ratio: Annotated[
        list[str] | None,
        typer.Option(
            "--ratio",
            metavar="CLASS=RATIO",
            help="The allocation ratio where a file gives only a total, as in VCPU=4.",
        ),
    ] = None

    def read(self, paths: Sequence[Path]) -> "FleetFile":
        # Not at the top: the commands that take --fleet mostly run without it.
        from berth.files.column_map import ColumnMap
        from berth.files.fleet import read_fleet

        with usage("--column"):
            columns = ColumnMap(pairs("--column", self.column))
        ratios = self._ratios()
        file = read_fleet(*paths, columns=columns)
        if ratios:
            file.overcommit(ratios)
        return file

    def _ratios(self) -> dict[str, float]:
        given = pairs("--ratio", (item for items in self.ratio or () for item in items.split(",")))
        with usage("--ratio"):
            ratios = convert(given, dict[str, float], strict=False)
            for name, ratio in ratios.items():
                check_class(name, (), allow_new=True)
                if not 0 < ratio < math.inf:
                    raise Invalid(f"The ratio of {quoted(name)} must be above 0.")
        return ratios


def apply_to(client: Client, file: "FleetFile", source: str | None = None) -> Applied:
    with file.located():
        return file.with_warnings(client.apply(file.spec, source=source))


def show_warnings(warnings: Sequence[str]) -> None:
    for warning in warnings:
        output.note(output.styled("Warning: ", "yellow"), warning)
