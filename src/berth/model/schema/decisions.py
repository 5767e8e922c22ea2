"""The scheduler's answers. A refusal is a value like any other."""

from typing import Literal

from msgspec import Struct

Filter = Literal["disabled", "traits", "labels", "capacity", "group", "external"]

# Why an external scheduler's answer was not followed.
Fault = Literal[
    "timeout",
    "unreachable",
    "busy",
    "bad_status",
    "oversized",
    "bad_reply",
    "missing",
    "not_offered",
    "over_capacity",
    "rule_broken",
    "host_changed",
    "dead_end",
]


class Reason(Struct, frozen=True):
    """How many hosts one filter removed. The message never names a host."""

    filter: Filter
    removed: int
    message: str


class NearMiss(Struct, frozen=True):
    """A host that almost fits. The message completes a sentence that starts with its name."""

    host: str
    message: str

    def sentence(self) -> str:
        """How a refusal's message ends, for those who may see host names."""
        return f" Nearest: {self.host} {self.message}."


class Score(Struct, frozen=True):
    """The strategy's score for a host; higher is better."""

    host: str
    score: float


class Refusal(Struct, frozen=True):
    """Why a request has no host. `cause` is the filter that removed the last one.

    Of a request for several servers, room was found for `fitted`; the rest explains the next.
    """

    cause: Filter
    message: str
    hosts: int
    reasons: tuple[Reason, ...]
    nearest: tuple[NearMiss, ...] = ()
    fitted: int = 0


class Choice(Struct, frozen=True):
    """The host for one server. `allocations` is by provider name; `scores` are the best few.

    Each of `unverified` names a need of the server that Berth could not check on this host.
    """

    host: str
    allocations: dict[str, dict[str, int]]
    hosts: int
    reasons: tuple[Reason, ...]
    scores: tuple[Score, ...]
    unverified: tuple[str, ...] = ()


class ExternalFault(Struct, frozen=True):
    """For how many servers one fault kept Berth from following the external scheduler."""

    fault: Fault
    servers: int
    message: str


class Consultation(Struct, frozen=True):
    """What became of an external scheduler's answer."""

    outcome: Literal["followed", "fell_back", "refused"]
    lapses: tuple[ExternalFault, ...] = ()


class Decision(Struct, frozen=True):
    """A choice for each server of a request, or else a refusal."""

    choices: tuple[Choice, ...] = ()
    refusal: Refusal | None = None
    external: Consultation | None = None
