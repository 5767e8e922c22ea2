import contextlib

import pytest

from berth.store.store import Store


@pytest.fixture
def store_at():
    """`store_at(database)` opens a store, which is closed after the test."""
    with contextlib.ExitStack() as stack:
        yield lambda database: stack.enter_context(contextlib.closing(Store(database)))


@pytest.fixture
def open_store(database, store_at):
    return lambda: store_at(database)
