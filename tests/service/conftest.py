import pytest

from tests.support.fleets import AVX2, group, racks
from tests.support.server import InProcess


@pytest.fixture
def berth(tmp_path, database):
    with InProcess(tmp_path, db=database) as berth:
        yield berth


@pytest.fixture
def admin(berth):
    """An admin's client for three racks of two hosts, with a flavor and a group."""
    hosts = [host | {"traits": [AVX2]} for host in racks(3, 2)]
    flavor = {"name": "small", "resources": {"VCPU": 2}, "traits": [AVX2]}
    fleet = {
        "hosts": hosts,
        "flavors": [flavor],
        "groups": [group("db", ("anti-affinity", "rack"))],
    }
    client = berth.http()
    client.post("/fleet", json=fleet).raise_for_status()
    return client


@pytest.fixture
def ann(berth, admin):
    return berth.http("ann:acme")


@pytest.fixture
def bob(berth, admin):
    return berth.http("bob:bolt")
