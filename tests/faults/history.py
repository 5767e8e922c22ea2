"""What clients asked and saw, and the checker. It shares no code with Berth.

Each server has one owner, which writes to it in sequence; anybody may read it. A write of unknown
outcome may take effect at any later time, as when a frozen replica thaws.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple

VCPU_A_HOST = 16
RACK_OF = {f"h{number}": f"rack{number // 2}" for number in range(12)}
NUMA_HOSTS = ("n0", "n1")  # Their CPUs are all dedicated.
YARD = "yard"  # A disabled host. Recording is never refused, so it may be over its capacity.
POLICY_OF = {f"apart{n}": "anti-affinity" for n in range(4)}
POLICY_OF |= {f"together{n}": "affinity" for n in range(2)}

DONE, REFUSED, UNKNOWN = "done", "refused", "unknown"


class Seat(NamedTuple):
    """Where a server is. In what a write asks for, a `host` of None leaves it to Berth.

    The pinned `threads` are always left to Berth.
    """

    host: str | None
    vcpu: int
    group: str | None = None
    threads: tuple[int, ...] = ()


@dataclass
class Write:
    route: str
    server: str
    effect: Seat | None  # None for a deletion.
    began: float
    ended: float
    outcome: str

    def explains(self, seen):
        if self.effect is None or seen is None:
            return self.effect is seen
        return self.effect in (
            seen,
            seen._replace(threads=()),
            seen._replace(host=None, threads=()),
        )


@dataclass
class Read:
    """Of one `server`, or else of all. `final` is set once the faults and writes are over."""

    seen: list[tuple[str, Seat]]
    began: float
    ended: float
    server: str | None = None
    final: bool = False


@dataclass
class History:
    writes: list[Write] = field(default_factory=list)
    reads: list[Read] = field(default_factory=list)
    surprises: list[str] = field(default_factory=list)  # Replies that no fault excuses.


def check(history):
    """Return each violation as (kind, details)."""
    by_server = defaultdict(list)
    for write in sorted(history.writes, key=lambda write: write.began):
        by_server[write.server].append(write)
    found = [("unexpected reply", text) for text in history.surprises]
    for read in history.reads:
        found += _check_read(read, by_server)
    return found + _check_promises(by_server)


def _check_read(read, by_server):
    seen = dict(read.seen)
    if len(seen) < len(read.seen):
        yield "booked twice", Counter(name for name, _ in read.seen).most_common(1)
    if read.server is None:
        yield from _check_rules(seen.values())
    for server in [read.server] if read.server else seen.keys() | by_server.keys():
        writes = [write for write in by_server.get(server, ()) if write.began < read.ended]
        value = seen.get(server)
        settled = [w for w in writes if w.outcome == DONE and w.ended < read.began][-1:]
        open_ = [
            w
            for w in writes
            if w.outcome == UNKNOWN or (w.outcome == DONE and w.ended >= read.began)
        ]
        if any(w.explains(value) for w in settled + open_) or (value is None and not settled):
            continue
        later = [w for w in writes if not settled or w.began > settled[0].began]
        if any(w.outcome == REFUSED and w.explains(value) for w in later):
            kind = "refused write applied"
        elif not settled:
            kind = "server from nowhere"
        else:
            kind = "acknowledged write lost" if read.final else "stale read"
        yield kind, (server, value, read.began, writes)


def _check_rules(seats):
    used, racks, pinned = Counter(), defaultdict(list), Counter()
    for seat in seats:
        used[seat.host] += seat.vcpu
        pinned.update((seat.host, thread) for thread in seat.threads)
        if seat.host in NUMA_HOSTS and len(seat.threads) != seat.vcpu:
            yield "pins lost", seat
        if seat.group:
            racks[seat.group].append(RACK_OF[seat.host])
    for host, vcpu in used.items():
        if vcpu > VCPU_A_HOST and host != YARD:
            yield "capacity broken", (host, vcpu)
    yield from (("pinned twice", thread) for thread, count in pinned.items() if count > 1)
    for group, found in racks.items():
        if len(set(found)) != (len(found) if POLICY_OF[group] == "anti-affinity" else 1):
            yield "rule broken", (group, found)


def _is_known(seat):
    return seat.host and (seat.threads or seat.host not in NUMA_HOSTS)


def _check_promises(by_server):
    """A seat is surely held from the reply that gave it until its owner next tries to change it.

    So the rules can be checked at every moment, from the clients' side alone.
    """
    changes = []
    for server, writes in by_server.items():
        tried = [write for write in writes if write.outcome != REFUSED]
        for write, until in zip(tried, [w.began for w in tried[1:]] + [inf], strict=False):
            if write.outcome == UNKNOWN:
                break
            if write.effect and _is_known(write.effect) and write.ended < until:
                changes += [(write.ended, server, write.effect), (until, server, None)]
    held, found = {}, {}
    for _, server, seat in sorted(changes, key=lambda change: change[0]):
        if seat is None:
            del held[server]
        else:
            held[server] = seat
            found |= {repr(violation): violation for violation in _check_rules(held.values())}
    return list(found.values())
