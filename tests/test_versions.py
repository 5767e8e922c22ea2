"""Berth with the oldest libraries that it allows, and on Python 3.13."""

import os
import subprocess
import sys
import tomllib

import pytest

from tests.support.outside import BIN, ROOT, program

# Between them, these use every library that Berth depends on, but for libvirt's.
TESTS = [
    "tests/test_serve.py",
    "tests/cli",
    "tests/compute",
    "tests/files",
    "tests/model",
    "tests/operations",
    "tests/placement",
    "tests/planner",
    "tests/service",
    "tests/store/test_databases.py",
    "tests/store/test_schema.py",
]
EXTRAS = ".[keystone,mariadb,plot,postgresql]"


def uv(*arguments):
    command = [BIN / "uv", "--quiet", *arguments]
    return subprocess.check_output(command, cwd=ROOT, text=True)


def python(version):
    name, env = f"python{version}", os.environ | {"PYENV_VERSION": version}
    where = [program(name, name), "-c", "import sys; print(sys.executable)"]
    return subprocess.check_output(where, env=env, text=True).strip()


@pytest.mark.release
@pytest.mark.timeout(3600)
@pytest.mark.parametrize("versions", ["lowest", "3.13"])
def test_the_suite_passes_with(versions, tmp_path):
    venv, lowest = tmp_path / "venv", versions == "lowest"
    uv("venv", "--python", sys.executable if lowest else python(versions), venv)
    install = ["pip", "install", "--python", venv]
    choice = ["--resolution", "lowest-direct"] if lowest else ["--constraints", "constraints.txt"]
    uv(*install, *choice, "--editable", EXTRAS)
    (held := tmp_path / "held.txt").write_text(
        uv("pip", "freeze", "--python", venv, "--exclude-editable")
    )
    tools = tomllib.loads((ROOT / "pyproject.toml").read_text())["dependency-groups"]["dev"]
    uv(*install, "--constraints", held, "uv", *tools)
    env = os.environ | {"PATH": f"{venv / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    tests = subprocess.run([venv / "bin/pytest", "--quiet", *TESTS], cwd=ROOT, env=env)
    assert tests.returncode == 0
