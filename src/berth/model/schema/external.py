"""OpenNebula's external scheduler call, which Berth both answers and makes.

OpenNebula's manual and its code spell two fields differently. Berth reads both spellings and
writes the code's.
"""

from collections.abc import Mapping
from typing import Annotated

from msgspec import Meta, Struct

from berth.model.limits import MAX_AMOUNT

Id = Annotated[int, Meta(ge=0, le=MAX_AMOUNT)]
# No upper bound: one owner's absurd VM must not get everyone's request refused.
Size = Annotated[int, Meta(ge=0)] | Annotated[float, Meta(ge=0)]


class Message(Struct, frozen=True, rename="upper", omit_defaults=True, gc=False):
    pass


class VmSize(Message, frozen=True):
    """CPU is in cores, memory in KiB and disk in MiB."""

    cpu: Size | None = None
    memory: Size | None = None
    disk_size: Size | None = None
    disk: Size | None = None


class WaitingVm(Message, frozen=True):
    """`host_ids` are the candidates, best last. `host_id` is the host that a moving VM leaves."""

    id: Id
    host_ids: tuple[Id, ...]
    state: str = ""
    capacity: VmSize = VmSize()
    host_id: Annotated[int, Meta(ge=-1, le=MAX_AMOUNT)] | None = None
    vm_attributes: Mapping[str, str | int | float | None] | None = None
    attributes: Mapping[str, str | int | float | None] | None = None


class Question(Message, frozen=True):
    vms: list[WaitingVm]


class VmHost(Message, frozen=True):
    id: int
    host_id: int


class Answer(Message, frozen=True):
    vms: list[VmHost]
