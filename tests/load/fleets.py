"""Small fleets of running servers, and their load."""

import time

import numpy as np

HOUR = 3600
DAY_OF_READINGS = 288


def host(name, threads=16, **labels):
    resources = {"VCPU": {"total": threads, "allocation_ratio": 4}, "MEMORY_MB": 256 * 1024}
    return {"name": name, "resources": resources, "labels": labels}


def server(name, on, vcpus=8, gb=8, **more):
    return {"name": name, "host": on, "resources": {"VCPU": vcpus, "MEMORY_MB": gb * 1024}, **more}


def record(http, hosts, servers=(), **more):
    http.post("/fleet", json={"hosts": hosts, "servers": list(servers), **more}).raise_for_status()


def send(http, resource="VCPU", kind="server", step=300, **by_name):
    """A number stands for two days at that level."""
    series = [
        {kind: name, "step": step, "use": {resource: steady(use) if np.isscalar(use) else use}}
        for name, use in by_name.items()
    ]
    http.post("/load", json={"series": series}).raise_for_status()


def steady(level):
    return [level] * 2 * DAY_OF_READINGS


def daily(low, high, busy_from):
    """Two days up to now, busy for the twelve hours from this hour of the day, in UTC."""
    times = time.time() - 150 - 300 * np.arange(2 * DAY_OF_READINGS)[::-1]
    return np.where((times // HOUR - busy_from) % 24 < 12, high, low).tolist()
