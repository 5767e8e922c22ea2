"""The `nova` package's scheduler, report client and API, with Berth's filter and weigher loaded."""

import json
import subprocess

import pytest

from tests.compute.peers import HERE, NOVA, clean_environment
from tests.support.outside import BIN, ROOT, environment
from tests.support.server import Server

pytestmark = [pytest.mark.release, pytest.mark.timeout(1200)]

RACKS = ["r1", "r2", "r3", "r4"]


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nova")
    python = environment(*NOVA) / "python"
    with Server(folder, "--nova-scope", "affinity_zone") as server:
        ran = subprocess.run(
            [python, HERE / "run_nova.py", server.url, BIN / "berth"],
            cwd=folder,
            env=clean_environment(folder) | {"PYTHONPATH": str(ROOT / "src")},
            capture_output=True,
            text=True,
        )
    assert ran.returncode == 0, ran.stderr[-5000:]
    return json.loads(ran.stdout)


def test_sync_finds_providers_whose_names_differ_from_their_hosts(seen):
    assert [drift["problem"] for drift in seen["sync"]["drift"]] == ["missing"] * 12
    assert seen["second sync"]["drift"] == []


def test_multi_create_is_spread_or_refused_whole(seen):
    assert seen["too many"] is None
    assert len(set(seen["multi"])) == 3


def test_racing_requests_are_parted_by_the_claim(seen):
    assert seen["race"]["racks"] == RACKS
    assert seen["race"]["refused claims"] > 0


def test_a_migration_holds_both_racks_and_reverts(seen):
    move = seen["migration"]
    (spare,) = set(RACKS) - set(seen["multi"])
    assert move["during"] == sorted([move["source"], spare])
    assert move["rival"] is None
    assert move["reverted"] is True
    assert (move["after"], move["rival after"]) == ([move["source"]], [spare])


def test_evacuation(seen):
    assert seen["evacuating"] == RACKS
    assert len(set(seen["evacuated"])) == len(seen["evacuated"]) == 3


def test_soft_policies(seen):
    assert seen["soft apart"] == sorted(RACKS * 2)
    assert len(set(seen["soft together"])) == 1


def test_only_hard_rules_fail_closed(seen):
    assert seen["hard, unanswered"] is None
    assert seen["soft, unanswered"] == seen["no group, unanswered"] == 1


def test_the_filter_retries_a_503(seen):
    assert seen["retried"]


def test_the_filter_imports_nothing_heavy(seen):
    assert seen["heavy"] == []
