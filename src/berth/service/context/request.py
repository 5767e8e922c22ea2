"""The request that this thread is serving, for logs, limits and the audit trail."""

from contextvars import ContextVar
from dataclasses import dataclass

from berth.model.ids import new_id
from berth.service.context.access import Caller


@dataclass(slots=True)
class RequestContext:
    """One request. `caller` is set once known. If `shed`, it is refused before it does any work.

    One that runs `on_loop`, the server's event loop, may wait for nothing but its write. Its token
    is taken from memory, and confirmed by that write.
    """

    id: str
    method: str
    path: str
    shed: bool = False
    caller: Caller | None = None
    has_changed: bool = False
    on_loop: bool = False
    unconfirmed_token: str | None = None

    @property
    def tenant(self) -> str | None:
        """The project that limits apply to. Operators have none."""
        return None if self.caller is None or self.caller.is_operator else self.caller.project


current: ContextVar[RequestContext | None] = ContextVar("request", default=None)


def request_id() -> str:
    """This request's id, in OpenStack's form; a new one outside a request."""
    return context.id if (context := current.get()) else f"req-{new_id()}"
