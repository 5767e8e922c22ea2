"""One reader for every description of a CPU: it tells the format from the text."""

import re

from msgspec.structs import replace

from berth.cpu.cpuinfo import WIDE_COLON, read_cpuinfo
from berth.cpu.description import Machine
from berth.cpu.libvirt_xml import read_xml
from berth.cpu.listings import VMWARE_KEY, read_json, read_vmware, read_words
from berth.cpu.models import Expand, built_in_model
from berth.cpu.table import TABLES
from berth.model.errors import Invalid

MAX_DESCRIPTION_BYTES = 32 << 20  # /proc/cpuinfo of 8,192 CPUs is about 18 MB.

_COLOUR = re.compile(r"\x1b\[[0-9;]{0,32}[mK]")  # As `grep --color` leaves it.
_JSON_START = re.compile(r'\s*(\{|\[\s*["{\]])')


def read_machine(text: str, expand: Expand = built_in_model) -> Machine:
    """`expand` gives the features of a named x86 model."""
    text = _COLOUR.sub("", text)
    if not text.strip():
        raise Invalid("There is no text to read. A failed probe is not a CPU without features.")
    if text.lstrip().startswith("<"):
        machine = read_xml(text, expand)
    elif _JSON_START.match(text):
        machine = read_json(text)
    elif VMWARE_KEY.search(text):
        machine = Machine(read_vmware(text))
    else:
        keyed = ":" in text or WIDE_COLON in text
        machine = Machine(read_cpuinfo(text) if keyed else read_words(text))
    cpu = machine.cpu
    if cpu.arch in TABLES:
        return machine
    note = f"No CPU feature traits are defined for {cpu.arch}."
    return replace(machine, cpu=replace(cpu, notes=(*cpu.notes, note)))
