"""Checks of a running Berth. They change nothing, and hold up other requests only briefly."""

import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

import numpy as np

from berth.fleet.sources import source_views
from berth.fleet.views import moment
from berth.model.records import Outage
from berth.model.schema.health import MOST_FINDINGS_LISTED, Check, Checkup, Finding, check
from berth.planner.report.bookkeeping import blind_spots, leftovers, overcommitted, source_faults
from berth.scheduler.scoring.balanced import kernel
from berth.service.context.access import Caller
from berth.service.context.service import Service
from berth.service.observability.breaches import broken_rules


def examine(service: Service, caller: Caller) -> Checkup:
    """Run every check on this worker's memory and its database."""
    caller.require("admin")
    store = service.store
    return Checkup(
        [
            check(
                "memory",
                "Memory equals the database",
                (Finding(f"{d.table} {d.id}", d.problem) for d in store.differences()),
                "The tables were changed behind Berth's back. If the database is right, restart "
                "every replica. If not, mend those rows or restore a backup.",
            ),
            check(
                "usage",
                "Usage equals the sum of allocations",
                _miscounts(service),
                "This is a fault in Berth: please report it. A restart counts again.",
            ),
            check(
                "durability",
                "The database syncs each commit to disk",
                (Finding(s, "a crash can lose acknowledged writes") for s in store.weak_settings()),
                "Put the setting back to the database server's default.",
            ),
            check(
                "overcommit",
                "No provider is over its capacity",
                _overcommitted(service),
                "Raise the inventory, or move servers off: `berth server move SERVER`, or "
                "`berth plan drain HOST`.",
            ),
            check(
                "groups",
                "Every group's hard rules hold",
                _breaches(service),
                "`berth plan repair` finds the moves that mend them.",
            ),
            check(
                "hosts",
                "No host's agent has fallen silent",
                _silent(service),
                "Start `berth agent` there. If the host is lost, `berth plan evacuate HOST`. If "
                "it has no agent any more, `berth agent --retire --name HOST`.",
            ),
            *_of_followed_clouds(service),
        ],
        tuple(_notes(service)),
    )


def _of_followed_clouds(service: Service) -> Iterator[Check]:
    with service.store.read() as fleet:
        sources = source_views(fleet, time.time())
        wrong = [*leftovers(fleet), *source_faults(fleet)] if sources else []
    if sources:
        yield check(
            "sources",
            "The picture of each followed cloud is fresh",
            (Finding(source.name, source.message) for source in sources if source.stale),
            "Start `berth follow`, or see what its output says.",
        )
        yield check(
            "cloud",
            "Each followed cloud's own records agree",
            (Finding(found.subject, found.problem) for found in wrong),
            "`berth report` gives the command that mends each.",
        )


def _notes(service: Service) -> Iterator[str]:
    if node := service.store.cluster_node():
        yield (
            f"This replica uses {node}. Send every replica to the same node: commits on different "
            "nodes conflict, and some writes then get 503. Compare with each replica's --url."
        )
    if not kernel.COMPILED:
        yield (
            "This replica was installed without its compiled kernel. It makes the same choices, "
            "but more slowly. Install a C compiler and Python's headers, and then Berth again."
        )
    with service.store.read() as fleet:
        found = list(islice(blind_spots(fleet), MOST_FINDINGS_LISTED))
    yield from (f"{each.subject}: {each.problem}" for each in found)


def _miscounts(service: Service) -> Iterator[Finding]:
    with service.store.read() as fleet:
        columns, servers = fleet.columns, list(fleet.servers.values())
        providers, rows, roots = list(columns.providers), dict(columns.rows), columns.root.copy()
        size = len(providers)
        counted = {
            name: ((s.capacity - s.free)[:size], (s.tree_capacity - s.tree_free)[:size])
            for name, s in columns.stocks.items()
        }
    sums: defaultdict[str, list[int]] = defaultdict(lambda: [0] * size)
    for server in servers:
        for provider_id, amounts in server.allocations.items():
            for name, amount in amounts.items():
                sums[name][rows[provider_id]] += amount
    for name in sorted(counted.keys() | sums.keys()):
        own, tree = np.array(sums[name], np.int64), np.zeros(size, np.int64)
        np.add.at(tree, roots, own)
        held = counted.get(name, (0 * own, 0 * own))
        for where, right, used in zip(("", " in its tree"), (own, tree), held, strict=True):
            for row in np.flatnonzero(right != used).tolist():
                provider = providers[row]
                problem = f"{used[row]:,} {name} counted{where}, {right[row]:,} allocated"
                yield Finding(provider.name if provider else "a deleted provider", problem)


def _overcommitted(service: Service) -> list[Finding]:
    with service.store.read() as fleet:
        return [Finding(found.subject, found.problem) for found in overcommitted(fleet)]


def _breaches(service: Service) -> Iterator[Finding]:
    for group, rule in broken_rules(service):
        problem = f"breaks {rule.policy} over {rule.scope}"
        yield Finding(f"{group.name} of project {group.project}", problem)


def _silent(service: Service) -> list[Finding]:
    with service.store.read() as fleet:
        return [
            Finding(host.name, f"last heard at {moment(outage.since):%Y-%m-%d %H:%M:%S} UTC")
            for outage in sorted(fleet.all(Outage).values(), key=lambda outage: outage.since)
            if not outage.forced and (host := fleet.providers.get(outage.id))
        ]
