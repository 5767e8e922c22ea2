"""Two replicas behind Debian's PgBouncer, and on two nodes of a real Galera cluster."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import make_url

from berth.store.database import Database
from berth.store.store import Store
from tests.store.stores import eventually, names, put
from tests.support.databases import GaleraNode, PgBouncer, connect


def check_replicas(one, two, write):
    """Both write at once. No number is given twice, and each sees what the other was told."""

    def work(own, other):
        numbers = []
        for _ in range(40):
            numbers.append(write(own, lambda tx: tx.next_number("counted")))
            write(own, put(str(numbers[-1])))
            assert str(numbers[-1]) in names(other)
        return numbers

    with ThreadPoolExecutor() as pool:
        numbers = [n for some in pool.map(work, [one, two], [two, one]) for n in some]
    assert sorted(numbers) == list(range(1, 81))
    assert one.differences() == two.differences() == []


def test_postgresql_behind_pgbouncer_in_transaction_mode(new_database, monkeypatch):
    faults, failed = [], Database._failed  # A retry would hide most of them.
    monkeypatch.setattr(Database, "_failed", lambda *why: faults.append(why[-1]) or failed(*why))
    database = new_database("postgresql")
    with PgBouncer(database) as pooler:
        url = pooler.url(make_url(database).database)
        with closing(Store(url)) as one, closing(Store(url)) as two:
            check_replicas(one, two, Store.write)
    assert faults == []


@pytest.mark.release
def test_replicas_on_two_galera_nodes_read_nothing_stale():
    with GaleraNode() as first, GaleraNode(joining=first) as second:
        database = first.create()
        elsewhere = second.url(make_url(database).database)
        with closing(Store(database)) as one, closing(eventually(lambda: Store(elsewhere))) as two:
            assert two.cluster_node() == f"node n{second.port} of a Galera cluster of 2"
            with connect(elsewhere) as holder, ThreadPoolExecutor() as pool:
                holder.exec_driver_sql("FLUSH TABLES WITH READ LOCK")  # The node falls behind.
                one.write(put("new"))
                seen = pool.submit(names, two)
                with pytest.raises(TimeoutError):
                    seen.result(0.5)
                holder.exec_driver_sql("UNLOCK TABLES")
            assert seen.result() == ["new"]
            # Commits on two nodes conflict, and a write that keeps losing is refused.
            check_replicas(one, two, lambda store, work: eventually(lambda: store.write(work)))
