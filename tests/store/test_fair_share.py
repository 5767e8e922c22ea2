import threading
import time
from concurrent.futures import ThreadPoolExecutor

from berth.store.fair_share import SYSTEM, URGENT, FairLock, FairQueue
from tests.store.stores import WAIT, names, put


def served(queue, costs, turns):
    order = ""
    for _ in range(turns):
        order += (party := queue.take())
        queue.charge(party, costs[party])
    return order


def test_parties_get_equal_time_and_a_newcomer_goes_next():
    queue, costs = FairQueue(), {"a": 4, "b": 1, "c": 1}
    for party in "ab" * 100:
        queue.put(party, party)
    assert served(queue, costs, 50).count("a") == 10
    for party in "c" * 100:
        queue.put(party, party)
    after = served(queue, costs, 18)
    assert after[0] == "c"
    assert sorted(after) == sorted("aa" + "bc" * 8)
    queue.put(URGENT, "now")
    assert queue.take() == "now"


def test_a_reservation_is_kept_for_its_party_and_lapses():
    lock = FairLock()
    lock.reserve("writer", WAIT)
    assert not lock.acquire("reader", 0.01)
    assert lock.acquire("writer", 0)
    lock.release()
    lock.reserve("writer", 0.01)
    assert lock.acquire("reader", WAIT)
    assert not lock.acquire("writer", 0.01)


def test_a_long_read_keeps_no_other_replica_from_writing(open_store):
    store, other, reading, done = open_store(), open_store(), threading.Event(), threading.Event()

    def read():
        with store.read():
            reading.set()
            done.wait(WAIT)

    with ThreadPoolExecutor() as pool:
        try:
            pool.submit(read)
            assert reading.wait(WAIT)
            held_up = store._writer.submit(put("held up"))
            while not store.others_wait(""):
                time.sleep(0.01)
            other.write(put("other"))
        finally:
            done.set()
    held_up.wait()
    assert names(other) == ["held up", "other"]


def test_one_projects_waiting_writes_do_not_go_ahead_of_anothers(open_store):
    store, order, started, release = open_store(), [], threading.Event(), threading.Event()
    submit = store._writer.submit
    submit(lambda _: started.set() or release.wait(WAIT), "flood")
    assert started.wait(WAIT)
    jobs = [
        submit(lambda _, p=party: order.append(p), party) for party in [*["flood"] * 20, "calm"]
    ]
    release.set()
    for job in jobs:
        job.wait()
    assert order[0] == "calm"


def test_reads_that_wait_for_a_refresh_are_in_the_backlog(open_store):
    store = open_store()
    with ThreadPoolExecutor(3) as pool:
        with store.read(), store._replica._checking:
            reads = [pool.submit(names, store) for _ in range(3)]
            ends = time.monotonic() + WAIT
            while store.backlog(SYSTEM) < 3 and time.monotonic() < ends:
                time.sleep(0.001)
            assert store.backlog(SYSTEM) == 3
        for read in reads:
            read.result()
        assert store.backlog(SYSTEM) == 0
