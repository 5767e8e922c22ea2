import pytest

from tests.support.server import InProcess


@pytest.fixture
def berth(tmp_path):
    with InProcess(tmp_path) as running:
        yield running


@pytest.fixture
def http(berth):
    return berth.http()
