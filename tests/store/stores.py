"""Small writes and reads for tests of the store."""

import time

from berth.model.errors import Unavailable
from berth.model.records import Secret

WAIT = 60


def put(name, value=""):
    return lambda tx: tx.put(Secret(name, value))


def names(store):
    with store.read() as fleet:
        return sorted(fleet.all(Secret))


def eventually(action):
    """Repeat an action until the store stops refusing it."""
    deadline = time.monotonic() + WAIT
    while True:
        try:
            return action()
        except Unavailable:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)
