"""What tests need from outside the checkout. Each helper skips the test when it is missing."""

import fcntl
import hashlib
import shutil
import subprocess
import sys
from pathlib import Path

import platformdirs
import pytest

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(sys.executable).parent
NO_SHARED = "needs the data in ../shared"


def shared(relative):
    """Return a path under ../shared. Only the whole folder's absence is a reason to skip."""
    folder = ROOT.parent / "shared"
    if not folder.exists():
        pytest.skip(NO_SHARED)
    assert (folder / relative).exists(), f"../shared lacks {relative}: see CONTRIBUTING.md"
    return folder / relative


def program(name, package):
    """Return the path of a system program."""
    path = shutil.which(name)
    if path is None:
        pytest.skip(f"needs {name}: apt-get install {package}")
    return Path(path)


def environment(*requirements):
    """Return the bin folder of a cached virtual environment that holds these packages.

    Peers such as Placement and Nova get their own, so that their pins never meet Berth's.
    """
    digest = hashlib.sha256(repr((sys.version, requirements)).encode()).hexdigest()[:16]
    folder = platformdirs.user_cache_path("berth-tests", ensure_exists=True) / digest
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "ready").exists():
            uv = [BIN / "uv", "--quiet", "--no-config"]
            subprocess.run([*uv, "venv", "--clear", "-p", sys.executable, folder], check=True)
            install = [*uv, "pip", "install", "--compile-bytecode", "-p", folder]
            subprocess.run([*install, *requirements], check=True)
            (folder / "ready").touch()
    return folder / "bin"
