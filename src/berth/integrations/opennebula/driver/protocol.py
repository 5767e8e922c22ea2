"""The driver protocol of OpenNebula 7: base64 XML in, a plan out, and log lines on stderr."""

import binascii
from collections.abc import Iterable
from functools import cache
from itertools import count
from typing import BinaryIO, Literal

from msgspec import Struct

from berth.integrations.opennebula.cloud import Cloud, Offer
from berth.integrations.opennebula.xml.documents import (
    MAX_DOCUMENT_BYTES,
    Fields,
    child,
    children,
    id_list,
    id_text,
    parse,
)
from berth.integrations.opennebula.xml.pools import read_cloud
from berth.model.errors import Invalid, TooLarge

PLACEMENT_PLAN = -1
_ROOT = "SCHEDULER_DRIVER_ACTION"


class Action(Struct, frozen=True):
    """`networks` holds the network chosen for each automatic NIC."""

    vm: int
    operation: Literal["deploy", "migrate"]
    host: int
    datastore: int
    networks: dict[int, int] = {}


class Note(Struct, frozen=True):
    """An error about a VM becomes its SCHED_MESSAGE, which its owner reads."""

    level: Literal["ERROR", "WARN", "INFO"]
    vm: int | None
    message: str

    def __str__(self) -> str:
        # OpenNebula takes a leading number for a VM's id, and a second line for another note.
        subject = "Berth:" if self.vm is None else self.vm
        text = "".join(letter if letter.isprintable() else " " for letter in self.message)
        return f"{self.level}: {subject} {text}"


class DriverPlan(Struct, frozen=True):
    """What one call prints: actions on standard output, and notes on standard error."""

    actions: list[Action]
    notes: list[Note]


def read_input(stream: BinaryIO) -> tuple[Cloud, dict[int, Offer]]:
    """Return the pools, and the offer for each VM that is to be scheduled."""
    document = parse(_join_id_lists(_decoded(stream)), _ROOT)
    if not children(document, "REQUIREMENTS"):
        raise Invalid(f"The {_ROOT} document has no REQUIREMENTS.")
    cloud = read_cloud(document, complete=False)
    shared = cache(id_list)  # Most VMs are offered the same hosts.
    offers = {
        Fields(vm).id(): Offer(
            shared(id_text(vm, "HOSTS")),
            shared(id_text(vm, "DATASTORES")),
            {Fields(nic).id(): shared(id_text(nic, "VNETS")) for nic in children(vm, "NIC")},
        )
        for vm in children(child(document, "REQUIREMENTS"), "VM")
    }
    return cloud, {vm: offer for vm, offer in offers.items() if vm in cloud.vms}


def _decoded(stream: BinaryIO) -> bytes:
    """OpenNebula sends base64. Plain XML is taken too, for trying the driver by hand."""
    data = stream.read(MAX_DOCUMENT_BYTES + 1)
    if len(data) > MAX_DOCUMENT_BYTES:
        raise TooLarge(f"The input is over {MAX_DOCUMENT_BYTES >> 20} MiB.")
    if b"<" in data[:1024]:
        return data.lstrip()
    try:
        if document := binascii.a2b_base64(b"".join(data.split()), strict_mode=True):
            return document
    except binascii.Error:
        pass
    raise Invalid(f"Standard input must hold a {_ROOT} document, in base64 or as plain XML.")


def _join_id_lists(document: bytes) -> bytes:
    """Write <ID>1</ID><ID>2</ID> as <ID>1 2</ID> in the closing REQUIREMENTS.

    That part has an element for every pair of VM and host, and would take most of the parsing.
    """
    head, tag, tail = document.rpartition(b"<REQUIREMENTS>")
    if not tag or b"<!" in tail:
        return document
    return head + tag + tail.replace(b"</ID><ID>", b" ")


def interleaved(actions: Iterable[Action]) -> list[Action]:
    """Take the target hosts in turn, since an action with a busy target holds up all behind it."""
    turns: dict[int, count[int]] = {}
    return sorted(actions, key=lambda action: next(turns.setdefault(action.host, count())))


def write_plan(plan_id: int, actions: Iterable[Action]) -> str:
    lines = [f"<PLAN><ID>{plan_id}</ID>"]
    for action in actions:
        nics = "".join(
            f"<NIC><NIC_ID>{nic}</NIC_ID><NETWORK_ID>{network}</NETWORK_ID></NIC>"
            for nic, network in sorted(action.networks.items())
        )
        lines.append(
            f"<ACTION><VM_ID>{action.vm}</VM_ID><OPERATION>{action.operation}</OPERATION>"
            f"<HOST_ID>{action.host}</HOST_ID><DS_ID>{action.datastore}</DS_ID>{nics}</ACTION>"
        )
    return "\n".join([*lines, "</PLAN>"])
