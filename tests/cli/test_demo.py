import os
import re
import subprocess
import sys
import time
from zipfile import ZipFile

import httpx
import pytest

from berth.scheduler.scoring.balanced import kernel
from tests.manual.pages import blocks, is_shown
from tests.support.outside import BIN, ROOT


def uv(folder, *arguments, **env):
    subprocess.run([BIN / "uv", "-q", *arguments], cwd=folder, check=True, env=os.environ | env)


def build_wheel(folder, **env):
    uv(folder, "build", "--wheel", "--python", sys.executable, "--out-dir", folder, ROOT, **env)
    [wheel] = folder.glob("*.whl")
    return wheel


def install(folder, source):
    """Return the arguments for Popen that run the demo of an installation outside the checkout."""
    uv(folder, "venv", "--python", sys.executable, "env")
    uv(folder, "pip", "install", "-p", "env", "--constraints", ROOT / "constraints.txt", source)
    empty = folder / "empty"
    empty.mkdir()
    # Settings that would fail if the demo obeyed them.
    env = {"BERTH_URL": "nowhere", "BERTH_DB": "nothing://", "PATH": os.defpath}
    env |= {"HOME": str(empty), "TMPDIR": str(empty)}
    return {"executable": folder / "env/bin/berth", "cwd": empty, "env": env, "text": True}


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory):
    """Built with no compiler. The other tests run with the kernel."""
    folder = tmp_path_factory.mktemp("wheel")
    wheel = build_wheel(folder, CC=str(folder / "no-compiler"))
    assert wheel.name.endswith("py3-none-any.whl")
    return install(folder, wheel)


@pytest.fixture
def from_git(tmp_path):
    return install(tmp_path, f"git+{ROOT.as_uri()}")


@pytest.fixture(scope="module")
def demo(from_wheel):
    done = subprocess.run(["berth", "demo"], capture_output=True, **from_wheel)
    assert (done.returncode, done.stderr) == (0, "")
    assert list(from_wheel["cwd"].iterdir()) == []
    return done.stdout


@pytest.mark.skipif(not kernel.COMPILED, reason="This machine cannot compile the kernel.")
def test_a_wheel_that_is_built_with_a_compiler_holds_the_kernel(tmp_path):
    wheel = build_wheel(tmp_path)
    assert not wheel.name.endswith("any.whl")
    with ZipFile(wheel) as archive:
        assert "berth/scheduler/scoring/balanced/_kernel.abi3.so" in archive.namelist()


@pytest.mark.parametrize(
    "source", ["from_wheel", pytest.param("from_git", marks=pytest.mark.release)]
)
def test_the_demo_ends_on_the_dashboard(source, request):
    installed = request.getfixturevalue(source)
    with subprocess.Popen(["berth", "demo", "--keep"], stdout=subprocess.PIPE, **installed) as demo:
        try:
            link = next(line.strip() for line in demo.stdout if "/ui/" in line)
            root, token = link.split("/ui/")[0], link.split("token=")[1]
            with httpx.Client(
                base_url=root, headers={"X-Auth-Token": token}, trust_env=False
            ) as http:
                assert "<title>Berth</title>" in http.get("/ui/").text
                assert http.get("/ui/main.js").is_success
                assert len(http.get("/berth/v1/fleet/map").json()["names"]) == 206
                assert http.get("/berth/v1/load").json()["fresh"] > 300
                deadline = time.monotonic() + 120
                while not http.get("/berth/v1/autopilot/actions").json()["actions"]:
                    assert time.monotonic() < deadline
                    time.sleep(0.2)
                assert http.get("/berth/v1/plans/1").json()["steps"] > 10
        finally:
            demo.terminate()


def test_the_demo_places_three_replicas_in_three_racks_and_explains_a_refusal(demo):
    assert len(dict(re.findall(r"^(rack-\d) +(db-\d)$", demo, re.MULTILINE))) == 3
    assert "2 lack HW_CPU_X86_AVX2" in demo
    assert "Nearest: n10 is 2,048 MB short." in demo


def test_the_readme_shows_what_the_demo_really_prints(demo):
    command, *shown = blocks("README.md", "console")[0].text.splitlines()
    assert command == "$ scripts/demo"
    assert is_shown(shown, demo)
