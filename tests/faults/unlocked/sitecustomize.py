"""With this folder on PYTHONPATH, Berth decides without the write lock, to test the checker.

Each commit still lands on top of the latest one, as in a scheduler that reads, decides and writes.
"""

from berth.store import batch, commit
from berth.store.replica import Replica, read_head

_write, _decide = commit.write, batch.Committer._decide

batch.read_head = lambda connection, lock: read_head(connection)
batch.Committer._decide = lambda self, jobs, _: _decide(self, jobs, self._replica.position)
Replica.catch_up = lambda self, head, reload: self.undo_uncommitted() or self._follow(head) or True
Replica.committed = lambda *_: None
commit.write = lambda database, connection, _, *changes: _write(
    database, connection, read_head(connection, lock=True), *changes
)
