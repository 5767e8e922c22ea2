"""Ids for what is made many times a second."""

import os

_AT_ONCE = 256

_unused: list[str] = []
os.register_at_fork(after_in_child=_unused.clear)


def new_id() -> str:
    """A random UUID. Each call to the system gives up the GIL, so they are drawn in bulk."""
    while True:
        try:
            x = _unused.pop()
        except IndexError:
            _unused.extend(os.urandom(16 * _AT_ONCE).hex(" ", 16).split())
        else:
            return f"{x[:8]}-{x[8:12]}-4{x[13:16]}-8{x[17:20]}-{x[20:]}"
