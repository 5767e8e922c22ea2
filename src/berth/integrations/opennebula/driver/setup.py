"""What goes into OpenNebula's own files: the driver's executables, and lines of configuration."""

import os
import re
import shlex
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from boltons.fileutils import atomic_save

from berth.integrations.opennebula.conf import parse_conf, read_conf
from berth.integrations.opennebula.external import dispatch
from berth.integrations.opennebula.placing import vm_rules
from berth.integrations.opennebula.xml.documents import as_number
from berth.model.errors import Conflict, Invalid, quoted

_MARK = "# Written by `berth opennebula install`."
_DIGITS_OF_LARGE_IDS = 12


def install_driver(folder: Path, arguments: Mapping[str, Sequence[str]]) -> list[Path]:
    """Write one executable for each action. oned gives drivers a bare PATH, so name Python."""
    if not re.fullmatch(r"\w[\w.-]*", folder.absolute().name):
        raise Invalid("The folder names the driver. Use only letters, digits, `_`, `-` and `.`.")
    if not folder.parent.is_dir():
        raise Invalid(f"There is no folder {folder.parent}. Run this on OpenNebula's front-end.")
    paths = [folder / action for action in arguments]
    for path in paths:
        if path.exists() and _MARK.encode() not in path.read_bytes():
            raise Conflict(f"{path} belongs to another driver. Choose another folder.")
    folder.mkdir(exist_ok=True)
    for path in paths:
        # -I: the folder that oned runs in and its PYTHONPATH must not change what is imported.
        command = [sys.executable, "-I", "-m", "berth", "opennebula", path.name]
        line = shlex.join([*command, *arguments[path.name]])
        with atomic_save(str(path), file_perms=0o755, overwrite_part=True) as file:
            file.write(os.fsencode(f'#!/bin/sh\n{_MARK}\nexec {line} "$@"\n'))
    return paths


def oned_conf(name: str) -> str:
    return f'SCHED_MAD = [ EXECUTABLE = "one_sched", ARGUMENTS = "-t 15 -p {name} -o {name}" ]'


def sched_conf(server: str, max_host: int, max_dispatch: int, reply_bytes: int) -> list[str]:
    if not server.isprintable() or any(character in server for character in '"\\ '):
        raise Invalid("An address in sched.conf cannot hold quotes, backslashes or spaces.")
    own = (vm_rules.PRIORITY, *vm_rules.ATTRIBUTES)
    return [
        f'EXTERNAL_SCHEDULER = [ SERVER = "{server}", TIMEOUT = {dispatch.TIMEOUT} ]',
        f'VM_ATTRIBUTE = "/VM/{dispatch.OWNER}"',
        *(f'VM_ATTRIBUTE = "/VM/USER_TEMPLATE/{name}"' for name in own),
        "",
        "# Delete the other lines of these names: of two, OpenNebula takes the first.",
        "# MAX_HOST and MAX_DISPATCH must match Berth's settings.",
        f"MAX_HOST = {max_host}",
        f"MAX_DISPATCH = {max_dispatch}",
        "# No more VMs than one reply can name: OpenNebula places any other by its own rank.",
        f"MAX_VM = {dispatch.entries_in(reply_bytes, _DIGITS_OF_LARGE_IDS)}",
    ]


def sched_conf_faults(path: Path, wanted_lines: Sequence[str]) -> Iterator[str]:
    """A sentence for each way in which what OpenNebula reads from a file is not what is wanted."""
    found, wanted = read_conf(path), parse_conf("\n".join(wanted_lines), "Berth's lines")
    for name, (needed, *_) in wanted.items():
        values = found.get(name, [])
        hidden = " A later line is ignored: the first counts." if len(values) > 1 else ""
        if name == "VM_ATTRIBUTE":
            missing = (value for value in wanted[name] if value not in values)
            yield from (f'{name} = "{value}" is missing.' for value in missing)
        elif not values:
            yield f"{name} is missing."
        elif isinstance(needed, dict):
            given = values[0] if isinstance(values[0], dict) else {}
            if not given.get("SERVER", "").rstrip("/").endswith("/opennebula"):
                yield f"The SERVER of {name} does not end in /opennebula.{hidden}"
            if (as_number(given.get("TIMEOUT", "")) or 0) < dispatch.TIMEOUT:
                yield f"The TIMEOUT of {name} must be {dispatch.TIMEOUT} or more.{hidden}"
        elif name == "MAX_VM":
            if not 0 < (as_number(str(values[0])) or 0) <= int(needed):
                yield f"{name} is {quoted(str(values[0]))}, but must be 1 to {needed}.{hidden}"
        elif values[0] != needed:
            yield f"{name} is {quoted(str(values[0]))}, but Berth's setting is {needed}.{hidden}"
