"""Who is asking, and what each role may do."""

from dataclasses import dataclass
from typing import TypeVar

from berth.fleet.fleet import Fleet
from berth.fleet.lookup import find_owned
from berth.model.errors import Forbidden, Invalid, quoted
from berth.model.records import Flavor, Group, Role, Server

Owned = TypeVar("Owned", Group, Server)

# Each role may do all that the ones after it may.
_LADDER: tuple[Role, ...] = ("admin", "service", "member", "reader")
_ENOUGH = {role: _LADDER[: rung + 1] for rung, role in enumerate(_LADDER)}


@dataclass(frozen=True, slots=True)
class Caller:
    """A reader sees one project and a member changes it. A service does so for every project,
    and sees hosts. An admin also changes hosts, flavors and tokens."""

    user: str
    project: str
    roles: frozenset[str]

    def acts_as(self, role: Role) -> bool:
        return not self.roles.isdisjoint(_ENOUGH[role])

    def require(self, role: Role) -> None:
        if not self.acts_as(role):
            enough = " or ".join(reversed(_ENOUGH[role]))
            raise Forbidden(f"This needs a token with the role {enough}.")

    @property
    def is_operator(self) -> bool:
        """Whether the caller sees every project, and hosts by name."""
        return self.acts_as("service")

    def visible_project(self, wanted: str | None = None) -> str | None:
        """The project to list; None for all of them."""
        self.require("reader")
        if wanted is not None and wanted != self.project:
            self.require("service")
        return wanted if self.is_operator else self.project

    def find(self, fleet: Fleet, kind: type[Owned], reference: str) -> Owned:
        """A server or group by id or name. Another project's does not exist for a tenant."""
        self.require("reader")
        return find_owned(fleet, kind, reference, self.project, anywhere=self.is_operator)

    def may_see(self, flavor: Flavor) -> bool:
        return flavor.projects is None or self.project in flavor.projects or self.is_operator

    def check_may_book(self, flavor: Flavor) -> None:
        if not self.may_see(flavor):
            raise Invalid(f"There is no flavor {quoted(flavor.name)} for this project.")
        if flavor.disabled:
            raise Invalid(f"Flavor {quoted(flavor.name)} is disabled. Choose another.")
