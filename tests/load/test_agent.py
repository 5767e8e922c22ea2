"""The agent's readings, from libvirt's test driver and from a /proc that the test writes."""

import time

import httpx
import pytest

from berth.agent import load
from berth.agent.api import Api
from berth.agent.drivers import load_drivers
from berth.agent.running import Agent
from berth.agent.settings import AgentSettings
from berth.integrations.openstack.credentials import Credentials
from tests.load.fleets import record, server

pytest.importorskip("libvirt")


@pytest.fixture
def report(berth, tmp_path, monkeypatch):
    """`report(ticks)` runs a round, with /proc saying that the host has been busy for so long."""
    monkeypatch.setattr(load, "_INTERVAL_SECONDS", 0)
    settings = AgentSettings(
        name="h0", drivers=("libvirt",), connect="test:///default", cpu_mode="none", root=tmp_path
    )
    api = Api("http://berth.test", Credentials("admin"), transport=httpx.WSGITransport(berth.app))
    agent = Agent(api, settings, load_drivers(settings))
    (tmp_path / "proc").mkdir()
    (tmp_path / "proc/meminfo").write_text("MemTotal: 3145728 kB\nMemAvailable: 1048576 kB\nX: 0\n")

    def run(ticks):
        (tmp_path / "proc/stat").write_text(f"cpu  {ticks} 0 0 {time.time_ns()} 7 0 0 0 9 0\n")
        return agent.report(interval=30)

    return run


def latest(http, path):
    return [use["latest"] for use in http.get(f"{path}/load").json()["use"].values()]


def test_the_host_and_its_guests_are_measured_between_rounds(http, report):
    report(0)
    record(http, [], [server("test", "h0", 2, 2)])
    began = time.monotonic()
    report(0)
    time.sleep(1)
    assert not report(200).warnings
    cpu, memory = latest(http, "/hosts/h0")
    assert 2 / (time.monotonic() - began) - 0.01 <= cpu <= 2
    assert memory == 2050  # 2,048, to three digits.
    # The test driver's guest has run for as long as the clock has.
    assert latest(http, "/servers/test") == [pytest.approx(1, abs=0.2), 2050]


def test_a_counter_that_went_back_leaves_a_gap(http, report):
    report(10**9)
    report(5)
    assert latest(http, "/hosts/h0") == [None, 2050]


def test_an_unreadable_proc_is_only_a_warning(report):
    (warning,) = report("many").warnings
    assert "host's load cannot be read" in warning
