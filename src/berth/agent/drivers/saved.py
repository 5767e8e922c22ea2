"""Describe another machine from a saved file or a command's output: Ironic, VMware and others."""

import os
import shlex
import signal
import subprocess
import tempfile
from pathlib import Path

from berth.agent.drivers import SAVED
from berth.agent.drivers.libvirt import expand_anywhere
from berth.agent.settings import AgentSettings
from berth.agent.tree import ProviderTree, describe
from berth.cpu.description import Machine
from berth.cpu.reading import MAX_DESCRIPTION_BYTES, read_machine
from berth.files.text import check_size, decode_text, located, read_file, unfenced
from berth.model.errors import Invalid, Unavailable

COMMAND_SECONDS = 120.0


class SavedDriver:
    def __init__(self, settings: AgentSettings) -> None:
        if (settings.file is None) == (settings.command is None):
            raise Invalid("This driver reads either a --file or the output of a --command.")
        self._settings = settings

    def update_provider_tree(self, tree: ProviderTree) -> None:
        settings = self._settings
        machine = read_saved(settings.file) if settings.file else _run(settings.command or "")
        describe(tree, machine, settings)
        tree.hypervisor_type = next((n for n in settings.drivers if n in SAVED[1:]), None)


def read_saved(path: Path) -> Machine:
    return _read(*read_file(path, MAX_DESCRIPTION_BYTES))


def _read(data: bytes, name: str) -> Machine:
    text = unfenced(decode_text(data, name))
    with located(name):
        return read_machine(text, expand_anywhere)


def _run(command: str) -> Machine:
    try:
        program, *arguments = shlex.split(command)
    except ValueError:
        raise Invalid("The --command is empty, or has an unclosed quote.") from None
    name = f"The output of {program}"
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        try:
            process = subprocess.Popen(
                [program, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=errors,
                process_group=0,
            )
        except OSError as error:
            raise Invalid(f"{program} could not be run: {error.strerror}.") from None
        try:
            status = process.wait(COMMAND_SECONDS)
        except subprocess.TimeoutExpired:
            raise Unavailable(f"{program} did not finish in {COMMAND_SECONDS:g} s.") from None
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        if status:
            errors.seek(0)
            said = " ".join(errors.read(400).decode(errors="replace").split())
            raise Unavailable(f"{program} failed with status {status}. {said}".strip())
        output.seek(0)
        data = output.read(MAX_DESCRIPTION_BYTES + 1)
    check_size(data, name, MAX_DESCRIPTION_BYTES)
    return _read(data, name)
