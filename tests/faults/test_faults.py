"""32 clients on 3 replicas while things break. Add `-s` to see each round's figures."""

import os
from collections import Counter
from pathlib import Path

import pytest

from tests.faults.cluster import Cluster
from tests.faults.history import DONE, History, check
from tests.support.databases import DATABASES

SEED = int(os.environ.get("FAULT_SEED", 1))
ROUTES = 19


def play(kind, folder, *, faults, routes):
    with Cluster(kind, folder, SEED) as cluster:
        cluster.start()
        with cluster.clients_at_work():
            cluster.inject(faults)
            cluster.await_routes(routes)
        cluster.read_final_state()
    history = cluster.history
    done = Counter(write.route for write in history.writes if write.outcome == DONE)
    outcomes = Counter(write.outcome for write in history.writes)
    print(f"\n{kind}: {cluster.injected}\n{outcomes}, {len(history.reads)} reads\n{done}")
    assert check(history)[:5] == []


@pytest.mark.parametrize("kind", DATABASES)
def test_a_short_round(kind, tmp_path):
    play(kind, tmp_path, faults=3, routes=ROUTES // 2)


@pytest.mark.release
@pytest.mark.timeout(3600)
@pytest.mark.parametrize("kind", DATABASES)
def test_two_hundred_faults(kind, tmp_path):
    play(kind, tmp_path, faults=200, routes=ROUTES)


def test_the_checker_fails_when_the_lock_is_removed(tmp_path):
    unlocked = {"PYTHONPATH": str(Path(__file__).parent / "unlocked")}
    wanted = {"capacity broken", "rule broken"}
    with Cluster("postgresql", tmp_path, SEED, unlocked) as cluster:
        cluster.start()
        with cluster.clients_at_work(pause=0.02):
            for _ in range(60):
                cluster.await_progress(100)
                # Only whole lists are judged meanwhile, as writes are recorded when they end.
                lists = [read for read in cluster.history.reads if read.server is None]
                if wanted <= {kind for kind, _ in check(History(reads=lists))}:
                    break
    found = Counter(kind for kind, _ in check(cluster.history))
    print(found, len(cluster.history.writes))
    assert wanted <= found.keys()
