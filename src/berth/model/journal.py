"""Journals: bounded, append-only lists that are written with a change but not held in memory."""

from msgspec import Struct

AUDIT = "audit"
AUTOPILOT_ACTIONS = "autopilot-actions"
AUTOPILOT_PAUSE = "autopilot-pause"
EVENTS = "events"
DECISIONS = "decisions"
OPENNEBULA_ANSWERS = "opennebula-answers"
OPENNEBULA_MISSES = "opennebula-misses"

# How many entries each journal keeps.
KEPT = {
    AUDIT: 100_000,
    AUTOPILOT_ACTIONS: 10_000,
    AUTOPILOT_PAUSE: 1,
    EVENTS: 100_000,
    DECISIONS: 10_000,
    OPENNEBULA_ANSWERS: 1,
    OPENNEBULA_MISSES: 10_000,
}


class Entry(Struct, frozen=True):
    """`number` rises by one within a journal, in commit order. `body` is JSON."""

    journal: str
    number: int
    project: str
    body: str
