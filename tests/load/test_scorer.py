from collections import Counter

import pytest

from tests.load.fleets import host, record, send, server
from tests.support.server import InProcess


@pytest.fixture
def http(tmp_path):
    with InProcess(tmp_path, strategy="spread,load") as berth:
        http = berth.http()
        servers = [server("busy", "h0", 12), server("warm", "h1", 16), server("idle", "h2", 32)]
        record(http, [host("h0"), host("h1"), host("h2")], servers)
        yield http


def book(http, count=1):
    request = {"name": "new", "resources": {"VCPU": 2, "MEMORY_MB": 1024}, "count": count}
    booked = http.post("/servers", json=request).raise_for_status().json()["servers"]
    return Counter(server["host"] for server in booked)


def test_without_readings_the_other_scorers_decide(http):
    assert book(http) == {"h0": 1}


def test_the_least_busy_host_is_chosen_however_much_is_booked_on_it(http):
    send(http, busy=12, warm=2, idle=0)
    assert book(http) == {"h2": 1}


def test_a_burst_does_not_all_go_to_the_idle_host(http):
    send(http, busy=12, warm=2, idle=0)
    assert book(http, 6) + book(http, 6) == {"h2": 8, "h1": 4}


def test_fresh_bookings_still_count_when_the_forecast_is_made_again(http):
    send(http, busy=12, warm=2, idle=0)
    assert book(http, 4) == {"h2": 4}
    send(http, busy=[12], warm=[2], idle=[0])
    assert book(http, 4) == {"h2": 2, "h1": 2}


def test_a_host_added_since_the_forecast_is_idle(http):
    send(http, busy=12, warm=8, idle=8)
    record(http, [host("new")])
    assert book(http) == {"new": 1}


def test_it_is_off_unless_asked_for(tmp_path):
    with InProcess(tmp_path, strategy="spread") as berth:
        http = berth.http()
        record(http, [host("h0"), host("h1")], [server("busy", "h0"), server("idle", "h1", 16)])
        send(http, busy=8, idle=0)
        assert book(http) == {"h0": 1}
