"""Stock OpenStack programs, each in a virtual environment of its own."""

import json
import os
import shlex
import subprocess
from pathlib import Path

from tests.support.outside import environment

HERE = Path(__file__).parent
CLIENTS = ("python-openstackclient==10.5.0", "openstacksdk==4.27.0", "python-moganclient==0.1.0")
NOVA = ("nova==34.0.0",)


def clean_environment(folder):
    """Nothing of the user's own clouds, proxies or caches."""
    return {"PATH": os.environ["PATH"], "HOME": str(folder), "LANG": "C.UTF-8"}


class OpenStack:
    """The `openstack` command. It starts slowly, so one process runs every line."""

    def __init__(self, folder, clouds):
        (folder / "clouds.yaml").write_text(json.dumps({"clouds": clouds}))
        self._process = subprocess.Popen(
            [environment(*CLIENTS) / "python", HERE / "run_openstack.py"],
            cwd=folder,
            env=clean_environment(folder),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def run(self, line, cloud):
        print(json.dumps(["--os-cloud", cloud, *shlex.split(line)]), file=self._process.stdin)
        self._process.stdin.flush()
        return json.loads(self._process.stdout.readline())

    def __call__(self, line, cloud="admin"):
        status, output = self.run(line, cloud)
        assert status == 0, f"openstack {line}: {output}"
        return output

    def json(self, line, cloud="admin"):
        return json.loads(self(f"{line} -f json", cloud))

    def refused(self, line, cloud="admin"):
        status, output = self.run(line, cloud)
        assert status != 0, f"openstack {line}: {output}"
        return output

    def close(self):
        self._process.communicate()
