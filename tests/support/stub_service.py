"""An HTTP service on a free local port, run by a function of the test's own."""

import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Server(ThreadingHTTPServer):
    request_queue_size = 512


@contextmanager
def stub_service(respond, tls=None):
    """Yield the URL. `respond(exchange, body)` returns the reply's body, or writes a reply."""

    class Exchange(BaseHTTPRequestHandler):
        def do_POST(self):
            with suppress(ConnectionError):  # The caller may have given up.
                reply = respond(self, self.rfile.read(int(self.headers["Content-Length"])))
                if reply is not None:
                    self.send_response(200)
                    self.send_header("Content-Length", len(reply))
                    self.end_headers()
                    self.wfile.write(reply)

        def log_message(self, *_):
            pass

    with _Server(("127.0.0.1", 0), Exchange) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()
