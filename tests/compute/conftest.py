import pytest

from tests.compute.cloud import Cloud
from tests.support.server import InProcess


@pytest.fixture
def cloud(tmp_path):
    """Hosts h0 to h5 of 8 VCPU, two in each of the racks r0, r1 and r2, and the flavor `small`."""
    with InProcess(tmp_path) as berth, Cloud(berth) as cloud:
        cloud.add_racks(3, 2)
        cloud.flavor("small", vcpus=2)
        yield cloud
