"""What the driver reads, and how it is installed."""

import base64
import subprocess

import pytest
from lxml import etree

from berth.integrations.opennebula.driver import protocol
from tests.support.opennebula import pools
from tests.support.opennebula.world import Host, Vm, World

WORLD = World([Host(0), Host(1), Host(2)], [Vm(7, hosts=[1, 2], attributes={"REQUIREMENTS": "x"})])
DOCUMENT = pools.driver_document(WORLD).encode()
ACTION = "<VM_ID>7</VM_ID><OPERATION>deploy</OPERATION><HOST_ID>1</HOST_ID><DS_ID>0</DS_ID>"


@pytest.mark.parametrize(
    "stdin",
    [
        DOCUMENT,
        base64.encodebytes(DOCUMENT),
        base64.b64encode(DOCUMENT) + b"\r\n",
        base64.b64encode(DOCUMENT.decode().encode("utf-16")),
        b'\n<?xml version="1.0"?>' + etree.tostring(etree.fromstring(DOCUMENT), pretty_print=True),
        DOCUMENT.replace(b"</REQUIREMENTS></SCH", b"<VM><ID>99</ID></VM></REQUIREMENTS></SCH"),
    ],
    ids=["plain", "wrapped", "newline", "utf-16", "indented", "unknown VM"],
)
def test_other_forms_of_one_input_give_one_plan(command, stdin):
    status, plan, log = command("place", stdin=stdin)
    assert (status, log) == (0, "")
    assert ACTION in plan


LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        (b"", "must hold a SCHEDULER_DRIVER_ACTION document"),
        (b"hello", "not well-formed"),
        (DOCUMENT[:-30], "not well-formed"),
        (b"<PLAN/>", "Expected a SCHEDULER_DRIVER_ACTION document, but got 'PLAN'"),
        (b"<SCHEDULER_DRIVER_ACTION/>", "has no REQUIREMENTS"),
        (b"<SCHEDULER_DRIVER_ACTION>" + b"<A>" * 200_000, "not well-formed"),
        (b'<?xml version="1.0" encoding="ebcdic-9"?><A/>', "not well-formed"),
        (DOCUMENT.replace(b"<HOSTS><ID>1", b"<HOSTS><ID>one"), "Expected a list of ids"),
        (f'<!DOCTYPE A [<!ENTITY e0 "ha">{LAUGHS}]><A>&e9;</A>'.encode(), "DOCTYPE or entities"),
        ("<!DOCTYPE A><A/>".encode("utf-16"), "DOCTYPE or entities"),
        (b"<!--" + b" " * 100_000 + b"--><!DOCTYPE A>" + DOCUMENT, "DOCTYPE or entities"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_refused_with_its_cause(command, document, cause):
    status, plan, log = command("place", stdin=base64.b64encode(document))
    assert (status, plan) == (1, "")
    assert log.startswith("ERROR: Berth: ")
    assert cause in log


def test_an_external_entity_is_never_read(command, tmp_path):
    (secret := tmp_path / "secret").write_text("hunter2")
    doctype = f'<!DOCTYPE A [<!ENTITY e SYSTEM "{secret.as_uri()}">]>'.encode()
    status, plan, log = command("place", stdin=doctype + DOCUMENT.replace(b"3200", b"&e;"))
    assert (status, plan) == (1, "")
    assert "DOCTYPE or entities" in log
    assert "hunter2" not in log


def test_input_past_the_limit_is_refused(command, monkeypatch):
    monkeypatch.setattr(protocol, "MAX_DOCUMENT_BYTES", 1 << 20)
    assert command("place", stdin=b"A" * (2 << 20)) == (
        1,
        "",
        "ERROR: Berth: The input is over 1 MiB.\n",
    )


def test_the_installed_driver_runs_with_a_bare_environment(command, tmp_path):
    folder = tmp_path / "berth"
    for _ in "first", "again":
        status, printed, _ = command("install", folder, "--strategy", "spread")
        assert status == 0
    assert '"-t 15 -p berth -o berth"' in printed
    run = subprocess.run(
        [folder / "place"],
        input=base64.b64encode(DOCUMENT),
        capture_output=True,
        env={},
        check=True,
    )
    assert ACTION in run.stdout.decode()
    assert '"vm":7' in (folder / "plans.json").read_text()


def test_install_leaves_another_driver_alone(command, tmp_path):
    (tmp_path / "optimize").write_text("theirs")
    status, _, log = command("install", tmp_path)
    assert status == 1
    assert "belongs to another driver" in log
    assert [path.name for path in tmp_path.iterdir()] == ["optimize"]


@pytest.mark.parametrize(
    ("arguments", "status", "advice"),
    [
        (["absent/berth"], 1, "on OpenNebula's front-end"),
        (["my berth"], 1, "The folder names the driver"),
        (["berth", "--strategy", "pak"], 2, "Did you mean pack?"),
        (["berth", "--rank-conf", "absent"], 1, "absent: No such file"),
        (["berth", "--opennebula-auth-file", "auth"], 2, "needs --opennebula-url"),
        (["berth", "--opennebula-url=http://a.test", "--opennebula-auth-file=a"], 1, "credentials"),
    ],
)
def test_install_refuses_a_driver_that_could_not_work(
    command, tmp_path, monkeypatch, arguments, status, advice
):
    monkeypatch.chdir(tmp_path)
    ended, _, log = command("install", *arguments)
    assert (ended, list(tmp_path.iterdir())) == (status, [])
    assert advice in log


def test_optimize_says_when_the_cluster_is_not_in_its_input(command):
    status, plan, log = command("optimize", 7, stdin=DOCUMENT)
    assert (status, log) == (0, "WARN: Berth: The input has no host of cluster 7.\n")
    assert "<ACTION>" not in plan
