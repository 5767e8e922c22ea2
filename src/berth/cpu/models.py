"""Named x86 CPU models, for reading libvirt's XML on a machine that has no libvirt."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from berth.cpu.model_table import TABLE
from berth.model.errors import NotFound, did_you_mean, quoted


class Model(NamedTuple):
    name: str
    vendor: str | None
    features: frozenset[str]


Expand = Callable[[str], Model]


@cache
def built_in_models() -> dict[str, Model]:
    """Each entry of the table gives its features as changes to an earlier model's."""
    models: dict[str, Model] = {}
    for entry in TABLE.strip().replace("\n ", " ").split("\n"):
        name, vendor, base, *changes = entry.split()
        features = set() if base == "-" else set(models[base].features)
        features ^= {change[1:] for change in changes}
        models[name] = Model(name, None if vendor == "-" else vendor, frozenset(features))
    return models


def built_in_model(name: str) -> Model:
    models = built_in_models()
    if name not in models:
        advice = did_you_mean(name, models) or " Give the host's /proc/cpuinfo instead."
        raise NotFound(f"The features of the CPU model {quoted(name)} are not known.{advice}")
    return models[name]
