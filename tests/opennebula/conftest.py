import io
import re
from dataclasses import dataclass
from xml.etree import ElementTree

import pytest

from berth.cli.main import main
from tests.support.opennebula import pools


@dataclass
class Run:
    """What the driver printed. `errors` and `warnings` are by VM."""

    status: int
    plan: str
    log: str

    def __post_init__(self):
        actions = ElementTree.fromstring(self.plan).findall("ACTION") if self.plan else []
        self.actions = {int(action.findtext("VM_ID")): action for action in actions}
        self.hosts, self.datastores = self.field("HOST_ID", int), self.field("DS_ID", int)
        self.errors, self.warnings = (
            {int(vm): text for vm, text in re.findall(rf"^{level}: (\d+) (.*)$", self.log, re.M)}
            for level in ("ERROR", "WARN")
        )

    def field(self, name, kind=str):
        return {vm: kind(action.findtext(name)) for vm, action in self.actions.items()}


@pytest.fixture
def command(monkeypatch, capsys):
    """Run `berth opennebula ...` in this process."""

    def run(*arguments, stdin=b""):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        with pytest.raises(SystemExit) as stopped:
            main(["opennebula", *map(str, arguments)])
        return stopped.value.code or 0, *capsys.readouterr()

    return run


@pytest.fixture
def drive(command):
    """Run the driver on a world, as oned would, and carry the plan out."""

    def run(world, *flags, cluster=None):
        action = ["place"] if cluster is None else ["optimize", cluster]
        result = Run(*command(*action, *flags, stdin=pools.driver_input(world, cluster)))
        assert result.status == 0, result.log
        for vm, host in result.hosts.items():
            assert host in world.allowed_hosts(world.vms[vm])
            world.vms[vm].host, world.vms[vm].resched = host, False
        return result

    return run
