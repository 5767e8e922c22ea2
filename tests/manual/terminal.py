"""A reader's terminal: a shell in an empty folder, in which Berth's ports are free ones."""

import os
import re
import shlex
import signal
import subprocess
import time
from contextlib import ExitStack, suppress

import httpx
import yaml

from tests.compute.peers import CLIENTS, OpenStack, clean_environment
from tests.support.outside import BIN, environment
from tests.support.ports import START_SECONDS, free_port

_OUTSIDE = re.compile(r"://(?!127\.0\.0\.1:(8778|8080)\b)|0\.0\.0\.0|\b(sudo|pip)\b")
_GOES_ON = re.compile(r"^berth serve\b|&$|#.*until Ctrl-C", re.IGNORECASE)


class Terminal(ExitStack):
    """Commands that go on running are left in the background until the `with` ends."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self._ports = {"8778": str(free_port()), "8080": str(free_port())}
        self.env = clean_environment(folder) | {
            "PATH": f"{BIN}:{os.environ['PATH']}",
            "BERTH_HOME": str(folder / "home"),
            "BERTH_PORT": self._ports["8778"],
            "PYTHONUNBUFFERED": "1",
        }
        self._openstack = None
        (folder / ".exports").touch()

    def type(self, line):
        """Return what a line printed. It must succeed, unless a comment gives its exit status."""
        line = self._made_local(line)
        if _GOES_ON.search(line):
            return self._start(line.removesuffix("&"))
        if line.startswith("openstack "):
            return self._run_openstack(line.removeprefix("openstack "))
        status = re.search(r"#.*exit status (\d)", line, re.IGNORECASE)
        return self._run(line, int(status[1]) if status else 0)

    def python(self, code):
        python = (environment(*CLIENTS) if "moganclient" in code else BIN) / "python"
        return self._run(shlex.join([str(python), "-c", self._made_local(code)]))

    def _made_local(self, text):
        assert not _OUTSIDE.search(text), f"This reaches outside, so mark it as not run: {text}"
        return re.sub(r"\b(8778|8080)\b", lambda port: self._ports[port[0]], text)

    def _shell(self, line, output):
        script = f". ./.exports; trap 'export -p > .exports' EXIT\n{line}"
        return subprocess.Popen(
            ["bash", "-euo", "pipefail", "-c", script],
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            text=True,
            process_group=0,
        )

    def _run(self, line, status=0):
        shell = self._shell(line, subprocess.PIPE)
        printed, _ = shell.communicate()
        assert shell.returncode == status, f"{line}\n{printed}"
        return printed

    def _start(self, line):
        """Wait for its first words, and for a server until it answers."""
        log = self.folder / f"{time.monotonic_ns()}.log"
        with log.open("w") as output:
            shell = self._shell(line, output)
        self.callback(_stop, shell)
        is_server = line.split()[:2] == ["berth", "serve"]
        deadline = time.monotonic() + START_SECONDS
        while not log.read_text() or (is_server and not self._is_ready()):
            _check_running(shell, log)
            assert time.monotonic() < deadline, f"{line} did not start"
            time.sleep(0.05)
        self.callback(_check_running, shell, log)
        return log.read_text()

    def _is_ready(self):
        with suppress(httpx.TransportError):
            url = f"http://127.0.0.1:{self._ports['8778']}/readyz"
            return httpx.get(url, trust_env=False, verify=False).is_success

    def _run_openstack(self, arguments):
        if self._openstack is None:
            clouds = yaml.safe_load((self.folder / "clouds.yaml").read_text())["clouds"]
            self._openstack = OpenStack(self.folder, clouds)
            self.callback(self._openstack.close)
        return self._openstack(arguments, self._run('printf %s "$OS_CLOUD"'))


def _check_running(shell, log):
    assert shell.poll() is None, log.read_text()


def _stop(shell):
    with suppress(ProcessLookupError):
        os.killpg(shell.pid, signal.SIGKILL)
    shell.wait()
