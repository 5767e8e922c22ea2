"""What a release promises for ever. `python -m tests.surface.promises` adds what is new.

A line of promised.txt is a subject and its parts. A later release may add to both, and no more.
A part `0:name` comes first among the arguments, and `name?` may be left out.
"""

import inspect
import runpy
from collections import defaultdict
from pathlib import Path
from typing import Self, get_args, get_origin

import msgspec
import typer
from msgspec import inspect as schema

import berth
from berth.api.native.app import ROUTES
from berth.api.native.openapi import PUBLISHED_NAMES
from berth.cli.main import app
from berth.service.context.paging import Page
from berth.settings import CLIENT_KEYS, Settings
from tests.support.outside import ROOT

FILE = Path(__file__).with_name("promised.txt")


def promised():
    lines = (line.partition(":") for line in FILE.read_text().splitlines())
    return _pairs((subject, parts.split()) for subject, _, parts in lines)


def offered():
    settings = "settings", [*Settings.__struct_fields__, *CLIENT_KEYS]
    return _pairs([*_commands(), *_python(), *_routes(), settings])


def _pairs(subjects):
    """An empty part stands for the subject itself."""
    return {(subject, part) for subject, parts in subjects for part in ("", *parts)}


def _commands():
    leaves = runpy.run_path(ROOT / "scripts/reference")["leaves"]
    for words, command in leaves(typer.main.get_command(app), ["berth"]):
        parts = []
        for index, param in enumerate(command.params):
            if param.param_type_name == "argument":
                parts += [f"{index}:one", *[f"{index}:many"] * (param.nargs < 0)]
            else:
                first, *others = param.opts + param.secondary_opts
                parts += [first, *(f"{other}({first})" for other in others)]
        yield " ".join(words), parts


def _python():
    for name in berth.__all__:
        kind = getattr(berth, name)
        bases = [base.__name__ for base in kind.__mro__[1:] if base.__name__ in berth.__all__]
        yield f"berth.{name}", [f"is:{base}" for base in bases]
        if issubclass(kind, msgspec.Struct):
            yield f"berth.{name}", _parameters(inspect.signature(kind).parameters.values())
        elif not issubclass(kind, Exception):
            for method, function in inspect.getmembers(kind, inspect.isfunction):
                if method.startswith("__") or not method.startswith("_"):
                    signature = inspect.signature(function)
                    yield (
                        f"berth.{name}.{method}",
                        _parameters([*signature.parameters.values()][1:]),
                    )
                    yield from _structs(signature.return_annotation)


def _parameters(parameters):
    for index, parameter in enumerate(parameters):
        if parameter.kind == parameter.KEYWORD_ONLY:
            yield parameter.name
        elif parameter.kind == parameter.POSITIONAL_OR_KEYWORD:
            yield f"{index}:{parameter.name}"
        if parameter.default is not parameter.empty:
            yield f"{parameter.name}?"


def _routes():
    for route in ROUTES:
        query = msgspec.structs.fields(route.query) if route.query else ()
        yield f"{route.method} {route.path}", [str(route.status), *(f.name for f in query)]
        yield from _structs(route.documented_body)
        yield from _structs(route.returns)


def _structs(annotation):
    """The fields of every struct that a value of this type may hold."""
    if get_origin(annotation) is Page or inspect.isabstract(get_origin(annotation)):
        [annotation] = get_args(annotation)
    if annotation is Self:
        return
    seen, waiting = set(), [schema.type_info(annotation)]
    while waiting:
        found = waiting.pop()
        if isinstance(found, schema.StructType):
            if found.cls not in seen:
                seen.add(found.cls)
                name = PUBLISHED_NAMES.get(found.cls.__name__, found.cls.__name__)
                yield f"fields of {name}", [f.encode_name for f in found.fields]
                waiting += [field.type for field in found.fields]
        else:
            waiting += [*getattr(found, "types", ()), *getattr(found, "item_types", ())]
            inner = (getattr(found, name, None) for name in ("type", "item_type", "value_type"))
            waiting += filter(None, inner)


if __name__ == "__main__":
    parts = defaultdict(list)
    for subject, part in sorted(offered() | (promised() if FILE.exists() else set())):
        parts[subject].append(part)
    FILE.write_text("".join(f"{subject}:{' '.join(each)}\n" for subject, each in parts.items()))
