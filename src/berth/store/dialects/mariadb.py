"""MariaDB, through PyMySQL."""

from typing import Any

from sqlalchemy import Connection, Engine, Table, event

from berth.model.errors import Unavailable
from berth.store.dialects.base import CONNECT_SECONDS, Dialect, Values, insert_into, value_columns

_LOCK_WAIT_TIMEOUT, _DEADLOCK = 1205, 1213


class MariaDB(Dialect):
    driver = "mysql+pymysql"
    extra = "mariadb"

    def engine(self, *, write: bool) -> Engine:
        session = {
            "default_storage_engine": "InnoDB",
            "sql_mode": "'TRADITIONAL'",
            "tx_isolation": "'READ-COMMITTED'" if write else "'REPEATABLE-READ'",
        }
        if write:
            waits = "innodb_lock_wait_timeout", "lock_wait_timeout"
            leases = "idle_transaction_timeout", "net_read_timeout", "net_write_timeout"
            session |= dict.fromkeys(waits, str(self.lock_wait))
            session |= dict.fromkeys(leases, str(self.lease))
        engine = self._engine(
            charset="utf8mb4",
            connect_timeout=CONNECT_SECONDS,
            read_timeout=self.silence,
            write_timeout=self.silence,
            init_command="SET " + ", ".join(f"{name} = {value}" for name, value in session.items()),
        )
        # OpenStack's URLs often say charset=utf8, which has only three bytes to a character.
        event.listen(engine, "do_connect", lambda _, __, ___, args: args.update(charset="utf8mb4"))
        event.listen(engine, "connect", _read_what_any_node_committed)
        return engine

    def begin(self, connection: Connection, *, write: bool) -> None:
        snapshot = "" if write else " READ ONLY, WITH CONSISTENT SNAPSHOT"
        connection.exec_driver_sql(f"START TRANSACTION{snapshot}")

    def put(self, connection: Connection, table: Table, rows: Values) -> None:
        # The driver joins the rows into statements of about a megabyte.
        one = ", ".join(["%s"] * len(table.columns))
        values = ", ".join(f"{name} = VALUES({name})" for name in value_columns(table))
        connection.exec_driver_sql(
            f"{insert_into(table)} VALUES ({one}) ON DUPLICATE KEY UPDATE {values}", list(rows)
        )

    def lock_schema(self, connection: Connection) -> None:
        sql = f"SELECT GET_LOCK(CONCAT('berth ', MD5(DATABASE())), {self.lock_wait})"
        if not connection.exec_driver_sql(sql).scalar_one():
            raise Unavailable(f"Another process is still migrating {self.name}.")

    def surely_not_committed(self, error: BaseException | None) -> bool:
        # So Galera reports a commit that lost to one made on another node.
        return error is not None and error.args[:1] == (_DEADLOCK,)

    def describe(self, error: BaseException) -> str:
        match error.args:
            case code, _ if code == _LOCK_WAIT_TIMEOUT:
                return f"another writer has held the lock for {self.lock_wait} s"
            case int(), str(message) if message:
                return message
        return super().describe(error)

    def weak_settings(self, connection: Connection) -> list[str]:
        name = "innodb_flush_log_at_trx_commit"
        value = connection.exec_driver_sql(f"SELECT @@{name}").scalar_one()
        return [f"{name} = {value}"] if value in (0, 2) else []

    def cluster_node(self, connection: Connection) -> str | None:
        status = connection.exec_driver_sql("SHOW STATUS LIKE 'wsrep_cluster_size'").first()
        if status is None or int(status[1]) < 2:
            return None
        name = connection.exec_driver_sql("SELECT @@wsrep_node_name").scalar_one()
        return f"node {name} of a Galera cluster of {status[1]}"


def _read_what_any_node_committed(connection: Any, _: object) -> None:
    """A Galera node otherwise answers before it has applied the commits of the others."""
    with connection.cursor() as cursor:
        if cursor.execute("SHOW VARIABLES WHERE Variable_name = 'wsrep_on' AND Value = 'ON'"):
            cursor.execute("SET SESSION wsrep_sync_wait = 1")
