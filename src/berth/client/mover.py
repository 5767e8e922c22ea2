"""What the applier needs of whatever really moves machines."""

from abc import ABC, abstractmethod

from berth.model.errors import BerthError
from berth.model.schema.plans import Move


class MoveFailed(BerthError):
    """The mover refused, and the machine is still where it was. Another target may do."""


class Immovable(MoveFailed):
    """The mover refused for a reason that no other target would change."""


class MoveUncertain(BerthError):
    """The machine may be on either host."""


class MoveRequest(Move, frozen=True, kw_only=True):
    """What a mover is told. `resumed` means that an earlier call may have done the work."""

    plan: str
    step: int
    group: str | None
    resumed: bool


class Mover(ABC):
    """Moves machines for the applier, which may call `move` from several threads at once.

    `parallel` is how many moves run at once unless the operator says otherwise.
    """

    parallel = 1

    @abstractmethod
    def move(self, request: MoveRequest) -> None:
        """Return once the machine has moved. Raise MoveFailed only if it surely has not."""

    def disable_host(self, host: str, reason: str) -> None:  # noqa: B027
        """Keep new machines off a host that is about to be emptied. May be called twice."""

    def enable_host(self, host: str) -> None:  # noqa: B027
        """Undo `disable_host`, when a rolling plan has finished with the host."""
