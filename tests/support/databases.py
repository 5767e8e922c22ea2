"""Private PostgreSQL and MariaDB servers, and the `database` fixture that runs a test on each.

    def test_it(tmp_path, database):
        with InProcess(tmp_path, db=database) as berth: ...

`-k sqlite` picks the quickest. A test that stops or breaks a server runs its own `database_server`.
"""

import contextlib
import itertools
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import psutil
import pytest
from sqlalchemy import NullPool, create_engine, make_url
from sqlalchemy.exc import DBAPIError

from tests.support.ports import START_SECONDS, free_port

SERVERS = ("postgresql", "mariadb")
DATABASES = ("sqlite", *SERVERS)
_DRIVERS = {"postgresql": "postgresql+psycopg", "mariadb": "mysql+pymysql"}


@contextlib.contextmanager
def connect(database):
    """A plain connection, in autocommit, to a SQLite path or a URL."""
    url = make_url(database if "://" in str(database) else f"sqlite:///{database}")
    url = url.set(drivername=_DRIVERS.get(url.drivername, url.drivername))
    engine = create_engine(url, isolation_level="AUTOCOMMIT", poolclass=NullPool)
    with engine.connect() as connection:
        yield connection


def sql(database, statement):
    """Run one statement behind Berth's back, and return its rows."""
    with connect(database) as connection:
        result = connection.exec_driver_sql(statement)
        return [tuple(row) for row in result] if result.returns_rows else None


