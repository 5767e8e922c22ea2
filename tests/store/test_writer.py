import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest

from berth.model.demand import Demand
from berth.model.errors import Invalid, Unavailable
from berth.model.records import Flavor, Provider, Secret, Token
from berth.store import commit
from tests.store.stores import WAIT, names, put


class Stall:
    """Holds the next commit after its SQL has run, then lets it go on or fails it."""

    def __init__(self, monkeypatch, fail=False):
        self.reached, self.release = threading.Event(), threading.Event()
        self.commits = 0
        write = commit.write

        def stalled(*arguments):
            position = write(*arguments)
            self.commits += 1
            if not self.reached.is_set():
                self.reached.set()
                assert self.release.wait(WAIT)
                if fail:
                    raise Unavailable("The disk is on fire.")
            return position

        monkeypatch.setattr(commit, "write", stalled)


def test_readers_never_see_a_commit_that_stalls_and_fails(open_store, monkeypatch):
    store, follower = open_store(), open_store()
    store.write(put("kept"))
    stall, done, seen = Stall(monkeypatch, fail=True), threading.Event(), set()

    def read(reader):
        while not done.is_set():
            seen.update(names(reader))

    with ThreadPoolExecutor() as pool:
        readers = [pool.submit(read, reader) for reader in (store, store, follower)]
        try:
            doomed = pool.submit(store.write, put("doomed"))
            assert stall.reached.wait(WAIT)
            assert [names(store) for _ in range(50)] == [["kept"]] * 50
            stall.release.set()
            with pytest.raises(Unavailable):
                doomed.result()
            store.write(put("later"))
        finally:
            done.set()
            stall.release.set()
        for reader in readers:
            reader.result()
    assert "doomed" not in seen
    assert names(store) == names(follower) == names(open_store()) == ["kept", "later"]


def test_waiting_writes_share_a_commit_and_fail_alone(open_store, monkeypatch):
    store, stall = open_store(), Stall(monkeypatch)

    def half_done(tx):
        tx.put(Secret("half", ""))
        raise KeyError("a fault")

    submit = store._writer.submit
    first = submit(put("first"))
    assert stall.reached.wait(WAIT)
    waiting = [submit(work) for work in (put("a"), half_done, put("bad", "\ud800"), put("b"))]
    stall.release.set()
    waiting[-1].wait()
    errors = [type(job.error) for job in (first, *waiting)]
    assert errors == [type(None), type(None), KeyError, Invalid, type(None)]
    assert stall.commits == 2
    assert names(store) == names(open_store()) == ["a", "b", "first"]


def test_a_replica_behind_the_log_reloads(open_store, monkeypatch):
    monkeypatch.setattr(commit, "LOG_LENGTH", 2)
    monkeypatch.setattr(commit, "_PRUNE_EVERY", 1)
    store, follower = open_store(), open_store()
    assert names(follower) == []
    for name in "abcde":
        store.write(put(name))
    assert names(follower) == list("abcde")


@pytest.mark.parametrize(("most", "reloads"), [(commit.MAX_LOG_BYTES, False), (1 << 20, True)])
def test_a_large_change_is_followed_in_pieces_or_else_reloaded(
    open_store, monkeypatch, caplog, most, reloads
):
    monkeypatch.setattr(commit, "MAX_LOG_BYTES", most)
    store, follower, text = open_store(), open_store(), "+=ü🙂" * (600 << 10)
    assert names(follower) == []
    store.write(put("large", text))
    with follower.read() as fleet:
        assert fleet.all(Secret)["large"].value == text
    assert ("Reloaded" in caplog.text) == reloads
    assert names(follower) == ["large"]


@pytest.mark.parametrize("fail", [False, True])
@pytest.mark.parametrize("only", [None, Secret, Token])
def test_a_look_at_one_kind_sees_nothing_uncommitted_of_it(open_store, monkeypatch, only, fail):
    store = open_store()
    stall = Stall(monkeypatch, fail)
    job = store._writer.submit(put("new"))
    assert stall.reached.wait(WAIT)
    with store.read(only) as fleet:
        assert only is Token or not fleet.all(Secret)
    stall.release.set()
    with pytest.raises(Unavailable) if fail else nullcontext():
        job.wait()
    assert names(store) == names(open_store()) == ([] if fail else ["new"])


def test_a_failed_commit_that_nobody_looked_at_leaves_nothing(open_store, monkeypatch):
    store = open_store()
    Stall(monkeypatch, fail=True).release.set()
    with pytest.raises(Unavailable):
        store.write(put("doomed"))
    assert store.write(lambda tx: put("next")(tx) or list(tx.fleet.all(Secret))) == ["next"]
    assert store.differences() == []


def test_the_writer_holds_a_record_as_a_replica_reads_it(open_store):
    store = open_store()
    store.write(lambda tx: tx.put(Flavor("f", 1, "f", Demand(), extra={"sizes": (1, 2)})))
    with store.read() as fleet:
        assert fleet.all(Flavor)["f"].extra == {"sizes": [1, 2]}


def test_a_provider_made_again_in_one_commit_is_the_newest_everywhere(open_store):
    store, follower = open_store(), open_store()

    def add(tx, id_):
        tx.put(Provider(id_, tx.next_number(Provider), id_))

    def order(one):
        with one.read() as fleet:
            return [host.id for host in fleet.hosts()]

    store.write(lambda tx: [add(tx, id_) for id_ in "xy"])
    assert order(follower) == ["x", "y"]
    store.write(lambda tx: [tx.delete(tx.fleet.providers["x"]), add(tx, "x")])
    assert order(store) == order(follower) == order(open_store()) == ["y", "x"]
