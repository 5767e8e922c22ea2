import io
import re
from contextlib import ExitStack
from dataclasses import dataclass
from xml.etree import ElementTree

import pytest

from berth.cli.main import main
from berth.integrations.opennebula.driver import run as driver_run
from tests.support.opennebula import pools
from tests.support.opennebula.daemon import CREDENTIALS, oned

SCHED_MESSAGE_LENGTH = 100


@dataclass
class Run:
    """What the driver printed. `errors` and `warnings` are by VM; oned cuts an error short."""

    status: int
    plan: str
    log: str

    def __post_init__(self):
        actions = ElementTree.fromstring(self.plan).findall("ACTION") if self.plan else []
        self.actions = {int(action.findtext("VM_ID")): action for action in actions}
        self.hosts, self.datastores = self.field("HOST_ID", int), self.field("DS_ID", int)
        errors, self.warnings = (
            {int(vm): text for vm, text in re.findall(rf"^{level}: (\d+) (.*)$", self.log, re.M)}
            for level in ("ERROR", "WARN")
        )
        self.errors = {vm: text[:SCHED_MESSAGE_LENGTH] for vm, text in errors.items()}

    def field(self, name, kind=str):
        return {vm: kind(action.findtext(name)) for vm, action in self.actions.items()}

    def networks(self, vm):
        return [int(nic.findtext("NETWORK_ID")) for nic in self.actions[vm].findall("NIC")]


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Run `berth opennebula ...` in this process."""
    monkeypatch.setattr(driver_run, "STOCK_RANK_CONF", tmp_path / "etc" / "rank.conf")

    def run(*arguments, stdin=b""):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        with pytest.raises(SystemExit) as stopped:
            main(["opennebula", *map(str, arguments)])
        return stopped.value.code or 0, *capsys.readouterr()

    return run


@pytest.fixture
def decide(command):
    """Run `place` on an input, or `optimize` for a cluster."""

    def run(stdin, *flags, cluster=None):
        action = ["place"] if cluster is None else ["optimize", cluster]
        result = Run(*command(*action, *flags, stdin=stdin))
        assert result.status == 0, result.log
        return result

    return run


@pytest.fixture
def drive(decide):
    """Run the driver on a world, as oned would, and carry the plan out at once."""

    def run(world, *flags, cluster=None):
        result = decide(pools.driver_input(world, cluster), *flags, cluster=cluster)
        for vm, host in result.hosts.items():
            assert host in world.allowed_hosts(world.vms[vm])
            world.vms[vm].host, world.vms[vm].resched = host, False
        return result

    return run


@pytest.fixture
def auth_file(tmp_path):
    (path := tmp_path / "one_auth").write_text(CREDENTIALS)
    return path


@pytest.fixture
def rpc_flags(auth_file):
    """Serve a world over XML-RPC, and return the flags that lead Berth to it."""
    with ExitStack() as stack:

        def serve(world, **options):
            url = stack.enter_context(oned(world, **options))
            return "--opennebula-url", url, "--opennebula-auth-file", auth_file

        yield serve