class _DatabaseServer:
    """Listens on a free loopback port, and reads none of the system's configuration."""

    def __init__(self):
        self.port = free_port()
        self.process = None
        self._names = (f"berth{number}" for number in itertools.count(1))
        # Neither server will run as root.
        self._account = pwd.getpwnam("nobody") if os.geteuid() == 0 else None

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="berth-database-"))
        self.data, self.log = self.folder / "data", self.folder / "log"
        try:
            if self._account:
                os.chown(self.folder, self._account.pw_uid, self._account.pw_gid)
            if self._spawn(self._install()).wait():
                raise AssertionError(f"The database was not set up:\n{self.log.read_text()}")
            return self.start()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self.folder)

    def start(self):
        self.process = self._spawn(self._serve())
        deadline = time.monotonic() + START_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(DBAPIError):
                sql(self.url(self.own_database), "SELECT 1")
                return self
            time.sleep(0.05)
        raise AssertionError(f"The database did not start:\n{self.log.read_text()}")

    def crash(self):
        """End the server with no chance to tidy up. `start` then recovers it."""
        if self.process and self.process.poll() is None:
            self.process.send_signal(self.crash_signal)
            self.process.wait()

    @contextlib.contextmanager
    def frozen(self):
        """The server keeps its connections open, and answers nothing."""
        main = psutil.Process(self.process.pid)
        main.suspend()
        children = main.children()
        try:
            for child in children:
                with contextlib.suppress(psutil.NoSuchProcess):
                    child.suspend()
            yield
        finally:
            for process in *children, main:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.resume()

    def url(self, name):
        return f"{self.scheme}://{self.user}@127.0.0.1:{self.port}/{name}"

    def create(self, options=""):
        """Return the URL of a new, empty database."""
        name = next(self._names)
        sql(self.url(self.own_database), f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def _spawn(self, command):
        account = self._account
        as_user = account and {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
        with self.log.open("ab") as log:
            return subprocess.Popen(
                list(map(str, command)),
                cwd=self.folder,
                env={"PATH": os.environ["PATH"], "TMPDIR": str(self.folder)},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **as_user or {},
            )


class PostgreSQL(_DatabaseServer):
    scheme, user, own_database = "postgresql", "berth", "postgres"
    crash_signal = signal.SIGQUIT  # SIGKILL would leave its other processes running.

    def __init__(self):
        super().__init__()
        debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
        self._bin = _program("initdb", debian, "postgresql").resolve().parent

    def _install(self):
        options = ["--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync"]
        return [self._bin / "initdb", "-D", self.data, "-U", self.user, *options]

    def _serve(self):
        address = ["-h", "127.0.0.1", "-p", self.port, "-k", ""]
        return [self._bin / "postgres", "-D", self.data, *address]


class MariaDB(_DatabaseServer):
    scheme, user, own_database = "mariadb", "root", "mysql"
    crash_signal = signal.SIGKILL

    def __init__(self):
        super().__init__()
        self._server = _program("mariadbd", ["/usr/sbin"], "mariadb-server")
        self._installer = _program("mariadb-install-db", [], "mariadb-server")

    def _options(self):
        return ["--no-defaults", f"--datadir={self.data}", "--innodb-log-file-size=32M"]

    def _install(self):
        access = ["--auth-root-authentication-method=normal", "--skip-name-resolve"]
        return [self._installer, *self._options(), *access, "--skip-test-db"]

    def _serve(self):
        address = ["--bind-address=127.0.0.1", f"--port={self.port}", "--skip-name-resolve"]
        files = [f"--socket={self.folder / 'socket'}", f"--pid-file={self.folder / 'pid'}"]
        return [self._server, *self._options(), *address, *files]


class GaleraNode(MariaDB):
    """With `joining`, a second node of that one's cluster."""

    def __init__(self, joining=None):
        super().__init__()
        _program("rsync", [], "rsync")
        self.group_port, self._joining = free_port(), joining

    def _install(self):
        return ["mkdir", self.data] if self._joining else super()._install()

    def _serve(self):
        peer = f"127.0.0.1:{self._joining.group_port}" if self._joining else ""
        listen = f"gmcast.listen_addr=tcp://127.0.0.1:{self.group_port}"
        return [
            *super()._serve(),
            "--binlog-format=ROW",
            "--wsrep-on",
            "--wsrep-provider=/usr/lib/galera/libgalera_smm.so",
            f"--wsrep-provider-options={listen};ist.recv_addr=127.0.0.1:{free_port()};gcache.size=8M",
            f"--wsrep-cluster-address=gcomm://{peer}",
            f"--wsrep-node-name=n{self.port}",
            f"--wsrep-node-address=127.0.0.1:{self.group_port}",
            f"--wsrep-sst-receive-address=127.0.0.1:{free_port()}",
        ]


class PgBouncer(_DatabaseServer):
    """In transaction mode, with fewer sessions than Berth has connections."""

    scheme, user, own_database = PostgreSQL.scheme, PostgreSQL.user, PostgreSQL.own_database
    crash_signal = signal.SIGKILL

    def __init__(self, database):
        super().__init__()
        self._program = _program("pgbouncer", ["/usr/sbin"], "pgbouncer")
        self._behind = make_url(database).port

    def _install(self):
        (self.folder / "users").write_text(f'"{self.user}" ""\n')
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self._behind}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = trust\nauth_file = users\npool_mode = transaction\n"
            "default_pool_size = 4\nserver_round_robin = 1\n"
        )
        return ["true"]

    def _serve(self):
        return [self._program, "pgbouncer.ini"]


def _program(name, more_folders, package):
    found = shutil.which(name, path=os.pathsep.join([*more_folders, os.environ["PATH"]]))
    if found is None:
        pytest.skip(f"needs {name}: apt-get install {package}")
    return Path(found)


def database_server(kind):
    """`with database_server("postgresql") as server:` runs one."""
    return {"postgresql": PostgreSQL, "mariadb": MariaDB}[kind]()


@pytest.fixture(scope="session")
def new_database(tmp_path_factory):
    """`new_database(kind)` gives an empty database: a path or a URL. Servers start on first use."""
    servers = {}
    with contextlib.ExitStack() as running:

        def create(kind, options=""):
            if kind == "sqlite":
                return str(tmp_path_factory.mktemp("sqlite") / "berth.db")
            if kind not in servers:
                servers[kind] = running.enter_context(database_server(kind))
            return servers[kind].create(options)

        yield create


@pytest.fixture(params=DATABASES)
def database(request, new_database):
    return new_database(request.param)
