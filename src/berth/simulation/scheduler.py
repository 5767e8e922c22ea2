"""The scheduler as a library."""

import os
from collections.abc import Mapping
from operator import attrgetter
from typing import Any

from berth.files.fleet import read_fleet
from berth.files.fleet_parts import FleetFile
from berth.fleet import views
from berth.fleet.edits.servers import delete_server
from berth.fleet.fleet import Fleet
from berth.fleet.fleet_file import apply_fleet
from berth.fleet.lookup import find, find_host
from berth.fleet.transaction import Transaction
from berth.model.errors import NoValidHost
from berth.model.records import Group, Server
from berth.model.schema.decisions import Decision
from berth.model.schema.specs import FleetSource, FleetSpec, Request
from berth.model.schema.views import Applied, GroupView, HostView, ServerView
from berth.model.validation import checked, reference
from berth.planner.capacity.spare import keeping_spare, place_keeping_spare
from berth.planner.moves.single_move import terms_of_move
from berth.scheduler.book import Outcome, read_request, rebook
from berth.scheduler.request import Restriction
from berth.scheduler.scoring import strategy_named

# Who owns everything that is booked in this process.
PROJECT = USER = "local"


def apply_file(fleet: Fleet, file: FleetFile) -> Applied:
    with file.located(), Transaction(fleet) as tx:
        return file.with_warnings(apply_fleet(tx, file.spec, PROJECT, USER))


class Scheduler:
    """A fleet in memory, which decides as a server would. Use it from one thread at a time.

    scheduler = Scheduler("fleet.yaml")
    [server] = scheduler.place({"name": "web", "resources": {"VCPU": 4}})
    """

    def __init__(self, fleet: FleetSource | None = None, *, strategy: str = "balanced") -> None:
        self._strategy = strategy_named(strategy)
        self._fleet = Fleet()
        if fleet is not None:
            self.apply(fleet)

    def apply(self, fleet: FleetSource) -> Applied:
        """Create or update what a fleet file names. Give its path or its content."""
        if isinstance(fleet, str | os.PathLike):
            return apply_file(self._fleet, read_fleet(fleet))
        with Transaction(self._fleet) as tx:
            return apply_fleet(tx, checked(fleet, FleetSpec), PROJECT, USER)

    def place(self, request: Request | Mapping[str, Any]) -> list[ServerView]:
        """Book all the servers of a request, or raise NoValidHost and book none."""
        with Transaction(self._fleet) as tx:
            return self._booked(self._place(tx, request))

    def explain(self, request: Request | Mapping[str, Any]) -> Decision:
        """Decide as `place` would, and book nothing."""
        with Transaction(self._fleet) as tx:
            decision = self._place(tx, request).decision
            tx.rollback()
        return decision

    def move(self, server: str, *, host: str | None = None, cold: bool = False) -> ServerView:
        """Book a server on the best other host, or on the one named. It moves live, or `cold`."""
        found = find(self._fleet, Server, reference(server))
        target = None if host is None else find_host(self._fleet, reference(host))
        with Transaction(self._fleet) as tx:
            terms = terms_of_move(self._fleet, found, target, cold=cold)

            def move(*more: Restriction) -> Outcome:
                return rebook(tx, found, self._strategy, terms, *more)

            return self._booked(keeping_spare(tx, move))[0]

    def delete(self, server: str) -> None:
        with Transaction(self._fleet) as tx:
            delete_server(tx, find(self._fleet, Server, reference(server)))

    def servers(self) -> list[ServerView]:
        oldest_first = sorted(self._fleet.servers.values(), key=attrgetter("number"))
        return [views.server_view(self._fleet, server) for server in oldest_first]

    def hosts(self) -> list[HostView]:
        providers = filter(None, self._fleet.columns.providers)
        return [views.host_view(self._fleet, root) for root in providers if root.parent is None]

    def group(self, group: str) -> GroupView:
        return views.group_view(self._fleet, find(self._fleet, Group, reference(group)))

    def _place(self, tx: Transaction, request: Request | Mapping[str, Any]) -> Outcome:
        resolved = read_request(self._fleet, checked(request, Request), PROJECT, USER)
        return place_keeping_spare(tx, resolved, self._strategy)

    def _booked(self, outcome: Outcome) -> list[ServerView]:
        if outcome.decision.refusal is not None:
            raise NoValidHost(outcome.decision.refusal)
        return [views.server_view(self._fleet, server) for server in outcome.servers]
