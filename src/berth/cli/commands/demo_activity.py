"""What goes on in the demo's cloud: made-up readings, and real plans and advice that follow."""

import math
import random
import time

from berth.autopilot.actions import ActionLog
from berth.autopilot.metrics import AutopilotMetrics
from berth.autopilot.pilot import Autopilot
from berth.autopilot.policy import Policy
from berth.client import Client
from berth.client.autopilot import AutopilotClient
from berth.client.load import LoadClient
from berth.client.plans import Plans
from berth.model.schema.load import HOUR, Series
from berth.model.schema.plans import Drain
from berth.model.schema.views import ServerView

_BUSY_RACK = "r06-"


def send_readings(client: Client, hours: int) -> None:
    """Send one reading of each server for each of the last hours."""
    now = time.time()
    moments = [now - HOUR * age for age in reversed(range(hours))]
    LoadClient(client).send(_readings(server, moments) for server in client.servers())


def make_plans(client: Client) -> None:
    """Plan the drain of a rack, and let the autopilot give one round of advice."""
    plans = Plans(client)
    plans.wait(plans.create(Drain(names=["rack-8"], scope="affinity_zone", time_limit=3)).id)
    log = ActionLog(AutopilotClient(client), "demo", AutopilotMetrics(), lambda _: None)
    Autopilot(client, log, Policy(), evacuate=True).round()


def _readings(server: ServerView, moments: list[float]) -> Series:
    """A daily wave with some noise. Each server keeps its own level and hour of peak."""
    rng = random.Random(server.name)
    level = rng.uniform(0.3, 0.45) if _BUSY_RACK in str(server.host) else rng.uniform(0.05, 0.22)
    peak_hour, resident = rng.gauss(14, 2), rng.uniform(0.4, 0.8)
    held = server.allocations.get(str(server.host), {})
    cpus = held.get("VCPU", 0) + held.get("PCPU", 0)
    memory = held.get("MEMORY_MB", 0)
    waves = [
        math.cos((moment / HOUR - peak_hour) * math.tau / 24) + rng.gauss(0, 0.15)
        for moment in moments
    ]
    return Series(
        {
            "VCPU": [round(cpus * level * (1 + 0.5 * wave), 2) for wave in waves],
            "MEMORY_MB": [round(memory * (resident + 0.04 * wave)) for wave in waves],
        },
        server=server.id,
        step=HOUR,
    )
