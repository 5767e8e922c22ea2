"""Readings in, and histories and forecasts out."""

import time
from unittest.mock import Mock

import pytest

from berth.service.load import intake
from berth.store import tables
from tests.load.fleets import HOUR, host, record, send, server


@pytest.fixture(autouse=True)
def _fleet(http):
    servers = [server("a", "h0"), server("b", "h0"), server("big", "h0", 16), server("c", "h1")]
    record(http, [host("h0"), host("h1"), host("empty")], servers)


def cpu(http, path):
    return http.get(f"{path}/load").raise_for_status().json()["use"]["VCPU"]


def test_history_and_forecast_of_a_server(http):
    use = {"VCPU": [1.7, None, 1.9], "MEMORY_MB": [3100, 3150]}
    end = time.time() // HOUR * HOUR
    id_ = http.get("/servers/a").json()["id"]
    reply = http.post(
        "/load", json={"series": [{"server": id_, "end": end, "step": HOUR, "use": use}]}
    )
    assert (reply.status_code, reply.content) == (204, b"")
    shown = http.get("/servers/a/load").json()["use"]
    assert shown["VCPU"]["history"] == [1.7, None, 1.9, None]
    assert shown["MEMORY_MB"]["history"] == [None, 3100, 3150, None]
    assert (shown["VCPU"]["total"], shown["VCPU"]["latest"]) == (8, 1.9)
    assert all(1.7 <= hour <= 1.9 for hour in shown["VCPU"]["forecast"])


def test_readings_raise_no_revision(berth, http):
    def revision():
        with berth.service.store.database.connect() as connection:
            return connection.execute(tables.head.select()).one()

    before = revision()
    send(http, a=1)
    assert revision() == before


def test_impossible_values_are_gaps(http):
    send(http, a=[2, -5, 1e12, 1e300, 400, None, 2])
    shown = cpu(http, "/servers/a")
    assert set(shown["history"]) <= {2, None}
    assert set(shown["forecast"]) == {2}


def test_a_server_without_readings_is_estimated_and_the_answer_says_how(http):
    assert cpu(http, "/servers/b") | {"basis": "booking", "forecast": [8] * 24} == cpu(
        http, "/servers/b"
    )
    send(http, a=2)
    found = {name: cpu(http, f"/servers/{name}") for name in ("a", "b", "big")}
    assert {name: (use["basis"], use["forecast"][0]) for name, use in found.items()} == {
        "a": ("readings", 2),
        "b": ("flavor", 2),
        "big": ("booking", 4),
    }


def test_a_host_total_is_shared_among_its_unmeasured_servers(http):
    send(http, a=2, c=1)
    send(http, kind="host", h0=11, h1=3)
    assert (cpu(http, "/servers/big")["basis"], cpu(http, "/servers/big")["forecast"][0]) == (
        "host",
        6,
    )
    assert cpu(http, "/hosts/h0")["forecast"] == [11] * 24
    assert cpu(http, "/hosts/h1")["forecast"] == [3] * 24


def test_a_host_is_compared_with_its_total_and_not_its_capacity(http):
    send(http, a=2, b=2, big=4, c=1)
    shown = http.get("/load").json()
    assert [(h["name"], h["peak"]["VCPU"]) for h in shown["hosts"]] == [
        ("h0", 50),
        ("h1", 6.2),
        ("empty", 0),
    ]
    assert cpu(http, "/hosts/h0")["history"][-2] == 8
    assert cpu(http, "/hosts/empty")["history"] == []


def test_fresh_and_stale_servers_are_counted_and_stopped_ones_are_not(http):
    record(http, [], [server("c", "h1", power="stopped")])
    send(http, a=1, c=5)
    old = {"server": "b", "end": time.time() - 2 * HOUR, "use": {"VCPU": [1]}}
    http.post("/load", json={"series": [old]})
    shown = http.get("/load").json()
    assert (shown["servers"], shown["fresh"], shown["stale"]) == (3, 1, 1)
    assert cpu(http, "/hosts/h1")["forecast"] == [0] * 24


def test_an_unknown_server_costs_the_others_nothing(http):
    send(http, gone=1, a=3)
    assert cpu(http, "/servers/a")["latest"] == 3
    assert (
        'berth_load_series_total{outcome="unknown"}' in http.get("http://berth.test/metrics").text
    )


@pytest.mark.parametrize(
    ("series", "status", "words"),
    [
        ({"server": "gone"}, 404, "no server 'gone'"),
        ({"host": "h00"}, 404, "h0"),
        ({}, 400, "either a server or a host"),
        ({"server": "a", "host": "h0"}, 400, "either a server or a host"),
        ({"server": "a", "end": 1e3 * time.time()}, 400, "seconds since 1970"),
        ({"server": "a", "step": 0}, 400, "step"),
        ({"server": "a", "use": {"CPU": [1]}}, 400, "VCPU"),
        ({"server": "a", "use": {"VCPU": [1] * 2400}}, 400, "8 days"),
    ],
)
def test_a_mistake_is_named(http, series, status, words):
    reply = http.post("/load", json={"series": [{"use": {"VCPU": [1]}} | series]})
    assert reply.status_code == status
    assert words in reply.text


def test_a_name_is_looked_up_again_once_its_server_has_changed(http):
    send(http, a=2)
    http.delete("/servers/a").raise_for_status()
    assert http.post("/load", json={"series": [{"server": "a", "use": {}}]}).status_code == 404
    record(http, [], [server("a", "h1", vcpus=1, id="00000000-0000-4000-8000-000000000001")])
    send(http, a=[1, 8])  # The second is possible only for the old, larger server.
    assert cpu(http, "/servers/a")["latest"] == 1


def test_a_sender_is_held_back_only_while_writes_come_in(berth, http, monkeypatch):
    rests = []
    monkeypatch.setattr(intake, "time", Mock(wraps=time, sleep=rests.append))
    for seconds, held_back in (60, 0), (0, 1):
        monkeypatch.setattr(berth.service.store, "seconds_since_write", lambda s=seconds: s)
        send(http, a=2)
        assert len(rests) == held_back
    assert 0 < rests[0] <= 0.5
