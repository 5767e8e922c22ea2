"""From the command line to checked values. Whatever is wrong there is a usage error."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import is_dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Any, TypeVar

import typer
from typer.core import TyperCommand

from berth.model.errors import Invalid, field_name
from berth.model.validation import convert

T = TypeVar("T")

# A field's flag is its name, but for these.
_FLAGS = {
    "resources": "--resource",
    "traits": "--trait",
    "labels": "--label",
    "parts": "--part",
    "rules": "--rule",
    "specs": "--spec",
    "pinned": "--pin",
    "name": "NAME",
    "names": "NAME",
    "groups": "GROUP",
}


class WrongUsage(typer.BadParameter):
    """Options that are missing or do not go together. No one value is invalid."""

    def format_message(self) -> str:
        return self.message


class WarnsOfRepeats(TyperCommand):
    """A command that says so when an option of one value is given again. The last one counts."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given = Counter(self.make_parser(ctx).parse_args(list(args))[2])
        for option, times in given.items():
            if times > 1 and not (option.multiple or getattr(option, "is_flag", True)):
                warning = f"Warning: {option.opts[0]} takes one value, so only the last one counts."
                typer.echo(warning, err=True)
        return super().parse_args(ctx, args)


@contextmanager
def usage(flag: str) -> Iterator[None]:
    """Make a wrong value a usage error of this flag."""
    try:
        yield
    except Invalid as error:
        raise typer.BadParameter(str(error), param_hint=flag) from None


def from_flags(kind: type[T], **fields: object) -> T:
    """Check the text of flags as the fields of a spec. One that is None was not given."""
    try:
        given = {name: value for name, value in fields.items() if value is not None}
        return convert(given, kind, strict=False)
    except Invalid as error:
        name, *inner = error.field or [""]
        flag = _FLAGS.get(str(name), f"--{name}".replace("_", "-")) if name else None
        where = field_name(tuple(step for step in inner if isinstance(step, str)))
        message = f"{where}: {error.message}" if where else error.message
        raise typer.BadParameter(message, param_hint=flag) from None


def with_option_sets(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command take a dataclass of options as one parameter, which Typer itself cannot."""
    own = signature(command).parameters
    sets: dict[str, Any] = {n: p.annotation for n, p in own.items() if is_dataclass(p.annotation)}

    @wraps(command)
    def run(**given: Any) -> None:
        for name, kind in sets.items():
            given[name] = kind(**{field: given.pop(field) for field in signature(kind).parameters})
        command(**given)

    flat = [
        inner
        for name, outer in own.items()
        for inner in (signature(sets[name]).parameters.values() if name in sets else [outer])
    ]
    return taking(run, flat)


def taking(command: Callable[..., None], parameters: list[Parameter]) -> Callable[..., None]:
    """Show Typer these parameters in place of the function's own."""
    named = [parameter.replace(kind=Parameter.KEYWORD_ONLY) for parameter in parameters]
    command.__signature__ = Signature(named)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in named}
    return command
