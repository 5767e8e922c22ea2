"""A TCP relay on loopback, between Berth and a test's own database, that can be made to fail."""

import contextlib
import re
import select
import socket
import threading


class Relay:
    """`with Relay(server) as relay:`, then reach a database by `relay.url(its_url)`."""

    def __init__(self, server):
        self._target = server.port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._port = self._listener.getsockname()[1]
        self._open = set()
        self._lock = threading.Lock()
        self._trap = None
        self.refusing = False
        self.sprung = threading.Event()

    def url(self, direct):
        return direct.replace(f":{self._target}/", f":{self._port}/")

    def cut(self):
        """Drop every connection."""
        with self._lock:
            for end in self._open:
                with contextlib.suppress(OSError):
                    end.shutdown(socket.SHUT_RDWR)

    def cut_at_commit(self, *, delivered, then_refuse=False):
        """Drop the next connection that commits a change: as it sends COMMIT, or at the reply."""
        self.sprung.clear()
        self._trap = delivered, then_refuse

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.cut()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client):
        with client, socket.socket() as server, contextlib.suppress(OSError):
            if self.refusing:
                return
            with self._lock:
                self._open |= {client, server}
            try:
                server.connect(("127.0.0.1", self._target))
                for end in client, server:
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._pump(client, server)
            finally:
                with self._lock:
                    self._open -= {client, server}

    def _pump(self, client, server):
        poll, writes, prepared = select.poll(), False, None
        ends = {client.fileno(): (client, server), server.fileno(): (server, client)}
        for descriptor in ends:
            poll.register(descriptor, select.POLLIN)
        while True:
            source, sink = ends[poll.poll()[0][0]]
            if not (data := source.recv(1 << 16)):
                return
            if source is client:
                writes |= b"INSERT" in data
                commits = data.endswith((b"COMMIT", b"COMMIT\0")) or (prepared and prepared in data)
                # Psycopg soon gives the statement a name, and sends that instead.
                if named := re.search(rb"(_pg3_\d+\0)COMMIT\0", data):
                    prepared, commits = named[1], False
                if writes and commits and self._spring(server, data):
                    return
            sink.sendall(data)

    def _spring(self, server, commit):
        with self._lock:
            trap, self._trap = self._trap, None
        if trap is None:
            return False
        delivered, self.refusing = trap
        if delivered:
            server.sendall(commit)
            server.recv(1 << 16)
        if self.refusing:
            self.cut()
        self.sprung.set()
        return True
