import os
import re
import subprocess
import sys

import pytest

from tests.support.outside import BIN, ROOT


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """The output of the demo, from a wheel installed outside the checkout."""
    folder = tmp_path_factory.mktemp("wheel")

    def uv(*arguments):
        subprocess.run([BIN / "uv", "--quiet", *arguments], cwd=folder, check=True)

    uv("build", "--wheel", "--python", sys.executable, "--out-dir", folder, ROOT)
    uv("venv", "--python", sys.executable, "env")
    [wheel] = folder.glob("*.whl")
    uv("pip", "install", "--python", "env", "--constraints", ROOT / "constraints.txt", wheel)
    empty = folder / "empty"
    empty.mkdir()
    # Settings that would fail if the demo obeyed them.
    env = {"BERTH_URL": "nowhere", "BERTH_DB": "nothing://", "PATH": os.defpath}
    env |= {"HOME": str(empty), "TMPDIR": str(empty)}
    done = subprocess.run(
        [folder / "env/bin/berth", "demo"], cwd=empty, env=env, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert list(empty.iterdir()) == []
    return done.stdout


def test_the_demo_places_three_replicas_in_three_racks_and_explains_a_refusal(demo):
    assert len(dict(re.findall(r"^(rack-\d) +(db-\d)$", demo, re.MULTILINE))) == 3
    assert "2 lack HW_CPU_X86_AVX2" in demo
    assert "Nearest: n10 is 2,048 MB short." in demo


def test_the_readme_shows_what_the_demo_really_prints(demo):
    def lines(text):
        return re.sub(r"[0-9a-f-]{36}", "ID", text).splitlines()

    shown = (ROOT / "README.md").read_text().split("$ scripts/demo\n")[1].split("```")[0]
    printed = iter(lines(demo))
    assert len(lines(shown)) > 5
    assert [line for line in lines(shown) if line != "..." and line not in printed] == []
