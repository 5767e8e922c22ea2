"""Berth picks a host for each server, books the capacity, and says why.

The names here are the public Python API. Each loads on first use, so that `import berth` is cheap.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from berth.client import Client
    from berth.model.errors import (
        BerthError,
        Conflict,
        Forbidden,
        Invalid,
        NotFound,
        NoValidHost,
        Unauthenticated,
        Unavailable,
    )
    from berth.model.schema.specs import Request
    from berth.simulation.scheduler import Scheduler

__all__ = [
    "BerthError",
    "Client",
    "Conflict",
    "Forbidden",
    "Invalid",
    "NoValidHost",
    "NotFound",
    "Request",
    "Scheduler",
    "Unauthenticated",
    "Unavailable",
]

_HOMES = {"Client": "client", "Request": "model.schema.specs", "Scheduler": "simulation.scheduler"}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'berth' has no attribute {name!r}")
        return getattr(import_module(f"berth.{_HOMES.get(name, 'model.errors')}"), name)

    def __dir__():
        return sorted({*globals(), *__all__})
