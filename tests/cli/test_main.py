import csv
import os
import pty
import subprocess
import sys
from contextlib import suppress
from datetime import UTC, datetime

import pytest

from berth.cli import main
from berth.cli.render import output
from tests.support.commands import Commands, use_environment
from tests.support.outside import BIN


@pytest.fixture
def berth(capsys, monkeypatch, tmp_path):
    use_environment(monkeypatch, {"BERTH_HOME": tmp_path})
    return Commands(capsys)


@pytest.mark.parametrize("command", main.COMMANDS)
def test_every_command_loads_and_has_help(berth, command):
    assert f"Usage: berth {command}" in berth(command, "--help")


def test_version_and_usage(berth):
    assert berth("--version").startswith("berth 0.")
    assert "Did you mean 'flavor'" in berth.fails("flavour", status=2)


def faulty():
    raise KeyError("oops")


def test_a_fault_is_one_line(berth, monkeypatch):
    monkeypatch.setitem(main.COMMANDS, "faulty", (f"{__name__}:faulty", ""))
    assert berth.fails("faulty").startswith("Fault in Berth: KeyError('oops').")


def test_a_closed_pipe_is_no_error_message():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([BIN / "berth", "host", "-h"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_client_commands_import_nothing_heavy():
    code = """
import importlib, sys, berth
from berth.cli.main import COMMANDS
for name in COMMANDS.keys() - {"db", "simulate"}:
    importlib.import_module(COMMANDS[name][0].partition(":")[0])
berth.Client, berth.Request
print(*{"numpy", "sqlalchemy", "ortools", "falcon"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""


def test_completion_in_bash():
    script = """
source <(berth --show-completion)
for typed in ho "host di" "server place --fl" "plan rebalance --aim p"; do
    COMP_WORDS=(berth $typed)
    COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
    _berth_completion berth
    echo "${COMPREPLY[@]}"
done
"""
    env = {"PATH": f"{BIN}:{os.defpath}"}
    offered = subprocess.check_output(["bash", "-c", script], env=env, text=True)
    assert offered.splitlines() == ["host", "disable", "--flavor", "pack"]


def test_progress_goes_to_the_terminal_and_no_colour_into_a_pipe(tmp_path):
    (tmp_path / "fleet.csv").write_text("name,VCPU\nn1,4")
    (tmp_path / "asks.csv").write_text("name,VCPU\na,4")
    screen, terminal = pty.openpty()
    with subprocess.Popen(
        [BIN / "berth", "simulate", "fleet.csv", "asks.csv"],
        cwd=tmp_path,
        env={"TERM": "xterm"},
        stdout=subprocess.PIPE,
        stderr=terminal,
    ) as simulation:
        os.close(terminal)
        shown = b""
        with os.fdopen(screen, "rb", 0) as stream, suppress(OSError):  # EIO ends a terminal.
            while more := stream.read(4096):
                shown += more
        piped = simulation.stdout.read()
    assert (b"Placing by balanced" in shown, b"\x1b[" in shown) == (True, True)
    assert (b"100.0%" in piped, b"\x1b" in piped) == (True, False)


def test_text_cannot_drive_the_terminal(capsys):
    text = "[red]a\x1b[2J\x9b\u202e"
    output.say(text)
    output.table(["Name", "N"], [[text, 1200], [output.styled("世界", "red"), 3]])
    output.print_json_line(text)
    assert capsys.readouterr().out.splitlines() == [
        r"[red]a\x1b[2J\x9b\u202e",
        "NAME                         N",
        r"[red]a\x1b[2J\x9b\u202e  1,200",
        "世界                         3",
        r'"[red]a\u001b[2J\u009b\u202e"',
    ]


@pytest.mark.parametrize(
    ("value", "cell"),
    [
        *((f"{sign}1", f"'{sign}1") for sign in "=+-@\uff1d"),
        (" =1", "' =1"),
        ("a;=1", "a;'=1"),
        ("\t=1", r"\t=1"),
        ("\r=1", r"\r=1"),
        (["=a", "b"], "'=a, b"),
        (output.styled("=a", "red"), "'=a"),
        ("a-b", "a-b"),
        (-1200, "-1200"),
        (1.5, "1.5"),
        (0, "0"),
        (None, ""),
        (datetime(2030, 1, 2, 3, tzinfo=UTC), "2030-01-02T03:00:00Z"),
    ],
    ids=ascii,
)
def test_no_csv_cell_is_a_formula(capsys, value, cell):
    output.print_csv(["=heading"], [[value]])
    lines = capsys.readouterr().out.removeprefix("\ufeff").splitlines()
    assert list(csv.reader(lines)) == [["'=heading"], [cell]]
