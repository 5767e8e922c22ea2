import os

import pytest

from tests.support.commands import Commands, use_environment
from tests.support.openstack import FakeCloud


@pytest.fixture(autouse=True)
def no_other_cloud(monkeypatch, tmp_path):
    """No test may reach the user's own cloud, or Berth."""
    for key in [key for key in os.environ if key.startswith("OS_")]:
        monkeypatch.delenv(key)
    monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", str(tmp_path / "clouds.yaml"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "clouds.yaml").write_text("clouds: {}\n")
    use_environment(monkeypatch, {"BERTH_HOME": tmp_path / "home"})


@pytest.fixture
def berth(capsys):
    return Commands(capsys)


@pytest.fixture
def fake(tmp_path):
    """Two racks of two hosts, with nothing on them."""
    cloud = FakeCloud(page=3)
    cloud.add_flavor("small", 2, 4096)
    for host, rack in ("a", "r1"), ("b", "r1"), ("c", "r2"), ("d", "r2"):
        cloud.add_host(host, affinity_zone=rack)
    with cloud.running():
        cloud.write_clouds_yaml(tmp_path / "clouds.yaml")
        yield cloud
